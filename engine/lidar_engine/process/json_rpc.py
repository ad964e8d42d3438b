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
    """`start` it, then ask one thing at a time. Any fault but an ErrorReply ends it.

    It never starts a process by itself, because a new one knows nothing of what the old one was told.
    """

    def __init__(
        self,
        on_message: Callable[[str, Any], object] = lambda method, params: None,
        *,
        outlives_cancel: bool = False,
    ) -> None:
        """`on_message` takes the process's own notifications and requests, and gives a request's result."""
        super().__init__(outlives_cancel=outlives_cancel)
        self._on_message = on_message
        self._last_id = 0
        self._unawaited: set[int] = set()

    async def request(self, method: str, params: object = None) -> Any:
        """The reply's result. Raises ProcessError on an error reply, a garbled frame or death."""
        async with self._exchange() as child:
            self._last_id += 1
            self._unawaited.add(self._last_id)  # in case this call is cancelled
            await self._write(child, id=self._last_id, **_call(method, params))
            while True:
                message = await self._read_reply(child)
                number = message.get("id")
                if not isinstance(number, int) or number not in self._unawaited:
                    break
                self._unawaited.remove(number)
                if number == self._last_id:
                    break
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

    async def listen(self) -> None:
        """Waits for the process's next message, and gives it to `on_message` unless it is a late reply."""
        async with self._exchange() as child:
            message = await self._read(child)
            if "method" in message:
                await self._heed(child, message)
            else:
                self._unawaited.discard(message.get("id"))

    @contextlib.asynccontextmanager
    async def _exchange(self) -> AsyncIterator[Child]:
        async with self._turn:
            if self._child is None:
                raise ProcessError("is not running")
            with self._ending_on_fault():
                yield self._child

    async def _write(self, child: Child, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        await self._send(child, b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _read_reply(self, child: Child) -> Any:
        while "method" in (message := await self._read(child)):
            await self._heed(child, message)
        return message

    async def _heed(self, child: Child, message: Any) -> None:
        result = self._on_message(str(message["method"]), message.get("params"))
        if "id" in message:
            await self._write(child, id=message["id"], result=result)

    async def _read(self, child: Child) -> Any:
        await self._read_until(
            child, lambda: len(self._buffer) > _LONGEST_HEADER or b"\r\n\r\n" in self._buffer
        )
        header = _HEADER.match(bytes(self._buffer[:_LONGEST_HEADER])) or unreadable(self._buffer)
        length = int(header[1])
        await self._read_until(child, lambda: len(self._buffer) >= header.end() + length)
        del self._buffer[: header.end()]
        return self._take_json(length)


def _call(method: str, params: object) -> dict[str, object]:
    return {"method": method} if params is None else {"method": method, "params": params}
