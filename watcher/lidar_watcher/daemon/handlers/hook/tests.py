"""The tests' part in a hook's answer: they run at a stop, and a run that outlasted the stop is told later."""

import time
from dataclasses import dataclass

import anyio

from lidar_engine.core.text import plural
from lidar_engine.delta.ownership import Turn, is_own
from lidar_engine.report import sentences
from lidar_engine.report.entries import ANSWER_LIMIT, take_within
from lidar_engine.report.notices import describe
from lidar_engine.source.languages import source_language
from lidar_engine.suites.model import Failure
from lidar_engine.suites.verdict import TestsVerdict, entry
from lidar_watcher.daemon.checks.planner import PROGRESS_SECONDS, Progress
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.suites import TestRun

# Enough to read a kept run of the turn's start, where the suite took all of the wait.
_LEAST_SECONDS = 2


@dataclass(frozen=True, slots=True)
class TestNews:
    """What the tests add to the answer at a stop."""

    refusal: str = ""
    context: str = ""
    warning: str = ""  # for the user


async def note_prompt(service: Service, live: LiveSession) -> None:
    """Saves the tree, since a failure that it already had at the prompt is not this turn's."""
    if service.config.tests.enabled:
        sessions = service.sessions
        live.turn_start = await sessions.starts.save(await sessions.updates.mark(), service.index.now())


async def at_stop(
    service: Service, live: LiveSession, turn: Turn, can_refuse: bool, progress: Progress
) -> TestNews:
    config = service.config
    if not config.tests.enabled or not turn.has_worked or service.index.last_change <= turn.began:
        return TestNews()
    if unapproved := service.tests_need_trust(live):
        return TestNews(warning=f"lidar-harness: no test was run. {describe(unapproved)}")
    edited = service.index.touched_after(turn.began)
    deadline = time.monotonic() + config.tests_wait
    run = await service.test_runs.ask(live, config, config.tests_wait, progress)
    verdict = run.verdict
    is_sound = verdict.is_compared and not verdict.why_void
    if can_refuse and is_sound and _is_to_blame(service, live, turn, edited):
        broken = await _broken_in_turn(service, live, turn, run, deadline, progress)
        if refusal := _refuse_once(live, verdict, broken):
            return TestNews(refusal=refusal)
    return TestNews(context=_untold(live, run), warning=_doubts(verdict) or _stopped_running(live, verdict))


async def after_a_long_run(service: Service, live: LiveSession) -> str:
    """Returns the new failures of a run that has ended since the stop."""
    if service.config.tests.enabled and (run := await service.test_runs.finished_for(live, service.config)):
        return _untold(live, run)
    return ""


def _is_to_blame(service: Service, live: LiveSession, turn: Turn, edited: list[str]) -> bool:
    """A turn is not to blame for failures if someone else changed code too."""
    cause = []
    for path in filter(source_language, edited):
        cause.append((path, service.index.touched_at(path)))
    return not cause or is_own("", cause, turn.with_subagents(), service.sessions.turns_of_others(live))


async def _broken_in_turn(
    service: Service, live: LiveSession, turn: Turn, run: TestRun, deadline: float, progress: Progress
) -> list[Failure]:
    """Returns the failures that are new in the turn or, if that takes too long, new in the session."""
    new_in_session = _surely_new(run.verdict)
    has_failures = any(suite.failures for suite in run.verdict.suites)
    if not has_failures or live.turn_start is None or live.turn_start == live.session.start:
        return new_in_session
    with anyio.move_on_after(max(deadline - time.monotonic(), _LEAST_SECONDS)):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_keep_alive, progress)
            in_turn = await service.test_runs.against_turn(live, turn.began, run, service.config)
            tasks.cancel_scope.cancel()
        return _new_in_turn(run.verdict, in_turn)
    return new_in_session


def _new_in_turn(in_session: TestsVerdict, in_turn: TestsVerdict) -> list[Failure]:
    """Takes one run, as set against the session's start and against the turn's start."""
    changed_in_turn: set[str] = set()
    known_in_session: set[str] = set()
    for suite in in_turn.suites:
        changed_in_turn.update(suite.comparison.retold)
    for suite in in_session.suites:
        known_in_session.update(suite.comparison.known)

    broken = []
    for failure in _surely_new(in_turn):
        # A test that failed at the turn's start too, and is back to its old failure, was not broken now.
        if failure.id not in changed_in_turn or failure.id not in known_in_session:
            broken.append(failure)
    unsure = _unsure(in_turn)
    for failure in _surely_new(in_session):
        if failure.id in unsure:
            broken.append(failure)
    return broken


def _unsure(verdict: TestsVerdict) -> set[str]:
    unsure: set[str] = set()
    for suite in verdict.suites:
        unsure.update(suite.unsure)
    return unsure


def _surely_new(verdict: TestsVerdict) -> list[Failure]:
    unsure = _unsure(verdict)
    return [failure for failure in verdict.new if failure.id not in unsure]


def _refuse_once(live: LiveSession, verdict: TestsVerdict, broken: list[Failure]) -> str:
    """Returns the text of a refusal, unless a stop was refused for the same failures before."""
    ids = frozenset(failure.id for failure in broken)
    if not broken or ids in live.refused_tests:
        return ""
    live.refused_tests.add(ids)
    live.told_tests |= ids
    notes = list(verdict.notes)
    if not verdict.is_done:
        notes.append(verdict.progress())
    return _listing(
        f"before you finish, fix the {plural(len(broken), 'test')} that you broke:", broken, notes
    )


def _doubts(verdict: TestsVerdict) -> str:
    doubts = sentences.join(verdict.doubts)
    if not doubts:
        return ""
    if not verdict.is_done and not verdict.why_void:
        doubts += " It goes on."
    return f"lidar-harness: the agent stopped with edits that are not fully tested. {doubts}"


def _stopped_running(live: LiveSession, verdict: TestsVerdict) -> str:
    """Names the tests that no longer run. They are named once, and again when they change."""
    text = sentences.join(verdict.stopped_running)
    if text == live.told_stopped_tests:
        return ""
    live.told_stopped_tests = text
    return text and f"lidar-harness: {text}"


async def _keep_alive(progress: Progress) -> None:
    while True:
        await progress("testing the turn's start")
        await anyio.sleep(PROGRESS_SECONDS)


def _untold(live: LiveSession, run: TestRun) -> str:
    """Lists the new failures that the session has not heard of, and marks them as told."""
    if not run.verdict.is_done:
        return ""
    told_before = live.told_tests
    live.told_tests = set()
    untold = []
    for failure in run.verdict.new:
        live.told_tests.add(failure.id)
        if failure.id not in told_before:
            untold.append(failure)
    if not untold:
        return ""
    return _listing(f"{plural(len(untold), 'new test failure')}:", untold, run.verdict.notes)


def _listing(opening: str, failures: list[Failure], notes: list[str]) -> str:
    closing = sentences.join(notes)
    lines = take_within(map(entry, failures), ANSWER_LIMIT - 200 - len(closing))
    if len(lines) < len(failures):
        lines.append("harness_tests, or `lidar-harness tests`, lists the rest.")
    if closing:
        lines.append(closing)
    return "\n".join([f"lidar-harness: {opening}", *lines])
