"""Runs a project's suites, tries each failure again, and sets those that stay against an earlier tree."""

import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from filelock import FileLock, Timeout

from lidar_engine.config import Config
from lidar_engine.core.errors import UserError
from lidar_engine.core.model import SavedTree
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import cache_folder, make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import decode, some_of
from lidar_engine.git import history
from lidar_engine.git.command import GitError, git, split_paths
from lidar_engine.source.languages import source_language
from lidar_engine.source.tree import list_files
from lidar_engine.suites.earlier import EarlierTrees, manner_of
from lidar_engine.suites.model import Failure, Job, Runner, Suite
from lidar_engine.suites.ordering import likely_first
from lidar_engine.suites.running import run_suite
from lidar_engine.suites.state import State
from lidar_engine.suites.verdict import SuiteVerdict, Verdict
from lidar_engine.tree.saved import changed_since, content_at, save_tree

_MOST_EDITS_READ = 30
_TRIES = 3


@dataclass(frozen=True, slots=True)
class Start:
    """The earlier tree."""

    name: str  # as in "the session's start"
    # None if it could not be saved.
    saved: SavedTree | None
    contents: Path = Path()
    # For one that was not saved: whether no file has changed since.
    is_present: bool = False


class Tester:
    """One project's. It remembers its last whole run of each suite, for as long as that holds."""

    def __init__(self, root: Path, caches: Path) -> None:
        self.root, self._caches = root, caches
        self._last: tuple[State, list[SuiteVerdict]] | None = None
        # Files that the tests themselves write, and those that they were suspected of in the last run.
        self._written: set[str] = set()
        self._suspected = False

    async def state(self, config: Config, environ: dict[str, str]) -> State:
        return await run_sync(State.of, self.root, config, environ, abandon_on_cancel=True)

    async def until_valid(self, config: Config, environ: dict[str, str], start: Start | None) -> Verdict:
        """For a caller that waits however long it takes."""
        for _ in range(_TRIES):
            state = await self.state(config, environ)
            verdict = self.begin(state, start)
            await self.judge(verdict, state, config, start)
            if not verdict.why_void:
                break
        return verdict

    def begin(self, state: State, start: Start | None) -> Verdict:
        return Verdict([SuiteVerdict(suite) for suite in state.suites], start.name if start else "")

    async def judge(self, verdict: Verdict, state: State, config: Config, start: Start | None) -> State:
        """Fills in the verdict as it goes. Returns the state that it holds for."""
        async with self._alone():
            changed = await self._changed_since(start)
            if self._last and self._last[0] == state and not any(e.why_incomplete for e in self._last[1]):
                verdict.suites = [
                    replace(e, known=set(), is_done=False, why_unsure="") for e in self._last[1]
                ]
            else:
                state = await self._run_all(verdict, state, config, start, changed or ())
            for each in verdict.suites:
                if start and each.failures and not verdict.why_void:
                    await self._compare(
                        each, EarlierTrees(self.root, self._caches, config, state), start, changed
                    )
                each.is_done = True
        verdict.is_done = True
        return state

    async def failed_in(self, start: Start, verdict: Verdict, state: State, config: Config) -> set[str]:
        """The ids of the verdict's new failures that this other tree had too."""
        async with self._alone():
            changed, earlier = (
                await self._changed_since(start),
                EarlierTrees(self.root, self._caches, config, state),
            )
            others = [replace(each, flaky=each.flaky | each.known, known=set()) for each in verdict.suites]
            for each in (each for each in others if each.failures):
                await self._compare(each, earlier, start, changed)
            return {name for each in others for name in each.known}

    async def edits_between(self, before: State, after: State) -> set[str]:
        """The changes that no test would make: to source code, and to what git tracks."""
        changed = before.changes_in(after, self._written)
        tracked: list[str] = []
        if changed:
            with suppress(GitError):
                tracked = split_paths(await git(str(self.root), "ls-files", "-z"))
        sources = (path for path in changed if source_language(path) and not path.startswith("/"))
        return changed.intersection(tracked).union(sources)

    async def _run_all(
        self, verdict: Verdict, state: State, config: Config, start: Start | None, changed: Collection[str]
    ) -> State:
        failed = {failure.file for each in (self._last[1] if self._last else ()) for failure in each.new}
        order = await run_sync(
            likely_first, self.root, state.files, await self._texts(start, changed), failed
        )
        ranks = {suite.name: _rank(suite, order) for suite in state.suites}
        verdict.suites.sort(key=lambda each: ranks[each.suite.name])
        for each in verdict.suites:
            began, each.runner = time.monotonic(), self._runner(each.suite, state, order=order)
            await run_suite(each.runner)
            each.has_run, each.seconds = True, time.monotonic() - began
            self._written |= each.runner.run.wrote
            if each.failures and not each.runner.run.timed_out:
                await run_suite(again := self._runner(each.suite, state, only=each.failures))
                each.flaky = (again.run.passed - again.run.failures.keys()) & each.runner.run.failures.keys()
        after = await self.state(config, dict(state.environ))
        if disturbed := await self._disturbances(state, after):
            verdict.why_void = (
                f"The run is void, as files changed during it: {some_of(sorted(disturbed), 3)}."
            )
        else:
            self._last = after, verdict.suites
        return after

    async def _disturbances(self, before: State, after: State) -> set[str]:
        """An untracked file that is no source is the tests' own, once two runs in a row write such files."""
        changed, edits = before.changes_in(after, self._written), await self.edits_between(before, after)
        is_repeated, self._suspected = self._suspected, bool(changed) and not edits
        if is_repeated and not edits:
            self._written |= changed
            return set()
        return changed

    def _runner(
        self, suite: Suite, state: State, only: Sequence[Failure] = (), order: Sequence[str] = ()
    ) -> Runner:
        cache = self._caches / f"present-{digest_of(ascii(suite.name).encode())}"
        job = Job(self.root, state.files, state.environ, state.settings.timeout, cache, only, order)
        return suite.runner(suite, job)

    async def _compare(
        self, verdict: SuiteVerdict, earlier: EarlierTrees, start: Start, changed: set[str] | None
    ) -> None:
        failures = verdict.failures
        if changed is not None and not changed - self._written:
            verdict.known = {failure.id for failure in failures}
            return
        if start.saved is None or changed is None:
            verdict.why_unsure = "that takes a git commit"
            return
        try:
            found = await earlier.outcomes(start.saved, start.contents, changed, verdict.suite, failures)
            failed = [failure for failure in failures if found.known.get(failure.id)]
            odd = [each for each in failed if found.known[each.id] != manner_of(each, self.root)]
            unfaithful = await self._differ_in_a_copy(earlier, verdict.suite, odd) if odd else set()
        except (GitError, UserError, OSError) as error:
            verdict.why_unsure = str(error)
            return
        verdict.known = {failure.id for failure in failed} - unfaithful
        if unfaithful or any(failure.id not in found.known for failure in failures):
            verdict.why_unsure = (
                found.why_unknown or "some tests fail in another way in any copy of the project"
            )

    async def _differ_in_a_copy(
        self, earlier: EarlierTrees, suite: Suite, failures: Sequence[Failure]
    ) -> set[str]:
        """A test may fail in a copy just because it is one. A copy of the present tree shows that."""
        present = await save_now(self.root, self._caches / "saved")
        found = await earlier.outcomes(present.saved or SavedTree(""), present.contents, (), suite, failures)
        return {each.id for each in failures if found.known.get(each.id) != manner_of(each, self.root)}

    async def _changed_since(self, start: Start | None) -> set[str] | None:
        """None if that is not known. With no start, the uncommitted files."""
        if start and start.saved is None:
            return set() if start.is_present else None
        with suppress(GitError):
            saved = start.saved if start else None
            return await changed_since(str(self.root), saved or SavedTree("HEAD"))
        return None

    async def _texts(self, start: Start | None, changed: Collection[str]) -> dict[str, str]:
        """The earlier text of each changed file, where they are few."""
        texts = dict.fromkeys((path for path in changed if is_within(path, "")), "")
        saved, contents = (start.saved, start.contents) if start else (SavedTree("HEAD"), Path())
        for path in filter(source_language, texts) if saved and len(texts) <= _MOST_EDITS_READ else ():
            with suppress(GitError, OSError):
                texts[path] = decode(
                    await content_at(str(self.root), saved or SavedTree(""), contents, path) or b""
                )
        return texts

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Tests have side effects, so of all our processes one runs them at a time."""
        lock = FileLock(f"{make_private(str(self._caches))}/lock", thread_local=False)
        while True:
            with suppress(Timeout):
                lock.acquire(blocking=False)
                break
            await anyio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()


def caches_of(root: Path) -> Path:
    """The same for all our processes, which so share one lock."""
    return Path(cache_folder(root), "tests")


async def save_now(root: Path, contents: Path, name: str = "") -> Start:
    """The tree as it is."""
    head, files = (await history.mark(str(root))).head, await run_sync(list_files, str(root))
    return Start(
        name, await save_tree(str(root), head, files, contents, time.time_ns()) if head else None, contents
    )


def _rank(suite: Suite, order: Sequence[str]) -> int:
    return next((rank for rank, path in enumerate(order) if is_within(path, suite.folder)), len(order))
