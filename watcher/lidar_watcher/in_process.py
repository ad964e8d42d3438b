"""The daemon's service inside a client, for a sandbox that refuses Unix sockets."""

import os
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio

from lidar_watcher.daemon.service import Service, open_service


class InProcess:
    """Its state is its own and ends with it: a daemon outside the sandbox may be using the usual folders."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._ready = anyio.Event()
        self._service: Service | None = None

    async def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="lidar-harness-", ignore_cleanup_errors=True) as folder:
            state = Path(os.path.realpath(folder))
            async with open_service(self._root, state, state / "checkers") as self._service:
                self._ready.set()
                await anyio.sleep_forever()

    async def ask(
        self, op: str, request: dict[str, Any], progress: Callable[[str], Awaitable[None]] | None
    ) -> Any:
        await self._ready.wait()
        assert self._service is not None
        channel = _DirectChannel(progress)
        await self._service.handle(request | {"op": op, "resumed": False}, channel)
        return channel.result


class _DirectChannel:
    def __init__(self, progress: Callable[[str], Awaitable[None]] | None) -> None:
        self._progress = progress
        self.result: object = None

    async def progress(self, text: str) -> None:
        if self._progress is not None:
            await self._progress(text)

    async def frame(self, frame: object) -> None:
        self.result = frame

    async def reply(self, result: object, *, confirm: bool = False) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        self.result = result
