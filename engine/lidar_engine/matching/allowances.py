"""Bulk suppressions allow so many errors of one code in one file. A raised count silences errors."""

from collections.abc import Iterable
from functools import cached_property

from lidar_engine.core.model import Diagnostic


class Allowances:
    def __init__(self, earlier: Iterable[Diagnostic]) -> None:
        self._earlier = earlier

    def was_raised_for(self, found: Diagnostic) -> bool:
        """Otherwise a suppressed error that is new has only taken the place of one that was fixed."""
        if not found.is_suppressed:
            return False
        return found.allowance > self._counts.get((found.file, found.code), 0)

    def has(self, found: Diagnostic) -> bool:
        return (found.file, found.code) in self._counts

    @cached_property
    def _counts(self) -> dict[tuple[str, str], int]:
        return {(found.file, found.code): found.allowance for found in self._earlier}
