"""Runs the warm checkers. File changes go in, and finished runs come out as events."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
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
from lidar_watcher.daemon.checks.reuse import StoredResults
from lidar_watcher.daemon.checks.stop_queue import StopQueue
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier

_BACKGROUND_NICENESS = 10


@dataclass(frozen=True, slots=True)
class Folders:
    """Where the checkers keep things: for this project, for all its worktrees, and for all of the user's."""

    caches: Path
    repository: Path
    machine: Path


@dataclass(frozen=True, slots=True)
class RunFinished:
    checker: WarmChecker
    run: Run
    reported_early: bool


@contextmanager
def failing_only(checker: WarmChecker) -> Iterator[None]:
    """An unexpected exception fails this checker, and nothing else."""
    try:
        yield
    except* Exception as errors:
        checker.fail(first_cause(errors))


class CheckerPool:
    def __init__(
        self, index: FileIndex, config: LiveConfig, folders: Folders, tasks: TaskGroup, changed: Notifier
    ) -> None:
        caches = folders.caches
        self.index, self.caches, self.machine = index, caches, folders.machine
        self.stored = StoredResults(index, folders.repository, self.sync)
        self.mirrors = MirrorPool.of_present(Path(index.root), caches, watch=True)
        self.stop_mirrors = MirrorPool.of_present(Path(index.root), caches / "stop", watch=True)
        self.checkers: dict[Spec, WarmChecker] = {}
        self.cores = Cores(folders.machine)
        self._stop_queue = StopQueue(self.checkers.values, process.usable_cores())
        self._events, self.finished = anyio.create_memory_object_stream[RunFinished](math.inf)
        self._config, self._tasks, self._changed = config, tasks, changed
        self._feed = index.subscribe()
        self._exclude = config.value.exclude
        # Counts the runs that read a variable which their checker had not been seen to read.
        self.variables_learned = 0
        # Checkers whose specs differ only in their inputs share a cache folder.
        self._cache_locks: dict[Path, anyio.Lock] = defaultdict(anyio.Lock)

    def start(self, spec: Spec, environ: Mapping[str, str]) -> WarmChecker:
        """Or returns the one that runs already, if this client agrees on each variable that it read."""
        while (checker := self.checkers.get(spec)) and (differing := checker.variables_unlike(environ)):
            spec = spec.with_values((*spec.variables.values, *differing))
        if checker is None:
            mirrors = self.mirrors if spec.when == "edit" else self.stop_mirrors
            runner = Runner(spec, Path(self.index.root), self.caches, mirrors)
            checker = self.checkers[spec] = WarmChecker(spec, environ, self.index, runner, self._changed)
            self._tasks.start_soon(self._serve, checker)
        return checker

    def unstored(self, rested_for: float) -> list[WarmChecker]:
        """Those with a result that has stood for so many seconds, and is not in the store."""
        latest = time.monotonic() - rested_for
        return [
            each
            for each in self.checkers.values()
            if each.unstored and each.current and each.schedule.ended <= latest
        ]

    async def keep_results(self, rested_for: float) -> None:
        for checker in self.unstored(rested_for):
            await self.stored.keep(checker)

    async def close(self) -> None:
        await self.mirrors.close()
        await self.stop_mirrors.close()

    def keep_only(self, wanted: Collection[WarmChecker]) -> None:
        for checker in [checker for checker in self.checkers.values() if checker not in wanted]:
            self.checkers.pop(checker.spec).lifetime.cancel()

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
        """Frees its memory; the result stays good, and the next run starts it again."""
        if not (lock := self._cache_locks[checker.runner.cache]).locked():
            async with lock:
                await checker.runner.close()

    def _take_changes(self) -> None:
        if not (changes := self._feed.take()):
            return
        excluded_before, self._exclude = self._exclude, self._config.value.exclude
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
                        await checker.until_due(lambda: self._config.value.debounce)
                        is_for_stop = checker.spec.when == "stop"
                        async with self._stop_queue.turn(checker) if is_for_stop else nullcontext():
                            await (self._reuse_or_run if checker.may_reuse else self._run_in_turn)(checker)
                    checker.end_attempt()
        finally:
            checker.inputs.close()
            with failing_only(checker):
                await checker.runner.close()
            self._changed.fire()

    async def _reuse_or_run(self, checker: WarmChecker) -> None:
        await self._catch_up(checker)
        notices, doubts = checker.inputs.notices, checker.doubts.paths
        key = await self.stored.key_of(checker, checker.inputs.next_snapshot())
        async with self.stored.alone_with(key):
            started = self.index.now()
            record = await self.stored.find(checker, key)
            await self.sync()
            is_outdated = checker.inputs.notices != notices or checker.doubts.paths != doubts
            if record is None or is_outdated or not checker.may_reuse:
                await self._run_in_turn(checker)
                await self.stored.keep(checker)
                return
            assert checker.shelf is not None
            checker.begin_run()
            run = await anyio.to_thread.run_sync(record.run_in, checker.shelf.places)
            await self._conclude(checker, run, started)
            checker.resume(record.provenance)

    async def _run_in_turn(self, checker: WarmChecker) -> None:
        core = self.cores.for_edit if checker.spec.when == "edit" else self.cores.for_ci_check
        async with (
            self._cache_locks[checker.runner.cache],
            nullcontext() if checker.spec.problem else core(checker),
        ):
            await self._run(checker)

    async def _run(self, checker: WarmChecker) -> None:
        borrowed_before = checker.borrowed_states
        may_build_on_others = not checker.is_doubted and not (checker.was_disturbed and borrowed_before > 1)
        if checker.must_run_cold:
            checker.must_run_cold, checker.warm_runs = False, -1
            await checker.runner.close(drop_cache=True)
        await self._catch_up(checker)

        job, started = checker.begin_run(), self.index.now()
        if may_build_on_others:
            job = replace(job, find_nearest=partial(self._nearest, checker, job.snapshot))
        run = await self._run_job(checker, job)
        await self._conclude(checker, run, started)
        if checker.borrowed_states > borrowed_before and checker.was_disturbed:
            # It may have taken a file that was written meanwhile for one that the other tree had checked.
            await checker.runner.close()

    async def _catch_up(self, checker: WarmChecker) -> None:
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
            checker.warm_runs += 1  # so that it gets audited
        return nearest

    async def _conclude(self, checker: WarmChecker, run: Run, started: int) -> None:
        result = None
        if run.outcome != "failed":
            await checker.inputs.learn_reads(run.reads, started)
            await checker.inputs.read_installed()
            result = await checker.read_result(run, started, self._config.value)
            await self.sync()
        if not run.variables <= checker.variables:
            checker.variables |= run.variables
            self.variables_learned += 1
        checker.finish_run(run, result)
        self._events.send_nowait(RunFinished(checker, run, checker.has_reported_early))

    async def _run_job(self, checker: WarmChecker, job: Job) -> Run:
        is_background = checker.spec.when == "stop" and not checker.waiters
        process.niceness.set(_BACKGROUND_NICENESS if is_background else 0)
        async with anyio.create_task_group() as early:

            def report_early(first: Run) -> None:
                early.start_soon(self._show_early, checker, first)

            run = await checker.runner.run(replace(job, report_early=report_early))
            early.cancel_scope.cancel()
        return run

    async def _show_early(self, checker: WarmChecker, run: Run) -> None:
        if checker.result is not None:
            result = await checker.read_result(run, self.index.now(), self._config.value)
            await self.sync()
            checker.show_early(result)
