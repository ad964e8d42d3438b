"""The tests' part in a hook's answer: they run at a stop, and a run that outlasted one is told later."""

from dataclasses import dataclass

import anyio

from lidar_engine.core.text import plural
from lidar_engine.delta.ownership import Turn, is_own
from lidar_engine.report import sentences
from lidar_engine.report.entries import ANSWER_LIMIT, take_within
from lidar_engine.report.notices import describe
from lidar_engine.source.languages import source_language
from lidar_engine.suites.model import Failure
from lidar_engine.suites.verdict import entry
from lidar_watcher.daemon.checks.planner import PROGRESS_SECONDS, Progress
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.suites import TestRun


@dataclass(frozen=True, slots=True)
class TestNews:
    refusal: str = ""
    context: str = ""
    warning: str = ""  # for the user


async def note_prompt(service: Service, live: LiveSession) -> None:
    """A failure that the tree already had at the prompt is not this turn's."""
    if service.config.tests.enabled:
        sessions = service.sessions
        live.turn_start = await sessions.starts.save(await sessions.mark(), service.index.now())


async def at_stop(
    service: Service, live: LiveSession, turn: Turn, can_refuse: bool, progress: Progress
) -> TestNews:
    config = service.config
    if not config.tests.enabled or not turn.has_worked or service.index.last_change <= turn.began:
        return TestNews()
    if unapproved := service.tests_need_trust(live):
        return TestNews(warning=f"lidar-harness: no test was run. {describe(unapproved)}")
    edited = service.index.touched_after(turn.began)
    run = await service.test_runs.ask(live, config, config.tests_wait, progress)
    verdict = run.verdict
    if verdict.is_done and can_refuse and (own := await _own(service, live, turn, run, edited, progress)):
        ids = frozenset(failure.id for failure in own)
        if ids not in live.refused_tests:
            live.refused_tests.add(ids)
            live.told_tests |= ids
            opening = f"before you finish, fix the {plural(len(own), 'test')} that you broke:"
            return TestNews(refusal=_listing(opening, own, verdict.notes))
    going_on = " It goes on." * (not verdict.is_done and not verdict.why_void)
    doubts = sentences.join(verdict.doubts)
    warning = f"lidar-harness: the agent stopped with edits that are not fully tested. {doubts}{going_on}"
    return TestNews(context=_untold(live, run), warning=warning * bool(doubts))


async def after_a_long_run(service: Service, live: LiveSession) -> str:
    run = await service.test_runs.finished_for(live, service.config) if service.config.tests.enabled else None
    return _untold(live, run) if run else ""


async def _own(
    service: Service, live: LiveSession, turn: Turn, run: TestRun, edited: list[str], progress: Progress
) -> list[Failure]:
    """The new failures of this turn. None is if someone else changed code too, or the start is in doubt."""
    unsure = {failure.id for each in run.verdict.suites if each.why_unsure for failure in each.new}
    failures = [failure for failure in run.verdict.new if failure.id not in unsure]
    others = [
        each
        for other in service.sessions.live.values()
        if other is not live
        for each in other.session.turn.with_subagents()
    ]
    cause = [(path, service.index.touched_at(path)) for path in edited if source_language(path)]
    if not failures or (cause and not is_own("", cause, turn.with_subagents(), others)):
        return []
    if live.turn_start is None or live.turn_start == live.session.start:
        return failures
    older: set[str] = set()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_keep_alive, progress)
        older = await service.test_runs.failed_in(live.turn_start, run, service.config)
        tasks.cancel_scope.cancel()
    return [failure for failure in failures if failure.id not in older]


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
