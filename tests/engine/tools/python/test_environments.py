"""Environments that Poetry, PDM, Hatch and tox make, and the folders that a check of everything skips."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.gates.builtin import builtin_gates
from lidar_engine.planning.plan import make_plan
from support.checking import places, warm
from support.planning import BARE, add_programs, spec_named
from support.python_projects import BAD, make_environment, tools, with_tool
from support.toolchains import sh, venv

pytestmark = pytest.mark.slow

MANAGERS = ("poetry==2.5.3", "hatch==1.18.2", "pdm==2.29.4")
PACKAGE = '[project]\nname = "Meter_Kit"\nversion = "1"\n[tool.mypy]\n'


@pytest.mark.parametrize(
    ("settings", "make", "show"),
    [
        ("[tool.poetry]\n", f"poetry env use {sys.executable}", "poetry env info --path"),
        ("[tool.hatch.envs.types]\ndetached = true\n", "hatch env create types", "hatch env find types"),
        ("[tool.hatch.envs.default]\ndetached = true\n", "hatch env create", "hatch env find"),
        ("", f"pdm venv create -n a {sys.executable} && pdm use --venv a", "pdm venv --path a"),
    ],
    ids=["poetry", "hatch types", "hatch", "pdm"],
)
def test_a_managers_environment_is_found_for_the_project_and_its_base(projects, settings, make, show):
    sources = {"pyproject.toml": PACKAGE + settings, "a.py": "from kit import one\n\ntwo: str = one\n"}
    folder = projects.plain(sources)
    home = {"HOME": str(projects.base / "home"), "PDM_CHECK_UPDATE": "false"}
    env = home | {"PATH": f"{venv(*MANAGERS)}/bin:{BARE['PATH']}"}
    prefix = Path(sh("sh", "-c", f"({make}) >&2 && {show}", cwd=folder.root, env=env).strip())
    assert not prefix.is_relative_to(folder.root)
    assert spec_named(folder, "mypy", environ=BARE | home).options.environment == str(prefix)
    if "poetry" in make:
        (next(prefix.glob("lib/*/site-packages")) / "kit.pyi").write_text("one: int\n")
        folder.write({"b.py": BAD})
        done = folder.cli("check", "--since", "HEAD", env=with_tool("mypy") | home)
        assert done.stdout.startswith("b.py:1") and "1 new error since HEAD, and 1 from" in done.stdout


@pytest.mark.parametrize(
    ("manager", "make"),
    [
        ("poetry", f"poetry env use {sys.executable} && poetry lock"),
        ("uv", f"uv sync --python {sys.executable}"),
    ],
)
def test_a_command_that_goes_through_its_manager_uses_the_projects_environment(projects, manager, make):
    lint = "import kit\nprint(f'a.py:1:1: {kit.NAME}')\n"
    command = f'[checkers.own]\ncommand = "{manager} run python lint.py"\nformat = "gnu"\n'
    package = '[project]\nname = "meter"\nversion = "1"\nrequires-python = ">=3.11"\n'
    folder = projects.plain(
        {"pyproject.toml": package, "a.py": "", "lint.py": lint, "lidar-harness.toml": command}
    )
    # Our own cache lies beside theirs, as it does by default.
    env = {"HOME": str(projects.base / "home"), "LIDAR_HARNESS_HOME": str(projects.base / "home/.cache/ours")}
    env["PATH"] = f"{venv(*MANAGERS)}/bin:{BARE['PATH']}"
    show = f"{manager} run python -c 'import site; print(site.getsitepackages()[0])'"
    Path(sh("sh", "-c", f"({make}) >&2 && {show}", cwd=folder.root, env=env).strip(), "kit.py").write_text(
        "NAME = 'installed'\n"
    )
    (projects.base / "home/.cache/uv/archive-v0").mkdir(parents=True, exist_ok=True)
    done = folder.cli("check", env=env)
    assert "a.py:1:1 own installed" in done.stdout, done.stdout + done.stderr


@pytest.mark.anyio
async def test_a_tool_that_only_tox_installed_runs_in_its_environment(projects):
    files = {
        "tox.ini": "[testenv:qa]\ncommands = mypy a.py\n",
        "a.py": "from kit import one\n\ntwo: str = one\n",
    }
    folder = projects.plain(files | {"mypy.ini": "[mypy]\n"})
    make_environment(folder)
    assert "not installed" in spec_named(folder, "mypy").problem
    sh(sys.executable, "-m", "venv", "--without-pip", ".tox/qa", cwd=folder.root)
    site = next(folder.root.glob(".tox/qa/lib/*/site-packages"))
    folder.write(
        {f"{site.relative_to(folder.root)}/kit/{name}": "one: int\n" for name in ("__init__.py", "py.typed")}
    )
    (site / "mypy.pth").write_text(str(next(tools("mypy").glob("lib/*/site-packages"))))
    add_programs(folder, {".tox/qa/bin/mypy": '#!/bin/sh\nexec "${0%/*}/python" -m mypy "$@"\n'})
    async with warm(folder, "mypy", environ=BARE) as checker:
        run = await checker.check()
    assert places(run) == ["a.py:3"], run
    (folder.root / ".tox/qa/bin/python").unlink()
    assert "not installed" in spec_named(folder, "mypy").problem


@pytest.mark.anyio
@pytest.mark.parametrize("name", ["mypy", "pyright", "ruff"])
async def test_ignored_folders_and_environments_stay_out(projects, name):
    bad = BAD + "print(absent)\n"
    files = {
        "pyproject.toml": f"[tool.{name}]\n",
        ".gitignore": "build/\nscratch\n",
        "meter/__init__.py": bad,
    }
    foreign = ["build/lib/meter/__init__.py", "tools/scratch/meter.py", "py311/bin/meter.py"]
    folder = projects.plain(files).write(
        dict.fromkeys(foreign, bad) | {"py311/pyvenv.cfg": "", "py311/bin/python": ""}
    )
    async with warm(folder, name, environ=with_tool(name)) as checker:
        run = await checker.check()
    assert run.outcome == "complete" and {place.split(":")[0] for place in places(run)} == {
        "meter/__init__.py"
    }
    assert run.checked == {"meter/__init__.py"}


def test_a_folder_that_the_settings_name_is_checked_though_ignored(projects):
    folder = projects.plain({"mypy.ini": "[mypy]\nfiles = gen\n", ".gitignore": "gen\n", "gen/a.py": ""})
    assert spec_named(folder, "mypy").argv[1:] == ()


def test_only_a_new_folder_makes_a_new_plan(projects):
    folder = projects.plain({"mypy.ini": "", "a/b.py": ""})
    project = Project(folder.root, {"mypy.ini", "a/b.py"}, Config(), BARE)
    make_plan(project)
    assert not project.is_outdated([], ["a/c.py"]) and project.is_outdated([], ["scratch/c.py"])
    assert folder.write({"build/a.py": ""}) and project.is_outdated([], [])


CASE = "import unittest\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        self.fail('ran')\n"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"tests/test_a.py": CASE}, "AssertionError: ran"),
        (
            {"kit/__init__.py": "", "kit/tests/__init__.py": "", "kit/tests/test_a.py": CASE},
            "AssertionError: ran",
        ),
        ({"manage.py": "import sys\nsys.exit(f'{sys.argv[1]} in {sys.prefix[-5:]}')\n"}, "test in .venv"),
        ({"tests/test_a.py": "def test_it():\n    pass\n"}, "No module named pytest"),
    ],
)
def test_the_test_gate_uses_the_projects_runner_and_environment(projects, files, said):
    folder = projects.plain(files | {"requirements.txt": ""}, git=False)
    make_environment(folder)
    gate = builtin_gates(folder.root)[-1]
    done = subprocess.run(gate.cmd, shell=True, cwd=gate.cwd, env=os.environ, capture_output=True, text=True)
    assert done.returncode and said in done.stderr


def test_pytest_runs_with_its_environment_on_path(projects):
    folder = projects.plain({"requirements.txt": "", "tests/test_a.py": CASE}, git=False)
    add_programs(folder, {".venv/bin/python": "", ".venv/bin/pytest": "#!/bin/sh\ncommand -v python\n"})
    assert (
        sh("sh", "-c", builtin_gates(folder.root)[-1].cmd, cwd=folder.root)
        == f"{folder.root}/.venv/bin/python\n"
    )
