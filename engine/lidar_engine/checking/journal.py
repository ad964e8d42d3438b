"""Which files changed during a run. A tool may have cached what it found in one version under another."""

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from lidar_engine.core.stamps import CLOCK_SLACK, stamp
from lidar_engine.core.storage import write_atomically

JOURNAL_NAME = "unsettled-run.json"


class RunJournal:
    """The stamps of a run's files are on disk while it lasts, so that a killed run leaves them behind.

    Paths are absolute. Its methods block.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._stamps: dict[str, int | None] = {}
        self._reads: frozenset[str] = frozenset()
        # When the first run began that has not been settled; 0 if all have.
        self._since = 0
        self.follows_unsettled = False

    def recover(self, paths: Iterable[str]) -> frozenset[str]:
        """Returns what changed since a failed or killed run began. `paths` may be new since then."""
        try:
            self._since, self._stamps = json.loads(self._file.read_bytes())
        except FileNotFoundError:
            self._since, self._stamps = 0, {}
        except ValueError:  # cut short by a power cut
            self._since, self._stamps = 1, {}
        self.follows_unsettled = bool(self._since)
        if not self.follows_unsettled:
            return frozenset()
        return self.changed(paths)

    def begin(self, paths: Iterable[str]) -> None:
        self._stamps = {path: stamp(path) for path in {*paths, *self._reads, *self._stamps}}
        self._since = self._since or time.time_ns()
        write_atomically(self._file, json.dumps([self._since, self._stamps]).encode())

    def changed(self, reads: Iterable[str]) -> frozenset[str]:
        """Returns what changed since `begin`. The `reads` that were not known by then go by their times."""
        changed = {path for path, was in self._stamps.items() if stamp(path) != was}
        for path in reads:
            if path not in self._stamps and self._was_written(path):
                changed.add(path)
        return frozenset(changed)

    def settle(self, reads: frozenset[str]) -> None:
        """Notes that the cache has been repaired."""
        self._reads = reads
        self._file.unlink(missing_ok=True)

    def _was_written(self, path: str) -> bool:
        try:
            return os.stat(path).st_ctime_ns >= self._since - CLOCK_SLACK
        except (OSError, ValueError):
            return False
