"""A session with the latest results taken in, as one answer sees it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from lidar_engine.checking.trust import Condition
from lidar_engine.core.notices import FailedAtStart, Notice, ResultCorrected
from lidar_engine.delta.early import Preview
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.session import Session
from lidar_engine.delta.tracks import Tracked
from lidar_engine.planning import not_run
from lidar_engine.planning.not_run import NotRun
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.warm import WarmChecker


@dataclass(frozen=True, slots=True)
class SessionView:
    """A session as it would be with the latest results taken in."""

    session: Session
    assigned: CheckerSet
    # One for each assigned checker, in the same order.
    conditions: tuple[Condition, ...]
    # Whether the question had to wait for a checker.
    waited: bool = False
    preview: Preview = field(default_factory=Preview)

    def checkers(self) -> Iterator[tuple[WarmChecker, Condition]]:
        return zip(self.assigned.checkers, self.conditions, strict=True)

    @property
    def warm_conditions(self) -> list[Condition]:
        """The conditions of the checkers that run after each edit."""
        return [condition for condition in self.conditions if not condition.is_for_stop]

    @property
    def baseline_is_whole(self) -> bool:
        """Whether each warm checker has a baseline. A CI check gets one when it first runs, maybe never."""
        for condition in self.warm_conditions:
            if condition.state != "not run" and self.session.awaits_baseline(condition.name):
                return False
        return True

    @property
    def not_run(self) -> list[NotRun]:
        """The checks that the plan leaves out, and those that turned out not to work here."""
        return [*self.assigned.not_run, *self.not_working]

    @property
    def not_working(self) -> list[NotRun]:
        """The checks that can't work here. Such a check is taken to stay so until it has run again."""
        checks = []
        for checker, condition in self.checkers():
            spec, why = checker.spec, condition.why_not_run or checker.obstacle
            if why and not spec.origin.is_guess:
                checks.append(NotRun(condition.name, spec.label, spec.origin.reason, why))
        return checks

    @property
    def failed_at_start(self) -> list[FailedAtStart]:
        """The commands that are judged by their exit status, and that the baseline has as failing."""
        notices = []
        for checker in self.assigned.checkers:
            track = self.session.tracks.get(checker.spec.name)
            if track is None or checker.result is None or not checker.result.run.declared_in:
                continue
            for error in track.errors_in(checker.result.run.declared_in):
                if error.diagnostic.output and error.standing != "open":
                    notices.append(FailedAtStart(checker.spec.name))
                    break
        return notices

    def is_any_from_warm_checker(self, errors: Iterable[Tracked]) -> bool:
        warm = {condition.name for condition in self.warm_conditions}
        return any(error.checker in warm for error in errors)

    def has_open_warm_errors(self, fail_on: str) -> bool:
        return self.is_any_from_warm_checker(self.session.open_errors(fail_on))

    def without_earlier_commands(self) -> Self:
        checkers = []
        conditions = []
        tracks = {}
        for checker, condition in self.checkers():
            if condition.name in self.assigned.wanted:
                checkers.append(checker)
                conditions.append(condition)
        for name, track in self.session.tracks.items():
            if name in self.assigned.wanted:
                tracks[name] = track
        return replace(
            self,
            session=replace(self.session, tracks=tracks, earlier_commands=()),
            assigned=replace(self.assigned, checkers=tuple(checkers)),
            conditions=tuple(conditions),
        )


@dataclass(frozen=True, slots=True)
class Finish:
    """How a question that asks for the last word treats the CI checks. It always waits for quick checks."""

    # Whether the slow checks would be run in vain, since the agent has other errors to mend first.
    is_too_early: Callable[[SessionView], bool]
    waits_for_slow_checks: bool = False
    # Whether the question can afford a look at every installed file.
    is_thorough: bool = False


def with_notices(view: SessionView) -> SessionView:
    """Adds the notices of the plan, the CI checks and the self-audits, each once a session."""
    session, turn = view.session, view.session.turn
    notices: list[Notice] = [*view.assigned.warnings, *view.failed_at_start]
    unnamed = {}
    for check in view.not_working:
        mention = Mention(Topic.CHECK_NOT_RUN, check.name)
        if mention not in turn.said_in_session:
            unnamed[mention] = check
    notices += not_run.notices(list(unnamed.values()))
    for checker in view.assigned.checkers:
        correction = checker.correction
        if correction and correction.time > session.began:
            notices.append(ResultCorrected(checker.spec.name, correction.outcome, correction.time))

    unsaid = {}
    for notice in notices:
        mention = Mention(Topic.NOTICE, repr(notice))
        if mention not in turn.said_in_session:
            unsaid[mention] = notice
    if not unsaid:
        return view
    session = session.with_notices((*session.news.notices, *unsaid.values()))
    return replace(view, session=session.with_turn(turn.with_said_in_session(*unsaid, *unnamed)))
