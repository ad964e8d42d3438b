import os

import pytest

from lidar_engine import process
from support.checking import places, plan_of, warm
from support.python_projects import native, positions

pytestmark = pytest.mark.anyio
SELECT = "[lint]\nselect = ['F']\n"


async def test_fix_in_the_config_edits_nothing(projects):
    project = projects.python(
        {"ruff.toml": f"fix = true\nfix-only = true\n{SELECT}", "app.py": "import os\n"}
    )
    async with warm(project, "ruff", environ=os.environ | {"RUFF_OUTPUT_FILE": "out.json"}) as ruff:
        [found] = (await ruff.check()).diagnostics
    assert (found.file, found.line, found.column, found.code) == ("app.py", 1, 8, "F401")
    assert project.git("status", "--porcelain", "--ignored") == "!! .venv"


async def test_a_file_that_is_no_text_hides_only_its_own_lints(projects):
    project = projects.python({"broken.py": b"\xff\n", "app.py": "import os\n"})
    async with warm(project, "ruff") as ruff:
        run = await ruff.check()
    assert (run.outcome, run.unreached) == ("partial", {"broken.py"})
    assert {found.file: found.is_first_stage for found in run.diagnostics} == {
        "app.py": False,
        "broken.py": True,
    }


async def test_a_config_that_is_extended_through_a_variable_is_an_input(projects):
    shared = projects.plain({"base.toml": SELECT}, git=False)
    project = projects.python({"ruff.toml": "extend = '${SHARED}/base.toml'\n", "app.py": "import os\n"})
    async with warm(project, "ruff", environ=os.environ | {"SHARED": str(shared.root)}) as ruff:
        assert places(await ruff.check()) == ["app.py:1"]
        shared.edit("base.toml", "'F'", "'W'")
        assert places(await ruff.check()) == []


async def test_an_edit_lints_only_its_file_and_the_rest_stands(projects, monkeypatch):
    settings = "preview = true\nexclude = ['old']\nlint.select = ['F401', 'INP', 'EXE']\n"
    names = ["a.py", "b.py", "old/c.py", "top/__init__.py", "top/gap/inner/__init__.py"]
    files = dict.fromkeys(names, "import os\n") | {"run.py": "#!/usr/bin/env python\n"}
    project = projects.python(files | {"ruff.toml": settings})
    commands, run = [], process.run
    monkeypatch.setattr(process, "run", lambda argv, **more: commands.append(argv) or run(argv, **more))
    async with warm(project, "ruff") as ruff:
        assert "run.py:1" in places(await ruff.check())
        (project.root / "run.py").chmod(0o755)
        for name, named in [("a.py", ["a.py", "run.py"]), ("old/c.py", []), (names[-1], names[-2:])]:
            project.write({name: "\nimport sys\n"})
            assert positions(await ruff.check()) == native(project, "ruff")
            paths = {word.removeprefix(f"{project.root}/") for word in commands[-1] if word.endswith(".py")}
            assert paths == set(named)


def test_a_folder_that_the_config_excludes_is_no_package(projects):
    project = projects.plain({"ruff.toml": "exclude = ['samples']\n", "samples/one/ruff.toml": ""})
    assert [spec.name for spec in plan_of(project).specs] == ["ruff"]
