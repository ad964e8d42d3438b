"""What one hook process leaves for the next: a folder of small files for each session.

Hooks run side by side, so a note is only ever added to, replaced whole or taken whole. A note that can't
be kept costs a repeated sentence at worst, so nothing here raises.
"""

from __future__ import annotations

import json
import os
import time
import zlib

from lidar_engine.core.places import make_private, state_home

_FOLDER = "hooks-v1"  # the name carries the format's version
_KEPT_SECONDS = 30 * 24 * 3600


class Notes:
    def __init__(self, owner: str) -> None:
        self._folder = os.path.join(state_home(), _FOLDER, _file_name(owner))

    def exist(self) -> bool:
        return os.path.isdir(self._folder)

    def read(self, topic: str) -> list[str]:
        return _read(self._path(topic))

    def add(self, topic: str, *entries: str) -> None:
        self._write(self._path(topic), "a", entries)

    def replace(self, topic: str, *entries: str) -> None:
        draft = self._private_path(topic)
        if self._write(draft, "w", entries):
            _move(draft, self._path(topic))

    def take(self, topic: str) -> list[str]:
        """Its entries, which no other process then gets."""
        taken = self._private_path(topic)
        if not _move(self._path(topic), taken):
            return []
        entries = _read(taken)
        _remove(taken)
        return entries

    def is_first(self, topic: str) -> bool:
        """True for one caller, until `forget`."""
        try:
            make_private(self._folder)
            return _create(self._path(topic))
        except OSError:
            pass
        try:
            return _create(self._spare_path(topic))
        except OSError:
            return True

    def is_marked(self, topic: str) -> bool:
        return os.path.exists(self._path(topic)) or os.path.exists(self._spare_path(topic))

    def forget(self, topic: str) -> None:
        _remove(self._path(topic))
        _remove(self._spare_path(topic))

    def prune_others(self) -> None:
        """Removes every note that is older than a session gets, and the folders that this empties."""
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

    def _spare_path(self, topic: str) -> str:
        """For an empty marker, when the state folder itself is what is broken."""
        name = f"lidar-harness-{os.getuid()}-{_file_name(self._path(topic))}"
        return os.path.join(os.environ.get("TMPDIR") or "/tmp", name)

    def _write(self, path: str, mode: str, entries: tuple[str, ...]) -> bool:
        try:
            make_private(self._folder)
            with open(path, mode, encoding="ascii") as file:
                file.write("".join(f"{json.dumps(entry)}\n" for entry in entries))
        except OSError:
            return False
        return True


def _file_name(text: str) -> str:
    data = text.encode("utf-8", "backslashreplace")
    readable = "".join(char for char in text[-40:] if char.isascii() and char.isalnum())
    return f"{readable}-{zlib.crc32(data):08x}"


def _read(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return [str(json.loads(line)) for line in file]
    except (OSError, ValueError):
        return []


def _create(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return False
    return True


def _move(path: str, target: str) -> bool:
    try:
        os.replace(path, target)
    except OSError:
        return False
    return True


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return
