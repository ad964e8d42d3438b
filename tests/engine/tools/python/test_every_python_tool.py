"""What holds for each Python tool alike."""

import os
import signal
import threading

import pytest

from lidar_engine.checking.checker import Job
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.tools import mypy, pyrefly, pyright, ruff, ty
from support.checking import places, plan_of, warm
from support.python_projects import (
    BAD,
    GOOD,
    edit_keeping_times,
    make_environment,
    native,
    positions,
    real_package,
    tools,
    with_tool,
)

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
TYPE_CHECKERS = ["mypy", "pyright", "basedpyright", "ty", "pyrefly"]
TOOLS = ["ruff", *TYPE_CHECKERS]
HOSTILE = {"LC_ALL": "ja_JP.UTF-8", "LANG": "ja_JP.UTF-8", "FORCE_COLOR": "1", "CLICOLOR_FORCE": "1"}


def configured(name):
    return {"pyproject.toml": f"[tool.{name}]\n"}


@pytest.mark.parametrize("name", ["ruff", "mypy", "pyright", "ty", "pyrefly"])
async def test_planted_errors_in_a_real_package_are_those_of_the_native_command(projects, name):
    sources = real_package("packaging")
    planted = sorted(path for path, text in sources.items() if len(text) > 5000)[::3]
    sources |= {path: f"{sources[path]}\nplanted: int = 'é'\nprint(nowhere)\n" for path in planted}
    project = projects.plain(configured(name) | sources)
    make_environment(project)
    async with warm(project, name, environ=with_tool(name) | HOSTILE) as checker:
        run = await checker.check()
    assert project.git("status", "--porcelain", "--ignored") == "!! .venv/"
    assert (run.outcome, positions(run)) == ("complete", native(project, name))
    assert {d.file for d in run.diagnostics if "nowhere" in d.message} == set(planted)
    assert all(d.message.replace("é", "").isascii() for d in run.diagnostics if "nowhere" in d.message)


@pytest.mark.parametrize("name", TOOLS)
async def test_a_broken_config_is_never_clean(projects, name):
    project = projects.plain({"pyproject.toml": f"[tool.{name}]\n[[\n", "app.py": GOOD})
    async with warm(project, name, environ=with_tool(name)) as checker:
        run = await checker.check()
    assert run.outcome == "failed" and "pyproject.toml" in run.message


@pytest.mark.parametrize("name", ["mypy", "pyright", "ty", "pyrefly"])
async def test_editable_installs_and_ignored_build_folders_are_inputs(projects, name):
    outside = projects.plain({"dep/__init__.py": "value = 123\n", "dep/py.typed": ""}, git=False)
    source = "from dep import value\nfrom build.made import made\na: int = value\nb: int = made\n"
    files = {"app.py": source, "build/made.py": "made = 123\n", ".gitignore": ".venv\nbuild\n"}
    project = projects.plain(configured(name) | files | {"build/__init__.py": ""})
    site = make_environment(project)
    async with warm(project, name, environ=with_tool(name)) as checker:
        assert places(await checker.check()) == ["app.py:1"]
        project.write({f"{site}/dep.pth": f"{outside.root}\n"})
        assert places(await checker.check()) == []
        outside.edit("dep/__init__.py", "123", "'x'")
        assert places(await checker.check()) == ["app.py:3"]
        project.edit("build/made.py", "123", "'x'")
        assert places(await checker.check()) == ["app.py:3", "app.py:4"]


@pytest.mark.parametrize("name", ["mypy", "pyright", "ty", "pyrefly"])
async def test_an_edit_reruns_its_package_and_its_dependents_only(projects, name):
    manifest = configured(name)["pyproject.toml"]
    project = projects.plain(
        {
            "pyproject.toml": manifest,
            "script.py": BAD,
            "lib/pyproject.toml": manifest,
            "lib/shared/__init__.py": "value = 123\n",
            "lib/shared/py.typed": "",
            "app/pyproject.toml": "[project]\nname = 'app'\nversion = '1'\n",  # no config, but a .venv
            "app/main.py": "from shared import value\nn: int = value\n",
        }
    )
    project.write({f"{make_environment(project, 'app')}/shared.pth": f"{project.root}/lib\n"})
    environ = with_tool(name)
    async with (
        warm(project, name, environ=environ) as top,
        warm(project, f"{name}:lib", environ=environ) as lib,
        warm(project, f"{name}:app", environ=environ) as app,
    ):

        async def check_all():
            return [place for checker in (top, lib, app) for place in places(await checker.check())]

        assert await check_all() == ["script.py:1"]
        project.write({"lib/shared/__init__.py": f"value = 'x'\n{BAD}"})
        assert await check_all() == ["script.py:1", "lib/shared/__init__.py:2", "app/main.py:2"]
        project.edit("app/main.py", "int", "str")
        assert await check_all() == ["script.py:1", "lib/shared/__init__.py:2"]
        assert (top.runs, lib.runs, app.runs) == (1, 2, 3)


@pytest.mark.parametrize("name", ["mypy", "pyright", "ty", "pyrefly"])
async def test_whatever_changes_where_an_import_leads_is_an_input(projects, name):
    source = "import data\nfrom dep import value\nfrom pkg import later\nn: int = value\n"
    project = projects.plain(configured(name) | {"app.py": source, "pkg/__init__.py": ""})
    site = make_environment(project)
    dep = {"__init__.py": "from .deep.a import value as value\n", "deep/a.py": "value = 123\n"}
    dep |= {"py.typed": "", "deep/__init__.py": ""}
    project.write({f"{site}/dep/{path}": text for path, text in dep.items()})
    async with warm(project, name, environ=with_tool(name)) as checker:
        assert places(await checker.check()) == ["app.py:1", "app.py:3"]
        for files, lines in [
            ({"data/rows.csv": ""}, [3]),  # any folder is a namespace package
            ({"pkg/later.py": ""}, []),
            ({f"{site}/dep/deep/a.py": "value = 'x'\n"}, [4]),
            ({f"{site}/dep/deep/a.pyi": "value: int\n"}, []),
        ]:
            project.write(files)
            assert places(await checker.check()) == [f"app.py:{line}" for line in lines], files


@pytest.mark.parametrize("name", ["mypy", "ty"])
async def test_a_folder_that_a_path_file_named_in_vain_is_an_input(projects, name):
    outside = projects.plain({}, git=False)
    project = projects.plain(configured(name) | {"app.py": "import dep\n"})
    project.write({f"{make_environment(project)}/dep.pth": f"{outside.root}/src\n"})
    async with warm(project, name, environ=with_tool(name)) as checker:
        assert places(await checker.check()) == ["app.py:1"]
        outside.write({"src/dep/__init__.py": "", "src/dep/py.typed": ""})
        assert places(await checker.check()) == []


@pytest.mark.parametrize("name", ["mypy", "ty"])
async def test_only_a_checker_that_will_run_again_keeps_a_process(projects, name):
    project = projects.plain(configured(name) | {"app.py": BAD})
    async with warm(project, name, environ=with_tool(name)) as checker:
        once = await checker.runner.run(Job({"app.py": ""}, None, True, checker.environ))
        assert (places(once), checker.runner.resident_pids()) == (["app.py:1"], [])
        await checker.runner.close()
        await checker.check()
        [pid] = checker.runner.resident_pids()
        for old, new, expected in [('"x"', "123", []), ("123", '"x"', ["app.py:1"])] * 2:
            edit_keeping_times(project, "app.py", old, new)
            assert places(await checker.check()) == expected
        assert checker.runner.resident_pids() == [pid]


@pytest.mark.parametrize("name", ["mypy", "ty"])
async def test_a_process_that_dies_in_a_run_costs_no_answer(projects, name):
    project = projects.plain(configured(name) | {"app.py": GOOD})
    async with warm(project, name, environ=with_tool(name)) as checker:
        await checker.check()
        [pid] = checker.runner.resident_pids()
        os.kill(pid, signal.SIGSTOP)
        project.write({"app.py": BAD})
        killer = threading.Timer(0.5, os.kill, (pid, signal.SIGKILL))
        killer.start()
        assert places(await checker.check()) == ["app.py:1"]
        killer.join()
        project.write({"app.py": GOOD})
        assert places(await checker.check()) == []
        assert checker.runner.resident_pids() not in ([], [pid])


@pytest.mark.parametrize("name", ["mypy", "ty"])
async def test_in_a_shared_environment_only_imported_packages_are_inputs(projects, name):
    sources = {
        "app": "from mid import n\nm: int = n\n",
        "mid": "from low import n as n\n",
        "low": "n = 123\n",
    }
    project = projects.plain({"pyproject.toml": ""})
    site = make_environment(project)
    for package, text in (sources | {"aside": GOOD}).items():
        top = f"packages/{package}"
        project.write({f"{top}/src/{package}/__init__.py": text, f"{top}/src/{package}/py.typed": ""})
        project.write(
            {
                f"{top}/pyproject.toml": f"[tool.{name}]\n",
                f"{site}/{package}.pth": f"{project.root}/{top}/src",
            }
        )
    async with warm(project, f"{name}:packages/app", environ=with_tool(name)) as app:
        assert places(await app.check()) == []
        project.write({"packages/aside/src/aside/__init__.py": BAD})
        await app.check()
        assert app.runs == 1
        project.edit("packages/low/src/low/__init__.py", "123", "'x'")
        assert places(await app.check()) == ["packages/app/src/app/__init__.py:2"]


def test_nothing_is_detected_without_a_config_or_in_fixtures(projects):
    every = "".join(f"[tool.{name}]\n" for name in TOOLS)
    files = {"pyproject.toml": "[project]\nname = 'a'\n", "setup.cfg": "[metadata]\n", "a.py": GOOD}
    project = projects.plain(files | {"tests/fixtures/one/pyproject.toml": every, ".venv": tools("mypy")})
    assert [spec.name for spec in plan_of(project).specs if not spec.origin.is_built_in] == []


@pytest.mark.parametrize("name", TOOLS)
def test_a_missing_tool_is_named_with_its_install_command(projects, name):
    project = projects.plain(configured(name) | {"uv.lock": ""})
    [spec] = plan_of(project, environ={"PATH": "/nowhere"}).specs
    assert spec.problem == f"{name} is not installed; run `uv add --dev {name}`"


def test_the_packages_own_environment_comes_first(projects):
    project = projects.plain({"a/mypy.ini": "[mypy]\n", "b/mypy.ini": "[mypy]\n", ".venv": tools("mypy")})
    project.write({"a/.venv": tools("mypy")})
    programs = [os.path.relpath(spec.argv[0], project.root) for spec in plan_of(project).specs]
    assert programs == ["a/.venv/bin/mypy", ".venv/bin/mypy"]


@pytest.mark.parametrize(
    ("tool", "command", "label"),
    [
        (mypy, "mypy --strict --install-types --junit-xml x --html-report=y src", "mypy --strict src"),
        (mypy, "mypy --python-executable ./evil -p app", "mypy -p app"),
        (mypy, "mypy --install", None),
        (mypy, "mypy @more-flags", None),
        (ruff, "ruff check --fix --add-noqa -w -o out --select F .", "ruff check --select=F ."),
        (ruff, "ruff format", None),
        (pyright, "basedpyright -w --writebaseline --threads 4 --pythonpath ./evil src", "basedpyright src"),
        (pyright, "pyright --createstub os", None),
        (ty, "ty check --fix --add-ignore --watch src", "ty check src"),
        (ty, "ty server", None),
        (pyrefly, "pyrefly check --suppress-errors --script-command evil -o out", "pyrefly check"),
        (pyrefly, "pyrefly infer", None),
    ],
)
def test_a_command_keeps_only_the_flags_that_check(tmp_path, tool, command, label):
    specs = tool.TOOL.from_command(Project(tmp_path, [], Config(), {}), "", command.split())
    assert (specs and specs[0].label) == label
