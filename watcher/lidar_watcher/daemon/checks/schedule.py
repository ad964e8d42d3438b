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
    restless: int = 0

    def changed(self, now: float) -> "Schedule":
        first = now if self.first_change is None else self.first_change
        return replace(
            self, first_change=first, last_change=now, restless=self.restless if self.running else 0
        )

    def nothing_changed(self) -> "Schedule":
        """What was touched turned out to have the same content."""
        return replace(self, first_change=None, urgent=False)

    def asked(self, now: float) -> "Schedule":
        """A question skips the debounce, and tries a failed checker again unless it just was."""
        pause = 0 if self.failures < 2 else min(2.0 ** min(self.failures - 2, 6), 60)
        retry = self.failures > 0 and not self.running and now >= self.ended + pause
        return replace(self, urgent=True) if retry or self.first_change is not None else self

    def started(self) -> "Schedule":
        return replace(self, running=True, first_change=None, urgent=False)

    def finished(self, now: float, *, failed: bool, disturbed_again: bool = False) -> "Schedule":
        failures, restless = (
            (self.failures + 1 if failed else 0),
            (self.restless + 1 if disturbed_again else 0),
        )
        return replace(self, running=False, ended=now, failures=failures, restless=restless)

    @property
    def at_rest(self) -> bool:
        return not self.running and not self.urgent and self.first_change is None

    def next_start(self, debounce: float) -> float | None:
        """None: not until something else happens."""
        if self.running:
            return None
        if self.urgent:
            return 0.0
        if self.first_change is None:
            return self.ended + 10 * 3.0**self.failures if 0 < self.failures <= _UNASKED_RETRIES else None
        if self.restless > 1:
            return self.ended + min(2.0 ** min(self.restless, 9), _LONGEST_PAUSE)
        return min(self.last_change + debounce, self.first_change + max(_LONGEST_DEFERRAL, 10 * debounce))
