"""The daemon's service inside a client, for a sandbox that refuses Unix sockets."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskStatus

from lidar_watcher.daemon.checks.planner import Progress, no_progress
from lidar_watcher.daemon.checks.pool import Folders
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.service import answer, open_service, read_request


class EmbeddedService:
    """Its state is its own and ends with it: a daemon outside the sandbox may be using the usual folders."""

    service: Service

    def __init__(self, root: str) -> None:
        self._root = root
        self._ready = anyio.Event()

    async def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="lidar-harness-", ignore_cleanup_errors=True) as folder:
            state = Path(os.path.realpath(folder))
            folders = Folders(state / "checkers", state / "repository", state / "machine")
            async with open_service(self._root, state, folders) as self.service:
                self._ready.set()
                await anyio.sleep_forever()

    async def ask(self, message: Mapping[str, object], progress: Progress = no_progress) -> Any:
        channel = _DirectChannel(progress)
        await self._answer(message, channel)
        return channel.result

    async def attach(self, message: Mapping[str, object], *, task_status: TaskStatus[None]) -> None:
        """As a task that has started once the request is answered, and stays."""
        await self._answer(message, _DirectChannel(no_progress, task_status))

    async def _answer(self, message: Mapping[str, object], channel: "_DirectChannel") -> None:
        await self._ready.wait()
        await answer(self.service, read_request({**message, "resumed": False}), channel)


class _DirectChannel:
    def __init__(self, progress: Progress, status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        self._progress, self._status = progress, status
        self.result: object = None

    async def progress(self, text: str) -> None:
        await self._progress(text)

    async def frame(self, frame: object) -> None:
        self.result = frame

    async def reply(self, result: object, *, confirm: bool = False) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        self.result = result
        self._status.started()
