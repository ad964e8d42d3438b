"""A session with the latest results taken in, as one answer sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from lidar_engine.checking.trust import Condition
from lidar_engine.core.notices import FailedAtStart, ResultCorrected
from lidar_engine.delta.early import Preview
from lidar_engine.delta.session import Session
from lidar_engine.planning import not_run
from lidar_engine.planning.not_run import NotRun
from lidar_watcher.daemon.checks.assignments import CheckerSet


@dataclass(frozen=True, slots=True)
class SessionView:
    """A session as it would be with the latest results taken in."""

    session: Session
    assigned: CheckerSet
    conditions: tuple[Condition, ...]
    waited: bool = False
    preview: Preview = field(default_factory=Preview)

    @property
    def baseline_is_whole(self) -> bool:
        """A CI check gets its baseline only when it first runs, which may be never."""
        awaited = (each for each in self.conditions if not each.is_for_stop and each.state != "not run")
        return not any(self.session.awaits_baseline(condition.name) for condition in awaited)

    @property
    def not_run(self) -> list[NotRun]:
        """What the plan leaves out, and what turned out not to work here."""
        found = list(self.assigned.not_run)
        for checker, condition in zip(self.assigned.checkers, self.conditions, strict=True):
            # A check that can't work here is taken to stay so, until it has run again.
            if (why := condition.why_not_run or checker.obstacle) and not checker.spec.origin.is_guess:
                found.append(NotRun(condition.name, checker.spec.label, checker.spec.origin.reason, why))
        return found

    @property
    def failed_at_start(self) -> list[FailedAtStart]:
        """The commands that are judged by their exit status, and that the baseline has as failing."""
        found = []
        for checker in self.assigned.checkers:
            path, track = (
                checker.result and checker.result.run.declared_in,
                self.session.tracks.get(checker.spec.name),
            )
            record = track.records.get(path) if path and track else None
            if record and any(
                error.diagnostic.output and error.standing != "open" for error in record.errors
            ):
                found.append(FailedAtStart(checker.spec.name))
        return found

    def has_open_warm_errors(self, fail_on: str) -> bool:
        warm = {condition.name for condition in self.conditions if not condition.is_for_stop}
        return any(error.checker in warm for error in self.session.open_errors(fail_on))

    def without_earlier_commands(self) -> Self:
        names = self.assigned.wanted
        tracks = {name: track for name, track in self.session.tracks.items() if name in names}
        checkers = tuple(checker for checker in self.assigned.checkers if checker.spec.name in names)
        return replace(
            self,
            session=replace(self.session, tracks=tracks, earlier_commands=()),
            assigned=replace(self.assigned, checkers=checkers),
            conditions=tuple(condition for condition in self.conditions if condition.name in names),
        )


@dataclass(frozen=True, slots=True)
class Finish:
    """How a question that asks for the last word treats the CI checks. It always waits for the quick ones."""

    # Whether the slow ones would be run in vain, since the agent has other errors to mend first.
    is_too_early: Callable[[SessionView], bool]
    waits_for_slow_checks: bool = False
    # Whether it can afford a look at every installed file.
    is_thorough: bool = False


def with_notices(view: SessionView) -> SessionView:
    """With the notices of the plan, the CI checks and the self-audits, each once a session."""
    session, assigned = view.session, view.assigned
    notices = [*assigned.warnings, *view.failed_at_start]
    unnamed = {
        key: check
        for check in view.not_run[len(assigned.not_run) :]
        if (key := f"not run: {check.name}") not in session.turn.reviewed
    }
    notices += not_run.notices(list(unnamed.values()))
    for checker in assigned.checkers:
        if (wrong := checker.correction) and wrong.time > session.began:
            notices.append(ResultCorrected(checker.spec.name, wrong.outcome, wrong.time))
    turn = session.turn
    fresh = {repr(notice): notice for notice in notices if repr(notice) not in turn.reviewed}
    if not fresh:
        return view
    news = replace(session.news, notices=(*session.news.notices, *fresh.values()))
    return replace(
        view,
        session=replace(session, news=news, turn=replace(turn, reviewed=turn.reviewed.union(fresh, unnamed))),
    )
