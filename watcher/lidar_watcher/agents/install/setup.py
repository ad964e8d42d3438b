"""What a client's module describes its files with, and how the client then starts us.

A client has no virtual environment active and few variables left. Teams commit most of its files, so those
name no path of this machine. Their command runs a launcher inside the git folder, which git never shares,
and else the `lidar-harness` on PATH.
"""

import math
import os
import shlex
import sys
import sysconfig
from importlib.resources import files
from pathlib import Path

from lidar_engine.core.errors import UserError
from lidar_engine.core.places import HOME_VARIABLE, state_folder
from lidar_engine.git.command import git_now
from lidar_engine.git.history import common_folder
from lidar_watcher.agents import Agent
from lidar_watcher.agents.install import entries
from lidar_watcher.agents.install.entries import SIGNATURE, Fields, Target

_PROGRAM = "lidar-harness"
_FOLDER = "lidar-harness-install"
_SHORTEST_HOOK_TIMEOUT = 600
# No braces: clients expand `${...}` themselves, each in its own way.
_FIND_LAUNCHER = (
    f"lidar_run=$(git rev-parse --git-common-dir 2>/dev/null || echo .git)/{_FOLDER}/run; "
    f'test -x "$lidar_run" || lidar_run={_PROGRAM}; exec "$lidar_run"'
)


class ClientInstall:
    """One client's install in one project. A file's `name` is its path from the project's top."""

    def __init__(self, agent: Agent, root: str, wait: float = 0) -> None:
        self.agent, self.root = agent, Path(root)
        self.git_folder = Path(common) if (common := common_folder(root)) else None
        # For what belongs to this machine: the launcher and the receipts.
        self.folder = (self.git_folder or Path(state_folder(root))) / _FOLDER
        self.launcher = self.folder / "run"
        # Far above `wait`, so that raising it needs no new install. A hook notices a hung daemon by itself.
        self.timeout = max(_SHORTEST_HOOK_TIMEOUT, math.ceil(wait) + 60)
        self.targets: dict[Path, Target] = {}
        agent.project_files(self)

    def server(self, name: str, table: str, fields: Fields, blank: str = "", wanted: bool = True) -> None:
        kind = entries.TomlServer if name.endswith(".toml") else entries.JsonServer
        self._add(name, kind(table, fields), blank, wanted)

    def list_server(self, name: str, key: str) -> None:
        self._add(name, entries.JsonListing(key))

    def hooks(
        self, name: str, events: str, matchers: dict[str, str], per_second: int = 1, personal: bool = False
    ) -> None:
        """`events` need no matcher. A `personal` file is kept out of git, unless git tracks it already."""
        here = personal and not (self.git_folder and git_now(self.root, "ls-files", "--", name))
        arguments = ("hook", self.agent.name)
        # For the user's shell, whichever it is.
        argv = [_program(), *arguments] if here and not _home() else self.argv(*arguments, here=here)
        timeout, matchers = self.timeout * per_second, dict.fromkeys(events.split(), "") | matchers
        self._add(name, entries.JsonHooks(self.agent.name, shlex.join(argv), timeout, matchers))
        if personal and self.git_folder:
            wanted = here and not git_now(self.root, "check-ignore", "--", name, ok=(0, 1, 128))
            self._add(self.git_folder / "info/exclude", entries.IgnoreLine(f"**/{name}"), wanted=wanted)

    def plugin(self, name: str, settings: str, source: str) -> None:
        """A script that is all ours: `settings`, then the file `source` from beside the client's module."""
        code = files("lidar_watcher.agents").joinpath(source).read_text(encoding="utf-8")
        self._add(
            name, entries.WholeFile(f"// {SIGNATURE}, which overwrites any change.\n{settings}\n\n{code}")
        )

    def tool_matcher(self, *more: str) -> str:
        """For the hook before a tool call: the shell, and our own tools."""
        return "^(" + "|".join([*self.agent.shell_tools, *more, "mcp_.*lidar.harness.*"]) + ")$"

    def server_fields(self, **more: object) -> Fields:
        command, *arguments = self.server_argv()
        return {"command": command, "args": arguments, **more}

    def server_argv(self) -> list[str]:
        # Clients start a server in the project or below it, and the root is found from there.
        return self.argv("mcp", "--root", "." if self.git_folder else str(self.root))

    def argv(self, *arguments: str, here: bool = False) -> list[str]:
        """For a file that may be committed, unless it stays `here`, on this machine."""
        start = _FIND_LAUNCHER if self.git_folder and not here else _direct()
        return ["/bin/sh", "-c", f'{start} "$@"', _PROGRAM, *arguments]

    def _add(self, name: str | Path, entry: entries.Entry, blank: str = "", wanted: bool = True) -> None:
        path = self.root / name
        self.targets.setdefault(path, Target(path, blank, wanted)).entries.append(entry)


def launcher_script() -> str:
    return f'#!/bin/sh\n# {SIGNATURE}.\n{_direct()} "$@"\n'


def _direct() -> str:
    # The server and the hooks must agree on the state folder, or they would start a daemon each.
    default = f'test -n "${HOME_VARIABLE}" || export {HOME_VARIABLE}={shlex.quote(_home())}; '
    return f"{default if _home() else ''}exec {shlex.quote(_program())}"


def _home() -> str:
    home = os.environ.get(HOME_VARIABLE)
    return os.path.abspath(os.path.expanduser(home)) if home else ""


def _program() -> str:
    for candidate in (sys.argv[0], os.path.join(sysconfig.get_path("scripts"), _PROGRAM)):
        if os.path.basename(candidate) == _PROGRAM and os.access(candidate, os.X_OK):
            return os.path.abspath(candidate)
    raise UserError(f"can't find the `{_PROGRAM}` program; install the package with pip, pipx or uv")
