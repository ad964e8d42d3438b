"""Sets a suite's run against the start. The start is run only if its results can change the answer."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from anyio.to_thread import run_sync

from lidar_engine.core.errors import UserError
from lidar_engine.core.text import read_source
from lidar_engine.git.command import GitError
from lidar_engine.suites import identity
from lidar_engine.suites.earlier import EarlierRuns
from lidar_engine.suites.model import SuiteRun
from lidar_engine.suites.start import StartingTree, may_have_lost_tests, why_unlike
from lidar_engine.suites.state import ProjectState
from lidar_engine.suites.verdict import SuiteVerdict
from lidar_engine.tree.saved import changed_since

# A start that hangs must not hold the answer for the whole time-out. It may have to build from nothing.
_SECONDS_TO_BUILD, _TIMES_THE_PRESENT = 300, 10
_SECONDS_FOR_NAMES = 60


@dataclass(frozen=True, slots=True)
class Comparer:
    root: Path
    start: StartingTree
    state: ProjectState
    earlier: EarlierRuns
    # The files that differ from the start; None if that is not known.
    changed: set[str] | None
    # Why a mirror can't be as the start was.
    why_unlike: str

    @classmethod
    async def of(
        cls,
        root: Path,
        start: StartingTree,
        state: ProjectState,
        earlier: EarlierRuns,
        written: Collection[str],
    ) -> Self:
        changed: set[str] | None = set() if start.is_present else None
        if start.saved is not None:
            with suppress(GitError):
                differing = (await changed_since(str(root), start.saved)).difference(written)
                # What is not among the project's files is build output that git does not ignore.
                changed = {path for path in differing if not _is_output(root, state, path)}
        return cls(
            root, start, state, earlier, changed, await run_sync(why_unlike, root, start, state, written)
        )

    async def compare(self, verdict: SuiteVerdict, seen_passing: set[str]) -> None:
        run = verdict.run
        if run.is_foreign or (run.status is None and not run.failures):
            return
        if self.changed == set() and not self.why_unlike:
            verdict.comparison.known = run.failures.keys() - seen_passing
            return
        try:
            then = await self._run_of_start(verdict)
        except (GitError, UserError, OSError) as error:
            then = SuiteRun(gap=str(error))
        if then is None:
            return

        if not then.is_foreign:
            verdict.comparison = await run_sync(self._set_against, run, then)
        verdict.comparison.known -= run.failures.keys() if self.why_unlike else seen_passing
        if run.why_incomplete:
            verdict.comparison.gone = []  # the answer says why
        present = {suite.name for suite in self.state.suites}
        verdict.comparison.gone += [f"all of {name}" for name in then.all_suites if name not in present]
        doubted = then.failures.keys() if self.why_unlike else set[str]()
        if then.why_incomplete:
            doubted = {*doubted, *(run.failures.keys() - then.passed)}
        verdict.unsure = (run.failures.keys() & doubted) - verdict.comparison.known - seen_passing
        verdict.why_unsure = (self.why_unlike or then.why_incomplete) if verdict.unsure else ""

    async def _run_of_start(self, verdict: SuiteVerdict) -> SuiteRun | None:
        run, saved = verdict.run, self.start.saved
        if saved is None or self.changed is None:
            return SuiteRun(gap="that takes a git commit")
        if kept := await self.earlier.kept(saved, verdict.suite):
            return kept
        may_differ = bool(run.skipped) or await run_sync(may_have_lost_tests, self.root, self.changed)
        if not (run.failures or (run.reports and may_differ)):
            return None
        seconds = (
            _SECONDS_TO_BUILD if run.failures else _SECONDS_FOR_NAMES
        ) + _TIMES_THE_PRESENT * verdict.seconds
        limit = min(round(seconds), self.state.settings.timeout)
        return await self.earlier.make(saved, self.start.contents, self.changed, verdict.suite, limit)

    def _set_against(self, now: SuiteRun, then: SuiteRun) -> identity.FailureComparison:
        @cache
        def statements(file: str) -> set[str]:
            return {line.strip() for line in (read_source(self.root / file) or "").split("\n")}

        return identity.compare(now, then, lambda file, statement: statement in statements(file))


def _is_output(root: Path, state: ProjectState, path: str) -> bool:
    return path not in state.digests and not path.startswith("../") and (root / path).is_file()
