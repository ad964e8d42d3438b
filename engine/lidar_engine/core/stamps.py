"""Cheap and sure ways to tell that a file changed."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

# File times come from a clock that may lag ours by a tick.
CLOCK_SLACK = 20_000_000
# Some file systems keep times to the second or two, so a second write can leave a stamp as it was.
COARSEST_TICK = 2_000_000_000
EXECUTABLE = "+x"


def stamp_of(status: os.stat_result) -> int:
    # ctime catches an edit whose mtime was put back; the inode catches a swap.
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def stamp(path: str) -> int | None:
    """None if there is nothing at `path`."""
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return None


def last_written(file: Path) -> int:
    """For a file that has gone, the time of the nearest folder that has not."""
    for each in (file, *file.parents):
        try:
            return os.lstat(each).st_ctime_ns
        except OSError:
            continue
    return 0


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def digest_with_mode(path: str) -> str | None:
    """`digest`, marked if the file is executable. Git keeps no more of a file's mode either."""
    found = digest(path)
    with suppress(OSError):
        return found + EXECUTABLE if found and os.stat(path).st_mode & stat.S_IXUSR else found
    return found


def digest(path: str) -> str | None:
    """Of the content; None if there is no such file. What can't or shouldn't be read goes by its stamp."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if stat.S_ISREG(status.st_mode) and status.st_size <= 16 * 1024 * 1024:
        try:
            with open(path, "rb", buffering=0) as file:
                return digest_of(file.read())
        except OSError:
            pass
    return f"stamp{stamp_of(status)}"
