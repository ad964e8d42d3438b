"""Asks a project's daemon, and starts it if need be. Standard library only, and quick to import."""

from __future__ import annotations

import _socket  # `socket` imports enum and selectors, which every hook would pay for
import errno
import json
import os
import sys
import time

from lidar_engine import __version__
from lidar_engine.core.errors import UserError
from lidar_engine.core.places import HOME_VARIABLE, log_file, state_folder, state_home, state_path
from lidar_watcher.protocol import DAEMON_LOCK, DAEMON_MODULE, PROTOCOL, SocketAddress, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    from lidar_watcher.protocol.requests import Answer, Request

_START_SECONDS = 30
_ATTEMPTS = 4
_LOOK_SECONDS = 2
# Counted, not timed, so that a laptop's sleep does not look like a frozen daemon.
_LOOKS_UNTIL_FROZEN = 5


class DaemonError(UserError):
    """The daemon refused the request, or could not be reached."""


class NotRunning(DaemonError):
    """There is no daemon, and the caller did not want one started."""


class SocketsRefused(DaemonError):
    """A sandbox keeps us from the daemon or the state folder; the caller may work in process."""


class ConnectionLost(DaemonError):
    """The daemon ended before it answered."""


class Connection:
    """One request and its replies. `close`, from any thread, cancels it."""

    def __init__(
        self, root: str, message: Mapping[str, object], *, start: bool = True, folder: str = ""
    ) -> None:
        self._socket = _connect(root, folder) or _start_and_connect(root, start)
        self._socket.settimeout(_LOOK_SECONDS)
        self._buffer = bytearray()
        self._root, self._folder = root, folder
        self._heartbeat = self._looks_without_heartbeat = 0
        self._send({**message, "protocol": PROTOCOL, "version": __version__})

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._socket.close()

    def close(self) -> None:
        try:  # noqa: SIM105 - contextlib is slow to import
            self._socket.shutdown(_socket.SHUT_RDWR)
        except OSError:
            pass

    def receive(self, timeout: float | None = None) -> dict[str, Any]:
        """`timeout` bounds each silence. With or without one, a frozen daemon is noticed."""
        self._socket.settimeout(min(timeout or _LOOK_SECONDS, _LOOK_SECONDS))
        heard = time.monotonic()
        end = self._buffer.find(b"\n")
        while end < 0:
            try:
                chunk = self._socket.recv(1 << 20)
            except TimeoutError:
                self._end_if_frozen()
                if timeout is not None and time.monotonic() - heard >= timeout:
                    raise DaemonError("the daemon did not answer in time") from None
                continue
            except OSError:
                chunk = b""
            if not chunk:
                raise ConnectionLost("the daemon ended before it answered")
            self._buffer += chunk
            heard, self._looks_without_heartbeat = time.monotonic(), 0
            end = self._buffer.find(b"\n", len(self._buffer) - len(chunk))
        reply: dict[str, Any] = json.loads(self._buffer[:end])
        del self._buffer[: end + 1]
        if "error" in reply:
            raise (ConnectionLost if reply.get("retry") else DaemonError)(reply["error"])
        return reply

    def frames(self) -> Iterator[Any]:
        """For `watch`. Ends only by raising: ConnectionLost when the daemon goes or `close` is called."""
        while True:
            yield self.receive()["frame"]

    def confirm(self) -> None:
        """Has the answer counted as told, and waits until that is stored."""
        try:
            self._send({})
            self.receive(10)
        except DaemonError:
            return  # at worst it is told once more

    def _send(self, message: object) -> None:
        rest = memoryview(encode(message))
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except TimeoutError:
                self._end_if_frozen()
            except OSError:
                return  # `receive` finds the daemon's refusal, or that it is gone

    def _end_if_frozen(self) -> None:
        lock = os.path.join(self._folder or state_path(self._root), DAEMON_LOCK)
        try:
            heartbeat = os.stat(lock).st_mtime_ns
        except OSError:
            heartbeat = 0
        is_same = heartbeat == self._heartbeat
        self._heartbeat, self._looks_without_heartbeat = (
            heartbeat,
            self._looks_without_heartbeat * is_same + 1,
        )
        if self._looks_without_heartbeat >= _LOOKS_UNTIL_FROZEN:
            from lidar_engine.process.holders import kill_holder

            if kill_holder(lock, DAEMON_MODULE):
                raise ConnectionLost("the daemon was frozen, and has been ended")
            # Another client may just have ended it; then the next read says so.
            if self._looks_without_heartbeat > _LOOKS_UNTIL_FROZEN:
                raise SocketsRefused("the daemon is frozen, and can't be ended from here")


def daemon_folders() -> list[str]:
    """The state folders in which a daemon of this user's listens, or did until it was killed."""
    import glob

    return sorted(map(os.path.dirname, glob.glob(f"{glob.escape(state_home())}/projects/*/socket")))


def ask(root: str, request: Request[Answer], *, start: bool = True, timeout: float | None = None) -> Answer:
    answer: Answer = exchange(root, request.as_message(), start=start, timeout=timeout)
    return answer


def exchange(
    root: str,
    message: Mapping[str, object],
    *,
    start: bool = True,
    timeout: float | None = None,
    on_connect: Callable[[Connection], None] | None = None,
    on_progress: Callable[[str], None] | None = None,
) -> Any:
    """The result of one request; `timeout` bounds each silence. A daemon that dies meanwhile is replaced."""
    message = {"askedAt": time.time_ns(), **message, "environ": message.get("environ") or dict(os.environ)}
    for attempt in range(_ATTEMPTS):
        try:
            with Connection(root, message, start=start) as connection:
                if on_connect:
                    on_connect(connection)
                while "result" not in (reply := connection.receive(timeout)):
                    if on_progress:
                        on_progress(reply["progress"])
                if reply.get("confirm"):
                    connection.confirm()
                return reply["result"]
        except ConnectionLost:
            time.sleep(0.05 * attempt)
    raise ConnectionLost(f"the daemon keeps ending before it answers; see {log_file(root)}")


def _connect(root: str, folder: str = "") -> _socket.socket | None:
    connection = None
    try:
        connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        with SocketAddress(root, folder) as address:
            connection.connect(address)
    except OSError as error:
        if connection is not None:
            connection.close()
        if connection is not None and error.errno in (errno.ENOENT, errno.ECONNREFUSED, errno.ECONNRESET):
            return None
        raise SocketsRefused(f"can't reach the daemon's socket: {error}") from error
    return connection


def _start_and_connect(root: str, start: bool) -> _socket.socket:
    if not start:
        raise NotRunning(f"no daemon is running for {root}")
    import fcntl

    deadline = time.monotonic() + _START_SECONDS
    try:
        # One client at a time, so that many starting at once do not each launch a Python.
        with open(os.path.join(state_folder(root), "start.lock"), "wb") as lock:
            while time.monotonic() < deadline:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    time.sleep(0.01)
                else:
                    return _connect(root) or _launch(root, deadline)
    except OSError as error:
        raise SocketsRefused(f"can't start the daemon: {error}") from error
    raise DaemonError(f"the daemon did not start; see {log_file(root)}")


def _launch(root: str, deadline: float) -> _socket.socket:
    import subprocess

    with open(log_file(root), "ab") as log:
        # -P and the neutral folder keep the user's modules (a `json.py`, say) off our import path.
        launcher = subprocess.run(
            [sys.executable, "-P", "-m", DAEMON_MODULE, root],
            cwd="/",
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
            | _absolute_home(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            timeout=None,
        )
    if launcher.returncode == os.EX_NOPERM:
        raise SocketsRefused("the daemon may not open its socket here")
    while launcher.returncode == 0 and time.monotonic() < deadline:
        if connection := _connect(root):
            return connection
        time.sleep(0.01)
    raise DaemonError(f"the daemon did not start; see {log_file(root)}")


def _absolute_home() -> dict[str, str]:
    return {HOME_VARIABLE: state_home()} if os.environ.get(HOME_VARIABLE) else {}
