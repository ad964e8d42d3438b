"""Virtual environments: finding one, the tools in it, and what is installed there."""

import glob
import os
import re
from collections.abc import Iterable, Iterator

from lidar_engine.checkers.project import Project
from lidar_engine.text import read_source

_NAMES = (".venv", "venv")
_INSTALLERS = {
    "uv.lock": "uv add --dev",
    "poetry.lock": "poetry add --group dev",
    "pdm.lock": "pdm add --dev",
}
_MAPPED_PATH = re.compile(r"""['"](/[^'"\n]+)['"]""")


def own_environment(project: Project, folder: str) -> str | None:
    """The absolute path of the virtual environment in `folder`. It may be a link."""
    candidates = (str(project.root / folder / name) for name in _NAMES)
    return next((path for path in candidates if project.exists(f"{path}/bin/python")), None)


def environments(project: Project, folder: str) -> Iterator[str]:
    """Nearest first, and last the one that the client has active."""
    yield from filter(None, (own_environment(project, parent) for parent in project.upward(folder)))
    active = project.environ.get("VIRTUAL_ENV", "")
    if os.path.isabs(active) and project.exists(f"{active}/bin/python"):
        yield active


def find_program(project: Project, folder: str, name: str) -> str | None:
    candidates = (f"{environment}/bin/{name}" for environment in environments(project, folder))
    return next(filter(project.exists, candidates), None) or project.which(name)


def install_command(project: Project, folder: str, name: str) -> str:
    for parent in project.upward(folder):
        for lock, command in _INSTALLERS.items():
            if project.exists(os.path.join(parent, lock)):
                return f"{command} {name}"
    environment = next(environments(project, folder), None)
    if environment is None or not environment.startswith(f"{project.root}/"):
        return f"python3 -m pip install {name}"
    return f"{os.path.relpath(environment, project.root)}/bin/python -m pip install {name}"


def site_folders(prefix: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages"))


def editable_sources(sites: Iterable[str]) -> Iterator[str]:
    """The source folders that editable installs put on the import path."""
    for site in sites:
        for path in glob.glob(f"{glob.escape(site)}/*.pth"):
            for line in (read_source(path) or "").splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield os.path.normpath(os.path.join(site, line.strip()))
        for path in glob.glob(f"{glob.escape(site)}/__editable__*finder.py"):
            for line in (read_source(path) or "").splitlines():
                if line.startswith("MAPPING"):
                    yield from _MAPPED_PATH.findall(line)
