"""One checker's state in the daemon. At most one run is under way, and at most one waits."""

import logging
import math
import os
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.spec import Spec
from lidar_engine.checking.stored.record import Provenance
from lidar_engine.checking.trust import Condition
from lidar_engine.checking.variables import values_of
from lidar_engine.config import Config
from lidar_engine.core.model import Run
from lidar_engine.core.text import one_line, some_of
from lidar_engine.delta.evidence import FileReport, Result
from lidar_watcher.daemon.checks.doubts import Doubts
from lidar_watcher.daemon.checks.inputs import InputTracker, RunInputs
from lidar_watcher.daemon.checks.schedule import Schedule
from lidar_watcher.daemon.files.changes import Changes
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier

_log = logging.getLogger(__name__)
# A CI check that takes longer holds up no edit.
SLOW_SECONDS = 1.0


class Need(IntEnum):
    """What a checker's next run has to be. Each level rules out one more shortcut."""

    ANY_RESULT = 0  # a stored result will do
    REAL_RUN = 1  # the tool must run, but may start from another tree's state
    OWN_RUN = 2  # it may build only on its own earlier runs
    COLD_RUN = 3  # it must start from nothing


@dataclass(frozen=True, slots=True)
class Audit:
    time: int
    outcome: str


@dataclass(slots=True)
class _LatestRun:
    """The facts of the run under way, or else of the last run."""

    # Why it was started, for people.
    reason: str
    need: Need = Need.ANY_RESULT
    # When the files had last changed before it.
    moment: int = 0
    is_cold: bool = False
    # A stored result stood in for it.
    is_stored: bool = False
    blames_from: int | None = None
    early_result: Result | None = None


class WarmChecker:
    """A checker's inputs, schedule and last result. The pool drives it.

    It fires `changed` when it wakes or comes to rest.
    """

    def __init__(
        self, spec: Spec, environ: Mapping[str, str], index: FileIndex, runner: Runner, changed: Notifier
    ) -> None:
        self.spec = spec
        self.environ = environ
        self.runner = runner
        self._index = index
        self._changed = changed

        # What the result depends on.
        self.inputs = InputTracker(spec, index)
        self.doubts = Doubts(spec, index)
        # The variables that runs were seen to read.
        self.variables: frozenset[str] = frozenset()
        # The inputs that were touched during the last run.
        self._last_dirty: set[str] = set()

        # The next run.
        self.schedule = Schedule(urgent=True)
        self._rescheduled = Notifier()
        self._need = Need.ANY_RESULT
        # Why a run is due though no input changed.
        self._demanded_for = "first scan"
        # How many questions wait for the checker.
        self.waiters = 0
        # For a checker that runs only before a finish: whether its due run may start.
        self.is_released = False
        # `lifetime` ends the checker for good, and `attempt` only the run that is due or under way.
        self.lifetime = anyio.CancelScope()
        self.attempt = anyio.CancelScope()

        # The latest run.
        self._latest = _LatestRun(self._demanded_for)
        self.running_since: float | None = None
        self.duration: float | None = None
        # The result of the last run that did not fail.
        self.result: Result | None = None
        # The last run, until it is among the stored results.
        self.unstored: Run | None = None
        # Why the last run failed, and why the checker can't work here at all.
        self.failure = ""
        self.obstacle = ""

        # All runs so far.
        self.runs = 0
        # The runs since the last audit that built on earlier runs, even on those of an earlier daemon.
        self.warm_runs = int(self.runner.keeps_state)
        # The runs that began from the state of the nearest tree.
        self.borrowed_states = 0
        self.cold_duration = 0.0
        # If every run has failed: when the files had last changed before the first run.
        self.broken_since: int | None = None
        # The last self-audit, and the last that found the result wrong.
        self.audit: Audit | None = None
        self.correction: Audit | None = None

    # What is known.

    @property
    def current(self) -> bool:
        """Whether `result` is of the files as they were at the last sync."""
        return self.schedule.at_rest and not self.failure and not self.obstacle

    @property
    def early_result(self) -> Result | None:
        """What the run under way has reported so far, unless an input has changed since it began."""
        if not self.schedule.running or self.schedule.first_change is not None or self.inputs.dirty:
            return None
        return self._latest.early_result

    @property
    def has_reported_early(self) -> bool:
        return self._latest.early_result is not None

    @property
    def reason(self) -> str:
        return self._latest.reason

    @property
    def is_stored(self) -> bool:
        """Whether the result was taken from the store."""
        return self._latest.is_stored

    @property
    def was_dirty(self) -> bool:
        """Whether an input was touched during the last run."""
        return bool(self._last_dirty)

    @property
    def is_held(self) -> bool:
        """Whether a run is due that only `release` starts."""
        is_due = not self.schedule.running and not self.schedule.at_rest
        return self.spec.when == "stop" and is_due and not self.is_released

    @property
    def is_slow(self) -> bool:
        """Whether the last run took long, or the first run is taking long."""
        if self.duration is not None:
            return self.duration > SLOW_SECONDS
        return self.running_since is not None and time.time() - self.running_since > SLOW_SECONDS

    @property
    def needs_cold_run(self) -> bool:
        """Whether a cold run has yet to confirm the warm result."""
        return not self.spec.origin.is_opaque and self.current and bool(self.doubts.paths)

    @property
    def is_doubted_command(self) -> bool:
        """Whether this is a command that no tool describes, and a file that it may read has changed."""
        return self.spec.origin.is_opaque and bool(self.doubts.paths)

    @property
    def need(self) -> Need:
        if self.is_doubted_command:
            return max(self._need, Need.OWN_RUN)
        return self._need

    @property
    def may_reuse(self) -> bool:
        """Whether a stored result may stand in for the next run. A warm run is quicker than the search."""
        if self.need > Need.ANY_RESULT or self.spec.problem:
            return False
        return self.spec.is_ci or not self.runner.is_open

    def condition(self, edited_after: int | None = None) -> Condition:
        """A partial run is trusted only if it reached every input that changed after `edited_after`."""
        name, is_for_stop = self.spec.name, self.spec.when == "stop"
        if self.is_held:
            return Condition(name, "waiting", is_for_stop=True)
        if not self.schedule.at_rest:
            return Condition(name, "running", self._why_slow(), is_for_stop=is_for_stop)
        if self.obstacle:
            return Condition(name, "not run", self.obstacle, is_for_stop=is_for_stop)
        if self.failure or self.result is None:
            return Condition(name, "failed", self.failure, is_for_stop=is_for_stop)
        if edited_after is None or self.result.run.outcome == "complete":
            return Condition.after(self.spec, self.result.run)
        return Condition.after(self.spec, self.result.run, self.result.edits.after(edited_after))

    def variables_unlike(self, environ: Mapping[str, str]) -> list[tuple[str, str]]:
        """Returns a client's values of the variables that runs read, where they differ from the checker's."""
        own = values_of(self.variables, self.environ)
        theirs = values_of(self.variables, environ)
        differing = []
        for name in sorted(own):
            if own[name] != theirs[name]:
                differing.append((name, ascii(theirs[name])))
        return differing

    def _why_slow(self) -> str:
        if self.schedule.dirty_runs and self._last_dirty:
            return f"{some_of(sorted(self._last_dirty), 2)} changes during each run"
        if self.failure:
            return "it failed last time"
        return ""

    # What makes a run due.

    def notice(self, changes: Changes) -> None:
        self.doubts.notice(changes)
        if self.inputs.notice(changes):
            self._reschedule(self.schedule.changed(changes.at))
            # A command that runs cold has nothing to lose, and its result would be of no use.
            if self.spec.when == "stop" and self.spec.origin.is_opaque and not self.waiters:
                self._give_up_run()

    async def hurry(self, *, retry: bool) -> None:
        """Skips the debounce for a question. `retry` also repeats a run that failed or is doubted."""
        await self._drop_idle_changes()
        if retry and self.schedule.first_change is None and self.is_doubted_command:
            self.inputs.count_as_changed(self.doubts.paths)
            self._reschedule(self.schedule.changed(time.monotonic()))
        if (retry and not self.spec.problem) or self.schedule.first_change is not None:
            self._reschedule(self.schedule.asked(time.monotonic()))

    def warm_up(self) -> None:
        """Starts a tool that a stored result has left cold, so that the first edit need not wait for that."""
        if self.is_stored and self.current and self.spec.when == "edit" and not self.spec.origin.is_opaque:
            self._demand("warming up for the first edit", Need.REAL_RUN)

    def confirm(self) -> None:
        """Asks for a cold run, if the warm result is in doubt."""
        if self.doubts.paths and not self.spec.origin.is_opaque:
            self.demand_run("a cold run confirms its result", cold=True)

    def demand_run(self, reason: str, *, cold: bool = False) -> None:
        self._demand(reason, Need.COLD_RUN if cold else Need.OWN_RUN)
        self._reschedule(replace(self.schedule, urgent=True))

    def release(self) -> None:
        """Lets the due run of a checker that waits for a stop begin."""
        if self.is_held:
            self.is_released = True
            self._rescheduled.fire()
            self._changed.fire()

    async def until_due(self, debounce: Callable[[], float]) -> None:
        while True:
            start = self._next_start(debounce())
            if start is None:
                await self._rescheduled.wait()
            elif start > time.monotonic():
                await self._rescheduled.wait(start - time.monotonic())
            else:
                await self._drop_idle_changes()
                if self.failure or not self.schedule.at_rest:
                    return
                self.is_released = False

    def _demand(self, reason: str, need: Need) -> None:
        self._demanded_for = reason
        self._need = max(self._need, need)
        self._reschedule(self.schedule.changed(time.monotonic()))

    def _next_start(self, debounce: float) -> float | None:
        if self.spec.when == "stop":
            return 0.0 if self.is_released else None
        if self.spec.problem and self.schedule.at_rest:
            return None
        return self.schedule.next_start(debounce)

    async def _drop_idle_changes(self) -> None:
        """Calls off the due run if every file that was touched has its old content."""
        await self.inputs.read_ahead()
        is_due = self.schedule.first_change is not None and not self.schedule.running
        if is_due and not self._demanded_for and not self.failure and not self.inputs.has_changes():
            self._reschedule(self.schedule.nothing_changed())

    def _reschedule(self, schedule: Schedule) -> None:
        if schedule == self.schedule:
            return
        was_at_rest = self.schedule.at_rest
        self.schedule = schedule
        self._rescheduled.fire()
        if schedule.at_rest != was_at_rest:
            self._changed.fire()

    # The steps of a run.

    async def drop_state_if_needed(self) -> None:
        """Ends the tool and removes its cache, if the next run must be cold."""
        if self._need == Need.COLD_RUN:
            self._need = Need.OWN_RUN
            self.warm_runs = -1  # the run that follows adds one
            await self.runner.close(drop_cache=True)

    def begin_run(self) -> Job:
        run = _LatestRun(self._demanded_for, min(self.need, Need.OWN_RUN), self._index.last_change)
        self._latest = run
        self._demanded_for = ""
        # A cold run that was asked for just now has yet to drop the tool's state.
        if self._need != Need.COLD_RUN:
            self._need = Need.ANY_RESULT

        taken = self.inputs.take()
        run.reason = run.reason or _reason_for(taken, self._index.root)
        run.is_cold = self.spec.origin.is_opaque or not self.runner.is_open or taken.environment_changed
        if run.is_cold:
            if self.runs and not taken.changed:
                run.blames_from = self.doubts.since
            self.doubts.begin_cold_run()

        self.running_since = time.time()
        self.is_released = False
        self._reschedule(self.schedule.started())
        self._changed.fire()
        return Job(
            taken.snapshot,
            taken.changed,
            taken.environment_changed,
            self.environ,
            will_run_again=True,
            follows_dirty_run=self.was_dirty,
            moment=run.moment,
        )

    async def read_result(self, run: Run, started: int, config: Config) -> Result:
        """Reads the files that have errors. Sync after this, so that a text that is too new is dirty."""
        files = await self._read_reports(run, config)
        what_is_dropped = ascii(config.exclude) + "".join(self.spec.filters.ignored)
        return Result(
            replace(run, diagnostics=(), reads=frozenset()),
            files,
            started,
            self.inputs.edits,
            sources=self.inputs.sources,
            environment=self.inputs.environment ^ zlib.crc32(what_is_dropped.encode()),
            settings=self.inputs.settings,
            is_environment=self.inputs.is_environment,
            is_excluded=config.is_excluded,
            how_ignored=self.spec.filters.how_ignored,
            blames_from=self._latest.blames_from,
            found_errors=any(not config.is_excluded(found.file) for found in run.diagnostics),
        )

    def show_early(self, result: Result) -> None:
        self._latest.early_result = result
        self._changed.fire()

    def finish_run(self, run: Run, result: Result | None) -> None:
        """`result` is None if the run failed."""
        self.doubts.has_hidden_inputs = run.has_hidden_inputs
        if self._latest.is_cold:
            self.doubts.end_cold_run()
            self.cold_duration = time.time() - (self.running_since or time.time())

        dirty = set(self.inputs.dirty)
        is_dirty_again = bool(dirty) and dirty == self._last_dirty
        self._last_dirty = dirty
        if is_dirty_again and result is not None and not self.inputs.has_changes():
            # Twice over, the same inputs were written with the same content: the checker does that itself.
            self.result = result
        else:
            if result is not None:
                self.result = _without_files(result, dirty)
            self.inputs.check_again(dirty)

        self.unstored = None
        self.obstacle = ""
        failure = ""
        if run.is_not_run:
            self.obstacle = run.message
        elif result is None:
            failure = run.message or "gave no result"
        if result is not None and not dirty:
            self.unstored = run
        self._end_run(self._schedule_after_run(), failure, is_dirty_again=is_dirty_again)

    def resume_from_stored(self, made: Provenance) -> None:
        """Follows `finish_run`, where a stored result stood in for the run."""
        self.doubts.resume(made)
        self._latest.reason = "a stored result for the same files"
        self._latest.is_stored = True
        self.unstored = None
        self.cold_duration = math.inf if made.is_warm else made.seconds
        self.warm_runs = int(made.is_warm)
        if self.spec.when == "stop":
            self.duration = made.seconds

    def fail(self, error: BaseException) -> None:
        """Handles a fault of ours. What we knew of the inputs may be wrong, so all starts from nothing."""
        _log.error("internal error in %s", self.spec.name, exc_info=error)
        self.attempt.cancel()
        self.is_released = False
        self.inputs.close()
        self.inputs = InputTracker(self.spec, self._index)
        self._need = Need.COLD_RUN
        why = f"internal error ({type(error).__name__}); `lidar-harness status` names the log"
        self._end_run(self.schedule.nothing_changed(), why, is_dirty_again=False)

    def end_attempt(self) -> None:
        """A run that is still under way now was given up, and is due again."""
        if not self.schedule.running:
            return
        if self.running_since is not None:
            self.duration = max(self.duration or 0, time.time() - self.running_since)
        self.running_since = None
        # The run has taken its inputs, so they show no change.
        self._demand(self._latest.reason, self._latest.need)
        self._reschedule(replace(self.schedule, running=False))
        self._changed.fire()

    async def _read_reports(self, run: Run, config: Config) -> dict[str, FileReport]:
        if not run.diagnostics:
            return {}
        root, inputs, before = Path(self._index.root), self.inputs, self.result
        if before is None:
            return await anyio.to_thread.run_sync(file_reports, run, root, config.is_excluded)
        edited = inputs.edits.after(before.started)

        def is_unchanged(path: str) -> bool:
            return path not in edited and inputs.has_input(path)

        return await anyio.to_thread.run_sync(
            file_reports, run, root, config.is_excluded, before.files, is_unchanged
        )

    def _schedule_after_run(self) -> Schedule:
        if not self.inputs.has_changes() and not self._demanded_for:
            return self.schedule.nothing_changed()
        if self.schedule.first_change is None:
            return self.schedule.changed(time.monotonic())
        return self.schedule

    def _give_up_run(self) -> None:
        if self.is_released or self.schedule.running:
            self.is_released = False
            self.attempt.cancel()
            self._changed.fire()

    def _end_run(self, schedule: Schedule, failure: str, *, is_dirty_again: bool) -> None:
        if self.running_since is not None:
            self.duration = time.time() - self.running_since
            self.running_since = None
        self.failure = failure
        if not failure:
            self.broken_since = None
        else:
            _log.warning("%s failed: %s", self.spec.name, failure)
            if not self.runs:
                self.broken_since = self._latest.moment
        if self.runs:
            self.warm_runs += 1
        self.runs += 1
        self._reschedule(
            schedule.finished(time.monotonic(), failed=bool(failure), dirty_again=is_dirty_again)
        )
        self._changed.fire()


def _without_files(result: Result, dirty: set[str]) -> Result:
    if not dirty:
        return result
    files = dict(result.files)
    for path in dirty:
        files.pop(path, None)
    return replace(result, files=files, dirty=frozenset(dirty))


def _reason_for(taken: RunInputs, root: str) -> str:
    """Says for the dashboard why a run begins that nobody asked for."""
    if not taken.edited:
        return "files touched in the last run" if taken.changed else "retry"
    first = min(taken.edited)
    verb = "changed" if os.path.lexists(os.path.join(root, first)) else "removed"
    reason = f"{one_line(first, 80)} {verb}"
    if len(taken.edited) > 1:
        reason += f", and {len(taken.edited) - 1} more"
    return reason
