"""Bulk suppressions allow so many errors of one code in one file. A raised count silences errors."""

from collections.abc import Iterable
from functools import cached_property

from lidar_engine.core.model import Diagnostic


class Allowances:
    def __init__(self, earlier: Iterable[Diagnostic]) -> None:
        self._earlier = earlier

    def was_raised_for(self, found: Diagnostic) -> bool:
        """Otherwise a suppressed error that is new has only taken the place of one that was fixed."""
        was = self._by_kind.get((found.file, found.code)) if found.is_suppressed else found
        return found.allowance > (was.allowance if was else 0)

    def was_lowered_for(self, found: Diagnostic) -> bool:
        """So far that an error which was suppressed now fails the tool."""
        was = self._by_kind.get((found.file, found.code))
        is_exposed = was is not None and was.is_suppressed and not found.is_suppressed
        return was is not None and is_exposed and found.allowance < was.allowance

    @cached_property
    def _by_kind(self) -> dict[tuple[str, str], Diagnostic]:
        return {(found.file, found.code): found for found in self._earlier if found.allowance}
