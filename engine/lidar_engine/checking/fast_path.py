"""A resident process that only saves time. A fault in it never fails a run, and a few retire it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lidar_engine.process import ProcessError

_log = logging.getLogger(__name__)
_MOST_FAULTS = 3
# Besides a dead process, what a reply of the wrong shape raises in the code that reads it.
_FAULTS = (ProcessError, OSError, ValueError, LookupError, TypeError, AttributeError)


class FastPath:
    def __init__(self, name: str, end: Callable[[], None]) -> None:
        """`name` is for the log, and `end` ends the process."""
        self._name, self._end = name, end
        self._faults = 0

    @property
    def is_usable(self) -> bool:
        return self._faults < _MOST_FAULTS

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A fault ends the block and the process, and the caller goes on after the block."""
        try:
            yield
        except _FAULTS as error:
            self.blame(f"{type(error).__name__}: {error}")

    def blame(self, fault: str) -> None:
        """Counts a fault, and ends the process."""
        _log.warning("%s was ended: %s", self._name, fault)
        self._faults += 1
        self._end()

    def retire(self) -> None:
        """For a fault that a new process would have too."""
        self._faults = _MOST_FAULTS

    def forgive(self) -> None:
        """Forgets the faults so far."""
        self._faults = 0
