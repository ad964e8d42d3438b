"""Turns a tool's own list of the files that it checked into `Run.checked`."""

from collections.abc import Callable, Collection
from functools import cache
from itertools import chain

from lidar_engine.core.paths import is_within
from lidar_engine.source.languages import source_language


class CheckedFiles:
    """While the tool's list stays the same, a run costs one comparison and gets the same set."""

    def __init__(self, relative: Callable[[str], str], owns: Callable[[str], bool]) -> None:
        @cache
        @cache
        def own_source(printed: str) -> str:
            """Returns the path as the project names it, or "" if it is no source of this checker's."""
            path = relative(printed) if source_language(printed) else ""
            if is_within(path, "") and "/node_modules/" not in f"/{path}" and owns(path):
                return path
            return ""

        self._own_source = own_source
        self._lists: object = None
        self._files: frozenset[str] = frozenset()

    def among(self, *lists: Collection[str]) -> frozenset[str]:
        """Returns the checker's own sources among paths that its tool printed.

        The caller must not change a list afterwards.
        """
        if lists != self._lists:
            files = frozenset(map(self._own_source, chain(*lists))) - {""}
            self._lists = lists
            if files != self._files:
                self._files = files
        return self._files
