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

_TOKENS = "LIDAR_HARNESS_STARTED_BY"


class ProcessTree:
    """One command's processes: its group, its descendants, and whatever inherited its token."""

    def __init__(self) -> None:
        self._token = secrets.token_hex(8)
        self._started = math.inf
        self._known: set[psutil.Process] = set()
        self._group: int | None = None

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        return dict(base) | {_TOKENS: f"{base.get(_TOKENS, '')} {self._token}".strip()}

    def adopt(self, pid: int, *, leads_group: bool) -> None:
        self._group = pid if leads_group else None
        with contextlib.suppress(psutil.Error):
            first = psutil.Process(pid)
            self._known.add(first)
            self._started = first.create_time() - 1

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
                    process.create_time() >= self._started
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
        is_orphan = process.ppid() in (
            1,
            os.getpid(),
            *(each.pid for each in psutil.Process().parents()),
        )
        return is_orphan and self._token in process.environ().get(_TOKENS, "")


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
