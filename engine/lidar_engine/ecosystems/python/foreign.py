"""The folders with Python in them that are not the project's work: git-ignored ones, and environments."""

import os
import posixpath
from contextlib import suppress

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.scope import outermost
from lidar_engine.ecosystems.python import PYTHON
from lidar_engine.git.ignored import ignored_among
from lidar_engine.source.tree import ENVIRONMENT_MARKERS

# No event tells of these, since they are not watched. So we look for them before they are there.
_BUILT = ("build", "dist", "out")
_ENVIRONMENTS = ("venv", "env")


@once_per_plan
def foreign_folders(project: Project) -> list[str]:
    found = project.ignored_folders_with("*.py", "*.pyi")
    homes = dict.fromkeys(["", *PYTHON.packages(project)])
    built = filter(project.exists, (posixpath.join(home, name) for home in homes for name in _BUILT))
    found += (folder[:-1] for folder in ignored_among(str(project.root), [f"{path}/" for path in built]))
    for home in homes:
        found += (path for path in _candidates(project, home) if project.exists(f"{path}/bin/python"))
    return outermost(sorted(found))


def _candidates(project: Project, home: str) -> set[str]:
    """Tools pass hidden folders by."""
    names = set(_ENVIRONMENTS)
    with suppress(OSError), os.scandir(project.root / home) as entries:
        folders = (entry for entry in entries if entry.is_dir() and not entry.name.startswith("."))
        names.update(entry.name for entry in folders if _is_environment(entry.path))
    return {posixpath.join(home, name) for name in names}


def _is_environment(path: str) -> bool:
    return any(os.path.exists(f"{path}/{marker}") for marker in ENVIRONMENT_MARKERS)
