"""When a checker runs next: a function of state, event and time, with no I/O and no clock of its own."""

from dataclasses import dataclass, replace

# Steady editing may put a run off for this long at most (or for ten debounces, if that is longer).
_LONGEST_DEFERRAL = 1.0
_LONGEST_PAUSE = 300.0
_UNASKED_RETRIES = 3


@dataclass(frozen=True, slots=True)
class Schedule:
    running: bool = False
    # When the first and the last unchecked change came; None if there is none.
    first_change: float | None = None
    last_change: float = 0.0
    urgent: bool = False
    ended: float = 0.0
    failures: int = 0
    # Runs in a row during which the same inputs changed: the checker may be writing them itself.
    dirty_runs: int = 0

    def changed(self, now: float) -> "Schedule":
        schedule = replace(self, last_change=now)
        if self.first_change is None:
            schedule = replace(schedule, first_change=now)
        if not self.running:
            schedule = replace(schedule, dirty_runs=0)
        return schedule

    def nothing_changed(self) -> "Schedule":
        """The files that were touched turned out to have their old content."""
        return replace(self, first_change=None, urgent=False)

    def asked(self, now: float) -> "Schedule":
        """A question skips the debounce, and tries a failed checker again unless that was just done."""
        pause = 0.0
        if self.failures > 1:
            pause = min(2.0 ** min(self.failures - 2, 6), 60)
        is_retry_due = self.failures > 0 and not self.running and now >= self.ended + pause
        if is_retry_due or self.first_change is not None:
            return replace(self, urgent=True)
        return self

    def started(self) -> "Schedule":
        return replace(self, running=True, first_change=None, urgent=False)

    def finished(self, now: float, *, failed: bool, dirty_again: bool = False) -> "Schedule":
        return replace(
            self,
            running=False,
            ended=now,
            failures=self.failures + 1 if failed else 0,
            dirty_runs=self.dirty_runs + 1 if dirty_again else 0,
        )

    @property
    def at_rest(self) -> bool:
        return not self.running and not self.urgent and self.first_change is None

    def next_start(self, debounce: float) -> float | None:
        """Returns when the next run starts, or None if it takes another event."""
        if self.running:
            return None
        if self.urgent:
            return 0.0
        if self.first_change is None:
            if 0 < self.failures <= _UNASKED_RETRIES:
                return self.ended + 10 * 3.0**self.failures
            return None
        if self.dirty_runs > 1:
            return self.ended + min(2.0 ** min(self.dirty_runs, 9), _LONGEST_PAUSE)
        return min(self.last_change + debounce, self.first_change + max(_LONGEST_DEFERRAL, 10 * debounce))
