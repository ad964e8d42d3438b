"""What a handler works with: the daemon's parts, and the channel to the client that asked."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from lidar_engine.config import Config, exemptions
from lidar_engine.core.notices import NeedsTrust
from lidar_engine.core.text import one_line
from lidar_watcher.daemon.checks.assignments import Assignments
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.planner import Planner
from lidar_watcher.daemon.checks.pool import CheckerPool
from lidar_watcher.daemon.files.events import FileEvents
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.in_use import Sessions
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.reviews import Reviews
from lidar_watcher.daemon.sessions.suites import TestRuns
from lidar_watcher.protocol.answers import Activity


class Channel(Protocol):
    """The daemon's end of one request, over a socket or in process."""

    async def progress(self, text: str) -> None: ...

    async def frame(self, frame: object) -> None: ...

    async def reply(self, result: object, *, confirm: bool = False) -> None:
        """With `confirm`, returns only if the client took the answer; else the request is cancelled."""


@dataclass(frozen=True)
class Service:
    """One project's daemon, less its socket."""

    state: Path
    index: FileIndex
    events: FileEvents
    live_config: LiveConfig
    planner: Planner
    pool: CheckerPool
    assignments: Assignments
    sessions: Sessions
    reviews: Reviews
    test_runs: TestRuns
    # Fires whenever a dashboard might look different.
    changed: Notifier
    activity: deque[Activity] = field(default_factory=lambda: deque(maxlen=50))

    @property
    def config(self) -> Config:
        return self.live_config.value

    def tests_need_trust(self, live: LiveSession) -> NeedsTrust | None:
        """Returns a notice if the table that enables the tests does not count for this session."""
        asked = {exemptions.of_tests(self.config)} - live.approved
        return next(iter(exemptions.ask_for_trust(self.config, asked)), None)

    def log_activity(self, text: str) -> None:
        self.activity.append({"time": time.time(), "text": one_line(text, 200)})
        self.changed.fire()

    @contextmanager
    def connected(self, live: LiveSession) -> Iterator[None]:
        """Keeps a session in memory, and on the dashboard, for as long as a client holds it."""
        live.connections += 1
        if live.label and live.connections == 1:
            self.log_activity(f"{live.label} connected")
        try:
            yield
        finally:
            live.connections -= 1
            live.last_seen = time.monotonic()
            if live.label and not live.connections:
                self.log_activity(f"{live.label} left")
