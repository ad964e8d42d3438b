"""Bounds the log, and removes what has not been used for as long as sessions are kept."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from lidar_engine.core.whereabouts import is_old, prune_removed
from lidar_engine.tree.copying import remove
from lidar_engine.tree.mirror import is_abandoned

_LARGEST_LOG = 2 * 1024 * 1024


def bound_log(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > _LARGEST_LOG:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)  # in place: it is our standard error, opened for appending


def prune_unused(state: Path, cache: Path) -> None:
    """`state` and `cache` are this project's folders; those of other projects lie beside them."""
    shared = (*cache.parent.glob("*/checked/*"), *cache.parent.glob("*/turns/*"))
    for folder in (
        *cache.parent.iterdir(),
        *cache.glob("checkers/*"),
        *cache.glob("checkers/borrowing/*"),
        *shared,
    ):
        if folder != cache and is_old(folder, *folder.glob("*"), *folder.glob("*/*")):
            with suppress(OSError):
                remove(folder)
    # Mirrors are large, and worktrees come and go within days.
    for mirror in (*cache.parent.glob("*/*/mirrors/*"), *cache.parent.glob("*/*/*/mirrors/*")):
        if is_abandoned(mirror):
            with suppress(OSError):
                remove(mirror)
    prune_removed(str(state.parent))
    for folder in state.parent.iterdir():
        for content in filter(is_old, folder.glob("saved/*")):
            content.unlink(missing_ok=True)
        # By name: saved rollbacks live here too, and are a user's work.
        files = [*folder.glob("sessions.sqlite*"), *folder.glob("daemon.log*")]
        if folder != state and not (folder / "socket").exists() and is_old(*files):
            for file in files:
                file.unlink(missing_ok=True)
