"""The daemon's end of one request, over a socket or in process."""

from collections.abc import Mapping
from typing import Any, Protocol

Request = Mapping[str, Any]


class Channel(Protocol):
    async def progress(self, text: str) -> None: ...

    async def frame(self, frame: object) -> None: ...

    async def reply(self, result: object, *, confirm: bool = False) -> None:
        """With `confirm`, returns only if the client took the answer; else the request is cancelled."""
