"""Keeps resident workers within the memory budget."""

import logging

import anyio
import psutil

from lidar_engine.process.memory import resident_size
from lidar_watcher.daemon.checks.pool import CheckerPool

_log = logging.getLogger(__name__)
_MEGABYTE = 1024 * 1024
# A worker has swollen once it is this many times its first size, and this much larger.
_SWOLLEN_FACTOR, _SWOLLEN_MARGIN = 3, 512 * _MEGABYTE


class MemoryBudget:
    def __init__(self) -> None:
        self._first_sizes: dict[tuple[int, ...], int] = {}

    async def enforce(self, pool: CheckerPool, budget_mb: int) -> None:
        """Least recently used first. The latest stays whatever its size, or no run would ever be warm."""
        resident = [
            (checker, pids)
            for checker in pool.checkers.values()
            if (pids := tuple(checker.runner.resident_pids()))
        ]
        resident.sort(key=lambda each: (each[0].schedule.running, each[0].schedule.ended))
        every = {pid for _, pids in resident for pid in pids}
        sizes = await anyio.to_thread.run_sync(lambda: {pid: resident_size([pid]) for pid in every})
        first_sizes, self._first_sizes = self._first_sizes, {}
        for position, (checker, pids) in enumerate(resident):
            if checker.schedule.running:
                self._first_sizes.update({pids: first_sizes[pids]} if pids in first_sizes else {})
                continue
            size = sum(sizes.get(pid, 0) for pid in pids)
            first = self._first_sizes[pids] = first_sizes.get(pids, size)
            over = sum(sizes.values()) > budget_mb * _MEGABYTE and position < len(resident) - 1
            if over or size > max(first * _SWOLLEN_FACTOR, first + _SWOLLEN_MARGIN):
                _log.info("ending the worker of %s, at %d MB", checker.spec.name, size // _MEGABYTE)
                await pool.release_worker(checker)
                sizes = {
                    pid: each for pid, each in sizes.items() if pid not in pids or psutil.pid_exists(pid)
                }
