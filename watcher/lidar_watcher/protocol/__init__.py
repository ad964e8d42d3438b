"""How clients and the daemon talk. Standard library only; `requests` and `answers` have the shapes.

Each request has a connection of its own, and each message is one line of JSON. Closing the connection
cancels the request. The daemon sends any number of `progress` lines (and, for `watch`, `frame` lines),
then one `result` or `error`. A result that tells a session something has `confirm`: it counts as told
only once the client has sent a line back, and the daemon closes the connection when that is stored.
"""

import json
import os

from lidar_engine.core.places import state_folder

PROTOCOL = 1
MAX_REQUEST_BYTES = 8 * 1024 * 1024
DAEMON_MODULE = "lidar_watcher.daemon"
# In the state folder. The daemon holds it, and touches it every second.
DAEMON_LOCK = "daemon.lock"
_LONGEST_SOCKET_PATH = 100


def encode(message: object) -> bytes:
    # ASCII escapes carry file names that are not UTF-8.
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def version_order(version: str) -> tuple[int, ...]:
    return tuple(int(part) if part.isdigit() else 0 for part in version.split("."))


class SocketAddress:
    """A context manager for an address that fits `sun_path`, however long the state folder's path is."""

    def __init__(self, root: str, folder: str = "") -> None:
        """`folder` is the project's state folder, where its root is not known."""
        self.path = os.path.join(folder or state_folder(root), "socket")
        self._folder: int | None = None
        self._link = ""

    def __enter__(self) -> str:
        if len(os.fsencode(self.path)) <= _LONGEST_SOCKET_PATH:
            return self.path
        if not os.path.isdir("/proc/self/fd"):
            # Not TMPDIR, which is long on macOS.
            os.symlink(os.path.dirname(self.path), link := f"/tmp/lidar-harness-{os.urandom(12).hex()}")
            self._link = link
            return f"{link}/socket"
        self._folder = os.open(os.path.dirname(self.path), os.O_RDONLY)
        return f"/proc/self/fd/{self._folder}/socket"

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            os.close(self._folder)
            self._folder = None
        if self._link:
            os.unlink(self._link)
            self._link = ""
