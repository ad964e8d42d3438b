"""Runs the warm checkers. File changes go in, and finished runs come out as events."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine import process
from lidar_engine.checking.checker import Job, NearestResult
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.spec import Spec
from lidar_engine.core.errors import first_cause
from lidar_engine.core.model import Run, Snapshot
from lidar_engine.tree.pool import MirrorPool
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.cores import Cores
from lidar_watcher.daemon.checks.reuse import StoredResults, can_be_stored
from lidar_watcher.daemon.checks.stop_queue import StopQueue
from lidar_watcher.daemon.checks.warm import Need, WarmChecker
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier

_BACKGROUND_NICENESS = 10


@dataclass(frozen=True, slots=True)
class Folders:
    """Where checkers keep things: for this worktree, for its repository, and for the user's machine."""

    caches: Path
    repository: Path
    machine: Path


@dataclass(frozen=True, slots=True)
class RunFinished:
    checker: WarmChecker
    run: Run
    # Whether it reported errors while it was under way.
    reported_early: bool


@contextmanager
def failing_only(checker: WarmChecker) -> Iterator[None]:
    """Makes an unexpected exception fail this checker, and nothing else."""
    try:
        yield
    except* Exception as errors:
        checker.fail(first_cause(errors))


class CheckerPool:
    """The warm checkers of all clients. Each has a task that waits until a run is due, and makes it."""

    def __init__(
        self, index: FileIndex, config: LiveConfig, folders: Folders, tasks: TaskGroup, changed: Notifier
    ) -> None:
        self.index = index
        self.caches = folders.caches
        self.machine = folders.machine
        self._config = config
        self._tasks = tasks
        self._changed = changed

        self.checkers: dict[Spec, WarmChecker] = {}
        self.stored = StoredResults(index, folders.repository, self.sync)
        self.mirrors = MirrorPool.of_present(Path(index.root), self.caches, watch=True)
        self.stop_mirrors = MirrorPool.of_present(Path(index.root), self.caches / "stop", watch=True)
        self.cores = Cores(folders.machine)
        self._stop_queue = StopQueue(self.checkers.values, process.usable_cores())
        self._events, self.finished = anyio.create_memory_object_stream[RunFinished](math.inf)
        self._feed = index.subscribe()
        self._exclude = config.value.exclude
        # Counts the runs that read a variable which their checker had not been seen to read.
        self.variables_learned = 0
        # Checkers whose specs differ only in their inputs share a cache folder.
        self._cache_locks: dict[Path, anyio.Lock] = defaultdict(anyio.Lock)

    def start(self, spec: Spec, environ: Mapping[str, str]) -> WarmChecker:
        """Returns the spec's checker. Clients share it only if they agree on each variable that it read."""
        while checker := self.checkers.get(spec):
            differing = checker.variables_unlike(environ)
            if not differing:
                return checker
            spec = spec.with_values((*spec.variables.values, *differing))
        mirrors = self.mirrors if spec.when == "edit" else self.stop_mirrors
        runner = Runner(spec, Path(self.index.root), self.caches, mirrors)
        checker = WarmChecker(spec, environ, self.index, runner, self._changed)
        self.checkers[spec] = checker
        self._tasks.start_soon(self._serve, checker)
        return checker

    def has_results_to_store(self, rested_for: float = 0.0) -> bool:
        return bool(self._unstored(rested_for))

    async def keep_results(self, rested_for: float) -> None:
        for checker in self._unstored(rested_for):
            await self.stored.keep(checker)

    async def close(self) -> None:
        await self.mirrors.close()
        await self.stop_mirrors.close()

    def keep_only(self, wanted: Collection[WarmChecker]) -> None:
        for checker in list(self.checkers.values()):
            if checker not in wanted:
                del self.checkers[checker.spec]
                checker.lifetime.cancel()

    async def follow_changes(self) -> None:
        with self._events:
            while True:
                await self._feed.wait()
                self._take_changes()

    async def sync(self) -> None:
        """Takes in every finished write to a file of the index, or to another input."""
        await self.index.sync()
        self._take_changes()

    async def release_worker(self, checker: WarmChecker) -> None:
        """Ends a checker's resident process. The result stays good, and the next run starts a new one."""
        lock = self._cache_locks[checker.runner.cache]
        if not lock.locked():
            async with lock:
                await checker.runner.close()

    def _unstored(self, rested_for: float) -> list[WarmChecker]:
        """Returns the checkers whose result has stood for so many seconds, and is not yet in the store."""
        latest = time.monotonic() - rested_for
        due = []
        for checker in self.checkers.values():
            if can_be_stored(checker) and checker.schedule.ended <= latest:
                due.append(checker)
        return due

    def _take_changes(self) -> None:
        changes = self._feed.take()
        if not changes:
            return
        excluded_before = self._exclude
        self._exclude = self._config.value.exclude
        for checker in self.checkers.values():
            with failing_only(checker):
                checker.notice(changes)
            if changes.root_replaced:
                checker.demand_run("the project's folder was replaced", cold=True)
            elif self._exclude != excluded_before:
                checker.demand_run("`exclude` changed")

    async def _serve(self, checker: WarmChecker) -> None:
        try:
            with checker.lifetime:
                while True:
                    checker.attempt = anyio.CancelScope()
                    with failing_only(checker), checker.attempt:
                        await self._attempt(checker)
                    checker.end_attempt()
        finally:
            checker.inputs.close()
            with failing_only(checker):
                await checker.runner.close()
            self._changed.fire()

    async def _attempt(self, checker: WarmChecker) -> None:
        """Waits until a run is due, and gets its result."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(checker.runner.use_pause)
            await checker.until_due(lambda: self._config.value.debounce)
            tasks.cancel_scope.cancel()
        async with AsyncExitStack() as turns:
            if checker.spec.when == "stop":
                await turns.enter_async_context(self._stop_queue.turn(checker))
            if checker.may_reuse:
                await self._reuse_or_run(checker)
            else:
                await self._run_on_a_core(checker)

    async def _reuse_or_run(self, checker: WarmChecker) -> None:
        await self._catch_up(checker)
        change_count, doubts = checker.inputs.change_count, checker.doubts.paths
        key = await self.stored.key_of(checker, checker.inputs.next_snapshot())
        async with self.stored.alone_with(key):
            started = self.index.now()
            stored = await self.stored.find(checker, key)
            await self.sync()
            is_key_stale = checker.inputs.change_count != change_count or checker.doubts.paths != doubts
            if stored is None or is_key_stale or not checker.may_reuse:
                await self._run_on_a_core(checker)
                await self.stored.keep(checker)
                return
            checker.begin_run()
            await self._conclude(checker, await self.stored.as_run_here(checker, stored), started)
            checker.resume_from_stored(stored.provenance)

    async def _run_on_a_core(self, checker: WarmChecker) -> None:
        async with self._cache_locks[checker.runner.cache], self.cores.for_run(checker):
            await self._run(checker)

    async def _run(self, checker: WarmChecker) -> None:
        borrowed_before = checker.borrowed_states
        borrows_in_vain = checker.was_dirty and borrowed_before > 1
        may_borrow = checker.need < Need.OWN_RUN and not borrows_in_vain
        await checker.drop_state_if_needed()
        await self._catch_up(checker)

        job = checker.begin_run()
        started = self.index.now()
        if may_borrow:
            job = replace(job, find_nearest=partial(self._nearest, checker, job.snapshot))
        run = await self._run_job(checker, job)
        await self._conclude(checker, run, started)
        if checker.borrowed_states > borrowed_before and checker.was_dirty:
            # The tool may have taken a file written meanwhile for one that the other tree had checked.
            await checker.runner.close()

    async def _catch_up(self, checker: WarmChecker) -> None:
        """Brings the checker's inputs up to date, just before a run."""
        if not checker.inputs.primed:
            await checker.inputs.prime()
        if self.index.uses_inotify:
            await self.sync()
        await checker.inputs.read_ahead()
        self._take_changes()

    async def _nearest(self, checker: WarmChecker, snapshot: Snapshot) -> NearestResult | None:
        nearest = await self.stored.nearest(checker, snapshot)
        if nearest is not None:
            checker.borrowed_states += 1
            checker.warm_runs += 1  # so that the result gets audited
        return nearest

    async def _run_job(self, checker: WarmChecker, job: Job) -> Run:
        is_background = checker.spec.when == "stop" and not checker.waiters
        process.niceness.set(_BACKGROUND_NICENESS if is_background else 0)
        unread: list[Run] = []
        reported = Notifier()

        def report_early(so_far: Run) -> None:
            # Each report has all errors so far, so it replaces a report that has not been read yet.
            unread[:] = [so_far]
            reported.fire()

        async def read_reports() -> None:
            while True:
                while unread:
                    await self._show_early(checker, unread.pop())
                await reported.wait()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read_reports)
            run = await checker.runner.run(replace(job, report_early=report_early))
            tasks.cancel_scope.cancel()
        return run

    async def _show_early(self, checker: WarmChecker, run: Run) -> None:
        # Before a first result, no session can tell a new error from an old one.
        if checker.result is not None:
            result = await checker.read_result(run, self.index.now(), self._config.value)
            await self.sync()
            checker.show_early(result)

    async def _conclude(self, checker: WarmChecker, run: Run, started: int) -> None:
        """Turns a run into the checker's result, and announces it."""
        result = None
        if run.outcome != "failed":
            await checker.inputs.learn_dependencies(run.reads, started)
            await checker.inputs.read_installed()
            result = await checker.read_result(run, started, self._config.value)
            await self.sync()
        if not run.variables <= checker.variables:
            checker.variables |= run.variables
            self.variables_learned += 1
        checker.finish_run(run, result)
        self._events.send_nowait(RunFinished(checker, run, checker.has_reported_early))
