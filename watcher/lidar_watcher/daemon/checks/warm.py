"""One checker's state in the daemon: one run is under way at most, and at most one waits."""

import logging
import math
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.spec import Spec
from lidar_engine.checking.stored.record import Provenance
from lidar_engine.checking.stored.shelf import Shelf
from lidar_engine.checking.trust import Condition
from lidar_engine.checking.variables import values_of
from lidar_engine.config import Config
from lidar_engine.core.model import Run
from lidar_engine.core.text import some_of
from lidar_engine.delta.evidence import Result
from lidar_watcher.daemon.checks.doubts import Doubts
from lidar_watcher.daemon.checks.inputs import InputTracker
from lidar_watcher.daemon.checks.schedule import Schedule
from lidar_watcher.daemon.files.changes import Changes
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier

_log = logging.getLogger(__name__)
# A CI check that takes longer holds up no edit.
SLOW_SECONDS = 1.0
_WARMING_UP = "warming up for the first edit"
_STORED = "a stored result for the same files"


@dataclass(frozen=True, slots=True)
class Audit:
    time: int
    outcome: str


class WarmChecker:
    """The pool drives it. It fires `changed` when it wakes or comes to rest."""

    def __init__(
        self, spec: Spec, environ: Mapping[str, str], index: FileIndex, runner: Runner, changed: Notifier
    ) -> None:
        self.spec, self.environ = spec, environ
        self.runner = runner
        self.inputs = InputTracker(spec, index)
        self.schedule = Schedule(urgent=True)
        # Of the last run that did not fail.
        self.result: Result | None = None
        self._early_result: Result | None = None
        # Why its last run failed, and why it could not work here at all.
        self.failure = self.obstacle = ""
        # When the files had last changed before its first run, if every run so far has failed.
        self.broken_since: int | None = None
        self._moment = 0
        # For one that runs only before a finish: whether its due run may start, and how many wait for it.
        self.is_released, self.waiters = False, 0
        self.has_given_way = False
        # How many of its runs began from the state of the nearest tree.
        self.borrowed_states = 0
        # Its stored results; its last run, until that is among them; and whether the next must be a real one.
        self.shelf: Shelf | None = None
        self.unstored: Run | None = None
        self.must_really_run = self._was_doubted = False
        self.doubts = Doubts(spec, index)
        self._is_run_cold, self.cold_duration = False, 0.0
        self._blames_from: int | None = None
        # The variables that its runs were seen to read.
        self.variables: frozenset[str] = frozenset()
        self.reason = "first scan"
        self.duration: float | None = None
        self.running_since: float | None = None
        # The runs since the last audit that built on earlier ones, those of an earlier daemon too.
        self.runs, self.warm_runs = 0, int(self.runner.keeps_state)
        # Its last self-audit, and the last that found its result wrong.
        self.audit: Audit | None = None
        self.correction: Audit | None = None
        self.must_run_cold = False
        # These end it for good, and end only the run that is due or under way.
        self.lifetime, self.attempt = anyio.CancelScope(), anyio.CancelScope()
        self._index, self._changed = index, changed
        self._rescheduled = Notifier()
        # Why the next run is due though no input changed.
        self._demand = "first scan"
        self._last_disturbed: set[str] = set()

    @property
    def current(self) -> bool:
        """Whether `result` is of the files as they were at the last sync."""
        return self.schedule.at_rest and not self.failure and not self.obstacle

    @property
    def early_result(self) -> Result | None:
        """What the run under way has reported so far, unless an input has changed since it began."""
        if not self.schedule.running or self.schedule.first_change is not None or self.inputs.disturbed:
            return None
        return self._early_result

    @property
    def has_reported_early(self) -> bool:
        return self._early_result is not None

    @property
    def is_held(self) -> bool:
        """Whether a run is due that only `release` starts."""
        is_due = not self.schedule.running and not self.schedule.at_rest
        return self.spec.when == "stop" and is_due and not self.is_released

    @property
    def is_slow(self) -> bool:
        is_first_run = self.duration is None and self.running_since is not None
        seconds = time.time() - (self.running_since or 0) if is_first_run else self.duration or 0
        return seconds > SLOW_SECONDS

    def condition(self, edited_after: int | None = None) -> Condition:
        """A partial run is trusted only if it reached every input that changed after that time."""
        name, is_for_stop = self.spec.name, self.spec.when == "stop"
        if self.is_held:
            return Condition(name, "waiting", is_for_stop=True)
        if not self.schedule.at_rest:
            why = "it failed last time" if self.failure else ""
            if self.schedule.restless and self._last_disturbed:
                why = f"{some_of(sorted(self._last_disturbed), 2)} changes during each run"
            return Condition(name, "running", why, is_for_stop=is_for_stop)
        if self.obstacle:
            return Condition(name, "not run", self.obstacle, is_for_stop=is_for_stop)
        if self.failure or self.result is None:
            return Condition(name, "failed", self.failure, is_for_stop=is_for_stop)
        run, edits = self.result.run, self.result.edits
        changed = () if edited_after is None or run.outcome == "complete" else edits.after(edited_after)
        return Condition.after(self.spec, run, changed)

    @property
    def needs_cold_run(self) -> bool:
        """Whether its warm result has yet to be confirmed."""
        return not self.spec.origin.is_opaque and self.current and bool(self.doubts.paths)

    @property
    def was_disturbed(self) -> bool:
        """Whether an input was touched during its last run."""
        return bool(self._last_disturbed)

    @property
    def is_stored(self) -> bool:
        """Whether its result was taken from the store."""
        return self.reason == _STORED

    @property
    def may_reuse(self) -> bool:
        """Whether a stored result may stand in for its next run. A warm run is quicker than the search."""
        if self.is_doubted or self.spec.problem or self._demand == _WARMING_UP:
            return False
        return self.spec.is_ci or not self.runner.is_open

    @property
    def is_doubted(self) -> bool:
        """Whether its next run is due for a cause that no stored result can answer."""
        return (
            self.must_really_run
            or self.must_run_cold
            or (self.spec.origin.is_opaque and bool(self.doubts.paths))
        )

    def variables_unlike(self, environ: Mapping[str, str]) -> list[tuple[str, str]]:
        """Those that it read, and for which this client has another value."""
        own, theirs = values_of(self.variables, self.environ), values_of(self.variables, environ)
        return sorted((name, ascii(theirs[name])) for name in own if own[name] != theirs[name])

    def warm_up(self) -> None:
        """A stored result has left it cold, and the first edit would wait for that."""
        if self.is_stored and self.current and self.spec.when == "edit" and not self.spec.origin.is_opaque:
            self._demand = _WARMING_UP
            self._reschedule(self.schedule.changed(time.monotonic()))

    def confirm(self) -> None:
        if self.doubts.paths and not self.spec.origin.is_opaque:
            self.demand_run("a cold run confirms its result", cold=True)

    def notice(self, changes: Changes) -> None:
        self.doubts.notice(changes)
        if self.inputs.notice(changes):
            self._reschedule(self.schedule.changed(changes.at))
            # A command that runs cold has nothing to lose, and its result would be of no use.
            if self.spec.when == "stop" and self.spec.origin.is_opaque and not self.waiters:
                self._give_up_run()

    def release(self) -> None:
        """Lets the due run of a checker that waits for a stop begin."""
        if self.is_held:
            self.is_released = True
            self._rescheduled.fire()
            self._changed.fire()

    async def hurry(self, *, retry: bool) -> None:
        """A question is waiting."""
        await self._drop_idle_changes()
        if (
            retry
            and self.spec.origin.is_opaque
            and self.schedule.first_change is None
            and (paths := self.doubts.paths)
        ):
            self.inputs.count_as_changed(paths)
            self._reschedule(self.schedule.changed(time.monotonic()))
        if (retry and not self.spec.problem) or self.schedule.first_change is not None:
            self._reschedule(self.schedule.asked(time.monotonic()))

    def demand_run(self, reason: str, *, cold: bool = False) -> None:
        self.must_really_run = True
        self._demand, self.must_run_cold = reason, self.must_run_cold or cold
        self._reschedule(replace(self.schedule.changed(time.monotonic()), urgent=True))

    async def until_due(self, debounce: Callable[[], float]) -> None:
        while True:
            due = (
                None if self.spec.problem and self.schedule.at_rest else self.schedule.next_start(debounce())
            )
            if self.spec.when == "stop":
                due = 0.0 if self.is_released else None
            if due is None or due > time.monotonic():
                await self._rescheduled.wait(None if due is None else due - time.monotonic())
                continue
            await self._drop_idle_changes()
            if self.failure or not self.schedule.at_rest:
                return
            self.is_released = False

    def begin_run(self) -> Job:
        self._was_doubted, self.must_really_run = self.is_doubted, False
        self._early_result = None
        taken = self.inputs.take()
        self._is_run_cold = self.spec.origin.is_opaque or not self.runner.is_open or taken.environment_changed
        self._blames_from = (
            self.doubts.since if self._is_run_cold and not taken.changed and self.runs else None
        )
        if self._is_run_cold:
            self.doubts.begin_cold_run()
        changed = f"{some_of(sorted(taken.changed), 1)} changed" if taken.changed and not self._demand else ""
        self.reason, self._demand, self.running_since = self._demand or changed or "retry", "", time.time()
        self.is_released, self._moment = False, self._index.last_change
        self._reschedule(self.schedule.started())
        self._changed.fire()
        job = Job(taken.snapshot, taken.changed, taken.environment_changed, self.environ)
        return replace(job, will_run_again=True, follows_torn_run=self.was_disturbed, moment=self._moment)

    async def read_result(self, run: Run, started: int, config: Config) -> Result:
        """Sync after this, so that a text which is newer than its errors shows as torn."""
        inputs, before, is_excluded = self.inputs, self.result, config.is_excluded
        edited = inputs.edits.after(before.started) if before else None

        def is_unchanged(path: str) -> bool:
            return edited is not None and path not in edited and inputs.has_input(path)

        given = (run, Path(self._index.root), is_excluded, before.files if before else {}, is_unchanged)
        return Result(
            replace(run, diagnostics=(), reads=frozenset()),
            await anyio.to_thread.run_sync(file_reports, *given) if run.diagnostics else {},
            started,
            inputs.edits,
            sources=inputs.sources,
            environment=inputs.environment
            ^ zlib.crc32((ascii(config.exclude) + "".join(self.spec.filters.ignored)).encode()),
            settings=inputs.settings,
            is_environment=inputs.is_environment,
            is_excluded=is_excluded,
            how_ignored=self.spec.filters.how_ignored,
            blames_from=self._blames_from,
            found_errors=any(not is_excluded(found.file) for found in run.diagnostics),
        )

    def resume(self, made: Provenance) -> None:
        """After a run for which a stored result stood in."""
        self.doubts.resume(made)
        self.reason, self.unstored = _STORED, None
        self.cold_duration = math.inf if made.is_warm else made.seconds
        self.warm_runs = int(made.is_warm)
        if self.spec.when == "stop":
            self.duration = made.seconds

    def show_early(self, result: Result) -> None:
        """Reports are read side by side, so an older report may come after a newer one."""
        if self._early_result is None or result.started > self._early_result.started:
            self._early_result = result
            self._changed.fire()

    def finish_run(self, run: Run, result: Result | None) -> None:
        """`result` is None if the run failed."""
        self.doubts.has_hidden_inputs = run.has_hidden_inputs
        if self._is_run_cold:
            self.doubts.end_cold_run()
            self.cold_duration = time.time() - (self.running_since or time.time())
        disturbed = set(self.inputs.disturbed)
        again = bool(disturbed) and disturbed == self._last_disturbed
        if again and result is not None and not self.inputs.has_changes():
            # Twice over, the same inputs were written with the same content: the checker does that itself.
            self.result = result
        else:
            self.result = self.result if result is None else _without(result, disturbed)
            self.inputs.check_again(disturbed)
        self._last_disturbed = disturbed
        schedule = self.schedule
        if not (self.inputs.has_changes() or self._demand):
            schedule = schedule.nothing_changed()
        elif schedule.first_change is None:
            schedule = schedule.changed(time.monotonic())
        self.obstacle = run.message if run.is_not_run else ""
        self.unstored = run if result is not None and not disturbed else None
        self._end_run(schedule, "" if result or run.is_not_run else run.message or "gave no result", again)

    def fail(self, error: BaseException) -> None:
        """For a fault of ours. What we knew of its inputs may be wrong now, so it starts from nothing."""
        _log.error("internal error in %s", self.spec.name, exc_info=error)
        self.attempt.cancel()
        self.is_released = False
        self.inputs.close()
        self.inputs, self.must_run_cold = InputTracker(self.spec, self._index), True
        why = f"internal error ({type(error).__name__}); `lidar-harness status` names the log"
        self._end_run(self.schedule.nothing_changed(), why, again=False)

    def end_attempt(self) -> None:
        """A run that is still under way now was given up, and is due again."""
        if not self.schedule.running:
            return
        if self.running_since is not None:
            self.duration = max(self.duration or 0, time.time() - self.running_since)
        self._demand = self.reason  # its inputs have been taken, so they show no change
        self.must_really_run = self._was_doubted
        self.running_since = None
        self._reschedule(replace(self.schedule.changed(time.monotonic()), running=False))
        self._changed.fire()

    def _give_up_run(self) -> None:
        if self.is_released or self.schedule.running:
            self.is_released = False
            self.attempt.cancel()
            self._changed.fire()

    def _end_run(self, schedule: Schedule, failure: str, again: bool) -> None:
        if failure:
            _log.warning("%s failed: %s", self.spec.name, failure)
        if self.running_since is not None:
            self.duration, self.running_since = time.time() - self.running_since, None
        self.failure = failure
        if not failure or not self.runs:
            self.broken_since = self._moment if failure else None
        self.runs += 1
        self.warm_runs += self.runs > 1
        self._reschedule(schedule.finished(time.monotonic(), failed=bool(failure), disturbed_again=again))
        self._changed.fire()

    def _reschedule(self, schedule: Schedule) -> None:
        if schedule != self.schedule:
            woke = schedule.at_rest != self.schedule.at_rest
            self.schedule = schedule
            self._rescheduled.fire()
            if woke:
                self._changed.fire()

    async def _drop_idle_changes(self) -> None:
        await self.inputs.read_ahead()
        waiting = self.schedule.first_change is not None and not self.schedule.running
        if waiting and not self._demand and not self.failure and not self.inputs.has_changes():
            self._reschedule(self.schedule.nothing_changed())


def _without(result: Result, torn: set[str]) -> Result:
    files = (
        {path: report for path, report in result.files.items() if path not in torn} if torn else result.files
    )
    return replace(result, files=files, torn=frozenset(torn))
