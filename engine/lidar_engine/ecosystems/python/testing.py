"""The command that runs a Python project's tests."""

import glob
import os
import re
import shlex
from collections.abc import Sequence

from lidar_engine.checking.project import Project
from lidar_engine.core.text import read_source

_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
_SETTINGS = (
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "Pipfile",
    "requirements*.txt",
    "requirements/*",
)
_TEST_FILES = ("test*.py", "*/test*.py", "src/*/test*.py", "*/test*/test*.py", "test*/*/test*.py")


def command(project: Project, environments: Sequence[str]) -> str:
    """A runner that is missing stays in it, so that the gate fails and says so."""
    with_pytest = [prefix for prefix in environments if project.exists(f"{prefix}/bin/pytest")]
    prefix = next(iter([*with_pytest, *environments]), "")
    python = _started_in(prefix, "python") if prefix else "python3"
    settings = "".join(_texts(project, _SETTINGS).values())
    plug_ins = (glob.glob(f"{glob.escape(each)}/lib/*/site-packages/pytest_django") for each in with_pytest)
    if project.exists("manage.py") and not (re.search(r"pytest[-_]django", settings) or any(plug_ins)):
        return f"{python} manage.py test --noinput"
    if with_pytest:
        return f"{_started_in(prefix, 'pytest')} -q"
    is_named = "pytest" in settings or any(map(project.exists, _PYTEST_FILES))
    if not is_named and (start := _unittest_start(project)):
        return f"{python} -m unittest discover -s {start}"
    return f"{python} -m pytest -q" if prefix else f"{shlex.quote(project.which('pytest') or 'pytest')} -q"


def _started_in(prefix: str, program: str) -> str:
    """Tests start the project's other programs by name."""
    return f'PATH={shlex.quote(f"{prefix}/bin")}:"$PATH" {shlex.quote(f"{prefix}/bin/{program}")}'


def _unittest_start(project: Project) -> str:
    """Empty unless unittest would find every test: it passes by plain functions, and succeeds with none."""
    tests = _texts(project, _TEST_FILES)
    if any(re.search(r"(?m)^(?:async )?def test|\bpytest\b", text) for text in tests.values()):
        return ""
    folders = {os.path.dirname(path) for path, text in tests.items() if re.search(r"TestCase|unittest", text)}
    loose = {folder for folder in folders if folder and not project.exists(f"{folder}/__init__.py")}
    if loose:
        return shlex.quote(loose.pop()) if len(folders) == 1 else ""
    return "." if folders and not any(folder.startswith("src/") for folder in folders) else ""


def _texts(project: Project, patterns: Sequence[str]) -> dict[str, str]:
    paths = (path for pattern in patterns for path in glob.glob(pattern, root_dir=project.root))
    return {path: read_source(project.root / path) or "" for path in paths}
