"""Serves a project on its Unix socket until it is stopped, replaced or idle."""

import logging
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import anyio

from lidar_engine import __version__
from lidar_engine.core import places
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.text import printable
from lidar_watcher.daemon.handlers.channel import Request
from lidar_watcher.daemon.peer import Peer
from lidar_watcher.daemon.service import Service, open_service
from lidar_watcher.daemon.upkeep.pruning import bound_log, prune_unused
from lidar_watcher.protocol import PROTOCOL, version_order

_log = logging.getLogger(__name__)
_TICK_SECONDS = 1.0
_REQUEST_SECONDS = 30


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(printable(mask(line)) for line in super().format(record).split("\n"))


def serve(root: str, listener: socket.socket) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    logging.raiseExceptions = False  # a full disk
    _log.info("lidar-harness %s serves %s as process %d", __version__, root, os.getpid())
    try:
        anyio.run(_Server(root, listener).run)
    except Exception:
        _log.exception("the daemon failed")


class _Server:
    def __init__(self, root: str, listener: socket.socket) -> None:
        self._root, self._listener = root, listener
        self._state, self._cache = Path(places.state_folder(root)), Path(places.cache_folder(root))
        self._socket_id = self._identify_socket()
        self._clients = 0
        self._last_client = time.monotonic()
        # Connections that stay open, and what each is told when the daemon ends.
        self._farewells: dict[Peer, object] = {}
        self._stopped_by_user = False

    async def run(self) -> None:
        caches = self._cache / "checkers"
        async with (
            open_service(self._root, self._state, caches) as service,
            anyio.create_task_group() as tasks,
        ):
            self._tasks = tasks
            tasks.start_soon(self._end_on_signal)
            tasks.start_soon(self._end_when_unwanted, service)
            tasks.start_soon(self._prune)
            self._listener.setblocking(False)
            while True:
                await anyio.wait_readable(self._listener)
                try:
                    tasks.start_soon(self._serve, service, Peer(self._listener.accept()[0]))
                except OSError:
                    await anyio.sleep(0.05)  # out of descriptors, or the client has gone already
        for peer, farewell in self._farewells.items():
            if self._stopped_by_user:
                peer.say_last(farewell)

    def _end(self, reason: str) -> None:
        _log.info("ending: %s", reason)
        if self._identify_socket() == self._socket_id:
            (self._state / "socket").unlink(missing_ok=True)
        self._tasks.cancel_scope.cancel()

    async def _serve(self, service: Service, peer: Peer) -> None:
        try:
            with peer.scope:
                await self._answer(service, peer)
        finally:
            if not (peer in self._farewells and self._tasks.cancel_scope.cancel_called):
                self._farewells.pop(peer, None)
                peer.close()

    async def _answer(self, service: Service, peer: Peer) -> None:
        try:
            with anyio.fail_after(_REQUEST_SECONDS):
                request = await peer.read_request()
        except (UserError, TimeoutError) as error:
            await peer.send({"error": str(error)})
            return
        if request is None or await self._turned_away(request, peer):
            return
        if request.get("op") in ("watch", "attach"):
            self._farewells[peer] = {"frame": {"stopped": True}}
        is_client = request.get("op") != "status"
        self._clients += is_client
        try:
            async with anyio.create_task_group() as tasks:
                if not request.get("detach"):
                    tasks.start_soon(peer.follow)
                await self._handle(service, request, peer)
                tasks.cancel_scope.cancel()
        finally:
            self._clients -= is_client
            self._last_client = time.monotonic() if is_client else self._last_client

    async def _handle(self, service: Service, request: Request, peer: Peer) -> None:
        try:
            await service.handle(request, peer)
        except UserError as error:
            await peer.send({"error": mask(str(error))})
        except Exception as error:
            _log.exception("could not answer %s", request.get("op"))
            await peer.send(
                {"error": f"internal error ({type(error).__name__}); see {places.log_file(self._root)}"}
            )

    async def _turned_away(self, request: Request, peer: Peer) -> bool:
        """The handshake. `stop` works across all versions."""
        theirs = str(request.get("version", ""))
        if request.get("op") == "stop":
            self._stopped_by_user = True
            self._farewells[peer] = {"result": {}}
            self._end("asked to stop")
        elif version_order(theirs) > version_order(__version__) and request.get("op") != "status":
            peer.say_last({"error": "the daemon is making way for a newer one", "retry": True})
            self._end(f"a client of version {theirs} has come")
        elif request.get("protocol") != PROTOCOL and request.get("op") != "status":
            await peer.send(
                {"error": f"lidar-harness was upgraded to {__version__}; restart this client ({theirs})"}
            )
        else:
            return False
        return True

    async def _end_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for number in signals:
                self._end(f"signal {number}")

    async def _end_when_unwanted(self, service: Service) -> None:
        while True:
            await anyio.sleep(_TICK_SECONDS)
            if self._identify_socket() != self._socket_id:
                self._end("its socket is gone")
            elif (
                not self._clients
                and time.monotonic() - self._last_client > service.workspace.config.idle_exit
            ):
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
