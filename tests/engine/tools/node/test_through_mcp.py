"""What only shows with the daemon between the checkers and the agent."""

import pytest

from support.mcp_client import McpClient
from support.node_projects import ESLINT, WRONG, workspace
from support.projects import wait_until
from support.toolchains import node_modules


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


HOLDING = """\
import fs from "node:fs";
function hold(name) {
  try { fs.renameSync(`%(folder)s/${name}`, "%(folder)s/held-" + name); } catch { return {}; }
  const never = new Int32Array(new SharedArrayBuffer(4));
  while (fs.existsSync("%(folder)s/held-" + name)) Atomics.wait(never, 0, 0, 20);
  return {};
}
hold("config");
const plugins = { my: { rules: { hold: { create: () => hold("rule") } } } };
export default [{ files: ["a.js"], plugins, rules: { "my/hold": 2, "no-debugger": 2 } }];
"""


def test_eslint_keeps_no_result_of_a_file_that_changed_under_its_run(projects):
    outside = projects.outside()
    config = HOLDING % {"folder": outside}
    files = {"package.json": '{"type": "module"}', "eslint.config.js": config, "a.js": ""}
    project = projects.plain(files | {"node_modules": node_modules(ESLINT[9])})
    with McpClient(project) as agent:
        agent.init()
        assert agent.pgo(waitSeconds=120)["converged"]
        for stage in ("config", "rule"):
            (outside / stage).touch()
        project.write({"a.js": "debugger;\n", "eslint.config.js": f"{config}\n"})
        for stage, text in (("config", ""), ("rule", "debugger;\n")):
            wait_until((outside / f"held-{stage}").exists, 120)
            project.write({"a.js": text})
            (outside / f"held-{stage}").unlink()
        assert files_of(agent.pgo(waitSeconds=120)) == ["a.js"]
