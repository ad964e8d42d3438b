"""One client's connection, as a channel."""

import json
import socket
from typing import Any

import anyio

from lidar_engine.core.errors import UserError
from lidar_watcher.protocol import MAX_REQUEST_BYTES, encode

_CONFIRM_SECONDS = 10


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.scope = anyio.CancelScope()
        self._socket = connection
        self._confirmed = anyio.Event()

    async def read_request(self) -> dict[str, Any] | None:
        """None if the client left without asking."""
        line = bytearray()
        while not line.endswith(b"\n"):
            chunk = await self._receive()
            if not chunk:
                return None
            line += chunk
            if len(line) > MAX_REQUEST_BYTES:
                raise UserError(f"the request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MiB")
        try:
            request = json.loads(line)
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            raise UserError("the request is not a JSON object")
        return request

    async def follow(self) -> None:
        """Cancels the request when the client goes before taking its answer."""
        if await self._receive():
            self._confirmed.set()
        else:
            self.scope.cancel()

    async def send(self, message: object) -> None:
        rest = memoryview(encode(message))
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._socket)
            except OSError:
                return  # `follow` sees that it has gone

    async def progress(self, text: str) -> None:
        await self.send({"progress": text})

    async def frame(self, frame: object) -> None:
        await self.send({"frame": frame})

    async def reply(self, result: object, *, confirm: bool = False) -> None:
        await self.send({"result": result, "confirm": confirm})
        if confirm:
            with anyio.move_on_after(_CONFIRM_SECONDS):
                await self._confirmed.wait()
            if not self._confirmed.is_set():
                self.scope.cancel()
                await anyio.sleep_forever()

    def say_last(self, message: object) -> None:
        """Best effort, for when the daemon is going."""
        try:
            self._socket.send(encode(message))
        except OSError:
            return

    def close(self) -> None:
        self._socket.close()

    async def _receive(self) -> bytes:
        while True:
            try:
                return self._socket.recv(1 << 16)
            except BlockingIOError:
                await anyio.wait_readable(self._socket)
            except OSError:
                return b""
