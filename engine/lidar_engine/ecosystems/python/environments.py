"""Virtual environments: finding one, the tools in it, and what is installed there."""

import glob
import os
from collections.abc import Iterator

from lidar_engine.checking.project import Project

_NAMES = (".venv", "venv")
_INSTALLERS = {
    "uv.lock": "uv add --dev",
    "poetry.lock": "poetry add --group dev",
    "pdm.lock": "pdm add --dev",
}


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
