"""Ends all that a command started, also what left its process group or lost its parent."""

import contextlib
import math
import os
import secrets
import signal
import time
from collections.abc import Mapping

import anyio
import psutil

# These aim git at one repository. Inherited from a git hook, they would send a command's own git
# calls to a place that the guard is not watching.
_AIMING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
)
_MARKS = "LIDAR_HARNESS_STARTED_BY"


class Family:
    """One command's processes: its group, its descendants, and whatever inherited its mark."""

    def __init__(self) -> None:
        self._mark = secrets.token_hex(8)
        self._born = math.inf
        self._known: set[psutil.Process] = set()
        self._group: int | None = None

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in base.items() if name not in _AIMING}
        return kept | {_MARKS: f"{base.get(_MARKS, '')} {self._mark}".strip()}

    def adopt(self, pid: int, *, leads_group: bool) -> None:
        self._group = pid if leads_group else None
        with contextlib.suppress(psutil.Error):
            first = psutil.Process(pid)
            self._known.add(first)
            self._born = first.create_time() - 1

    async def end(self, grace: float, *, detached_too: bool = True) -> None:
        """SIGTERM, then SIGKILL after `grace` seconds. A detached process has a session of its own."""
        with anyio.CancelScope(shield=True):
            members = self._members(detached_too)
            _signal(members, signal.SIGTERM)
            _signal(members, signal.SIGCONT)
            for seconds, insist in ((grace, False), (5.0, True)):
                give_up = time.monotonic() + seconds
                while members and time.monotonic() < give_up:
                    if insist:
                        _signal(members, signal.SIGKILL)
                    await anyio.sleep(0.02)
                    members = self._members(detached_too)
            # An empty group's number may be given to a stranger.
            self._group = None

    def _members(self, detached_too: bool) -> list[psutil.Process]:
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (
                    process.create_time() >= self._born
                    and process not in self._known
                    and self._belongs(process)
                ):
                    self._known.add(process)
        living = []
        for process in self._known:
            with contextlib.suppress(psutil.Error, OSError):
                wanted = detached_too or os.getsid(process.pid) in (os.getsid(0), self._group)
                if wanted and process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
        return living

    def _belongs(self, process: psutil.Process) -> bool:
        if os.getpgid(process.pid) == self._group or not self._known.isdisjoint(process.parents()):
            return True
        # An orphan goes to one of our own ancestors. Any other parent is a server that was handed the
        # command's environment, and its children are its own.
        is_orphan = process.ppid() in (1, os.getpid(), *(elder.pid for elder in psutil.Process().parents()))
        return is_orphan and self._mark in process.environ().get(_MARKS, "")


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
