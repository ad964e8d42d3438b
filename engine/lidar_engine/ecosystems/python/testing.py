"""Which runner a Python package's tests need, and its command."""

import glob
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal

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


@dataclass(frozen=True, slots=True)
class Choice:
    runner: Literal["pytest", "unittest", "django"]
    prefix: str  # the environment; "" for none
    start: str = ""  # the folder in which unittest looks


def choose(project: Project, folder: str, environments: Sequence[str]) -> Choice:
    with_pytest = [prefix for prefix in environments if project.exists(f"{prefix}/bin/pytest")]
    prefix, text = next(iter([*with_pytest, *environments]), ""), settings(project, folder)
    plug_ins = (glob.glob(f"{glob.escape(each)}/lib/*/site-packages/pytest_django") for each in with_pytest)
    is_django = project.exists(os.path.join(folder, "manage.py"))
    if is_django and not (re.search(r"pytest[-_]django", text) or any(plug_ins)):
        return Choice("django", prefix)
    is_named = "pytest" in text or any(project.exists(os.path.join(folder, name)) for name in _PYTEST_FILES)
    start = "" if with_pytest or is_named else _unittest_start(project, folder)
    return Choice("unittest" if start else "pytest", prefix, start)


def settings(project: Project, folder: str) -> str:
    return "".join(_texts(project, folder, (*_SETTINGS, *_PYTEST_FILES[:3])).values())


def command(project: Project, environments: Sequence[str]) -> str:
    """A runner that is missing stays in it, so that the gate fails and says so."""
    runner, prefix, start = astuple(choose(project, "", environments))
    python = _started_in(prefix, "python") if prefix else "python3"
    if runner == "django":
        return f"{python} manage.py test --noinput"
    if runner == "unittest":
        return f"{python} -m unittest discover -s {shlex.quote(start)}"
    if prefix and project.exists(f"{prefix}/bin/pytest"):
        return f"{_started_in(prefix, 'pytest')} -q"
    return f"{python} -m pytest -q" if prefix else f"{shlex.quote(project.which('pytest') or 'pytest')} -q"


def _started_in(prefix: str, program: str) -> str:
    """Tests start the project's other programs by name."""
    return f'PATH={shlex.quote(f"{prefix}/bin")}:"$PATH" {shlex.quote(f"{prefix}/bin/{program}")}'


def _unittest_start(project: Project, package: str) -> str:
    """Empty unless unittest would find every test: it passes by plain functions, and succeeds with none."""
    tests = _texts(project, package, _TEST_FILES)
    if any(re.search(r"(?m)^(?:async )?def test|\bpytest\b", text) for text in tests.values()):
        return ""
    folders = {os.path.dirname(path) for path, text in tests.items() if re.search(r"TestCase|unittest", text)}
    loose = {
        folder
        for folder in folders
        if folder and not project.exists(os.path.join(package, folder, "__init__.py"))
    }
    if loose:
        return loose.pop() if len(folders) == 1 else ""
    return "." if folders and not any(folder.startswith("src/") for folder in folders) else ""


def _texts(project: Project, folder: str, patterns: Sequence[str]) -> dict[str, str]:
    paths = (path for pattern in patterns for path in glob.glob(pattern, root_dir=project.root / folder))
    return {path: read_source(project.root / folder / path) or "" for path in paths}
