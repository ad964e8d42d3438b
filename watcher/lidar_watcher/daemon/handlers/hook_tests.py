"""The tests' part in a hook's answer: they run at a stop, and a run that outlasted one is told later."""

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
    refusal: str = ""
    context: str = ""
    warning: str = ""  # for the user


async def note_prompt(service: Service, live: LiveSession) -> None:
    """A failure that the tree already had at the prompt is not this turn's."""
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
    if (
        verdict.is_compared
        and not verdict.why_void
        and can_refuse
        and _is_to_blame(service, live, turn, edited)
    ):
        own = await _broken_in_turn(service, live, turn, run, deadline, progress)
        ids = frozenset(failure.id for failure in own)
        if own and ids not in live.refused_tests:
            live.refused_tests.add(ids)
            live.told_tests |= ids
            unfinished = [] if verdict.is_done else [verdict.progress()]
            opening = f"before you finish, fix the {plural(len(own), 'test')} that you broke:"
            return TestNews(refusal=_listing(opening, own, [*verdict.notes, *unfinished]))
    going_on = " It goes on." * (not verdict.is_done and not verdict.why_void)
    doubts = sentences.join(verdict.doubts)
    warning = f"lidar-harness: the agent stopped with edits that are not fully tested. {doubts}{going_on}"
    return TestNews(
        context=_untold(live, run), warning=warning if doubts else _stopped_running(live, verdict)
    )


async def after_a_long_run(service: Service, live: LiveSession) -> str:
    run = await service.test_runs.finished_for(live, service.config) if service.config.tests.enabled else None
    return _untold(live, run) if run else ""


def _is_to_blame(service: Service, live: LiveSession, turn: Turn, edited: list[str]) -> bool:
    """It is not if someone else changed code too."""
    others = [
        each
        for other in service.sessions.live.values()
        if other is not live
        for each in other.session.turn.with_subagents()
    ]
    cause = [(path, service.index.touched_at(path)) for path in edited if source_language(path)]
    return not cause or is_own("", cause, turn.with_subagents(), others)


async def _broken_in_turn(
    service: Service, live: LiveSession, turn: Turn, run: TestRun, deadline: float, progress: Progress
) -> list[Failure]:
    """The failures that the turn's start did not have. If that takes too long, the session's new ones."""
    own = _surely_new(run.verdict)
    has_failures = any(each.failures for each in run.verdict.suites)
    if not has_failures or live.turn_start is None or live.turn_start == live.session.start:
        return own
    with anyio.move_on_after(max(deadline - time.monotonic(), _LEAST_SECONDS)):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_keep_alive, progress)
            in_turn = await service.test_runs.against_turn(live, turn.began, run, service.config)
            tasks.cancel_scope.cancel()
        unsure = {name for each in in_turn.suites for name in each.unsure}
        # One that failed there too, and is now back to its old failure, was not broken in this turn.
        restored = {name for each in in_turn.suites for name in each.comparison.retold}
        restored &= {name for each in run.verdict.suites for name in each.comparison.known}
        broken = [failure for failure in _surely_new(in_turn) if failure.id not in restored]
        own = [*broken, *(failure for failure in own if failure.id in unsure)]
    return own


def _surely_new(verdict: TestsVerdict) -> list[Failure]:
    unsure = {name for each in verdict.suites for name in each.unsure}
    return [failure for failure in verdict.new if failure.id not in unsure]


def _stopped_running(live: LiveSession, verdict: TestsVerdict) -> str:
    """Said once, until it changes."""
    said = sentences.join(verdict.stopped_running)
    is_news, live.told_stopped_tests = said != live.told_stopped_tests, said
    return f"lidar-harness: {said}" if said and is_news else ""


async def _keep_alive(progress: Progress) -> None:
    while True:
        await progress("testing the turn's start")
        await anyio.sleep(PROGRESS_SECONDS)


def _untold(live: LiveSession, run: TestRun) -> str:
    if not run.verdict.is_done:
        return ""
    untold = [failure for failure in run.verdict.new if failure.id not in live.told_tests]
    live.told_tests = {failure.id for failure in run.verdict.new}
    return (
        _listing(f"{plural(len(untold), 'new test failure')}:", untold, run.verdict.notes) if untold else ""
    )


def _listing(opening: str, failures: list[Failure], notes: list[str]) -> str:
    closing = [*filter(None, [sentences.join(notes)])]
    listed = take_within(map(entry, failures), ANSWER_LIMIT - 200 - sum(map(len, closing)))
    rest = ["harness_tests, or `lidar-harness tests`, lists the rest."] * (len(listed) < len(failures))
    return "\n".join([f"lidar-harness: {opening}", *listed, *rest, *closing])
