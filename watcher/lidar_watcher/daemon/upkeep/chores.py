"""What the daemon does unasked: polling, detecting anew, bounding memory and auditing itself."""

import logging
import time
from collections.abc import Callable

import anyio

from lidar_engine import process
from lidar_watcher.daemon.sessions.live import Desk
from lidar_watcher.daemon.upkeep.audit import audit
from lidar_watcher.daemon.upkeep.memory import MemoryKeeper

_log = logging.getLogger(__name__)
_TICK_SECONDS = 2.0
# A poll's share of one core while idle.
_POLL_SHARE = 0.004
_AUDIT_AFTER_IDLE = 300.0
_AUDIT_NICENESS = 15
_PRUNE_EVERY = 6 * 3600.0
# How long a session stays in memory after its last word. Hooks have no connection to show that they live.
_SEAT_KEPT, _HOOKED_SEAT_KEPT = 60.0, 1800.0


class Housekeeping:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._workspace = desk, desk.workspace
        self._memory = MemoryKeeper()
        self._last_run = time.monotonic()
        self._memory_checked = self._last_run

    def note_run(self) -> None:
        self._last_run = time.monotonic()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            for chore in (self._poll, self._replan, self._tidy, self._audit, self._prune):
                tasks.start_soon(chore)

    async def _poll(self) -> None:
        took = 0.0
        while True:
            await anyio.sleep(max(_TICK_SECONDS, took / _POLL_SHARE))
            began = time.thread_time()
            _survive(self._workspace.sync_all)
            took = time.thread_time() - began

    async def _replan(self) -> None:
        outdated, seen = self._workspace.plans_outdated, 0
        while True:
            if outdated.count == seen:
                await outdated.wait()
            await anyio.sleep(max(self._workspace.config.debounce, 0.2))
            seen = outdated.count
            _survive(self._workspace.replan)

    async def _tidy(self) -> None:
        while True:
            await anyio.sleep(_TICK_SECONDS)
            now = time.monotonic()
            for seat in list(self._desk.seats.values()):
                kept = _HOOKED_SEAT_KEPT if seat.hooked else _SEAT_KEPT
                if not seat.connections and not seat.questions and now - seat.last_seen > kept:
                    self._desk.leave(seat)
            for holder in self._workspace.holders():
                if holder not in self._desk.seats and self._desk.seats:
                    self._workspace.release(holder)
            if self._last_run > self._memory_checked:
                self._memory_checked = now
                await self._memory.enforce(
                    self._workspace.slots.values(), self._workspace.config.memory_budget_mb
                )

    async def _audit(self) -> None:
        process.niceness.set(_AUDIT_NICENESS)
        while True:
            await anyio.sleep(_AUDIT_AFTER_IDLE / 10)
            for slot in list(self._workspace.slots.values()):
                if time.monotonic() - self._last_run > _AUDIT_AFTER_IDLE and slot.warm_runs > 0:
                    await audit(slot, self._workspace.shared)

    async def _prune(self) -> None:
        await anyio.sleep(10)
        while True:
            self._desk.store.prune()
            await anyio.sleep(_PRUNE_EVERY)


def _survive(chore: Callable[[], None]) -> None:
    """A chore's fault shows again, with its cause, in the next answer; it must not end the daemon."""
    try:
        chore()
    except Exception:
        _log.exception("housekeeping failed")
