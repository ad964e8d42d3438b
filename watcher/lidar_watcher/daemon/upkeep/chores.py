"""The daemon's recurring work: polling, planning anew, starting CI checks, storing results and auditing."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import TypeVarTuple

import anyio

from lidar_engine import process
from lidar_watcher.daemon.checks.assignments import Assignments
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.planner import no_progress
from lidar_watcher.daemon.checks.pool import CheckerPool
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.in_use import Sessions
from lidar_watcher.daemon.upkeep.audit import Auditor
from lidar_watcher.daemon.upkeep.memory import MemoryBudget
from lidar_watcher.daemon.upkeep.pauses import PAUSE_SECONDS, Pauses

_log = logging.getLogger(__name__)
_Arguments = TypeVarTuple("_Arguments")
_TICK_SECONDS = 2.0
# A poll's share of one core while idle.
_POLL_SHARE = 0.004
_AUDIT_NICENESS = 15
# How long a result must have stood before it is stored, and the share of the time that storing may take.
_SHORTEST_REST, _STORING_SHARE = 0.5, 0.1
_PRUNE_EVERY = 6 * 3600.0
# How long a session stays in memory after its last word. Hooks have no connection to show that they live.
_SESSION_KEPT, _HOOKED_SESSION_KEPT = 60.0, 1800.0


async def survive(chore: Callable[[*_Arguments], Awaitable[None]], *arguments: *_Arguments) -> None:
    """A chore's fault shows again, with its cause, in the next answer; it must not end the daemon."""
    try:
        await chore(*arguments)
    except Exception:
        _log.exception("%s failed", chore.__name__)


class Chores:
    def __init__(
        self,
        index: FileIndex,
        config: LiveConfig,
        pool: CheckerPool,
        assignments: Assignments,
        sessions: Sessions,
        changed: Notifier,
    ) -> None:
        self._config, self._pool, self._assignments, self._sessions = config, pool, assignments, sessions
        self._feed, self._changed = index.subscribe(), changed
        self._pauses = Pauses(index, config, assignments, sessions)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            for chore in (
                self._poll,
                self._follow_changes,
                self._tidy,
                self._bound_memory,
                self._keep_results,
                self._use_pauses,
                self._audit,
                self._prune,
            ):
                tasks.start_soon(chore)

    async def _poll(self) -> None:
        took = 0.0
        while True:
            await anyio.sleep(max(_TICK_SECONDS, took / _POLL_SHARE))
            began = time.process_time()
            await survive(self._assignments.sync)
            took = time.process_time() - began
            await survive(self._sessions.follow_approvals)
            await survive(self._sessions.log_commits)
            await survive(self._assignments.replan, no_progress)

    async def _follow_changes(self) -> None:
        while True:
            await self._feed.wait()
            await anyio.sleep(max(self._config.value.debounce, 0.2))
            self._feed.take()
            await survive(self._assignments.replan, no_progress)
            self._changed.fire()  # the config may have broken

    async def _tidy(self) -> None:
        while True:
            await anyio.sleep(_TICK_SECONDS)
            now, in_use = time.monotonic(), self._sessions.live
            for live in list(in_use.values()):
                kept = _HOOKED_SESSION_KEPT if live.hooked else _SESSION_KEPT
                if not live.connections and not live.questions and now - live.last_seen > kept:
                    self._sessions.close(live)
            for client in self._assignments.idle_clients():
                if in_use and client not in in_use:
                    self._assignments.release(client)

    async def _bound_memory(self) -> None:
        with closing(MemoryBudget(self._pool.machine)) as budget:
            while True:
                await anyio.sleep(_TICK_SECONDS / 2)
                await survive(budget.enforce, self._pool, self._config.value.memory_budget_mb)

    async def _keep_results(self) -> None:
        """Storing a large result slows an edit that comes meanwhile, so it waits for a longer rest."""
        rest = _SHORTEST_REST
        while True:
            while not self._pool.has_results_to_store():
                await self._changed.wait()
            await anyio.sleep(_SHORTEST_REST)
            began = time.monotonic()
            if self._pool.has_results_to_store(rested_for=rest):
                await survive(self._pool.keep_results, rest)
                rest = max(_SHORTEST_REST, (time.monotonic() - began) / _STORING_SHARE)

    async def _use_pauses(self) -> None:
        while True:
            await anyio.sleep(PAUSE_SECONDS / 2)
            await survive(self._pauses.use)

    async def _audit(self) -> None:
        process.niceness.set(_AUDIT_NICENESS)
        auditor = Auditor(self._pool)
        while True:
            await anyio.sleep(_TICK_SECONDS)
            await survive(auditor.audit_if_due)

    async def _prune(self) -> None:
        await anyio.sleep(10)
        while True:
            self._sessions.store.prune()
            with suppress(OSError):
                self._sessions.work_log.prune()
            await anyio.sleep(_PRUNE_EVERY)
