"""What a question waits for: the warm checkers, any cold run that must confirm them, and the CI checks."""

import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager

import anyio

from lidar_engine.core.errors import first_cause
from lidar_engine.delta.session import Session
from lidar_watcher.daemon.checks.assignments import Assignments, Awaited, CheckerSet, runs_after_edits
from lidar_watcher.daemon.checks.planner import PROGRESS_SECONDS, Progress
from lidar_watcher.daemon.checks.warm import SLOW_SECONDS, WarmChecker
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.updates import Updates
from lidar_watcher.daemon.sessions.view import Finish, SessionView

# How long a question waits, in all, for the CI checks that are not known to be slow.
_QUICK_CHECKS_SECONDS = 3.0

# Returns the names of the checkers whose early errors are worth an answer.
EarlyNews = Callable[[SessionView], Collection[str]]


class Waiting:
    def __init__(
        self,
        assignments: Assignments,
        updates: Updates,
        take_baselines: Callable[[LiveSession], Awaitable[None]],
        changed: Notifier,
    ) -> None:
        self._assignments, self._updates = assignments, updates
        self._take_baselines, self._changed = take_baselines, changed

    async def until_checked(
        self, live: LiveSession, seconds: float, progress: Progress, finish: Finish | None
    ) -> bool:
        """For so many seconds at most. Says whether it had to wait."""
        deadline = time.monotonic() + seconds
        if finish is not None and finish.is_thorough:
            await (self._assignments.of(live.demand) or CheckerSet()).doubt_edited_packages()
        waited = await self._settle(live, deadline, progress, runs_after_edits)
        if finish is not None:
            waited |= await self._confirm_warm_results(live, deadline, progress, finish)
            waited |= await self._settle_ci_checks(live, deadline, progress, finish)
        return waited

    async def until_checked_or_early(
        self, live: LiveSession, seconds: float, progress: Progress, early_news: EarlyNews
    ) -> bool:
        """Waits for the warm checkers, or until early errors are worth an answer. Says whether it had to."""
        assigned = await self._assignments.assign(live.demand, progress)
        waited = True

        async def stop_at_early_errors() -> None:
            await self._until_early_errors(live, assigned, early_news)
            tasks.cancel_scope.cancel()

        with _without_exception_group():
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_at_early_errors)
                waited = await self.until_checked(live, seconds, progress, None)
                tasks.cancel_scope.cancel()
        return waited

    async def _until_early_errors(
        self, live: LiveSession, assigned: CheckerSet, early_news: EarlyNews
    ) -> None:
        """Quick checkers get a moment to finish, or their errors would have to wait for the next event."""
        patience_ends = time.monotonic() + SLOW_SECONDS
        while True:
            seen = self._changed.count
            reporters: Collection[str] = ()
            if any(checker.early_result for checker in assigned.checkers):
                async with live.lock:
                    reporters = early_news(await self._updates.view(live, assigned))
            seconds_left = None
            if reporters:
                seconds_left = patience_ends - time.monotonic()
                others = [checker for checker in assigned.checkers if checker.spec.name not in reporters]
                if seconds_left <= 0 or not any(map(_may_finish_soon, others)):
                    return
            if self._changed.count == seen:
                await self._changed.wait(seconds_left)

    async def _confirm_warm_results(
        self, live: LiveSession, deadline: float, progress: Progress, finish: Finish
    ) -> bool:
        """A cold run holds up the next edit, so a slow one starts only if the asker insists. Says whether."""
        assigned = self._assignments.of(live.demand) or CheckerSet()
        due = [checker for checker in assigned.checkers if checker.needs_cold_run]
        if not finish.waits_for_slow_checks:
            due = [checker for checker in due if checker.cold_duration < _QUICK_CHECKS_SECONDS]
        if not due:
            return False
        async with live.lock:
            view = await self._updates.view(live, assigned)
        if finish.is_too_early(view):
            # An error that only the warm result has can't be fixed. It stands in a file that was not edited.
            errors = view.session.beyond_baseline() if finish.waits_for_slow_checks else ()
            doubted = {error.checker for error in errors if error.diagnostic.file not in dict(error.cause)}
            due = [checker for checker in due if checker.spec.name in doubted]
        for checker in due:
            checker.confirm()
        return bool(due) and await self._settle(live, deadline, progress, runs_after_edits)

    async def _settle_ci_checks(
        self, live: LiveSession, deadline: float, progress: Progress, finish: Finish
    ) -> bool:
        """Says whether it had to wait."""
        assigned = self._assignments.of(live.demand) or CheckerSet()
        checks = [checker for checker in assigned.checkers if not runs_after_edits(checker)]
        if not any(_is_due(checker, live.session) for checker in checks):
            return False
        async with live.lock:
            is_too_early = finish.is_too_early(await self._updates.view(live, assigned))
        if finish.waits_for_slow_checks and not is_too_early:
            return await self._settle(live, deadline, progress, lambda checker: True)
        soon = min(deadline, time.monotonic() + _QUICK_CHECKS_SECONDS)
        waited = await self._settle(live, soon, progress, lambda checker: not checker.is_slow)
        for checker in () if is_too_early else checks:
            await checker.hurry(retry=True)
            checker.release()
        return waited

    async def _settle(
        self, live: LiveSession, deadline: float, progress: Progress, is_awaited: Awaited
    ) -> bool:
        """Waits for those checkers, and for their runs on the session's start. Says whether it had to."""
        waited = False
        while True:
            assigned, was_behind = await self._assignments.settle(
                lambda: live.demand, deadline - time.monotonic(), progress, is_awaited
            )
            awaited = list(filter(is_awaited, assigned.checkers))
            lacks_baseline = any(
                each.result and live.session.awaits_baseline(each.spec.name) for each in awaited
            )
            if lacks_baseline or await self._updates.has_moved(live.session, awaited):
                await self._take_baselines(live)  # which begins the runs on earlier trees
            if not live.awaits_earlier_tree(awaited) or time.monotonic() >= deadline:
                return waited or was_behind
            waited = True
            while live.awaits_earlier_tree(awaited) and (left := deadline - time.monotonic()) > 0:
                await progress("checking the session's start")
                await self._changed.wait(min(left, PROGRESS_SECONDS))


def _may_finish_soon(checker: WarmChecker) -> bool:
    if not runs_after_edits(checker) or checker.schedule.at_rest:
        return False
    # A first run is cold, so its time says nothing of the next.
    return checker.runs == 1 or not checker.is_slow


@contextmanager
def _without_exception_group() -> Iterator[None]:
    """A task group wraps exceptions, and a UserError must reach the client as itself."""
    try:
        yield
    except ExceptionGroup as errors:
        raise first_cause(errors) from None


def _is_due(check: WarmChecker, session: Session) -> bool:
    if check.obstacle:
        return not check.schedule.at_rest
    return not check.current or bool(check.doubts.paths) or session.awaits_baseline(check.spec.name)
