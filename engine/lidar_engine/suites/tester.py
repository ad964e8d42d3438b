"""Runs a project's suites, sets their failures against an earlier tree, and repeats a run with new ones."""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from anyio.to_thread import run_sync

from lidar_engine.config import Config
from lidar_engine.core.errors import UserError
from lidar_engine.core.places import cache_folder, make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import some_of
from lidar_engine.git.command import GitError
from lidar_engine.git.history import repository_cache
from lidar_engine.process.slots import Slots
from lidar_engine.suites.comparing import Comparer
from lidar_engine.suites.disturbances import Disturbances
from lidar_engine.suites.earlier import EarlierRuns
from lidar_engine.suites.model import COMMAND, Suite, SuiteJob
from lidar_engine.suites.running import Execution
from lidar_engine.suites.start import SeenPassing, StartingTree, save_now
from lidar_engine.suites.state import ProjectState
from lidar_engine.suites.verdict import SuiteVerdict, TestsVerdict

_TRIES = 3


class Tester:
    """One project's. It remembers its last whole run of each suite, for as long as that holds."""

    def __init__(self, root: Path, caches: Path) -> None:
        self.root, self._caches = root, caches
        self.disturbances = Disturbances(root, caches / "written.json")
        self._slots = Slots(repository_cache(str(root)) / "turns", "tests", 1)
        self._last_state: ProjectState | None = None
        self._last: tuple[ProjectState, list[SuiteVerdict]] | None = None

    async def state(self, config: Config, environ: Mapping[str, str]) -> ProjectState:
        state = await run_sync(
            ProjectState.of, self.root, config, environ, self._last_state, abandon_on_cancel=True
        )
        self._last_state = state
        return state

    async def until_valid(
        self, config: Config, environ: Mapping[str, str], start: StartingTree | None
    ) -> TestsVerdict:
        """For a caller that waits however long it takes."""
        for _ in range(_TRIES):
            state = await self.state(config, environ)
            verdict = self.begin(state, start)
            await self.judge(verdict, state, config, start)
            if not verdict.why_void:
                break
        return verdict

    def begin(self, state: ProjectState, start: StartingTree | None) -> TestsVerdict:
        return TestsVerdict([SuiteVerdict(suite) for suite in state.suites], start.name if start else "")

    async def judge(
        self, verdict: TestsVerdict, state: ProjectState, config: Config, start: StartingTree | None
    ) -> ProjectState:
        """Fills in the verdict as it goes. Returns the state that it holds for."""
        async with self._alone():
            if self._last and self._last[0] == state and not any(each.run.gap for each in self._last[1]):
                verdict.suites = [each.without_comparison() for each in self._last[1]]
            else:
                for each in verdict.suites:
                    await self._run(each, state)
                state = await self._state_after(verdict, state, config)

            if start and not verdict.why_void:
                await self._compare(verdict.suites, state, config, start)
            verdict.is_compared = True
            if not verdict.why_void and (due := [each for each in verdict.suites if each.needs_a_repeat]):
                for each in due:
                    await self._repeat(each, state)
                state = await self._state_after(verdict, state, config)
            if not verdict.why_void:
                await self._remember(verdict, state, config, start)
        for each in verdict.suites:
            each.is_done = True
        verdict.is_done = True
        return state

    async def against(
        self, start: StartingTree, verdict: TestsVerdict, state: ProjectState, config: Config
    ) -> TestsVerdict:
        """A finished verdict's runs, set against another tree."""
        async with self._alone():
            other = replace(verdict, suites=[each.without_comparison() for each in verdict.suites])
            await self._compare([each for each in other.suites if each.failures], state, config, start)
        return other

    def note_passes(self, verdict: TestsVerdict, moment: int) -> None:
        """For the start of that moment. The verdict must hold."""
        passing = SeenPassing(self._caches, moment)
        for each in verdict.suites:
            passing.add(each.suite.name, set() if each.run.is_foreign else each.run.passed)

    async def _run(self, verdict: SuiteVerdict, state: ProjectState) -> None:
        began, verdict.execution = time.monotonic(), self._execution(verdict.suite, state, {})
        verdict.run = verdict.execution.run
        await verdict.execution.complete()
        verdict.has_run, verdict.seconds = True, time.monotonic() - began

    async def _repeat(self, verdict: SuiteVerdict, state: ProjectState) -> None:
        """The whole command, in the same order: a test that passes alone may fail after another."""
        again = await self._execution(verdict.suite, state, verdict.run.orders).complete()
        verdict.is_repeated = True
        is_same_work = not again.gap and again.ids - {COMMAND} >= verdict.run.ids - {COMMAND}
        if is_same_work:
            verdict.flaky = again.passed & verdict.run.failures.keys()

    def _execution(
        self, suite: Suite, state: ProjectState, orders: Mapping[str, Mapping[str, Any]]
    ) -> Execution:
        cache = self._caches / f"present-{digest_of(ascii(suite.name).encode())}"
        return Execution(
            suite, SuiteJob(self.root, state.files, state.environ, state.settings.timeout, cache, orders)
        )

    async def _state_after(self, verdict: TestsVerdict, before: ProjectState, config: Config) -> ProjectState:
        after = await self.state(config, before.environ)
        reports = {path for each in verdict.suites for path in each.run.wrote}
        if disturbed := await self.disturbances.during(before, after, reports):
            verdict.why_void = (
                f"The run is void, as files changed during it: {some_of(sorted(disturbed), 3)}."
            )
        return after

    async def _compare(
        self, verdicts: list[SuiteVerdict], state: ProjectState, config: Config, start: StartingTree
    ) -> None:
        written = self.disturbances.last_written
        earlier = EarlierRuns(self.root, self._caches, config, state, written)
        comparer = await Comparer.of(self.root, start, state, earlier, written)
        passing = SeenPassing(self._caches, start.moment)
        for each in verdicts:
            await comparer.compare(each, passing.of(each.suite.name))

    async def _remember(
        self, verdict: TestsVerdict, state: ProjectState, config: Config, start: StartingTree | None
    ) -> None:
        """This tree may be a later turn's start, which then need not be run."""
        self._last = state, verdict.suites
        if start:
            self.note_passes(verdict, start.moment)
        with suppress(GitError, UserError, OSError), TemporaryDirectory(dir=self._caches) as contents:
            saved = (await save_now(self.root, Path(contents))).saved
            if saved and not state.changes_in(await self.state(config, state.environ)):
                earlier = EarlierRuns(self.root, self._caches, config, state, self.disturbances.last_written)
                names = [suite.name for suite in state.suites]
                for each in verdict.suites:
                    await earlier.keep(
                        saved, each.suite, replace(each.run_without_flakes(), all_suites=names)
                    )

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Suites share ports and databases, so all worktrees of a repository run one at a time."""
        make_private(str(self._caches))
        async with self._slots.hold():
            yield


def caches_of(root: Path) -> Path:
    """The same for all our processes."""
    return Path(cache_folder(root), "tests")
