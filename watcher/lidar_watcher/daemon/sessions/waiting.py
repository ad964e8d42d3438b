"""What a question waits for: the warm checkers, any cold run that must confirm them, and the CI checks."""

import time
from collections.abc import Awaitable, Callable, Collection
from itertools import filterfalse

from lidar_engine.core.tasks import plain_task_group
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
    """Waits for a session's checkers. Each method that returns a bool says whether it had to wait."""

    def __init__(
        self,
        assignments: Assignments,
        updates: Updates,
        take_awaited_results: Callable[[LiveSession], Awaitable[None]],
        changed: Notifier,
    ) -> None:
        self._assignments = assignments
        self._updates = updates
        self._take_awaited_results = take_awaited_results
        self._changed = changed

    async def until_checked(
        self, live: LiveSession, seconds: float, progress: Progress, finish: Finish | None
    ) -> bool:
        """Waits for the warm checkers, and at a `finish` for the CI checks too."""
        deadline = time.monotonic() + seconds
        if finish is not None and finish.is_thorough:
            await self._assigned_to(live).doubt_edited_packages()
        waited = await self._settle(live, deadline, progress, runs_after_edits)
        if finish is not None:
            waited |= await self._confirm_warm_results(live, deadline, progress, finish)
            waited |= await self._settle_ci_checks(live, deadline, progress, finish)
        return waited

    async def until_checked_or_early(
        self, live: LiveSession, seconds: float, progress: Progress, early_news: EarlyNews
    ) -> bool:
        """Waits for the warm checkers, or until early errors are worth an answer."""
        assigned = await self._assignments.assign(live.demand, progress)
        waited = True

        async def stop_at_early_errors() -> None:
            await self._until_early_errors(live, assigned, early_news)
            tasks.cancel_scope.cancel()

        async with plain_task_group() as tasks:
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
                if seconds_left <= 0 or not _may_another_finish_soon(assigned, reporters):
                    return
            if self._changed.count == seen:
                await self._changed.wait(seconds_left)

    async def _confirm_warm_results(
        self, live: LiveSession, deadline: float, progress: Progress, finish: Finish
    ) -> bool:
        """A cold run holds up the next edit, so a slow cold run starts only if the asker insists."""
        assigned = self._assigned_to(live)
        due = []
        for checker in assigned.checkers:
            is_affordable = finish.waits_for_slow_checks or checker.cold_duration < _QUICK_CHECKS_SECONDS
            if is_affordable and checker.needs_cold_run:
                due.append(checker)
        if not due:
            return False

        async with live.lock:
            view = await self._updates.view(live, assigned)
        if finish.is_too_early(view):
            if not finish.waits_for_slow_checks:
                return False
            doubted = _with_errors_in_unedited_files(view.session)
            due = [checker for checker in due if checker.spec.name in doubted]
        if not due:
            return False
        for checker in due:
            checker.confirm()
        return await self._settle(live, deadline, progress, runs_after_edits)

    async def _settle_ci_checks(
        self, live: LiveSession, deadline: float, progress: Progress, finish: Finish
    ) -> bool:
        assigned = self._assigned_to(live)
        checks = list(filterfalse(runs_after_edits, assigned.checkers))
        if not any(_is_due(check, live.session) for check in checks):
            return False
        async with live.lock:
            is_too_early = finish.is_too_early(await self._updates.view(live, assigned))
        if finish.waits_for_slow_checks and not is_too_early:
            return await self._settle(live, deadline, progress, lambda checker: True)

        soon = min(deadline, time.monotonic() + _QUICK_CHECKS_SECONDS)
        waited = await self._settle(live, soon, progress, lambda checker: not checker.is_slow)
        if not is_too_early:
            # The slow checks start now, for a later question.
            for check in checks:
                await check.hurry(retry=True)
                check.release()
        return waited

    async def _settle(
        self, live: LiveSession, deadline: float, progress: Progress, is_awaited: Awaited
    ) -> bool:
        """Waits for the awaited checkers, and for their runs on earlier trees."""
        waited = False
        while True:
            assigned, was_behind = await self._assignments.settle(
                lambda: live.demand, deadline - time.monotonic(), progress, is_awaited
            )
            awaited = list(filter(is_awaited, assigned.checkers))
            if _has_first_result(awaited, live.session) or await self._updates.has_moved(
                live.session, awaited
            ):
                await self._take_awaited_results(live)  # which begins the runs on earlier trees
            if not live.awaits_earlier_tree(awaited) or time.monotonic() >= deadline:
                return waited or was_behind
            waited = True
            while live.awaits_earlier_tree(awaited) and (left := deadline - time.monotonic()) > 0:
                await progress("checking the session's start")
                await self._changed.wait(min(left, PROGRESS_SECONDS))

    def _assigned_to(self, live: LiveSession) -> CheckerSet:
        return self._assignments.of(live.demand) or CheckerSet()


def _has_first_result(checkers: Collection[WarmChecker], session: Session) -> bool:
    return any(checker.result and session.awaits_baseline(checker.spec.name) for checker in checkers)


def _with_errors_in_unedited_files(session: Session) -> set[str]:
    """Returns the checkers whose warm result may have a false error, which no edit could fix."""
    checkers = set()
    for error in session.beyond_baseline():
        if error.diagnostic.file not in dict(error.cause):
            checkers.add(error.checker)
    return checkers


def _may_another_finish_soon(assigned: CheckerSet, reporters: Collection[str]) -> bool:
    for checker in filter(runs_after_edits, assigned.checkers):
        if checker.spec.name in reporters or checker.schedule.at_rest:
            continue
        # A first run is cold, so its time says nothing of the second.
        if checker.runs == 1 or not checker.is_slow:
            return True
    return False


def _is_due(check: WarmChecker, session: Session) -> bool:
    if check.obstacle:
        return not check.schedule.at_rest
    return not check.current or bool(check.doubts.paths) or session.awaits_baseline(check.spec.name)
