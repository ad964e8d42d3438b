import os
import signal
import subprocess

import pytest

from support.checking import places, plan_of, warm
from support.projects import is_alive, wait_until
from support.python_projects import BAD, GOOD, edit_keeping_times, tools, with_tool
from support.toolchains import node_modules

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.mark.parametrize("name", ["pyright", "basedpyright"])
async def test_one_process_answers_each_edit_and_is_replaced_if_it_dies(projects, name):
    settings = f"[tool.{name}]\ntypeCheckingMode = 'standard'\n"
    files = {"pyproject.toml": settings, "lib.py": "n = 123\n", "app.py": "from lib import n\nm: int = n\n"}
    project = projects.plain(files | {".venv": tools(name)})
    async with warm(project, name) as checker:
        assert places(await checker.check()) == []
        [pid] = checker.runner.resident_pids()
        for _ in range(5):
            edit_keeping_times(project, "lib.py", "123", "'x'")
            assert places(await checker.check()) == ["app.py:2"]
            edit_keeping_times(project, "lib.py", "'x'", "123")
            assert places(await checker.check()) == []
        project.write({"new.py": BAD, "lib.py": None})
        assert places(await checker.check()) == ["app.py:1", "new.py:1"]
        assert checker.runner.resident_pids() == [pid]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid))
        project.write({"new.py": GOOD})
        assert places(await checker.check()) == ["app.py:1"]
        [pid] = checker.runner.resident_pids()
    assert not is_alive(pid)


async def test_basedpyrights_baseline_is_honoured_and_never_rewritten(projects):
    project = projects.plain({"pyproject.toml": "[tool.basedpyright]\n", "a.py": BAD, "b.py": BAD})
    subprocess.run([tools("basedpyright") / "bin/basedpyright", "--writebaseline"], cwd=project.root)
    baseline = project.read(".basedpyright/baseline.json")
    project.write({"a.py": GOOD})
    async with warm(project, "basedpyright", environ=with_tool("basedpyright") | {"CI": "true"}) as checker:
        run = await checker.check()
        assert (run.outcome, places(run)) == ("complete", [])
        assert project.read(".basedpyright/baseline.json") == baseline
        project.write({".basedpyright": None})
        assert places(await checker.check()) == ["b.py:1"]


async def test_an_import_cycle_goes_when_the_other_file_breaks_it(projects):
    settings = '{"reportImportCycles": "error"}'
    files = {"pyrightconfig.json": settings, "a.py": "import b\n", "b.py": "import a\n"}
    project = projects.plain(files | {".venv": tools("pyright")})
    async with warm(project, "pyright") as checker:
        for text, expected in [("import a\n", ["a.py:1"]), ("import a # x\n", ["a.py:1"]), ("", [])]:
            project.write({"b.py": text})
            assert places(await checker.check()) == expected


async def test_pyright_from_npm_with_an_extended_config(projects):
    project = projects.plain(
        {
            "node_modules": node_modules("pyright@1.1.390"),
            "pyrightconfig.json": '{\n// shared\n"extends": "base.json", "include": ["src", "gone"],}',
            "base.json": '{"reportAssignmentType": "warning"}',
            "src/app.py": BAD,
            "other.py": BAD,
        }
    )
    async with warm(project, "pyright") as checker:
        run = await checker.check()
        assert [(d.file, d.severity) for d in run.diagnostics] == [
            ("pyrightconfig.json", "error"),
            ("src/app.py", "warning"),
        ]
        project.edit("base.json", "warning", "none")
        assert places(await checker.check()) == ["pyrightconfig.json:1"]
        [pid] = checker.runner.resident_pids()
        project.write({"src/app.py": "nowhere\n"})
        assert "src/app.py:1" in places(await checker.check())
        assert checker.runner.resident_pids() == [pid]


async def test_a_bad_argument_is_a_failure_and_no_hang(projects):
    project = projects.plain({"app.py": GOOD, ".venv": tools("pyright")})
    async with warm(project, "pyright", ["pyright --level nonsense"]) as checker:
        run = await checker.check()
    assert run.outcome == "failed" and "nonsense" in run.message


def test_a_shared_config_gives_one_checker(projects):
    project = projects.plain({"pyrightconfig.json": "{}", ".venv": tools("pyright")})
    assert [spec.name for spec in plan_of(project).specs] == ["pyright"]
