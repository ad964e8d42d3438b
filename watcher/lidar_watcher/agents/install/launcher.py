"""How a client starts us, with no virtual environment active and few variables left.

Teams commit most of the clients' files, so those name no path of this machine. Their command runs a
launcher inside the git folder, which git never shares, and else the `lidar-harness` on PATH.
"""

import os
import shlex
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.core.errors import UserError
from lidar_engine.core.places import HOME_VARIABLE, state_folder
from lidar_engine.git.history import common_folder

_PROGRAM = "lidar-harness"
_FOLDER = "lidar-harness-install"
MARK = "Written by `lidar-harness install`"
# No braces: clients expand `${...}` themselves, each in its own way.
_FIND_LAUNCHER = (
    f"lidar_run=$(git rev-parse --git-common-dir 2>/dev/null || echo .git)/{_FOLDER}/run; "
    f'test -x "$lidar_run" || lidar_run={_PROGRAM}; exec "$lidar_run"'
)


@dataclass(frozen=True)
class Launcher:
    root: Path
    git_folder: Path | None

    @classmethod
    def of(cls, root: str) -> "Launcher":
        common = common_folder(root)
        return cls(Path(root), Path(common) if common else None)

    @property
    def folder(self) -> Path:
        """For what belongs to this machine: the launcher and the receipts."""
        return (self.git_folder or Path(state_folder(self.root))) / _FOLDER

    @property
    def path(self) -> Path:
        return self.folder / "run"

    def script(self) -> str:
        return f'#!/bin/sh\n# {MARK}.\n{self._direct()} "$@"\n'

    def argv(self, *arguments: str) -> list[str]:
        """For a file that may be committed."""
        return ["/bin/sh", "-c", f'{self._shared()} "$@"', _PROGRAM, *arguments]

    def server_argv(self) -> list[str]:
        # Clients start a server in the project or below it, and the root is found from there.
        return self.argv("mcp", "--root", "." if self.git_folder else str(self.root))

    def hook_command(self, client: str, *, private: bool = False) -> str:
        """For the user's shell, whichever it is. `private`: for a file that stays on this machine."""
        if private and not _home():
            return shlex.join([_program(), "hook", client])
        if private:
            return shlex.join(["/bin/sh", "-c", f'{self._direct()} "$@"', _PROGRAM, "hook", client])
        return shlex.join(self.argv("hook", client))

    def _shared(self) -> str:
        return _FIND_LAUNCHER if self.git_folder else self._direct()

    def _direct(self) -> str:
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
