"""One client's connection, as a channel."""

import json
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from lidar_engine.core.errors import UserError
from lidar_watcher.protocol import MAX_REQUEST_BYTES, encode

_CONFIRM_SECONDS = 10


class SocketChannel:
    def __init__(self, stream: SocketStream) -> None:
        self.stream, self.scope = stream, anyio.CancelScope()
        self._confirmed = anyio.Event()

    async def read_message(self) -> dict[str, Any] | None:
        """None if the client left without asking."""
        try:
            line = await BufferedByteReceiveStream(self.stream).receive_until(b"\n", MAX_REQUEST_BYTES)
            if len(line) >= MAX_REQUEST_BYTES:
                raise anyio.DelimiterNotFound(MAX_REQUEST_BYTES)
            message = json.loads(line)
        except (anyio.IncompleteRead, anyio.BrokenResourceError):
            return None
        except anyio.DelimiterNotFound:
            raise UserError(
                f"the request is larger than the limit of {MAX_REQUEST_BYTES >> 20} MiB"
            ) from None
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise UserError("the request is not a JSON object")
        return message

    async def follow(self) -> None:
        """Cancels the request when the client goes before taking its answer."""
        try:
            await self.stream.receive()
            self._confirmed.set()
        except (anyio.EndOfStream, anyio.BrokenResourceError):
            self.scope.cancel()

    async def send(self, message: object) -> None:
        with suppress(anyio.BrokenResourceError):  # `follow` sees that it has gone
            await self.stream.send(encode(message))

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
