"""A resident process that speaks JSON-RPC in the frames of the Language Server Protocol."""

import contextlib
import json
import re
from collections.abc import AsyncIterator, Callable
from typing import Any

from lidar_engine.core.text import one_line
from lidar_engine.process import Child, ProcessError
from lidar_engine.process.resident import Resident, unreadable

_HEADER = re.compile(
    rb"(?:[\w-]+: .*\r\n){0,20}?Content-Length: *(\d{1,9})\r\n(?:[\w-]+: .*\r\n)*\r\n", re.IGNORECASE
)
_LONGEST_HEADER = 1024


class ErrorReply(ProcessError):
    """The process refused a request. It still runs, and is in step."""


class JsonRpc(Resident):
    """`start` it, then ask one thing at a time. Any fault but an ErrorReply ends it, and so does a cancel.

    It never starts a process by itself, because a new one knows nothing of what the old one was told.
    """

    def __init__(self, on_message: Callable[[str, Any], object] = lambda method, params: None) -> None:
        """`on_message` takes the process's own notifications and requests, and gives a request's result."""
        super().__init__()
        self._on_message = on_message
        self._last_id = 0
        self._unawaited: set[int] = set()

    async def request(self, method: str, params: object = None) -> Any:
        """The reply's result. Raises ProcessError on an error reply, a garbled frame or death."""
        async with self._exchange() as child:
            self._last_id += 1
            await self._write(child, id=self._last_id, **_call(method, params))
            message = await self._read_reply(child)
            while isinstance(number := message.get("id"), int) and number in self._unawaited:
                self._unawaited.remove(number)
                message = await self._read_reply(child)
            if message.get("id") != self._last_id or message.keys().isdisjoint(("result", "error")):
                unreadable(json.dumps(message).encode())
        if (error := message.get("error")) is not None or "result" not in message:
            reason = error.get("message") if isinstance(error, dict) else error
            raise ErrorReply(f"refused {method}: {one_line(str(reason), 200)}")
        return message["result"]

    async def post(self, method: str, params: object = None) -> None:
        """A request whose reply does not matter, and is not waited for."""
        async with self._exchange() as child:
            self._last_id += 1
            self._unawaited.add(self._last_id)
            await self._write(child, id=self._last_id, **_call(method, params))

    async def notify(self, method: str, params: object = None) -> None:
        """If the process has died, the next request says so."""
        async with self._exchange() as child:
            await self._write(child, **_call(method, params))

    @contextlib.asynccontextmanager
    async def _exchange(self) -> AsyncIterator[Child]:
        async with self._turn:
            if self._child is None:
                raise ProcessError("is not running")
            try:
                yield self._child
            except BaseException:
                self.end()
                raise

    async def _write(self, child: Child, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        await self._send(child, b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _read_reply(self, child: Child) -> Any:
        while "method" in (message := await self._read(child)):
            result = self._on_message(str(message["method"]), message.get("params"))
            if "id" in message:
                await self._write(child, id=message["id"], result=result)
        return message

    async def _read(self, child: Child) -> Any:
        await self._read_until(
            child, lambda: len(self._buffer) > _LONGEST_HEADER or b"\r\n\r\n" in self._buffer
        )
        header = _HEADER.match(bytes(self._buffer[:_LONGEST_HEADER])) or unreadable(self._buffer)
        del self._buffer[: header.end()]
        length = int(header[1])
        await self._read_until(child, lambda: len(self._buffer) >= length)
        return self._take_json(length)


def _call(method: str, params: object) -> dict[str, object]:
    return {"method": method} if params is None else {"method": method, "params": params}
