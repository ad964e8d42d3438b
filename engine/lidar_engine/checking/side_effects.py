"""Which files changed while a checker ran. Only a run in a copy shows that it was the checker's doing."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from lidar_engine.core.text import some_of

WRITES_PREFIX = "Checking must not write, but"
# File times come from a clock that may lag ours by a tick.
CLOCK_SLACK = 20_000_000


def last_written(file: Path) -> int:
    """For a file that has gone, the time of the nearest folder that has not."""
    for each in (file, *file.parents):
        try:
            return os.lstat(each).st_ctime_ns
        except OSError:
            continue
    return 0


def written_between(root: Path, changed: Iterable[str], start: int, end: int) -> tuple[str, ...]:
    return tuple(sorted(path for path in changed if start - CLOCK_SLACK <= last_written(root / path) <= end))


def name_writes(checker: str, paths: Sequence[str]) -> str:
    return f"{WRITES_PREFIX} {some_of(paths, 8)} changed while {checker} ran; if you did not do that, it did."
