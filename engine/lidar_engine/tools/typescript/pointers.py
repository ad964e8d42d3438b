"""Keeps the other place that an error points to right, while the error itself is answered from memory."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import read_source
from lidar_engine.source.lines import follow_line


class Pointers:
    def __init__(self, root: Path) -> None:
        self._root = root
        # An error as the compiler gave it -> the other file's text then, and the error as it is now.
        self._known: dict[Diagnostic, tuple[str, Diagnostic]] = {}

    def followed(self, diagnostics: Iterable[Diagnostic], changed: Collection[str]) -> list[Diagnostic]:
        """Returns the errors, each pointing to the line to which its other place has moved."""
        known, self._known = self._known, {}
        read = cache(lambda path: read_source(self._root / path) or "")

        def follow(found: Diagnostic) -> Diagnostic:
            path, _, line = found.related.rpartition(":")
            text, now = known.get(found) or (read(path), found)
            if path in changed:
                now = replace(found, related=f"{path}:{follow_line(text, read(path), int(line)) or line}")
            self._known[found] = text, now
            return now

        return [follow(found) if found.related else found for found in diagnostics]
