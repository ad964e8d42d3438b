"""Test runs that sessions asked for. A run outlasts the call that began it, and answers the next call."""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine.config import Config
from lidar_engine.suites.start import StartingTree
from lidar_engine.suites.state import ProjectState
from lidar_engine.suites.tester import Tester, caches_of
from lidar_engine.suites.verdict import TestsVerdict
from lidar_watcher.daemon.checks.planner import PROGRESS_SECONDS, Progress
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.live import LiveSession

_log = logging.getLogger(__name__)
_KEPT = 8
_MOST_VOID_RUNS = 3


@dataclass(eq=False)
class TestRun:
    start: StartingTree
    # The state that the run began on. Once the run is done, the state that it holds for.
    state: ProjectState
    verdict: TestsVerdict
    began: float = field(default_factory=time.time)
    # On the index's clock: the run has seen every change up to then.
    seen_to: int = 0
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended: anyio.Event = field(default_factory=anyio.Event)
    was_read: bool = False


class TestRuns:
    """The latest test runs. Sessions with the same start share a run."""

    def __init__(self, index: FileIndex, contents: Path, tasks: TaskGroup, changed: Notifier) -> None:
        self._index = index
        self._contents = contents
        self._tasks = tasks
        self._changed = changed
        self._tester = Tester(Path(index.root), caches_of(Path(index.root)))
        self._runs: list[TestRun] = []
        self._choosing = anyio.Lock()

    @property
    def latest(self) -> TestRun | None:
        return next(reversed(self._runs), None)

    def latest_of(self, live: LiveSession) -> TestRun | None:
        """Returns the last run that was compared with this session's start."""
        start = self._start_of(live)
        for run in reversed(self._runs):
            if run.start == start:
                return run
        return None

    def is_outdated(self, run: TestRun) -> bool:
        return bool(run.verdict.why_void) or (run.verdict.is_done and self._index.last_change > run.seen_to)

    async def ask(self, live: LiveSession, config: Config, seconds: float, progress: Progress) -> TestRun:
        """Returns the run on the files as they are, which may still be under way."""
        deadline, start = time.monotonic() + seconds, self._start_of(live)
        for _ in range(_MOST_VOID_RUNS):
            run = await self._current(live, config, start)
            while not run.ended.is_set() and (left := deadline - time.monotonic()) > 0:
                run.verdict.catch_up()
                await progress(run.verdict.progress())
                with anyio.move_on_after(min(left, PROGRESS_SECONDS)):
                    await run.ended.wait()
            await self._void_if_outdated(run, config)
            if not run.verdict.why_void or time.monotonic() >= deadline:
                break
        run.verdict.catch_up()
        run.was_read = run.verdict.is_done
        if run.verdict.is_done and not run.verdict.why_void:
            self._tester.note_passes(run.verdict, live.session.turn.began)
        return run

    async def finished_for(self, live: LiveSession, config: Config) -> TestRun | None:
        """Returns a run that has ended since anyone asked, and that still holds. No run is started."""
        run = self.latest_of(live)
        if run is None or run.was_read or not run.verdict.is_done:
            return None
        run.was_read = True
        await self._void_if_outdated(run, config)
        if run.verdict.why_void:
            return None
        return run

    async def against_turn(self, live: LiveSession, began: int, run: TestRun, config: Config) -> TestsVerdict:
        """Sets a finished run against the tree at the session's last prompt."""
        start = StartingTree("the turn's start", live.turn_start, self._contents, moment=began)
        return await self._tester.against(start, run.verdict, run.state, config)

    def _start_of(self, live: LiveSession) -> StartingTree:
        session = live.session
        index, began = self._index, session.began
        is_unchanged = index.last_change <= max(began, index.scanned_at) and not index.touched_after(began)
        is_present = session.start is None and is_unchanged and not session.implicit
        return StartingTree("the session's start", session.start, self._contents, is_present, began)

    async def _current(self, live: LiveSession, config: Config, start: StartingTree) -> TestRun:
        async with self._choosing:
            for run in self._runs:
                await self._void_if_outdated(run, config)
            self._runs = list(filter(_may_answer_again, self._runs))
            seen_to = self._index.last_change
            state = await self._tester.state(config, dict(live.environ))
            for run in self._runs:
                if run.start == start and run.state.asks_the_same(state):
                    return run
            run = TestRun(start, state, self._tester.begin(state, start), seen_to=seen_to)
            self._runs = [*self._runs[-_KEPT:], run]
            self._tasks.start_soon(self._run, run, config)
            return run

    async def _run(self, run: TestRun, config: Config) -> None:
        self._changed.fire()
        try:
            with run.scope:
                run.state = await self._tester.judge(run.verdict, run.state, config, run.start)
                await self._index.sync()
                run.seen_to = self._index.last_change
        except Exception as error:
            _log.exception("the tests could not be run")
            run.verdict.why_void = (
                f"Internal error ({type(error).__name__}); `lidar-harness status` names the log."
            )
        finally:
            run.ended.set()
            self._changed.fire()

    async def _void_if_outdated(self, run: TestRun, config: Config) -> None:
        """While a run is under way, its tests may be writing files, and only an edit counts."""
        if run.verdict.why_void:
            return
        has_ended = run.ended.is_set()
        before, now = run.state, await self._tester.state(config, dict(run.state.environ))
        if has_ended:
            has_changed = bool(before.changes_in(now)) or not before.asks_the_same(now)
        else:
            has_changed = bool(await self._tester.disturbances.edits_between(before, now))
        if has_changed or before.settings != now.settings:
            run.verdict.why_void = "The run is void, as files have changed since it began; ask again."
            run.scope.cancel()


def _may_answer_again(run: TestRun) -> bool:
    """A run that broke may have met a passing fault, so it is told only once."""
    return not run.verdict.why_void and not (run.was_read and run.verdict.doubts)
