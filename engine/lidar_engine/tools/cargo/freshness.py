"""Notices the edits that cargo misses: it rebuilds only for a file whose mtime is later than the build."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Mapping, Set
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lidar_engine.core.stamps import digest

_FORMAT = 1
_SAVING_TAKES_NS = 100_000_000
_UNKNOWN = "unknown"
_FINGERPRINTS = ("*/.fingerprint/{}-" + "?" * 16, "*/*/.fingerprint/{}-" + "?" * 16, "*/build/{}")


@dataclass(slots=True)
class _LastBuild:
    format: int = _FORMAT
    digests: dict[str, str | None] = field(default_factory=dict)
    # The names of the packages on disk; the others never change.
    packages: list[str] = field(default_factory=list)
    started: int = 0
    ended: int | None = None


class Freshness:
    """What the last build saw is kept in a file, so that it outlives the daemon."""

    def __init__(self, record: Path, build_folder: Path) -> None:
        self._record = record
        self._build_folder = build_folder
        self._last = _LastBuild()

    def begin(self, known: Mapping[str, str], changed: Set[str], packages: Iterable[str]) -> None:
        """Makes cargo forget what it would wrongly take as fresh. `known`: digests by absolute path."""
        self._load()
        self._last.digests |= dict.fromkeys(changed & self._last.digests.keys(), _UNKNOWN)
        now = {path: digest(path) for path in self._last.digests.keys() - known.keys()} | dict(known)
        if any(now[path] != was and self._looks_old(path) for path, was in self._last.digests.items()):
            self.forget_local_builds()
        self._last = _LastBuild(_FORMAT, now, sorted({*self._last.packages, *packages}), time.time_ns())
        self._save()

    def end(self, files_read: set[str], packages: Iterable[str]) -> None:
        self._last.digests |= {path: digest(path) for path in files_read - self._last.digests.keys()}
        self._last.packages = sorted({*self._last.packages, *packages})
        self._last.ended = time.time_ns()
        self._save()

    def distrust(self, paths: Iterable[str]) -> None:
        """A build may have read other versions of these than the ones noted."""
        self._load()
        self._last.digests |= dict.fromkeys(paths, _UNKNOWN)
        self._save()

    def _looks_old(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError:
            return False
        if status.st_mtime_ns < self._last.started:
            return True
        # An ordinary save during the build is later than whatever read the old text.
        during = self._last.ended is None or status.st_mtime_ns <= self._last.ended
        return during and status.st_ctime_ns - status.st_mtime_ns > _SAVING_TAKES_NS

    def forget_local_builds(self) -> None:
        patterns = (pattern.format(name) for name in self._last.packages for pattern in _FINGERPRINTS)
        fingerprints = [path for pattern in patterns for path in self._build_folder.glob(pattern)]
        # None at all means a layout that we don't know.
        for folder in fingerprints or [self._build_folder]:
            shutil.rmtree(folder, ignore_errors=True)

    def _load(self) -> None:
        try:
            self._last = _LastBuild(**json.loads(self._record.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._last = _LastBuild(format=0)
        if self._last.format != _FORMAT:
            self._last = _LastBuild()
            shutil.rmtree(self._build_folder, ignore_errors=True)

    def _save(self) -> None:
        self._record.write_text(json.dumps(asdict(self._last)))
