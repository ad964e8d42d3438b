"""Where Poetry, PDM, Hatch, tox and nox keep a package's environments. None of them is started."""

import base64
import glob
import hashlib
import os
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.source.jsonc import table
from lidar_engine.source.tree import ENVIRONMENT_MARKERS

_USER_FOLDERS = {
    "CACHE": (".cache", "Library/Caches"),
    "CONFIG": (".config", "Library/Application Support"),
    "DATA": (".local/share", "Library/Application Support"),
}
_TASKS = ("typing", "type", "types", "typecheck", "lint", "linting", "style")
_PYTHONS = tuple(f"3.{minor}" for minor in range(16, 7, -1))


@once_per_plan
def managed_environments(project: Project, folder: str) -> list[str]:
    """The absolute paths of those that exist, the one that suits a type checker first."""
    path = posixpath.join(folder, "pyproject.toml")
    if not project.has(path):
        return []
    manifest = project.read_toml(path) or {}
    candidates = (
        found for manager in (_pdm, _poetry, _hatch) for found in manager(project, folder, manifest)
    )
    return [prefix for prefix in dict.fromkeys(candidates) if project.exists(f"{prefix}/bin/python")]


@once_per_plan
def task_environment(project: Project, folder: str, program: str) -> str:
    """The absolute path of one that tox or nox made, and that has this program; "" if there is none."""
    for runner in (".tox", ".nox"):
        if project.exists(home := os.path.join(project.original, folder, runner)):
            # The usual names are sought before they are there, so that a new one makes a new plan.
            names = (program, *_TASKS, *sorted(glob.glob("*", root_dir=home)))
            for name in names:
                if all(project.exists(f"{home}/{name}/bin/{each}") for each in (program, "python")):
                    return f"{home}/{name}"
    return ""


def _pdm(project: Project, folder: str, manifest: Mapping[str, Any]) -> Iterator[str]:
    # Git ignores this file, so a copy of the project may lack it.
    interpreter = (project.read(os.path.join(project.original, folder, ".pdm-python")) or "").strip()
    prefix = os.path.dirname(os.path.dirname(project.absolute(folder, interpreter)))
    if interpreter and any(project.exists(f"{prefix}/{marker}") for marker in ENVIRONMENT_MARKERS):
        yield prefix


def _poetry(project: Project, folder: str, manifest: Mapping[str, Any]) -> Iterator[str]:
    own = _at(manifest, "tool", "poetry")
    if own is None and not project.has(posixpath.join(folder, "poetry.lock")):
        return
    settings_folder = project.environ.get("POETRY_CONFIG_DIR") or _user_folder(project, "CONFIG", "pypoetry")
    files = [
        project.read_toml(p)
        for p in (posixpath.join(folder, "poetry.toml"), f"{settings_folder}/config.toml")
    ]

    def setting(variable: str, *keys: str) -> str:
        values = (project.environ.get(variable), *(_at(each, *keys) for each in files))
        return _expanded(project, next((str(value) for value in values if value), ""))

    cache = setting("POETRY_CACHE_DIR", "cache-dir") or _user_folder(project, "CACHE", "pypoetry")
    home = setting("POETRY_VIRTUALENVS_PATH", "virtualenvs", "path") or "{cache-dir}/virtualenvs"
    home = project.absolute(folder, home.replace("{cache-dir}", cache))
    name = _normalised(_at(manifest, "project", "name") or _at(own, "name") or "non-package-mode")
    name = f"{name[:42]}-{_path_id(project, folder)}"
    chosen = _at(project.read_toml(f"{home}/envs.toml"), name, "minor")
    yield from (f"{home}/{name}-py{version}" for version in ([chosen] if chosen else _PYTHONS))


def _hatch(project: Project, folder: str, manifest: Mapping[str, Any]) -> Iterator[str]:
    own = project.read_toml(posixpath.join(folder, "hatch.toml")) or _at(manifest, "tool", "hatch")
    if own is None and "hatchling" not in str(_at(manifest, "build-system", "build-backend")):
        return
    dirs = _at(project.read_toml(f"{_user_folder(project, 'CONFIG', 'hatch')}/config.toml"), "dirs")
    data = (
        project.environ.get("HATCH_DATA_DIR") or _at(dirs, "data") or _user_folder(project, "DATA", "hatch")
    )
    chosen = _expanded(project, str(_at(dirs, "env", "virtual") or f"{data}/env/virtual"))
    home, path_id = project.absolute(folder, chosen), _path_id(project, folder)
    name = _normalised(_at(manifest, "project", "name") or f"{path_id}-unmanaged")
    if os.path.isabs(chosen) and chosen != _expanded(project, "~/.virtualenvs"):
        home = f"{home}/{name}/{path_id}"
    envs: dict[str, Any] = {"default": {}} | table(_at(own, "envs"))
    for env in sorted(envs, key=lambda env: not re.search("typ|mypy|pyright", env)):
        if not re.search("doc|build|release", env):
            named = _at(envs[env], "path")
            yield (
                project.absolute(folder, str(named))
                if named
                else f"{home}/{name if env == 'default' else env}"
            )


def _path_id(project: Project, folder: str) -> str:
    """Both Poetry and Hatch tell checkouts apart this way."""
    path = os.path.realpath(project.original / folder)
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _normalised(name: object) -> str:
    return re.sub(r"[-_.]+", "-", str(name)).lower()


def _user_folder(project: Project, kind: str, program: str) -> str:
    usual = _expanded(project, f"~/{_USER_FOLDERS[kind][sys.platform == 'darwin']}")
    return f"{project.environ.get(f'XDG_{kind}_HOME') or usual}/{program}"


def _expanded(project: Project, path: str) -> str:
    home = project.environ.get("HOME") or os.path.expanduser("~")
    return re.sub(r"^(?:~|\$HOME)(?=/)", lambda _: home, path)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = table(value).get(key)
    return value
