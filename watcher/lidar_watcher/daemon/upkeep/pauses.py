"""Uses an agent's pauses: to warm checkers for its first edit, and to start the CI checks before its stop."""

import time

from lidar_watcher.daemon.checks.assignments import Assignments
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.sessions.in_use import Sessions
from lidar_watcher.daemon.sessions.live import LiveSession

PAUSE_SECONDS = 2.0


class Pauses:
    def __init__(
        self, index: FileIndex, config: LiveConfig, assignments: Assignments, sessions: Sessions
    ) -> None:
        self._index, self._config, self._assignments, self._sessions = index, config, assignments, sessions
        # The sessions that had errors open, and the state of the files and of each session then.
        self._blocked: dict[str, object] = {}

    async def use(self) -> None:
        if self._index.now() - self._index.last_change < PAUSE_SECONDS * 1e9:
            return
        sessions = self._sessions.live
        self._blocked = {name: state for name, state in self._blocked.items() if name in sessions}
        for live in list(sessions.values()):
            if time.monotonic() - live.tasked_at > PAUSE_SECONDS:
                self._warm_up_for(live)
            # A session that has only asked questions has no use for a build.
            if live.is_watching or max(live.session.began, self._index.scanned_at) < self._index.last_change:
                await self._start_for(live)

    def _warm_up_for(self, live: LiveSession) -> None:
        assigned = self._assignments.of(live.demand)
        for checker in assigned.checkers if assigned else ():
            checker.warm_up()

    async def _start_for(self, live: LiveSession) -> None:
        assigned, state = self._assignments.of(live.demand), (self._index.last_change, live.session.began)
        if assigned is None or self._blocked.get(live.id) == state:
            return
        held = [checker for checker in assigned.checkers if checker.is_held]
        warm = (checker for checker in assigned.checkers if checker.spec.when == "edit")
        if not held or not all(checker.schedule.at_rest for checker in warm):
            return
        async with live.lock:
            view = await self._sessions.updates.view(live, assigned)
        if view.has_open_warm_errors(self._config.value.fail_on):
            self._blocked[live.id] = state
            return
        for checker in held:
            checker.release()
