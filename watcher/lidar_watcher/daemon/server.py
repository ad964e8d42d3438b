"""Serves a project on its Unix socket until it is stopped, replaced or idle."""

import gc
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import SocketListener

from lidar_engine import __version__
from lidar_engine.core import places
from lidar_engine.core.errors import UserError, first_cause
from lidar_engine.core.masking import mask
from lidar_engine.core.text import printable
from lidar_engine.core.whereabouts import settle
from lidar_engine.git.history import repository_cache
from lidar_watcher.daemon.checks.pool import Folders
from lidar_watcher.daemon.connection import SocketChannel
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.service import answer, open_service, read_request
from lidar_watcher.daemon.upkeep.pruning import bound_log, prune_unused
from lidar_watcher.protocol import PROTOCOL, version_order
from lidar_watcher.protocol.requests import Attach, GetStatus, Stop, Watch

_log = logging.getLogger(__name__)
_TICK_SECONDS = 1.0
_TICKS_TO_REPLACE_FOLDER = 3
_REQUEST_SECONDS = 30
# The event loop waits this long for a busy thread after each of its system calls. Python's own is 5 ms.
_THREAD_SWITCH_SECONDS = 0.0002
# Reading 10,000 errors makes as many short-lived objects. Python's own threshold, 700, would keep many alive.
_OBJECTS_BETWEEN_COLLECTIONS = 25_000


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(printable(mask(line)) for line in super().format(record).split("\n"))


def serve(root: str, listener: socket.socket, lock: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    logging.raiseExceptions = False  # a full disk
    _log.info("lidar-harness %s serves %s as process %d", __version__, root, os.getpid())
    gc.freeze()  # or each full collection would walk all that was imported
    gc.enable()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    try:
        settle(root, places.state_folder(root))
        anyio.run(_with_heartbeat, _Server(root, listener), lock)
    except Exception:
        _log.exception("the daemon failed")


async def _with_heartbeat(server: "_Server", lock: int) -> None:
    """Touches the lock for as long as the event loop turns, so that clients can tell busy from frozen."""

    async def beat() -> None:
        while True:
            with suppress(OSError):
                os.utime(lock)
            await anyio.sleep(_TICK_SECONDS)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(beat)
        await server.run()
        tasks.cancel_scope.cancel()


class _Server:
    def __init__(self, root: str, listener: socket.socket) -> None:
        self._root, self._listener = root, listener
        self._state, self._cache = Path(places.state_folder(root)), Path(places.cache_folder(root))
        self._socket_id = self._identify_socket()
        self._clients = 0
        self._last_client = time.monotonic()
        # Connections that stay open, and what each is told when the daemon ends.
        self._farewells: dict[SocketChannel, object] = {}
        self._is_final = False  # whether its end is one that clients must not undo

    async def run(self) -> None:
        folders = Folders(
            self._cache / "checkers", repository_cache(self._root), Path(places.machine_folder())
        )
        async with (
            open_service(self._root, self._state, folders) as service,
            anyio.create_task_group() as tasks,
        ):
            self._tasks = tasks
            tasks.start_soon(self._end_on_signal)
            tasks.start_soon(self._end_when_unwanted, service)
            tasks.start_soon(self._prune)
            listener = await SocketListener.from_socket(self._listener)
            while True:
                try:
                    tasks.start_soon(self._serve, service, SocketChannel(await listener.accept()))
                except anyio.BrokenResourceError:
                    await anyio.sleep(0.05)  # out of descriptors, or the client has gone already
        for channel, farewell in self._farewells.items() if self._is_final else ():
            with anyio.move_on_after(0.1):
                await channel.send(farewell)

    def _end(self, reason: str) -> None:
        _log.info("ending: %s", reason)
        if self._identify_socket() == self._socket_id:
            (self._state / "socket").unlink(missing_ok=True)
        self._tasks.cancel_scope.cancel()

    async def _serve(self, service: Service, channel: SocketChannel) -> None:
        try:
            with channel.scope:
                await self._answer(service, channel)
        except* UserError as errors:
            await channel.send({"error": mask(str(first_cause(errors)))})
        except* Exception as errors:
            _log.exception("could not answer a request")
            kind = type(first_cause(errors)).__name__
            await channel.send({"error": f"internal error ({kind}); see {places.log_file(self._root)}"})
        finally:
            if not (channel in self._farewells and self._tasks.cancel_scope.cancel_called):
                self._farewells.pop(channel, None)
                await anyio.aclose_forcefully(channel.stream)

    async def _answer(self, service: Service, channel: SocketChannel) -> None:
        message = None
        with anyio.move_on_after(_REQUEST_SECONDS):
            message = await channel.read_message()
        if message is None or await self._turned_away(message, channel):
            return
        request = read_request(message)
        if isinstance(request, Watch | Attach):
            self._farewells[channel] = {"frame": {"stopped": True}}
        is_client = not isinstance(request, GetStatus)
        self._clients += is_client
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(channel.follow)
                await answer(service, request, channel)
                tasks.cancel_scope.cancel()
        finally:
            self._clients -= is_client
            self._last_client = time.monotonic() if is_client else self._last_client

    async def _turned_away(self, message: Mapping[str, object], channel: SocketChannel) -> bool:
        """The handshake. It reads the bare message, since another version's requests may differ from ours."""
        op, theirs = message.get("op"), str(message.get("version", ""))
        if op == Stop.op:
            self._is_final = True
            self._farewells[channel] = {"result": {}}
            self._end("asked to stop")
        elif version_order(theirs) > version_order(__version__) and op != GetStatus.op:
            await channel.send({"error": "the daemon is making way for a newer one", "retry": True})
            self._end(f"a client of version {theirs} has come")
        elif message.get("protocol") != PROTOCOL and op != GetStatus.op:
            raise UserError(f"lidar-harness was upgraded to {__version__}; restart this client ({theirs})")
        else:
            return False
        return True

    async def _end_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for number in signals:
                self._end(f"signal {number}")

    async def _end_when_unwanted(self, service: Service) -> None:
        ticks_without_folder = 0
        while True:
            await anyio.sleep(_TICK_SECONDS)
            ticks_without_folder = 0 if os.path.isdir(self._root) else ticks_without_folder + 1
            if ticks_without_folder > _TICKS_TO_REPLACE_FOLDER:
                self._is_final = True
                self._end("its folder is gone")
            elif self._identify_socket() != self._socket_id:
                self._is_final = ticks_without_folder > 0
                self._end("its socket is gone")
            elif not self._clients and time.monotonic() - self._last_client > service.config.idle_exit:
                self._end("idle")

    async def _prune(self) -> None:
        await anyio.sleep(15)
        with suppress(OSError):
            await anyio.to_thread.run_sync(prune_unused, self._state, self._cache, abandon_on_cancel=True)
        while True:
            bound_log(self._state / "daemon.log")
            await anyio.sleep(60)

    def _identify_socket(self) -> tuple[int, int] | None:
        try:
            status = (self._state / "socket").stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns
