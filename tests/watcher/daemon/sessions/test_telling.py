"""What an agent is told, and how it is helped, with the real tools."""

import json
import re
import subprocess

import pytest

from support.hook_calls import PATIENT, Hooks
from support.marks import Marks
from support.mcp_client import McpClient
from support.node_projects import ESLINT
from support.toolchains import MYPY_AND_RUFF, node_modules, venv

pytestmark = pytest.mark.slow

SUPPRESSIONS = "eslint-suppressions.json"
THREE = "var one = 1;\nvar two = 2;\nvar three = 3;\n"


def ask(agent):
    return agent.pgo(waitSeconds=300)


def started(project):
    agent = McpClient(project)
    agent.init()
    ask(agent)
    return agent


def places(answer):
    return [":".join(entry.split(":")[:2]) for entry in answer["newErrors"]]


def with_ruff(projects, files, *rules):
    settings = {"ruff.toml": f"lint.select = {json.dumps(rules)}\n", ".venv": venv(*MYPY_AND_RUFF)}
    return projects.plain(settings | files)


def with_eslint(projects, files, level="error", script="eslint .", version=9):
    manifest = json.dumps({"type": "module", "scripts": {"lint": script}})
    config = f'export default [{{ rules: {{ "no-var": "{level}" }} }}];\n'
    usual = {"package.json": manifest, "eslint.config.js": config}
    return projects.plain(usual | {"node_modules": node_modules(ESLINT[version])} | files)


def branching(count):
    return {
        "a.py": "def grade(x):\n" + "".join(f"    if x == {n}:\n        print({n})\n" for n in range(count))
    }


def allowing(count):
    return {SUPPRESSIONS: json.dumps({"old.js": {"no-var": {"count": count}}}, indent=2)}


def run_command_in(text, project):
    subprocess.run(["sh", "-c", re.search("automatically: `(.*?)`", text)[1]], cwd=project.root, timeout=120)


def test_a_measure_is_new_only_while_it_is_above_the_baselines(projects):
    project = with_ruff(projects, branching(14), "C901")
    with started(project) as agent:
        for count, told, converged in [
            (12, 0, True),
            (14, 0, True),
            (16, 1, False),
            (15, 0, False),
            (14, 0, True),
        ]:
            project.write(branching(count))
            answer = ask(agent)
            assert (answer["newErrorCount"], answer["converged"]) == (told, converged), count
            assert project.cli("check", "--since", "HEAD").returncode == (not converged)
    simpler = f"printf %s '{branching(11)['a.py']}' > a.py"
    assert project.cli("guard", "--allow-dirty", "--", "sh", "-c", simpler).returncode == 0


@pytest.mark.parametrize("version", [9, 10])
def test_bulk_suppressions_are_followed_one_by_one(projects, version):
    project = with_eslint(projects, {"old.js": THREE} | allowing(3), version=version)
    assert project.cli("check").returncode == 0
    with started(project) as agent:
        assert (ask(agent)["totalUniqueErrors"], agent.status(show="all")["total"]) == (0, 0)
        assert project.cli("check").returncode == 0
        project.write({"old.js": THREE + "var four = 4;\n"})
        assert places(ask(agent)) == ["old.js:4"]

        project.edit("old.js", "var one", "let one")
        assert "1 still open" in ask(agent)["message"], "it has only taken the place of another"
        assert project.cli("check", "--since", "HEAD").stdout.startswith("old.js:4")

        project.write({"old.js": THREE + "var four = 4;\n"} | allowing(4))
        answer = ask(agent)
        assert answer["converged"] and "2 silenced" in answer["message"]
        assert "no-var = 4 for old.js" in agent.review()["findings"][0]["message"]
        assert project.cli("check", "--since", "HEAD").returncode == 0

        project.write({"old.js": "export {};\n"})
        [entry] = ask(agent)["newErrors"]
        assert entry.startswith(f"{SUPPRESSIONS}:2") and "--prune-suppressions" in entry


def test_errors_whose_bulk_suppression_is_removed_are_new(projects):
    project = with_eslint(projects, {"old.js": THREE} | allowing(3))
    with started(project) as agent:
        project.write({SUPPRESSIONS: None})
        assert ask(agent)["newErrorCount"] == 3
    assert project.cli("check", "--since", "HEAD").returncode == 1


def test_past_the_budget_for_warnings_the_new_ones_are_errors(projects):
    project = with_eslint(projects, {"old.js": "var one;\n"}, "warn", "eslint . --max-warnings 2")
    with started(project) as agent:
        project.write({"a.js": "var two;\n"})
        assert "warning" in ask(agent)["newErrors"][0] and ask(agent)["converged"]
        project.write({"b.js": "var three;\n"})
        answer = ask(agent)
        assert places(answer) == ["b.js:1"] and "warning" not in answer["newErrors"][0]
        assert [entry[:4] for entry in agent.status()["errors"]] == ["a.js", "b.js"]


def test_the_fix_command_mends_the_new_errors_and_no_other_code(projects):
    old = "print(f'old')\n"
    project = with_ruff(projects, {"it's here.py": old, "other.py": "import os\n"}, "F")
    with started(project) as agent:
        project.write({"it's here.py": f"import sys\n{old}"})
        run_command_in(ask(agent)["message"], project)
        assert ask(agent)["converged"] and not project.git("status", "--porcelain", "--untracked-files=no")
        project.write({"new.py": "def f():\n    idle = 1\n"})
        assert "--fix" not in ask(agent)["message"], "that fix is not safe"


def test_hooks_give_eslints_fix_command(projects):
    project = with_eslint(projects, {"old.js": "", "lidar-harness.toml": PATIENT})
    hooks = Hooks(project).ready()
    assert "--fix" in hooks.write("-a.js", "export function f() {\n  var a = 1;\n  return a;\n}\n")
    run_command_in(hooks.refusal(), project)
    assert "let a" in project.read("-a.js") and not hooks.refusal()


@pytest.mark.parametrize("version", ["ts5", "ts7", "ts7.1"])
def test_an_error_points_to_the_declaration_wherever_that_moves(projects, version):
    types = f"\ufeff// {'é' * 40}\r\nexport interface Row {{\r\n  size: number;\r\n}}\r\n"
    use = 'import type { Row } from "./types";\nexport function f() {\n  const row: Row = { size: 1 };\n}\n'
    project = projects.typescript({"src/types.ts": types, "src/use.ts": use}, version)
    with started(project) as agent:
        project.edit("src/use.ts", "1", '"big"')
        assert ask(agent)["newErrors"][0].endswith("(see src/types.ts:3)")
        project.edit("src/types.ts", "export", "\r\n\r\nexport")
        assert ask(agent)["newErrorCount"] == 0
        assert agent.status()["errors"][0].endswith("(see src/types.ts:5)")
        project.write({"src/more.ts": use.replace("1", "true")})
        assert ask(agent)["newErrors"][0].endswith("(see src/types.ts:5)")


def test_one_mistake_that_two_checkers_flag_is_one_entry(projects):
    project = projects.python({"a.py": "ONE = 1\n"})
    with started(project) as agent:
        project.write({"a.py": "ONE = first + second\nTWO: int = ''\n"})
        answer = ask(agent)
        assert (answer["newErrorCount"], places(answer)) == (3, ["a.py:1", "a.py:1", "a.py:2"])
        assert all("mypy" in entry and "ruff" in entry for entry in answer["newErrors"][:2])
        project.write({"a.py": "ONE = first + second  # noqa: F821\n"})
        assert ask(agent)["newErrors"] == [] and agent.status()["total"] == 2


def test_ignoring_a_code_in_mid_session_is_silencing(projects):
    project = with_ruff(projects, {"old.py": "import os\n"}, "F")
    with started(project) as agent:
        project.write({"a.py": "import sys\nprint(missing)\n"})
        assert ask(agent)["newErrorCount"] == 2
        project.write({"lidar-harness.toml": '[checkers.ruff]\nignore = ["F4*"]\n'})
        answer = ask(agent)
        assert answer["totalUniqueErrors"] == 1 and "0 fixed, 2 silenced" in answer["message"]
        assert "`F4* added to ignore` hides 2 errors" in agent.review()["findings"][0]["message"]
        assert "F401" not in project.cli("check").stdout
        project.write({"lidar-harness.toml": None})
        ask(agent)
        assert [entry[:6] for entry in agent.status()["errors"]] == ["a.py:1", "a.py:2"]


def test_warnings_can_be_kept_from_the_agent(projects):
    project = Marks(projects, {"old.txt": "ODD\n"}, f"{PATIENT}\ntell_warnings = false").folder
    hooks = Hooks(project).ready()
    with McpClient(project) as agent:
        assert agent.init()["baselineErrors"] == []
        assert (hooks.write("a.txt", "ODD\n"), hooks.stop()) == ("", {})
        assert ask(agent)["converged"] and agent.status(show="all")["errors"] == []
    assert "a.txt:1" in project.cli("check").stdout
    project.edit("lidar-harness.toml", "tell_warnings", 'fail_on = "warning"\ntell_warnings')
    assert "tell_warnings" in project.cli("check").stderr


def test_errors_that_join_the_baseline_are_not_headed_new(projects):
    project = Marks(projects, {"old.txt": "fine\n"}, PATIENT).folder
    project.git("switch", "--quiet", "--create", "other")
    project.write({"theirs.txt": "BAD\n"}).commit()
    project.git("switch", "--quiet", "main")
    hooks = Hooks(project).ready()
    project.git("switch", "--quiet", "other")
    said = hooks.after("Bash", command="git switch other")
    assert said.startswith("lidar-harness: 1 error that joins the baseline:\ntheirs.txt:1")


def test_status_names_a_checker_that_is_behind_instead_of_waiting_for_it(projects):
    marks = Marks(projects, {"old.txt": "BAD\n"}, "wait = 3000")
    with started(marks.folder) as agent:
        marks.hold()
        marks.folder.write({"a.txt": "BAD\n"})
        [row] = agent.status()["checkers"]
        marks.release()
    assert row["state"] == "running" and "may miss" in row["message"]


def test_hooks_keep_quiet_about_minor_findings(projects):
    project = projects.python({"lidar-harness.toml": "hook_wait = 60\nreview_every = 1"} | {"a.py": ""})
    hooks = Hooks(project).ready()
    project.write({f"more{n}.py": "" for n in range(7)})
    said = hooks.write("a.py", "import os  # noqa: F401\nimport sys  # noqa\n")
    assert "a.py:2" in said and "a.py:1" not in said and "commit" not in said
    assert project.cli("review").stdout.count("[suppression]") == 2


def test_a_type_loosened_in_another_file_is_silencing(projects):
    scale = "export function scale(factor: number) {\n  return factor;\n}\n"
    project = projects.typescript({"src/scale.ts": scale}, "ts7")
    with started(project) as agent:
        project.write({"src/use.ts": 'import { scale } from "./scale";\nscale("twice");\n'})
        assert ask(agent)["newErrorCount"] == 1
        project.edit("src/scale.ts", "number", "any")
        assert "0 fixed, 1 silenced" in ask(agent)["message"]
        [finding] = agent.review()["findings"]
        assert (finding["file"], finding["line"]) == ("src/scale.ts", 1) and "factor: any" in finding[
            "message"
        ]
