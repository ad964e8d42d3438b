"""What each session did in any worktree of a repository. It outlasts the worktree and its daemon."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from lidar_engine.core.model import Mark
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.whereabouts import is_old
from lidar_engine.git.authorship import SessionWork, identities_of
from lidar_engine.git.command import GitError
from lidar_engine.git.history import reflog_between


class WorkLog:
    """Each session has a file of commits and a file of shell calls, which any daemon adds lines to."""

    def __init__(self, root: str, folder: Path) -> None:
        self._root = root
        self._folder = folder

    def note_shell_call(self, session_id: str, start: int, end: int) -> None:
        self._add(self._file(session_id, "calls"), [[start, end]])

    async def note_commits(self, session_id: str, before: Mark, now: Mark) -> None:
        with suppress(GitError):
            made = await identities_of(self._root, await reflog_between(self._root, before, now))
            self._add(self._file(session_id, "commits"), sorted(made))

    def of(self, session_id: str, began: int, *, has_hooks: bool) -> SessionWork:
        """Reads what a session has done since it began. It blocks."""
        own = set(_read(self._file(session_id, "commits")))
        of_all_sessions = set()
        for file in self._folder.glob("*.commits"):
            of_all_sessions.update(_read(file))
        calls = []
        for start, end in _read(self._file(session_id, "calls")):
            if end > began:
                calls.append((start, end))
        if has_hooks or calls:
            return SessionWork(began, own, of_all_sessions - own, calls)
        return SessionWork(began, own, of_all_sessions - own, None)  # its shell calls are not known

    def prune(self) -> None:
        for file in filter(is_old, self._folder.glob("*")):
            file.unlink(missing_ok=True)

    def _file(self, session_id: str, kind: str) -> Path:
        return self._folder / f"{digest_of(os.fsencode(ascii(session_id)))}.{kind}"

    def _add(self, file: Path, entries: list[Any]) -> None:
        if entries:
            with suppress(OSError), open(Path(make_private(str(self._folder)), file.name), "a") as log:
                log.write("".join(f"{json.dumps(entry)}\n" for entry in entries))


def _read(file: Path) -> list[Any]:
    """Returns a file's entries. A line that a full disk has cut short is left out."""
    entries = []
    with suppress(OSError):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError):
                entries.append(json.loads(line))
    return entries
