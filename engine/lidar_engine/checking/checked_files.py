"""Turns a tool's own list of the files that it checked into `Run.checked`."""

from collections.abc import Callable, Collection
from functools import cache

from lidar_engine.core.paths import is_within
from lidar_engine.source.languages import source_language


class CheckedFiles:
    """While the tool's list stays the same, a run costs one comparison and gets the same set."""

    def __init__(self, relative: Callable[[str], str], owns: Callable[[str], bool]) -> None:
        @cache
        def own_source(printed: str) -> str:
            path = relative(printed) if source_language(printed) else ""
            return path if is_within(path, "") and "/node_modules/" not in f"/{path}" and owns(path) else ""

        self._own_source = own_source
        self._lists: object = None
        self._files: frozenset[str] = frozenset()

    def among(self, *lists: Collection[str]) -> frozenset[str]:
        """Paths are as the tool prints them. The caller must not change a list afterwards."""
        if lists != self._lists:
            files = frozenset(filter(None, (self._own_source(path) for paths in lists for path in paths)))
            self._lists, self._files = lists, self._files if files == self._files else files
        return self._files
