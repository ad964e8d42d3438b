"""The order in which CI checks take their turns. No warm checker waits behind them."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from lidar_engine.checking.by_status.options import StatusOptions
from lidar_watcher.daemon.checks.warm import SLOW_SECONDS, WarmChecker
from lidar_watcher.daemon.notifier import Notifier

_LOOK_AGAIN_SECONDS = 0.25


class StopQueue:
    def __init__(self, checkers: Callable[[], Iterable[WarmChecker]], at_once: int) -> None:
        self._checkers = checkers
        self._at_once = at_once
        self._running: list[WarmChecker] = []
        self._moved = Notifier()

    @asynccontextmanager
    async def turn(self, checker: WarmChecker) -> AsyncIterator[None]:
        try:
            while not self._is_next(checker):
                # A check that is ahead may turn out to have nothing to do, and never ask for its turn.
                await self._moved.wait(_LOOK_AGAIN_SECONDS)
            self._running.append(checker)
            self._moved.fire()
            yield
        finally:
            if checker in self._running:
                self._running.remove(checker)
            self._moved.fire()

    def _is_next(self, checker: WarmChecker) -> bool:
        busy = {each.spec.access.mirror_group for each in self._running} - {""}
        if len(self._running) >= self._at_once or checker.spec.access.mirror_group in busy:
            return False
        for other in self._checkers():
            is_ready = other.is_released and other not in self._running
            if is_ready and other.spec.access.mirror_group not in busy and _rank(other) < _rank(checker):
                return False
        return True


def _rank(checker: WarmChecker) -> tuple[int, bool, float]:
    """The quickest comes first, but a job's commands keep their order, so that each build runs once."""
    options = checker.spec.options
    seconds = SLOW_SECONDS if checker.duration is None else checker.duration
    if isinstance(options, StatusOptions):
        return len(options.before), options.prepares, seconds
    return 0, False, seconds
