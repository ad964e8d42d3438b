"""What a client's module describes its files with, and how the client then starts us.

A client has no virtual environment active and few variables left. Teams commit most of its files, so those
name no path of this machine. Their command runs a launcher inside the git folder, which git never shares,
and else the `lidar-harness` on PATH.
"""

import json
import math
import os
import shlex
import sys
import sysconfig
from importlib.resources import files
from pathlib import Path

from lidar_engine.core.errors import UserError
from lidar_engine.core.places import HOME_VARIABLE, make_private, state_folder, state_home
from lidar_engine.git.command import git_now
from lidar_engine.git.history import common_folder
from lidar_watcher.agents import CALLER_VARIABLE, Agent, Payload, agent_named
from lidar_watcher.agents.install import entries
from lidar_watcher.agents.install.entries import SIGNATURE, Fields, Target

_PROGRAM = "lidar-harness"
_FOLDER = "lidar-harness-install"
_SHORTEST_HOOK_TIMEOUT = 600
_FOLDER_VARIABLE = "LIDAR_HARNESS_FOLDER"
# Where a hook notes that it has told the user that our program is missing.
_MISSING = "lidar-harness-missing"
# No braces: clients expand `${...}` themselves, each in its own way.
_FIND_LAUNCHER = (
    "lidar_git=$(git rev-parse --git-common-dir 2>/dev/null || echo .git); "
    f'lidar_run=$lidar_git/{_FOLDER}/run; test -x "$lidar_run" || lidar_run={_PROGRAM}; '
)
_VERSIONED = '{\n  "version": 1\n}\n'


class ClientInstall:
    """One client's install in one project, or with no `root` for the user. A `name` starts at `self.root`."""

    def __init__(self, agent: Agent, root: str | None, wait: float = 0) -> None:
        self.agent, self.for_user = agent, root is None
        self.root = Path.home() if root is None else Path(root)
        self.git_folder = Path(common) if root and (common := common_folder(root)) else None
        # For what belongs to this machine: the launcher and the receipts.
        self.folder = (
            self.git_folder or Path(state_folder(root) if root else make_private(state_home()))
        ) / _FOLDER
        self.launcher, self.missing_note = self.folder / "run", self.folder.with_name(_MISSING)
        self.hook_arguments = ("hook", agent.name, *["--user"] * self.for_user)
        # Far above `wait`, so that raising it needs no new install. A hook notices a hung daemon by itself.
        self.timeout = max(_SHORTEST_HOOK_TIMEOUT, math.ceil(wait) + 60)
        self.targets: dict[Path, Target] = {}
        agent.files(self)

    def user_file(self, name: str) -> Path:
        return user_folder(self.agent) / name

    def own_file(self, name: str) -> Path:
        """For a client whose folder is laid out alike in a project and at home."""
        return self.user_file(name) if self.for_user else self.root / self.agent.user_folder / name

    def server(
        self, name: str | Path, table: str, fields: Fields, blank: str = "", wanted: bool = True
    ) -> None:
        kind = entries.TomlServer if str(name).endswith(".toml") else entries.JsonServer
        self._add(name, kind(table, fields), blank, wanted)

    def shared_server(self) -> None:
        """Claude Code and Copilot read the same file."""
        self.server(".mcp.json", "mcpServers", self.server_fields(alwaysLoad=True))

    def toml_default(self, name: str | Path, key: str, value: int) -> None:
        self._add(name, entries.TomlDefault(key, value))

    def list_server(self, name: str, key: str) -> None:
        self._add(name, entries.JsonListing(key))

    def hooks(
        self,
        name: str | Path,
        events: str,
        matchers: dict[str, str],
        *,
        per_second: int = 1,
        guest: str = "",
        personal: bool = False,
    ) -> None:
        """`events` need no matcher, and `guest` is a client that runs them too, with needs of its own.

        A `personal` file is kept out of git, unless git tracks it already.
        """
        here = personal and not (self.git_folder and git_now(self.root, "ls-files", "--", str(name)))
        wanted: dict[str, Fields] = {}
        for event, matcher in (dict.fromkeys(events.split(), "") | matchers).items():
            command = self._hook_command(event, here, agent_named(guest) if guest else self.agent)
            handler = {"type": "command", "command": command, "timeout": self.timeout * per_second}
            wanted[event] = {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}
        self._add(name, entries.JsonHooks(self.agent.name, wanted))
        if personal and self.git_folder:
            is_due = here and not git_now(self.root, "check-ignore", "--", str(name), ok=(0, 1, 128))
            self._add(self.git_folder / "info/exclude", entries.IgnoreLine(f"**/{name}"), wanted=is_due)

    def flat_hooks(
        self, name: str | Path, events: str, matchers: dict[str, str], timeout_key: str, **more: object
    ) -> None:
        """For a file that has a version, and lists its handlers with no groups around them."""
        wanted: dict[str, Fields] = {}
        for event, matcher in (dict.fromkeys(events.split(), "") | matchers).items():
            handler = {"type": "command", "command": self._hook_command(event, False, self.agent)}
            wanted[event] = {
                **handler,
                **more,
                timeout_key: self.timeout,
                **({"matcher": matcher} if matcher else {}),
            }
        self._add(name, entries.JsonDefault("version", 1), _VERSIONED)
        self._add(name, entries.JsonHooks(self.agent.name, wanted))

    def plugin(self, name: str | Path, settings: str, source: str) -> None:
        """A script that is all ours: `settings`, then the file `source` from beside the client's module."""
        code = files("lidar_watcher.agents").joinpath(source).read_text(encoding="utf-8")
        self._add(
            name, entries.WholeFile(f"// {SIGNATURE}, which overwrites any change.\n{settings}\n\n{code}")
        )

    def tool_matcher(self, *more: str) -> str:
        """For the hook before a tool call: the shell, and our own tools."""
        return "^(" + "|".join([*self.agent.shell_tools, *more, ".*lidar.harness.*"]) + ")$"

    def server_fields(self, folder: str = "", **more: object) -> Fields:
        """`folder` is the project as the client fills it in, if it starts its servers elsewhere."""
        command, *arguments = self.server_argv(f'cd "${_FOLDER_VARIABLE}" 2>/dev/null; ' if folder else "")
        return {
            "command": command,
            "args": arguments,
            **({"env": {_FOLDER_VARIABLE: folder}} if folder else {}),
            **more,
        }

    def server_argv(self, first: str = "") -> list[str]:
        # Clients start a server in the project or below it, and the root is found from there.
        scope = ["--user"] if self.for_user else ["--root", "." if self.git_folder else str(self.root)]
        return self.argv("mcp", *scope, first=first)

    def argv(self, *arguments: str, first: str = "") -> list[str]:
        """For a file that may be committed. The shell runs `first` before it."""
        start = f'{_FIND_LAUNCHER}exec "$lidar_run"' if self.git_folder else f"{_set_home()}exec {_program()}"
        return ["/bin/sh", "-c", f'{first}{start} "$@"', _PROGRAM, *arguments]

    def _hook_command(self, event: str, here: bool, strictest: Agent) -> str:
        """For the user's shell. It exits with 0 even without us, since clients take more as "deny".

        The file may be committed, unless it stays `here`, on this machine.
        """
        start, program, note = _set_home(), _program(), shlex.quote(str(self.missing_note))
        if self.git_folder and not here:
            start, program, note = _FIND_LAUNCHER, '"$lidar_run"', f'"$lidar_git/{_MISSING}"'
        notice = self._missing_notice(event)
        instead = f'{{ echo 1 >{note}; echo "$0"; }} 2>/dev/null' if notice else 'echo "$0"'
        if notice and event.lower() != "sessionstart":
            instead = f"test -s {note} || {instead}"
        script = f'{start}{CALLER_VARIABLE}=$PPID {program} "$@" 2>/dev/null || {instead}; exit 0'
        return shlex.join(["/bin/sh", "-c", script, notice or strictest.silence(event), *self.hook_arguments])

    def _missing_notice(self, event: str) -> str:
        """As the hook's output; "" for an event at which nobody would read it."""
        agent, again = self.agent, " ".join([_PROGRAM, "install", *self.hook_arguments[1:]])
        text = (
            f"{_PROGRAM} is missing or does not start, so nothing is checked. Install it, then run: {again}"
        )
        is_read = agent.shows_user_messages or event not in agent.unheard_events
        # With a refused stop, Claude Code shows the model the whole command, and so would show this.
        if agent.events[event] in ("shell", "stop") or event == "SubagentStart" or not is_read:
            return ""
        context, for_user = ("", text) if agent.shows_user_messages else (text, "")
        return json.dumps(agent.render(Payload(hook_event_name=event), context, "", for_user))

    def _add(self, name: str | Path, entry: entries.Entry, blank: str = "", wanted: bool = True) -> None:
        path = self.root / name
        mode = 0o600 if self.for_user else 0o666  # the client may put keys there later
        self.targets.setdefault(path, Target(path, blank, mode, wanted)).entries.append(entry)


def user_folder(agent: Agent) -> Path:
    home = Path(os.environ.get(agent.home_variable) or Path.home())
    return Path(os.environ.get(agent.user_folder_variable) or home / agent.user_folder).absolute()


def launcher_script() -> str:
    return f'#!/bin/sh\n# {SIGNATURE}.\n{_set_home()}exec {_program()} "$@"\n'


def _set_home() -> str:
    """The server and the hooks must agree on the state folder, or they would start a daemon each."""
    if not os.environ.get(HOME_VARIABLE):
        return ""
    return f'test -n "${HOME_VARIABLE}" || export {HOME_VARIABLE}={shlex.quote(state_home())}; '


def _program() -> str:
    """Quoted for a shell."""
    for candidate in (sys.argv[0], os.path.join(sysconfig.get_path("scripts"), _PROGRAM)):
        if os.path.basename(candidate) == _PROGRAM and os.access(candidate, os.X_OK):
            return shlex.quote(os.path.abspath(candidate))
    raise UserError(f"can't find the `{_PROGRAM}` program; install the package with pip, pipx or uv")
