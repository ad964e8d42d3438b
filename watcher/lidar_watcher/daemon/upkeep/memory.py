"""Keeps the resident workers of all the user's daemons within one memory budget.

Each daemon lists its workers in a file. All work out the same order from those files, and each ends its own.
"""

import json
import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio

from lidar_engine.core.places import make_private
from lidar_engine.process.memory import resident_size
from lidar_engine.process.slots import FROZEN_SECONDS
from lidar_watcher.daemon.checks.pool import CheckerPool
from lidar_watcher.daemon.checks.warm import WarmChecker

_log = logging.getLogger(__name__)
_MEGABYTE = 1024 * 1024
# A worker has swollen once it is this many times its first size, and this much larger.
_SWOLLEN_FACTOR, _SWOLLEN_MARGIN = 3, 512 * _MEGABYTE


class _Worker(NamedTuple):
    """In this order they are ended: the least recently used first."""

    is_running: bool
    last_used: float
    pid: int
    size: int
    budget_mb: int


class MemoryBudget:
    def __init__(self, machine: Path) -> None:
        self._file = machine / f"workers.{os.getpid()}-{os.urandom(3).hex()}"
        self._first_sizes: dict[int, int] = {}
        self._own: list[_Worker] = []

    async def enforce(self, pool: CheckerPool, budget_mb: int) -> None:
        users: dict[int, list[WarmChecker]] = defaultdict(list)
        for checker in pool.checkers.values():
            for pid in checker.runner.resident_pids():
                users[pid].append(checker)
        await self._measure(users, budget_mb)
        if not self._own:
            return

        surplus = set(_over_budget([*self._own, *self._others()]))
        for worker in self._own:
            if not worker.is_running and (worker in surplus or self._has_swollen(worker)):
                name = users[worker.pid][0].spec.name
                _log.info("ending the worker of %s, at %d MB", name, worker.size // _MEGABYTE)
                for checker in users[worker.pid]:
                    await pool.release_worker(checker)

    def close(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    async def _measure(self, users: dict[int, list[WarmChecker]], budget_mb: int) -> None:
        """A worker that has not run since it was last measured keeps its size."""
        before = {worker.pid: worker for worker in self._own}
        own = []
        for pid, checkers in users.items():
            is_running = any(each.schedule.running for each in checkers)
            worker = _Worker(is_running, max(each.schedule.ended for each in checkers), pid, 0, budget_mb)
            if not is_running and pid in before and before[pid][:2] == worker[:2]:
                size = before[pid].size
            else:
                size = await anyio.to_thread.run_sync(resident_size, [pid])
            own.append(worker._replace(size=size))
        self._first_sizes = {pid: size for pid, size in self._first_sizes.items() if pid in users}
        if own:
            with suppress(OSError):
                self._publish(own)
        elif self._own:
            self.close()
        self._own = own

    def _publish(self, own: list[_Worker]) -> None:
        if own == self._own and self._file.exists():
            self._file.touch()
            return
        make_private(str(self._file.parent))
        draft = self._file.with_name(f"draft.{self._file.name}")
        draft.write_text(json.dumps(own))
        draft.replace(self._file)

    def _others(self) -> list[_Worker]:
        """It removes the list of a daemon that was killed or is frozen."""
        workers: list[_Worker] = []
        for file in self._file.parent.glob("workers.*"):
            with suppress(OSError, ValueError, TypeError):
                if time.time() - file.stat().st_mtime > FROZEN_SECONDS:
                    file.unlink()
                elif file != self._file:
                    workers += [_Worker(*row) for row in json.loads(file.read_bytes())]
        return workers

    def _has_swollen(self, worker: _Worker) -> bool:
        first = self._first_sizes.setdefault(worker.pid, worker.size)
        return worker.size > max(first * _SWOLLEN_FACTOR, first + _SWOLLEN_MARGIN)


def _over_budget(workers: list[_Worker]) -> Iterator[_Worker]:
    """The smallest budget counts. The latest worker stays whatever its size, or no run would ever be warm."""
    budget = min(worker.budget_mb for worker in workers) * _MEGABYTE
    # One that is at work may be new, and still grow to the size of the others.
    largest = max(worker.size for worker in workers)
    total = sum(largest if worker.is_running else worker.size for worker in workers)
    for worker in sorted(workers)[:-1]:
        if total <= budget:
            return
        total -= worker.size
        yield worker
