import os

import pytest

from support.checking import places, plan_of, warm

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


@pytest.mark.parametrize("content", ["import os\ndef (\n", b"\xff\n"])
async def test_a_file_that_does_not_parse_hides_only_its_own_lints(projects, content):
    project = projects.python({"broken.py": content, "app.py": "import os\n"})
    async with warm(project, "ruff") as ruff:
        run = await ruff.check()
    assert (run.outcome, run.unreached) == ("partial", {"broken.py"})
    assert {found.file: found.early for found in run.diagnostics} == {"app.py": False, "broken.py": True}


async def test_an_extended_config_and_an_ignore_file_are_inputs(projects):
    files = {
        "ruff.toml": "extend = 'lint/base.toml'\n",
        "lint/base.toml": SELECT,
        "src/app.py": "import os\n",
    }
    project = projects.python(files)
    async with warm(project, "ruff") as ruff:
        assert places(await ruff.check()) == ["src/app.py:1"]
        project.write({"src/.gitignore": "app.py\n"})
        assert places(await ruff.check()) == []
        project.write({"src/.gitignore": None})
        assert places(await ruff.check()) == ["src/app.py:1"]
        project.edit("lint/base.toml", "'F'", "'W'")
        assert places(await ruff.check()) == []


def test_a_folder_that_the_config_excludes_is_no_package(projects):
    project = projects.plain({"ruff.toml": "exclude = ['samples']\n", "samples/one/ruff.toml": ""})
    assert [spec.name for spec in plan_of(project).specs] == ["ruff"]
