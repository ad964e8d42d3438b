import os
import shutil
import sys

import pytest

from support.checking import places, plan_of, unconfined, warm
from support.python_projects import (
    BAD,
    GOOD,
    edit_keeping_times,
    make_environment,
    native,
    positions,
    tools,
    with_tool,
)
from support.toolchains import sh

pytestmark = pytest.mark.anyio


async def test_one_error_is_one_entry_without_its_notes(projects):
    source = "def f(a: int) -> None: ...\nf(b=1)\nreveal_type(f)\nx: int = ''\n"
    project = projects.python(
        {"app.py": source, "mypy.ini": "[mypy]\npretty = True\nhide_error_codes = True\n"}
    )
    async with warm(project, "mypy", environ=os.environ | {"MYPY_FORCE_COLOR": "1"}) as mypy:
        run = await mypy.check()
        assert [(d.line, d.column, d.code) for d in run.diagnostics] == [
            (2, 1, "call-arg"),
            (4, 10, "assignment"),
        ]
        project.write({"app.py": "reveal_type(1)\n"})
        run = await mypy.check()
        assert (run.outcome, run.diagnostics) == ("complete", ())


async def test_an_edit_that_keeps_size_and_time_is_seen_also_by_the_next_daemon(projects):
    project = projects.python({"app.py": GOOD})
    async with warm(project, "mypy") as mypy:
        assert places(await mypy.check()) == []
        for old, new, expected in [("123", '"x"', ["app.py:1"]), ('"x"', "123", [])]:
            edit_keeping_times(project, "app.py", old, new)
            assert places(await mypy.check()) == expected
    edit_keeping_times(project, "app.py", "123", '"x"')
    async with warm(project, "mypy") as mypy:
        assert places(await mypy.check()) == ["app.py:1"]


async def test_a_blocker_hides_the_rest_and_an_edit_behind_it_is_not_lost(projects):
    project = projects.python({"app.py": GOOD})
    async with warm(project, "mypy") as mypy:
        await mypy.check()
        edit_keeping_times(project, "app.py", "123", '"x"')
        project.write({"broken.py": "def (\n"})
        run = await mypy.check()
        assert (run.outcome, run.covers("app.py"), run.diagnostics[0].file) == ("partial", False, "broken.py")
        project.write({"broken.py": None})
        assert places(await mypy.check()) == ["app.py:1"]


async def test_a_bad_setting_is_an_error_in_the_config(projects):
    project = projects.python({"app.py": GOOD, "pyproject.toml": "[tool.mypy]\nstrict = 'maybe'\n"})
    async with warm(project, "mypy") as mypy:
        assert places(await mypy.check()) == ["pyproject.toml:1"]


async def test_a_config_that_writes_or_installs_is_overruled(projects):
    settings = "junit_xml = j.xml\nlinecount_report = out\ninstall_types = True\nnon_interactive = True\n"
    project = projects.python(
        {"app.py": "import yaml\n", "setup.cfg": f"[mypy]\n{settings}", "pyproject.toml": ""}
    )
    async with warm(project, "mypy") as mypy:
        assert [found.code for found in (await mypy.check()).diagnostics] == ["import-untyped"]
    assert project.git("status", "--porcelain", "--ignored") == "!! .venv"


async def test_a_project_with_no_python_yet_is_clean(projects):
    async with warm(projects.python({}), "mypy") as mypy:
        assert (await mypy.check()).outcome == "complete"


async def test_an_edit_inside_an_installed_package_is_seen(projects):
    project = projects.plain({"mypy.ini": "[mypy]\n", "app.py": "import dep\nn: int = dep.value\n"})
    site = make_environment(project)
    project.write({f"{site}/dep/__init__.py": "value = 123\n", f"{site}/dep/py.typed": ""})
    async with warm(project, "mypy", environ=with_tool("mypy")) as mypy:
        assert places(await mypy.check()) == []
        edit_keeping_times(project, f"{site}/dep/__init__.py", "123", '"x"')
        assert places(await mypy.check()) == ["app.py:2"]


async def test_an_error_in_a_sibling_on_the_search_path_is_reported_once(projects):
    project = projects.python(
        {
            "pyproject.toml": "",
            "app/mypy.ini": "[mypy]\nmypy_path = $MYPY_CONFIG_FILE_DIR/../lib\n",
            "app/main.py": "import shared\n",
            "lib/mypy.ini": "[mypy]\n",
            "lib/shared.py": BAD,
        }
    )
    async with warm(project, "mypy:app") as app, warm(project, "mypy:lib") as lib:
        assert (places(await app.check()), places(await lib.check())) == ([], ["lib/shared.py:1"])


async def test_a_module_that_appears_is_seen_behind_a_blocker_and_by_the_next_daemon(projects):
    project = projects.python({"pkg/__init__.py": "", "app.py": "from pkg import a\nfrom pkg import b\n"})
    async with warm(project, "mypy") as mypy:
        assert places(await mypy.check()) == ["app.py:1", "app.py:2"]
        project.write({"pkg/a.py": "def (\n"})
        assert (await mypy.check()).outcome == "partial"
        project.write({"pkg/a.py": ""})
        assert places(await mypy.check()) == ["app.py:2"]
    project.write({"pkg/b.py": ""})
    async with warm(project, "mypy") as mypy:
        assert places(await mypy.check()) == []
        project.write({"pkg/a.py": "def f() -> int: ...\n"})
        assert places(await mypy.check()) == ["pkg/a.py:1"]
        (project.root / "pkg/a.py").rename(project.root / "pkg/a.pyi")
        assert places(await mypy.check()) == []
        project.write({"pkg/b.py": None, "app.py": "from pkg import b\nif b:"})
        assert positions(await mypy.check()) == native(project, "mypy")


# Stands in for `git stash` and `git stash pop` around the moment at which mypy looks for a module.
HIDING_PLUGIN = """import os
from mypy.plugin import Plugin

class Hiding(Plugin):
    def set_modules(self, modules):
        if os.path.exists("hidden"):
            os.rename("hidden", "pkg/a.py")

def plugin(version):
    if os.path.exists("armed"):
        os.remove("armed")
        os.rename("pkg/a.py", "hidden")
    return Hiding
"""


async def test_a_module_that_was_missing_during_a_run_is_not_cached_as_missing(projects):
    files = {"mypy.ini": "[mypy]\nplugins = hide.py\nfiles = app.py\n", "hide.py": HIDING_PLUGIN, "armed": ""}
    project = projects.python(
        files | unconfined("mypy") | {"pkg/__init__.py": "", "pkg/a.py": "", "app.py": "from pkg import a\n"}
    )
    for expected in (["app.py:1"], []):
        async with warm(project, "mypy") as mypy:
            assert places(await mypy.run_once()) == expected


async def test_a_wrapper_is_run_as_it_is(projects):
    project = projects.plain({"mypy.ini": "[mypy]\n", "app.py": "def f(): ...\n"})
    make_environment(project)
    project.write({".venv/bin/mypy": f'#!/bin/sh\nexec {tools("mypy")}/bin/mypy --strict "$@"\n'})
    (project.root / ".venv/bin/mypy").chmod(0o755)
    async with warm(project, "mypy") as mypy:
        assert (places(await mypy.check()), mypy.runner.resident_pids()) == (["app.py:1"], [])


async def test_a_garbled_reply_of_the_fork_server_costs_no_answer(projects):
    noisy = "import sys\nif 'fork_server' in sys.argv[0]:\n    print('{\"status\": 0}')\n"
    hooks = projects.plain({"sitecustomize.py": noisy}, git=False)
    project = projects.python({"app.py": BAD})
    async with warm(project, "mypy", environ=os.environ | {"PYTHONPATH": str(hooks.root)}) as mypy:
        assert (places(await mypy.check()), mypy.runner.resident_pids()) == (["app.py:1"], [])


def test_a_config_that_names_its_files_is_run_bare(projects):
    project = projects.python({"pyproject.toml": "[tool.mypy]\nfiles = ['src']\n"})
    assert [spec.label for spec in plan_of(project).specs] == ["mypy"]


def add_environment(project, path):
    """A real environment that ignores itself, with a script such as docutils installs."""
    sh(sys.executable, "-m", "venv", "--without-pip", path, cwd=project.root)
    project.write({f"{path}/.gitignore": "*\n", f"{path}/bin/rst2html.py": BAD})


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["exclude = ^old/", "files = src, tools"])
async def test_environments_stay_out_wherever_and_whenever_they_are_made(projects, settings):
    files = {"mypy.ini": f"[mypy]\n{settings}\n", "src/app.py": BAD, "tools/run.py": GOOD, "old/app.py": BAD}
    project = projects.plain(files)
    add_environment(project, "tools/envs/py3")
    async with warm(project, "mypy", environ=with_tool("mypy")) as mypy:
        assert places(await mypy.check()) == ["src/app.py:1"]
        # A second copy of the script's module would stop mypy.
        add_environment(project, "src/myenv")
        add_environment(project, "src/other")
        project.write({"src/app.py": "\n" + BAD})
        run = await mypy.check()
        assert (run.outcome, places(run)) == ("complete", ["src/app.py:2"])
        assert run.checked == {"src/app.py", "tools/run.py"}
        shutil.rmtree(project.root / "src/myenv")
        project.write({"src/myenv/own.py": BAD})
        assert places(await mypy.check()) == ["src/app.py:2", "src/myenv/own.py:1"]


@pytest.mark.slow
async def test_a_target_inside_an_environment_is_checked(projects):
    project = projects.plain({"mypy.ini": "[mypy]\nfiles = tools/env/bin\n"})
    add_environment(project, "tools/env")
    async with warm(project, "mypy", environ=with_tool("mypy")) as mypy:
        assert places(await mypy.check()) == ["tools/env/bin/rst2html.py:1"]
