"""What one hook process leaves for the next: a folder of small files for each session.

Hooks run side by side, so a topic's file is only ever added to, replaced whole, taken whole or locked. One
that can't be kept costs a repeated sentence at worst, so nothing here raises.
"""

from __future__ import annotations

import fcntl
import json
import os
import time
import zlib

from lidar_engine.core.places import make_private, state_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_FOLDER = "hooks-v1"  # the name carries the format's version
_KEPT_SECONDS = 30 * 24 * 3600


class HookState:
    def __init__(self, owner: str) -> None:
        self._folder = os.path.join(state_home(), _FOLDER, _file_name(owner))

    def exists(self) -> bool:
        return os.path.isdir(self._folder)

    def read(self, topic: str) -> list[str]:
        return _read(self._path(topic))

    def add(self, topic: str, *entries: str) -> None:
        self._write(self._path(topic), "a", entries)

    def replace(self, topic: str, *entries: str) -> None:
        draft = self._private_path(topic)
        if self._write(draft, "w", entries):
            _attempt(os.replace, draft, self._path(topic))

    def take(self, topic: str) -> list[str]:
        """Its entries, which no other process then gets."""
        taken = self._private_path(topic)
        if not _attempt(os.replace, self._path(topic), taken):
            return []
        entries = _read(taken)
        _attempt(os.unlink, taken)
        return entries

    def update(self, topic: str, change: Callable[[list[str]], list[str]]) -> list[str]:
        """One process at a time. Gives the new entries, or none if they can't be kept."""
        try:
            make_private(self._folder)
            with open(self._path(topic), "a", encoding="ascii") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                entries = change(self.read(topic))
                file.truncate(0)
                file.write(_lines(entries))
        except OSError:
            return []
        return entries

    def is_first(self, topic: str) -> bool:
        """True for one caller, until `forget`."""
        _attempt(make_private, self._folder)
        for path in self._marker_paths(topic):
            try:
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
                break
            except FileExistsError:
                return False
            except OSError:
                continue
        return True

    def is_marked(self, topic: str) -> bool:
        return any(map(os.path.exists, self._marker_paths(topic)))

    def forget(self, topic: str) -> None:
        for path in self._marker_paths(topic):
            _attempt(os.unlink, path)

    def prune_others(self) -> None:
        """Removes every file that is older than a session gets, and the folders that this empties."""
        oldest = time.time() - _KEPT_SECONDS
        for folder, _, names in os.walk(os.path.dirname(self._folder)):
            try:
                expired = [name for name in names if os.stat(f"{folder}/{name}").st_mtime < oldest]
                if folder != self._folder:
                    for name in expired:
                        os.unlink(f"{folder}/{name}")
                    if expired and expired == names:
                        os.rmdir(folder)
            except OSError:
                continue

    def _path(self, topic: str) -> str:
        return os.path.join(self._folder, _file_name(topic))

    def _private_path(self, topic: str) -> str:
        return f"{self._path(topic)}.{os.getpid()}"

    def _marker_paths(self, topic: str) -> tuple[str, str]:
        """The second is for when the state folder itself is what is broken."""
        name = f"lidar-harness-{os.getuid()}-{_file_name(self._path(topic))}"
        return self._path(topic), os.path.join(os.environ.get("TMPDIR") or "/tmp", name)

    def _write(self, path: str, mode: str, entries: tuple[str, ...]) -> bool:
        try:
            make_private(self._folder)
            with open(path, mode, encoding="ascii") as file:
                file.write(_lines(entries))
        except OSError:
            return False
        return True


def _file_name(text: str) -> str:
    data = text.encode("utf-8", "backslashreplace")
    readable = "".join(char for char in text[-40:] if char.isascii() and char.isalnum())
    return f"{readable}-{zlib.crc32(data):08x}"


def _lines(entries: Iterable[str]) -> str:
    return "".join(f"{json.dumps(entry)}\n" for entry in entries)


def _read(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return [str(json.loads(line)) for line in file]
    except (OSError, ValueError):
        return []


def _attempt(action: Callable[..., object], *paths: str) -> bool:
    try:
        action(*paths)
    except OSError:
        return False
    return True
