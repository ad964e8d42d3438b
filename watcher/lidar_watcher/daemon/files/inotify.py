"""An inotify descriptor that we read ourselves.

The kernel queues an event before the write returns, and says when the queue overflowed. So a drained
queue is proof that nothing was missed, which no library that reads on its own thread can give.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterator

import psutil

MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO = 0x2, 0x4, 0x8, 0x40, 0x80
CREATE, DELETE, DELETE_SELF, MOVE_SELF = 0x100, 0x200, 0x400, 0x800
UNMOUNT, OVERFLOW = 0x2000, 0x4000
FOLDER_LOST = DELETE_SELF | MOVE_SELF | UNMOUNT
_ONLY_FOLDERS = 0x1000000
_WANTED = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | DELETE_SELF | MOVE_SELF
_HEADER = struct.Struct("iIII")

# On any other, a write may come from another machine, unannounced.
_LOCAL_FILE_SYSTEMS = frozenset(
    {
        "ext2",
        "ext3",
        "ext4",
        "xfs",
        "btrfs",
        "zfs",
        "f2fs",
        "bcachefs",
        "tmpfs",
        "ramfs",
        "overlay",
        "ecryptfs",
    }
)


def sees_every_write(root: str) -> bool:
    if sys.platform != "linux":
        return False
    mounts = {mount.mountpoint.rstrip("/") + "/": mount.fstype for mount in psutil.disk_partitions(all=True)}
    holding = max((point for point in mounts if f"{root}/".startswith(point)), key=len, default="")
    within = [kind for point, kind in mounts.items() if point.startswith(f"{root}/")]
    return _LOCAL_FILE_SYSTEMS.issuperset([mounts.get(holding), *within])


class Inotify:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self.fd = self._checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    def watch(self, folder: str) -> int:
        return self._checked(
            self._libc.inotify_add_watch(self.fd, os.fsencode(folder), _WANTED | _ONLY_FOLDERS)
        )

    def unwatch(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self.fd, watch)

    def drain(self) -> Iterator[tuple[int, int, str]]:
        """Each queued (watch, mask, name)."""
        while True:
            try:
                data = os.read(self.fd, 1 << 20)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, mask, _, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                yield watch, mask, os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
            # Room to spare means that the queue was empty; reading on could follow a busy writer for ever.
            if len(data) < 1 << 19:
                return

    def close(self) -> None:
        os.close(self.fd)

    @staticmethod
    def _checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result
