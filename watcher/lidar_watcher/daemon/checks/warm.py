"""One warm checker in the daemon: one run is under way at most, and at most one waits."""

import logging
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Job
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.spec import Spec
from lidar_engine.config import Config
from lidar_engine.core import globs
from lidar_engine.core.model import Run
from lidar_engine.core.text import read_source
from lidar_engine.delta.evidence import FileReport, Result
from lidar_engine.report.sentences import Condition, some_of
from lidar_watcher.daemon.checks.inputs import Ledger
from lidar_watcher.daemon.checks.schedule import Schedule
from lidar_watcher.daemon.files.index import Changes, FileIndex
from lidar_watcher.daemon.signals import Signal

_log = logging.getLogger(__name__)
# Enough to yield to the user's own builds, but not to starve on a busy machine.
_NICENESS = 5


@dataclass
class Shared:
    """What the slots of one project have in common."""

    index: FileIndex
    caches: Path
    config: Config
    cores: anyio.Semaphore
    # Brings the index up to date and hands the changes to every slot.
    sync: Callable[[], object]
    on_run_end: Callable[["Slot", Run], None]
    changed: Signal = field(default_factory=Signal)
    cache_locks: dict[Path, anyio.Lock] = field(default_factory=dict)


class Slot:
    def __init__(self, spec: Spec, shared: Shared, environ: Mapping[str, str]) -> None:
        self.spec, self.environ = spec, environ
        self.runner = Runner(spec, Path(shared.index.root), shared.caches)
        self.ledger = Ledger(spec, shared.index)
        self.schedule = Schedule(urgent=True)
        # Of the last run that did not fail, or the first errors of the one under way.
        self.result: Result | None = None
        self.failure = ""
        self.reason = "first scan"
        self.duration: float | None = None
        self.running_since: float | None = None
        self.runs = 0
        self.warm_runs = 0
        self.scope = anyio.CancelScope()
        self._shared = shared
        self._lock = shared.cache_locks.setdefault(self.runner.cache, anyio.Lock())
        self._wake = Signal()
        # Why the next run is due though no input changed, and whether it is to run cold.
        self._demand, self._cold = "first scan", False
        self._last_disturbed: set[str] = set()

    @property
    def current(self) -> bool:
        """Whether `result` is of the files as they were at the last sync."""
        return self.schedule.at_rest and not self.failure

    @property
    def condition(self) -> Condition:
        if not self.schedule.at_rest:
            why = "it failed last time" if self.failure else ""
            if self.schedule.restless and self._last_disturbed:
                why = f"{some_of(sorted(self._last_disturbed), 2)} changes during each run"
            return Condition(self.spec.name, "running", why)
        if self.failure or self.result is None:
            return Condition(self.spec.name, "failed", self.failure)
        run = self.result.run
        return Condition(self.spec.name, "ok" if run.outcome == "complete" else "partial", run.message)

    def notice(self, changes: Changes) -> None:
        if self.ledger.notice(changes):
            self._reschedule(self.schedule.changed(time.monotonic()))

    def poll(self, stamps: dict[str, int | None]) -> None:
        if self.ledger.poll(stamps):
            self._reschedule(self.schedule.changed(time.monotonic()))

    def hurry(self, *, retry: bool = True) -> None:
        """A question is waiting."""
        self._drop_idle_changes()
        if (retry and not self.spec.problem) or self.schedule.first_change is not None:
            self._reschedule(self.schedule.asked(time.monotonic()))

    def demand_run(self, reason: str, *, cold: bool = False) -> None:
        self._demand, self._cold = reason, self._cold or cold
        self._reschedule(replace(self.schedule.changed(time.monotonic()), urgent=True))

    async def release_worker(self) -> None:
        """Frees its memory; the result stays good, and the next run starts it again."""
        if not self._lock.locked():
            async with self._lock:
                await self.runner.close()

    async def serve(self) -> None:
        process.niceness.set(_NICENESS)
        try:
            with self.scope:
                await self.ledger.prime()
                while True:
                    await self._until_due()
                    async with self._shared.cores, self._lock:
                        await self._run()
        finally:
            await self.runner.close()
            self._shared.changed.fire()

    def _reschedule(self, schedule: Schedule) -> None:
        if schedule != self.schedule:
            woke = schedule.at_rest != self.schedule.at_rest
            self.schedule = schedule
            self._wake.fire()
            if woke:
                self._shared.changed.fire()

    def _drop_idle_changes(self) -> None:
        waiting = self.schedule.first_change is not None and not self.schedule.running
        if waiting and not self._demand and not self.failure and not self.ledger.has_changes():
            self._reschedule(self.schedule.nothing_changed())

    async def _until_due(self) -> None:
        while True:
            due = self.schedule.next_start(self._shared.config.debounce)
            if self.spec.problem and self.schedule.at_rest:
                due = None
            if due is None or due > time.monotonic():
                await self._wake.wait(None if due is None else due - time.monotonic())
                continue
            self._drop_idle_changes()
            if self.failure or not self.schedule.at_rest:
                return

    async def _run(self) -> None:
        index = self._shared.index
        if self._cold:
            self._cold = False
            await self.runner.close(drop_cache=True)
            self.warm_runs = -1
        if index.events is not None:
            self._shared.sync()
        taken, started = self.ledger.take(), index.now()
        self.reason = self._demand or (
            f"{some_of(sorted(taken.changed), 1)} changed" if taken.changed else "retry"
        )
        self._demand, self.running_since = "", time.time()
        self._reschedule(self.schedule.started())
        self._shared.changed.fire()

        def report_early(run: Run) -> None:
            if self.result is not None:
                self.result = self._result_of(run, index.now(), provisional=True)
                self._shared.changed.fire()

        job = Job(taken.snapshot, taken.changed, taken.environment_changed, self.environ, report_early)
        run = await self.runner.run(job)
        self.duration, self.running_since = time.time() - self.running_since, None
        self._finish(run, started)

    def _finish(self, run: Run, started: int) -> None:
        failed = run.outcome == "failed"
        self.failure = (run.message or "gave no result") if failed else ""
        if failed:
            _log.warning("%s failed: %s", self.spec.name, run.message)
        else:
            self.ledger.learn_reads(run.reads, started)
            self.result = self._result_of(run, started)
        disturbed = set(self.ledger.disturbed)
        again = bool(disturbed) and disturbed == self._last_disturbed
        if again and not self.ledger.has_changes() and self.result is not None and not failed:
            # Twice over, the same inputs were written with the same content: the checker does that itself.
            self.result = self._result_of(run, started, trust_disturbed=True)
        else:
            self.ledger.check_again(disturbed)
        self._last_disturbed = disturbed
        schedule = self.schedule
        if self.ledger.has_changes() or self._demand:
            schedule = schedule if schedule.first_change is not None else schedule.changed(time.monotonic())
        else:
            schedule = schedule.nothing_changed()
        self.runs += 1
        self.warm_runs += self.runs > 1
        self._reschedule(schedule.finished(time.monotonic(), failed=failed, disturbed_again=again))
        self._shared.on_run_end(self, run)
        self._shared.changed.fire()

    def _result_of(
        self, run: Run, started: int, *, provisional: bool = False, trust_disturbed: bool = False
    ) -> Result:
        ledger, config = self.ledger, self._shared.config
        excluded = globs.matcher(globs.as_users_write(config.exclude))
        before = self.result
        edited = ledger.edits.after(before.started) if before and not before.provisional else None
        files: dict[str, FileReport] = {}
        for path, found in groupby(run.diagnostics, key=lambda diagnostic: diagnostic.file):
            if excluded(path):
                continue
            known = before.files.get(path) if before else None
            unchanged = edited is not None and path not in edited and ledger.has_input(path)
            text = (
                known.text if known and unchanged else read_source(Path(self._shared.index.root, path)) or ""
            )
            report = FileReport(text, tuple(found))
            files[path] = known if known is not None and known == report else report
        # After the reading, so that a text which is newer than its errors shows as torn.
        self._shared.sync()
        torn = frozenset(() if trust_disturbed else ledger.disturbed)
        return Result(
            replace(run, diagnostics=(), reads=frozenset()),
            {path: report for path, report in files.items() if path not in torn} if torn else files,
            started,
            ledger.edits,
            torn,
            provisional,
            ledger.sources,
            ledger.environment ^ zlib.crc32(ascii(config.exclude).encode()),
            ledger.settings,
            ledger.is_environment,
            excluded,
        )
