"""The oldest versions that the docs name."""

import pytest

from support.checking import places, warm
from support.python_projects import BAD, GOOD
from support.toolchains import node_modules, venv

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.mark.parametrize("settings", ["", 'lint.select = ["F"]\n'])
async def test_ruff_names_a_syntax_error_once_and_in_its_file(projects, settings):
    files = {"ruff.toml": settings, "a.py": "\nx = = 1\n", "b.py": "import os\n"}
    project = projects.plain(files | {".venv": venv("ruff==0.4.10")})
    async with warm(project, "ruff") as checker:
        assert places(await checker.check()) == ["a.py:2", "b.py:1"]
        project.write({"a.py": ""})
        assert places(await checker.check()) == ["b.py:1"]


async def test_pyright_that_names_files_by_uri(projects):
    files = {"pyrightconfig.json": "{}", "my é.py": BAD, "node_modules": node_modules("pyright@1.1.340")}
    project = projects.plain(files)
    async with warm(project, "pyright") as checker:
        assert places(await checker.check()) == ["my é.py:1"]
        project.write({"my é.py": GOOD})
        assert places(await checker.check()) == []
