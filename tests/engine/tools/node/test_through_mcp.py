"""What only shows with the daemon between the checkers and the agent."""

import pytest

from support.mcp_client import McpClient
from support.node_projects import WRONG, workspace


def files_of(answer):
    return [error.split(":")[0] for error in answer["newErrors"]]


@pytest.mark.parametrize("version", ["ts5", "ts7"])
def test_ignored_generated_code_stays_watched_run_after_run(projects, version):
    use = 'import { made } from "../dist/made";\nexport const checked: number = made;\n'
    made = "export const made: number;\n"
    files = {".gitignore": "node_modules\ndist\n", "dist/made.d.ts": made, "src/use.ts": use}
    project = projects.typescript(files, version)
    with McpClient(project) as agent:
        agent.init()
        for _ in range(2):
            project.write({"dist/made.d.ts": made.replace("number", "string")})
            assert files_of(agent.pgo()) == ["src/use.ts"]
            project.write({"dist/made.d.ts": made})
            assert agent.pgo()["converged"]


def test_an_error_in_shared_sources_is_told_once_and_a_new_package_is_found(projects):
    sources = {
        "packages/lib/src/index.ts": "export {};\n",
        "packages/app/src/index.ts": 'import "@app/lib";\n',
    }
    project = projects.plain(workspace("ts5", {"lib": [], "app": ["lib"]}) | sources)
    with McpClient(project) as agent:
        agent.init()
        project.write({"packages/lib/src/index.ts": WRONG})
        answer = agent.pgo()
        assert (files_of(answer), answer["totalUniqueErrors"]) == (["packages/lib/src/index.ts"], 1)
        added = {path: text for path, text in workspace("ts5", {"new": []}).items() if "packages/new" in path}
        project.write(added | {"packages/new/src/index.ts": WRONG})
        assert files_of(agent.pgo()) == ["packages/new/src/index.ts"]
