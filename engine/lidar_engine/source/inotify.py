"""Proof of freshness from an inotify queue that we read ourselves.

The kernel queues an event before the write returns, and says when the queue overflowed. So a drained
queue is proof that nothing was missed, which no library that reads on its own thread can give.
"""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from inotify_simple import INotify, flags

from lidar_engine.core.paths import is_within

_RENAMED = flags.MOVED_FROM | flags.MOVED_TO | flags.CREATE | flags.DELETE
_WRITTEN = flags.MODIFY | _RENAMED
_FOLDER_LOST = flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT
_WANTED = _WRITTEN | _FOLDER_LOST | flags.ATTRIB | flags.CLOSE_WRITE | flags.ONLYDIR
# For single paths. They add to a folder's watch, which the project may share.
_OF_A_FOLDER = _RENAMED | _FOLDER_LOST | flags.ATTRIB | flags.MASK_ADD
_OF_A_FILE = flags.MODIFY | flags.CLOSE_WRITE | _FOLDER_LOST | flags.ATTRIB | flags.MASK_ADD
# Single paths take no more than this part of the user's watches, which editors need too.
_SHARE_OF_WATCHES = 4
# On any other, a write may come from another machine, unannounced.
_LOCAL_FILE_SYSTEMS = "ext2 ext3 ext4 xfs btrfs zfs f2fs bcachefs tmpfs ramfs overlay ecryptfs"
# For disks whose events can't be trusted though their type says so.
_SWEEP_VARIABLE = "LIDAR_HARNESS_SWEEP"


def sees_every_write(root: str) -> bool:
    if sys.platform != "linux" or os.environ.get(_SWEEP_VARIABLE):
        return False
    within = (local for point, local in _mounts().items() if is_within(point, root))
    return is_on_local_disk(root) and all(within)


def is_on_local_disk(real_path: str) -> bool:
    mounts = _mounts()
    return mounts.get(max((at for at in mounts if is_within(real_path, at)), key=len, default=""), False)


def _mounts() -> dict[str, bool]:
    local = _LOCAL_FILE_SYSTEMS.split()
    return {mount.mountpoint: mount.fstype in local for mount in psutil.disk_partitions(all=True)}


def watch_limit() -> int:
    try:
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
    except OSError:
        return 8192


class Lead(NamedTuple):
    """A name in a folder that may have changed."""

    folder: str
    name: str
    # Surely so: a write within one clock tick of the last leaves the stamp as it was.
    written: bool = False
    # Anything below the folder may have changed; the folder itself has gone.
    list_again: bool = False
    folder_lost: bool = False


class PathEvent(NamedTuple):
    """Of a name in a watched folder; with no name, of the watched file or folder itself."""

    watch: int
    name: str
    written: bool
    # It came, went or moved.
    replaced: bool
    overflowed: bool


class InotifyQueue:
    """It raises OSError where the inotify limits are used up."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._inotify = INotify(nonblocking=True)
        self._watch_of: dict[str, int] = {}
        # Links can give one folder several names.
        self._folders_of: dict[int, set[str]] = {}
        self._path_watches: set[int] = set()
        self._path_watches_allowed = watch_limit() // _SHARE_OF_WATCHES
        self._path_events: list[PathEvent] = []

    def __contains__(self, folder: str) -> bool:
        return folder in self._watch_of

    def add(self, folder: str) -> None:
        try:
            watch = self._watch_of[folder] = self._inotify.add_watch(f"{self._root}/{folder}", _WANTED)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                raise
        else:
            self._folders_of.setdefault(watch, set()).add(folder)

    def discard(self, folder: str) -> None:
        """Its watch stays until `release_unused`, so that adding it again leaves no gap."""
        if (watch := self._watch_of.pop(folder, None)) is not None:
            self._folders_of[watch].discard(folder)

    def release_unused(self) -> None:
        for watch in [watch for watch, folders in self._folders_of.items() if not folders]:
            del self._folders_of[watch]
            self._remove_if_unused(watch)

    def watch_path(self, path: str, *, is_folder: bool) -> int | None:
        """Of any file or folder. None if it has gone, or may not be read."""
        try:
            watch: int = self._inotify.add_watch(path, _OF_A_FOLDER if is_folder else _OF_A_FILE)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                raise
            return None
        if watch not in self._path_watches and len(self._path_watches) >= self._path_watches_allowed:
            self._remove_if_unused(watch)
            raise OSError(errno.ENOSPC, "single paths have had their share of watches")
        self._path_watches.add(watch)
        return watch

    def release_path(self, watch: int) -> None:
        self._path_watches.discard(watch)
        self._remove_if_unused(watch)

    def take_path_events(self) -> list[PathEvent]:
        """Those that `leads` has come across since the last call."""
        events, self._path_events = self._path_events, []
        return events

    def leads(self) -> list[Lead]:
        """Drains the queue."""
        found = []
        for watch, mask, _, name in self._inotify.read(timeout=0):
            overflowed, lost = bool(mask & flags.Q_OVERFLOW), bool(mask & _FOLDER_LOST)
            for folder in ("",) if overflowed else self._folders_of.get(watch, ()):
                found.append(Lead(folder, name, bool(mask & _WRITTEN), overflowed or lost, lost))
            if overflowed or watch in self._path_watches:
                written, replaced = bool(mask & flags.MODIFY), lost or bool(mask & _RENAMED)
                self._path_events.append(PathEvent(watch, name, written, replaced, overflowed))
        return found

    def close(self) -> None:
        self._inotify.close()

    def _remove_if_unused(self, watch: int) -> None:
        if watch not in self._folders_of and watch not in self._path_watches:
            with suppress(OSError):  # the kernel drops the watch of what is deleted
                self._inotify.rm_watch(watch)
