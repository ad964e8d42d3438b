"""Carries tool calls to each project's daemon, or serves them here where sockets are refused."""

import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup

from lidar_watcher import client
from lidar_watcher.mcp_server.attachment import Attachment
from lidar_watcher.protocol.requests import JsonObject, SessionRequest

if TYPE_CHECKING:
    from lidar_watcher.embedded.service import EmbeddedService

Progress = Callable[[str], Coroutine[Any, Any, None]]
# The daemon speaks every second while it waits; only a scan of a huge project is silent for long.
_SILENCE_SECONDS = 300


class Router:
    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._attachments: dict[tuple[str, str], Attachment] = {}
        self._begun: set[tuple[str, str]] = set()
        self._embedded: dict[str, EmbeddedService] = {}

    async def adopt(self, root: str, attachment: Attachment) -> None:
        """Takes over the connection made at start-up, once its baseline has begun."""
        await anyio.to_thread.run_sync(attachment.attached.wait, 20, abandon_on_cancel=True)
        key = (root, attachment.request.session)
        self._attachments[key] = attachment
        if attachment.began:
            self._begun.add(key)
        elif attachment.refused:
            await self._tasks.start(self._serve_here(root).attach, attachment.request.as_message())

    async def ask(self, root: str, request: SessionRequest[JsonObject], progress: Progress) -> Any:
        key = (root, request.session)
        message = request.as_message() | {"resumed": key in self._begun}
        if root not in self._embedded:
            with suppress(client.SocketsRefused):
                result = await _ask_daemon(root, message, progress)
                self._begun.add(key)
                if key not in self._attachments or not self._attachments[key].alive:
                    self._attachments[key] = Attachment(root, request.session, request.label, begin=False)
                return result
        return await self._serve_here(root).ask(message, progress)

    def _serve_here(self, root: str) -> "EmbeddedService":
        if root not in self._embedded:
            from lidar_watcher.embedded.service import EmbeddedService

            self._embedded[root] = EmbeddedService(root)
            self._tasks.start_soon(self._embedded[root].run)
        return self._embedded[root]


async def _ask_daemon(root: str, message: JsonObject, progress: Progress) -> Any:
    cancelled = threading.Event()
    connections: list[client.Connection] = []

    def on_connect(connection: client.Connection) -> None:
        connections.append(connection)
        if cancelled.is_set():
            raise client.DaemonError("cancelled")

    def on_progress(text: str) -> None:
        anyio.from_thread.run(progress, text)

    def ask() -> Any:
        return client.exchange(
            root, message, timeout=_SILENCE_SECONDS, on_connect=on_connect, on_progress=on_progress
        )

    try:
        return await anyio.to_thread.run_sync(ask, abandon_on_cancel=True)
    finally:
        # An answer that is not confirmed tells nothing.
        cancelled.set()
        for connection in connections:
            connection.close()
