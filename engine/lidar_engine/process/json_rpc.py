"""A resident process that speaks JSON-RPC in the frames of the Language Server Protocol."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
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
    """`start` it, then ask. Short requests may overlap. Any fault but an ErrorReply ends it.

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
        # The requests without a reply so far, and the replies that their askers have yet to take.
        self._unanswered: set[int] = set()
        self._replies: dict[int, Any] = {}

    async def request(self, method: str, params: object = None) -> Any:
        """The reply's result. Raises ProcessError on an error reply, a garbled frame or death."""
        number = await self._open_request(method, params)
        self._replies[number] = None
        try:
            while self._replies[number] is None:
                async with self._turn:
                    if self._replies[number] is None:  # another asker may have read it meanwhile
                        await self._take_message()
        finally:
            message = self._replies.pop(number)
        if (error := message.get("error")) is not None or "result" not in message:
            reason = error.get("message") if isinstance(error, dict) else error
            raise ErrorReply(f"refused {method}: {one_line(str(reason), 200)}")
        return message["result"]

    async def post(self, method: str, params: object = None) -> None:
        """A request whose reply does not matter, and is not waited for."""
        await self._open_request(method, params)

    async def notify(self, method: str, params: object = None) -> None:
        """If the process has died, the next request says so."""
        with self._exchange() as child:
            await self._write(child, **_call(method, params))

    async def listen(self) -> None:
        """Waits for the process's next message, and gives it to `on_message` unless it is a reply."""
        async with self._turn:
            await self._take_message()

    async def _open_request(self, method: str, params: object) -> int:
        self._last_id += 1
        number = self._last_id
        self._unanswered.add(number)
        with self._exchange() as child:
            await self._write(child, id=number, **_call(method, params))
        return number

    async def _take_message(self) -> None:
        with self._exchange() as child:
            message = await self._read(child)
            if "method" in message:
                await self._heed(child, message)
                return
            number = message.get("id")
            is_expected = isinstance(number, int) and number in self._unanswered
            if not is_expected or message.keys().isdisjoint(("result", "error")):
                unreadable(json.dumps(message).encode())
            self._unanswered.remove(number)
            if number in self._replies:
                self._replies[number] = message

    @contextlib.contextmanager
    def _exchange(self) -> Iterator[Child]:
        if self._child is None:
            raise ProcessError("is not running")
        with self._ending_on_fault():
            yield self._child

    async def _write(self, child: Child, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        await self._send(child, b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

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
