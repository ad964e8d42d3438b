"""Claims a project, opens its socket and goes into the background. Exits 0 once clients can connect.

The socket opens before the slow imports, so the first requests queue there while the daemon loads.
"""

import fcntl
import gc
import os
import socket
import sys
import threading
import time
from contextlib import suppress

from lidar_engine.core.places import state_folder
from lidar_watcher.protocol import DAEMON_LOCK, DAEMON_MODULE, SocketAddress

_PREDECESSOR_SECONDS = 25


def main(root: str) -> int:
    # Held until this process ends, however it ends.
    lock = os.open(os.path.join(state_folder(root), DAEMON_LOCK), os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _PREDECESSOR_SECONDS
    while not _take(lock):
        if _is_served(root):
            return 0
        if time.monotonic() > deadline:
            print("another daemon holds this project but does not answer", file=sys.stderr)
            return 1
        time.sleep(0.02)
    try:
        listener = _listen(root)
    except OSError as error:
        print(f"can't open the socket: {error}", file=sys.stderr)
        return os.EX_NOPERM
    # No bare fork: Apple's frameworks, which watch the files on macOS, are not safe after one.
    for descriptor in (lock, listener.fileno()):
        os.set_inheritable(descriptor, True)
    argv = [sys.executable, "-P", "-m", DAEMON_MODULE, root, str(lock), str(listener.fileno())]
    os.posix_spawn(sys.executable, argv, os.environ)
    return 0


def _serve(root: str, lock: int, listener: int) -> int:
    for descriptor in (lock, listener):
        os.set_inheritable(descriptor, False)
    loaded = threading.Event()

    def beat_while_loading() -> None:
        while not loaded.wait(1):
            os.utime(lock)

    threading.Thread(target=beat_while_loading, daemon=True).start()
    gc.disable()  # imports leave no garbage, and looking for it takes a tenth of their time
    from lidar_watcher.daemon.server import serve

    loaded.set()
    serve(root, socket.socket(fileno=listener), lock)
    return 0


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_served(root: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe, SocketAddress(root) as address:
        return probe.connect_ex(address) == 0


def _listen(root: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with SocketAddress(root) as address:
        with suppress(FileNotFoundError):
            os.unlink(address)
        listener.bind(address)
        os.chmod(address, 0o600)
    listener.listen(256)
    return listener


if __name__ == "__main__":
    # No interpreter clean-up: a thread that waits for file events must not hold the lock.
    os._exit(_serve(sys.argv[1], *map(int, sys.argv[2:])) if sys.argv[2:] else main(sys.argv[1]))
