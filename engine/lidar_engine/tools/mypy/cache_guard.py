"""Keeps mypy's cache honest.

mypy trusts a cached module whose file has the same size and the same mtime in whole seconds. We note
a stricter stamp for each module, and show mypy a file whose stamp moved through a copy with another mtime.
"""

import json
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from lidar_engine.core.stamps import stamp, stamp_of

_FORMAT = 1
# mypy compares each module with each copy. Past this many, starting afresh is quicker.
_MOST_COPIES = 200


class CacheGuard:
    def __init__(self, folder: Path) -> None:
        self.mypy_cache = folder / "mypy"
        self._file = folder / "stamps.json"
        self._copies = folder / "copies"
        # A file that still has this stamp is cached truly, if at all. None: never trust it.
        self._trusted: dict[str, int | None] = {}
        self._before: dict[str, int | None] = {}
        self._runs = 0
        self._started = 0

    def begin(self) -> list[str]:
        """The flags that make this run read every changed file."""
        self._started = time.time_ns()
        self._load()
        self._before = {path: stamp(path) for path in self._trusted}
        suspects = [
            path for path, now in self._before.items() if now != self._trusted[path] and os.path.isfile(path)
        ]
        if not self._trusted or len(suspects) > _MOST_COPIES:
            shutil.rmtree(self.mypy_cache, ignore_errors=True)
            self._trusted, suspects = {}, []
        # A run that is killed may have cached modules that we never heard of.
        self._file.unlink(missing_ok=True)
        shutil.rmtree(self._copies, ignore_errors=True)
        self._copies.mkdir()
        self._runs += 1
        flags = []
        for number, path in enumerate(suspects):
            copy = shutil.copyfile(path, self._copies / f"{number}{os.path.splitext(path)[1]}")
            # A time in 1970 that no earlier copy had, clear of the 0 and 1 that package stores use.
            os.utime(copy, (self._runs + 1000, self._runs + 1000))
            flags += ["--shadow-file", path, str(copy)]
        return flags

    def end(self, modules: Iterable[str], *, all_cached: bool) -> None:
        for path in modules:
            if path not in self._trusted:
                self._trusted[path] = self._stamp_if_untouched(path)
            elif all_cached:
                self._trusted[path] = self._before[path]
        self._file.write_text(json.dumps({"format": _FORMAT, "runs": self._runs, "stamps": self._trusted}))

    def _load(self) -> None:
        try:
            stored = json.loads(self._file.read_bytes())
            self._trusted = dict(stored["stamps"]) if stored["format"] == _FORMAT else {}
            self._runs = int(stored["runs"])
        except (OSError, ValueError, KeyError, TypeError):
            self._trusted = {}

    def _stamp_if_untouched(self, path: str) -> int | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        # File times lag the clock by a tick, which is less than mypy takes to start.
        return stamp_of(status) if status.st_ctime_ns < self._started else None
