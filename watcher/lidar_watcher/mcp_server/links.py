"""Carries tool calls to each project's daemon, or serves them here where sockets are refused."""

import os
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup

from lidar_watcher import client
from lidar_watcher.mcp_server.presence import Presence

if TYPE_CHECKING:
    from lidar_watcher.in_process import InProcess

Progress = Callable[[str], Coroutine[Any, Any, None]]
# The daemon speaks every second while it waits; only a scan of a huge project is silent for long.
_SILENCE_SECONDS = 300


class Links:
    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._presences: dict[tuple[str, str], Presence] = {}
        self._begun: set[tuple[str, str]] = set()
        self._local: dict[str, InProcess] = {}

    async def adopt(self, root: str, session: str, presence: Presence) -> None:
        """Takes over the connection made at start-up, once its baseline has begun."""
        await anyio.to_thread.run_sync(presence.attached.wait, 20, abandon_on_cancel=True)
        self._presences[root, session] = presence
        if presence.began:
            self._begun.add((root, session))
        elif presence.refused:
            await self._serve_here(root).ask("begin", {"session": session, "environ": dict(os.environ)}, None)

    async def ask(self, root: str, op: str, request: dict[str, Any], progress: Progress) -> Any:
        key = (root, request["session"])
        request = request | {"resumed": key in self._begun}
        if root not in self._local:
            try:
                result = await _ask_daemon(root, op, request, progress)
            except client.SocketsRefused:
                pass
            else:
                self._begun.add(key)
                if key not in self._presences or not self._presences[key].alive:
                    self._presences[key] = Presence(root, request["session"], request["label"], begin=False)
                return result
        return await self._serve_here(root).ask(op, request | {"environ": dict(os.environ)}, progress)

    def _serve_here(self, root: str) -> "InProcess":
        if root not in self._local:
            from lidar_watcher.in_process import InProcess

            self._local[root] = InProcess(root)
            self._tasks.start_soon(self._local[root].run)
        return self._local[root]


async def _ask_daemon(root: str, op: str, request: dict[str, Any], progress: Progress) -> Any:
    cancelled = threading.Event()
    connections: list[client.Connection] = []

    def on_connect(connection: client.Connection) -> None:
        connections.append(connection)
        if cancelled.is_set():
            raise client.DaemonError("cancelled")

    def on_progress(text: str) -> None:
        anyio.from_thread.run(progress, text)

    def ask() -> Any:
        return client.ask(
            root, op, request, timeout=_SILENCE_SECONDS, on_connect=on_connect, on_progress=on_progress
        )

    try:
        return await anyio.to_thread.run_sync(ask, abandon_on_cancel=True)
    finally:
        # An answer that is not confirmed tells nothing.
        cancelled.set()
        for connection in connections:
            connection.close()
