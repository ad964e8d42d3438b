"""Where a project begins and where its state lives. On the hook path: `os` and little else."""

import os
import zlib

from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import as_spelled_on_disk, is_within, upward

CONFIG_NAME = "lidar-harness.toml"
HOME_VARIABLE = "LIDAR_HARNESS_HOME"
# Tells a CI check which tree it is run for, so that a `lidar-harness check` within it does not start over.
CHECKED_TREE = "LIDAR_HARNESS_CHECKED_TREE"


def find_root(folder: str | os.PathLike[str]) -> str:
    """The project that `folder` belongs to, as a real path."""
    given = os.fspath(folder)
    if "\0" in given or not os.path.isdir(os.path.expanduser(given)):
        raise UserError(f"no such folder: {given!r}")
    start = current = as_spelled_on_disk(os.path.realpath(os.path.expanduser(given)))
    too_wide = ("/", os.path.realpath(os.path.expanduser("~")))
    if start in too_wide:
        raise UserError(f"{start} is the home or root folder, not a project; name a project's folder")
    while current not in too_wide:
        if os.path.isfile(os.path.join(current, CONFIG_NAME)) or is_work_tree(current):
            return current
        current = os.path.dirname(current)
    return start


def is_work_tree(folder: str) -> bool:
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))


def work_tree_of(root: str) -> str:
    """The top of the project's git work tree, or the project if it has none below the home folder."""
    home = os.path.realpath(os.path.expanduser("~"))
    for folder in upward(root):
        if is_within(home, folder):
            break
        if is_work_tree(folder):
            return folder
    return root


def state_home() -> str:
    return _home("~/.local/state/lidar-harness")


def state_folder(root: str | os.PathLike[str]) -> str:
    """The project's folder for sessions, the log and the socket; made if need be."""
    folder = state_path(root)
    if not os.path.exists(f"{folder}/project.json"):
        from lidar_engine.core.whereabouts import settle  # once a project, so hooks don't pay for it

        settle(os.fspath(root), make_private(folder))
    return folder


def state_path(root: str | os.PathLike[str]) -> str:
    return _project_folder(root, state_home(), "projects")


def cache_folder(root: str | os.PathLike[str]) -> str:
    """The project's folder for what can be rebuilt; made if need be."""
    return make_private(_project_folder(root, cache_home(), "caches"))


def machine_folder() -> str:
    """Where all of the user's daemons take turns at the cores, and tell each other of their workers."""
    return os.path.join(state_home(), "machine")


def own_folders(root: str) -> list[str]:
    """The real paths of the folders that we write in. Nothing in them is a checker's input."""
    found = []
    for home, kind in ((state_home(), "projects"), (cache_home(), "caches")):
        real = os.path.realpath(home)
        found.append(_project_folder(root, real, kind) if is_within(root, real) else real)
    return found


def log_file(root: str | os.PathLike[str]) -> str:
    return os.path.join(state_folder(root), "daemon.log")


def make_private(folder: str) -> str:
    """Like makedirs, but every folder that it makes has mode 0700."""
    if not os.path.isdir(folder):
        make_private(os.path.dirname(folder))
        try:
            os.mkdir(folder, 0o700)
        except FileExistsError:
            if not os.path.isdir(folder):
                raise
    return folder


def cache_home() -> str:
    return _home("~/.cache/lidar-harness")


def _home(default: str) -> str:
    # XDG variables are left out on purpose: some clients strip them, and would find another daemon.
    return os.path.abspath(os.path.expanduser(os.environ.get(HOME_VARIABLE) or default))


def _project_folder(root: str | os.PathLike[str], home: str, kind: str) -> str:
    path = os.fsencode(root)
    # Two checksums, since hashlib takes longer to import than a cached hook takes to answer.
    key = f"{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"
    name = "".join(char for char in os.path.basename(root) if char.isascii() and char.isalnum())[:12]
    return os.path.join(home, kind, f"{name}-{key}")
