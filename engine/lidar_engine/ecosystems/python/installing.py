"""The command that installs a tool. Where the project lists the tool, it edits no manifest."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import upward
from lidar_engine.git.history import is_linked_worktree

# A lock file -> how to install what it lists, with a group and with an extra; and how to add to it.
_MANAGERS = {
    "uv.lock": ("uv sync", "--group", "--extra", "uv add --dev"),
    "poetry.lock": ("poetry install", "--with", "--extras", "poetry add --group dev"),
    "pdm.lock": ("pdm sync", "--group", "--group", "pdm add --dev"),
    "Pipfile.lock": ("pipenv sync --dev", "", "", "pipenv install --dev"),
}
_GROUPS = ("dependency-groups", "tool.poetry.group", "tool.pdm.dev-dependencies")
_EXTRAS = ("project.optional-dependencies", "tool.poetry.extras")


def install_command(project: Project, folder: str, name: str, environment: str | None) -> str:
    """To be typed at the top of the project. `environment` is the one that the tool belongs in."""
    listed = re.compile(rf"""(?:^|["'])[ \t]*{re.escape(name)}(?![\w.-])""", re.MULTILINE | re.IGNORECASE)
    for parent in upward(folder):
        for lock, (sync, group_flag, extra_flag, add) in _MANAGERS.items():
            if project.exists(path := os.path.join(parent, lock)):
                is_fresh = environment is None and is_linked_worktree(str(project.root))
                if not (
                    is_fresh or listed.search(project.read(path) or "") or _lists(project, folder, listed)
                ):
                    return _in(parent, f"{add} {name}")
                flags = _selection(project, folder, listed, group_flag, extra_flag) if group_flag else []
                return _in(parent if not flags else folder, shlex.join([*sync.split(), *flags]))
    return _with_pip(project, folder, name, environment, listed)


def sync_command(project: Project, folder: str) -> str:
    """It makes an environment with what the package lists, and is to be typed at the top of the project."""
    for parent in upward(folder):
        for lock, (sync, *_) in _MANAGERS.items():
            if project.exists(os.path.join(parent, lock)):
                return _in(parent, sync)
    lists = [word for path in _requirement_files(project, folder) for word in ("-r", path)]
    return _into_new_environment(folder, shlex.join(lists or ["-e", folder or "."]))


def _into_new_environment(folder: str, what: str) -> str:
    made = shlex.quote(os.path.join(folder, ".venv"))
    return f"python3 -m venv {made} && {made}/bin/python -m pip install {what}"


def _with_pip(
    project: Project, folder: str, name: str, environment: str | None, listed: re.Pattern[str]
) -> str:
    files = (path for up in upward(folder) for path in _requirement_files(project, up))
    wanted = next((["-r", path] for path in files if listed.search(project.read(path) or "")), None)
    flags = _selection(project, folder, listed, "--group", "--extra", default="")
    if not wanted and flags:
        manifest = f"{os.path.join(folder, 'pyproject.toml')}:{flags[1]}"
        wanted = ["--group", manifest] if flags[0] == "--group" else ["-e", f"{folder or '.'}[{flags[1]}]"]
    what = shlex.join(wanted or [name])
    if environment is None:
        return _into_new_environment(folder, what)
    python = shlex.quote(f"{environment}/bin/python")
    if project.exists(f"{environment}/bin/pip"):
        return f"{python} -m pip install {what}"
    if re.search(r"^uv *=", project.read(f"{environment}/pyvenv.cfg") or "", re.MULTILINE):
        return f"uv pip install --python {python} {what}"
    return f"{python} -m ensurepip && {python} -m pip install {what}"


def _requirement_files(project: Project, folder: str) -> Iterator[str]:
    found = project.find_below(folder, "*requirements*.txt", "dev.txt", "lint.txt", "typing.txt")
    return (path for path in found if os.path.dirname(path) in (folder, os.path.join(folder, "requirements")))


def _manifest(project: Project, folder: str) -> Mapping[str, Any]:
    return project.read_toml(os.path.join(folder, "pyproject.toml")) or {}


def _at(table: Any, path: str) -> Any:
    for key in path.split("."):
        table = table.get(key, {}) if isinstance(table, dict) else {}
    return table


def _lists(project: Project, folder: str, listed: re.Pattern[str]) -> bool:
    plain = ("project.dependencies", "tool.uv.dev-dependencies", "tool.poetry.dev-dependencies")
    manifest = _manifest(project, folder)
    return any(listed.search(str(_at(manifest, path))) for path in (*plain, *_GROUPS, *_EXTRAS))


def _selection(
    project: Project,
    folder: str,
    listed: re.Pattern[str],
    group_flag: str,
    extra_flag: str,
    default: str = "dev",
) -> list[str]:
    """The flag for the group or extra that lists it. The `default` group needs none."""
    manifest = _manifest(project, folder)
    holding = [
        [flag, name]
        for flag, paths in ((group_flag, _GROUPS), (extra_flag, _EXTRAS))
        for table in (_at(manifest, path) for path in paths)
        for name, members in (table.items() if isinstance(table, dict) else ())
        if listed.search(str(members))
    ]
    return [] if [group_flag, default] in holding else next(iter(holding), [])


def _in(folder: str, command: str) -> str:
    return f"cd {shlex.quote(folder)} && {command}" if folder else command
