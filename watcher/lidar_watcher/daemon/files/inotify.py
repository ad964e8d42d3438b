"""Proof of freshness from an inotify queue that we read ourselves.

The kernel queues an event before the write returns, and says when the queue overflowed. So a drained
queue is proof that nothing was missed, which no library that reads on its own thread can give.
"""

import errno
import sys
from contextlib import suppress

import psutil
from inotify_simple import INotify, flags

from lidar_engine.core.paths import is_within
from lidar_watcher.daemon.files.sweep import Lead

_WRITTEN = flags.MODIFY | flags.MOVED_FROM | flags.MOVED_TO | flags.CREATE | flags.DELETE
_FOLDER_LOST = flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT
_WANTED = _WRITTEN | _FOLDER_LOST | flags.ATTRIB | flags.CLOSE_WRITE | flags.ONLYDIR
# On any other, a write may come from another machine, unannounced.
_LOCAL_FILE_SYSTEMS = "ext2 ext3 ext4 xfs btrfs zfs f2fs bcachefs tmpfs ramfs overlay ecryptfs"


def sees_every_write(root: str) -> bool:
    if sys.platform != "linux":
        return False
    mounts = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    holding = max((point for point in mounts if is_within(root, point)), key=len, default="")
    within = (kind for point, kind in mounts.items() if is_within(point, root))
    return {mounts.get(holding), *within} <= set(_LOCAL_FILE_SYSTEMS.split())


class InotifyQueue:
    """It raises OSError where the inotify limits are used up."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._inotify = INotify(nonblocking=True)
        self._watch_of: dict[str, int] = {}
        # Links can give one folder several names.
        self._folders_of: dict[int, set[str]] = {}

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
            with suppress(OSError):  # the kernel drops the watch of a deleted folder
                self._inotify.rm_watch(watch)

    def leads(self) -> list[Lead]:
        """Drains the queue."""
        found = []
        for watch, mask, _, name in self._inotify.read(timeout=0):
            overflowed, lost = bool(mask & flags.Q_OVERFLOW), bool(mask & _FOLDER_LOST)
            for folder in ("",) if overflowed else self._folders_of.get(watch, ()):
                found.append(Lead(folder, name, bool(mask & _WRITTEN), overflowed or lost, lost))
        return found

    def close(self) -> None:
        self._inotify.close()
