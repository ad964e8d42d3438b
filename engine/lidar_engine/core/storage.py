"""Writing and pruning the small files that we keep for ourselves."""

import os
from pathlib import Path

from lidar_engine.core.stamps import last_written


def write_atomically(file: Path, data: bytes) -> None:
    """Writes a hidden draft and renames it, so that no reader finds half a file. Raises OSError."""
    draft = file.with_name(f".{os.urandom(6).hex()}")
    try:
        draft.write_bytes(data)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def newest_first(folder: Path, pattern: str = "*") -> list[Path]:
    """Returns a folder's files by when they were last written or touched, without the drafts."""
    files = [file for file in folder.glob(pattern) if not file.name.startswith(".")]
    return sorted(files, key=last_written, reverse=True)


def keep_newest(folder: Path, count: int) -> None:
    """Removes all but so many of a folder's files. Raises OSError."""
    for file in newest_first(folder)[count:]:
        file.unlink(missing_ok=True)
