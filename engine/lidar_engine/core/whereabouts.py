"""Which project a state folder belongs to, so that it can follow a move and go when the project has gone."""

import glob
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from lidar_engine.core.paths import upward
from lidar_engine.core.storage import write_atomically

RECORD = "project.json"
KEPT_DAYS = 30
# Written once and then left alone. The first is a linked worktree's.
_BIRTHMARKS = (".git", ".git/description", ".git/objects/info", "lidar-harness.toml")


def settle(root: str, folder: str) -> None:
    """Gives `folder` the state of the project's earlier place, if it has none, and notes whose it is."""
    identity = _identify(root)
    if identity is None:
        return
    if not os.path.exists(f"{folder}/{RECORD}"):
        for other, record in _records(os.path.dirname(folder)):
            if record["identity"] == identity and _identify(record["root"]) != identity:
                _take_over(other, folder)
                break
    with suppress(OSError):
        write_atomically(Path(folder, RECORD), json.dumps({"root": root, "identity": identity}).encode())


def root_of(folder: str) -> str | None:
    """The project that a state folder belongs to, if that is on record."""
    return next(
        (record["root"] for other, record in _records(os.path.dirname(folder)) if other == folder), None
    )


def prune_removed(projects: str) -> None:
    """Removes the state of each project that is no longer there, once it has lain unused for long enough."""
    for folder, record in _records(projects):
        with suppress(OSError):
            nearest = next(filter(os.path.lexists, upward(record["root"])))
            # Another device there means that the project's disk is merely not mounted.
            is_removed = nearest != record["root"] and os.stat(nearest).st_dev == record["identity"][0]
            if is_removed and is_old(*Path(folder).glob("*"), *Path(folder).glob("guard/*")):
                _remove_state(Path(folder))


def _remove_state(folder: Path) -> None:
    """The project may only have been moved, and a saved rollback may hold the only copy of some work."""
    if not _may_hold_wanted_work(folder):
        shutil.rmtree(folder)
        return
    for entry in folder.iterdir():
        if entry.name not in (RECORD, "guard"):
            remove = shutil.rmtree if entry.is_dir() and not entry.is_symlink() else os.unlink
            remove(entry)


def _may_hold_wanted_work(folder: Path) -> bool:
    """A worktree that its repository no longer has was not moved: the user has discarded it."""
    import sqlite3  # hooks load this module

    store = folder / "guard/saved.sqlite3"
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as db:
            if db.execute("SELECT 1 FROM moves").fetchone() is None:
                return False
            own, common, _ = json.loads(db.execute("SELECT list FROM places").fetchone()[0])
    except (sqlite3.Error, TypeError, ValueError):
        return store.exists()
    return os.path.exists(own) or not os.path.exists(common)


def is_old(*paths: Path) -> bool:
    try:
        return all(path.lstat().st_mtime < time.time() - KEPT_DAYS * 86400 for path in paths)
    except OSError:
        return False


def _identify(root: str) -> list[int] | None:
    """Device, inode, and a time that tells the folder from a later one with the same inode."""
    marks = (f"{folder}/{name}" for folder in upward(root) for name in _BIRTHMARKS)
    mark = next((m for m in marks if (os.path.isfile if m.endswith("/.git") else os.path.exists)(m)), None)
    try:
        status = os.stat(root)
        return [status.st_dev, status.st_ino, os.stat(mark).st_mtime_ns if mark else status.st_ctime_ns]
    except OSError:
        return None


def _records(projects: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in glob.glob(f"{glob.escape(projects)}/*/{RECORD}"):
        try:
            record = json.loads(Path(path).read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(record, dict) and record.get("root") and record.get("identity"):
            yield os.path.dirname(path), record


def _take_over(earlier: str, folder: str) -> None:
    # A daemon that still serves the old place ends once its socket is gone.
    with suppress(OSError):
        os.unlink(f"{earlier}/socket")
    try:
        os.rename(earlier, folder)
    except OSError:  # `folder` is in use already; saved rollbacks are a user's work, so they come anyway
        with suppress(OSError):
            os.rename(f"{earlier}/guard", f"{folder}/guard")
