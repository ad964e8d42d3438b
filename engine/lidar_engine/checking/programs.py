"""Finding any program: through the config, then the project, then the asking client."""

import os
import posixpath
from collections.abc import Mapping, Sequence

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import upward

_TOOL_FOLDERS = ("node_modules/.bin", ".venv/bin", "venv/bin")


def project_path(project: Project, folder: str) -> list[str]:
    """Returns the project's own folders of programs that `folder` sees, nearest first."""
    found = []
    for parent in upward(folder):
        for tools in _TOOL_FOLDERS:
            if project.exists(path := posixpath.join(parent, tools)):
                found.append(project.absolute(path))
    return found


def search_path(own: Sequence[str], environ: Mapping[str, str]) -> str:
    """Returns the PATH with which a command finds its programs in the same order as we do."""
    folders = list(own)
    if active := environ.get("VIRTUAL_ENV"):
        folders.append(f"{active}/bin")
    folders.append(environ.get("PATH", os.defpath))
    return os.pathsep.join(filter(None, folders))


def find_program(project: Project, folder: str, program: str, env: Mapping[str, str]) -> str | None:
    """Returns a program's absolute path. `env` is what the config sets; a PATH there is searched first."""
    if "/" in program:
        candidates = [os.path.expanduser(program)]
    else:
        configured = filter(None, env.get("PATH", "").split(os.pathsep))
        candidates = [f"{tools}/{program}" for tools in (*configured, *project_path(project, folder))]
    for candidate in candidates:
        path = project.absolute(folder, candidate)
        if project.exists(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    if "/" in program:
        return None
    return project.which(program)


def why_not_found(project: Project, folder: str, program: str) -> str:
    if "/" not in program:
        return f"`{program}` is not in the project, in VIRTUAL_ENV or on PATH; install it"
    if os.path.isfile(project.root / folder / os.path.expanduser(program)):
        return f"`{program}` is not executable; run `chmod +x` on it, or name its interpreter first"
    return f"`{program}` does not exist in {folder or 'the project'}; correct the path"
