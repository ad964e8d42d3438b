"""All of the user's projects and worktrees, as `watch --all` lists them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from lidar_engine.core.places import work_tree_of
from lidar_engine.core.text import some_of
from lidar_engine.core.whereabouts import root_of
from lidar_engine.git.command import GitError, git_now
from lidar_engine.git.history import common_folder, history_stamp, linked_worktrees, main_tree
from lidar_engine.process.memory import resident_size
from lidar_watcher import client
from lidar_watcher.protocol.answers import Overview
from lidar_watcher.protocol.requests import GetStatus

_SILENCE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class ProjectRow:
    root: str
    branch: str
    # None with no daemon, and with one that can't say.
    overview: Overview | None = None
    memory_mb: int | None = None
    # A daemon that does not answer, or checkers that have failed.
    trouble: str = ""


def all_projects() -> list[ProjectRow]:
    """Those with a daemon, and the other worktrees of their repositories. The main tree leads its own."""
    rows = {row.root: row for row in filter(None, map(_row_of_daemon, client.daemon_folders()))}
    for root in list(rows):
        inside = os.path.relpath(root, work_tree_of(root))
        for top in filter(None, (main_tree(root), *linked_worktrees(root))):
            other = os.path.normpath(f"{top}/{inside}")
            if other not in rows and os.path.isdir(other):
                rows[other] = ProjectRow(other, _branch(other))
    return sorted(rows.values(), key=_place)


def _row_of_daemon(folder: str) -> ProjectRow | None:
    try:
        with client.Connection(
            "", GetStatus(overview=True).as_message(), start=False, folder=folder
        ) as connection:
            status = connection.receive(_SILENCE_SECONDS)["result"]
    except (client.NotRunning, client.ConnectionLost):
        return None
    except client.DaemonError:
        root = root_of(folder)
        return ProjectRow(root, _branch(root), trouble="does not answer") if root else None
    failed = [row["name"] for row in status["checkers"] if row["state"] == "failed"]
    return ProjectRow(
        status["root"],
        _branch(status["root"]),
        status.get("overview"),
        round(resident_size([status["pid"]]) / 2**20),
        f"{some_of(failed, 2)} failed" if failed else "",
    )


def _place(row: ProjectRow) -> tuple[str, bool, str]:
    return common_folder(row.root) or row.root, work_tree_of(row.root) != main_tree(row.root), row.root


def _branch(root: str) -> str:
    return _branch_at(root, history_stamp(root))


@lru_cache(maxsize=256)
def _branch_at(root: str, stamp: object) -> str:
    with suppress(GitError):
        name = git_now(root, "branch", "--show-current") or git_now(root, "rev-parse", "--short", "HEAD")
        return os.fsdecode(name).strip()
    return ""
