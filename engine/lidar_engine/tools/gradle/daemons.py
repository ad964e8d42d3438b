"""Keeps hold of the Gradle daemons that our builds start. They leave our process group at once."""

import contextlib
import os
import signal

import anyio
import psutil

from lidar_engine.process import reaper

_MAIN_CLASS = "org.gradle.launcher.daemon.bootstrap.GradleDaemon"
_LOOK_EVERY = 0.1
# With a daemon running, a build seldom starts another, and each look reads the whole process table.
_LOOK_AGAIN_EVERY = 0.5
_GRACE = 3.0


class Daemons:
    """Only descendants of our own Gradle clients ever get here, so never one of the user's daemons."""

    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()

    def pids(self) -> list[int]:
        for daemon in [daemon for daemon in self._known if not _is_alive(daemon)]:
            self._known.remove(daemon)
            reaper.release(daemon.pid)
        return [daemon.pid for daemon in self._known]

    async def watch(self, client: int) -> None:
        """Runs until cancelled. A JVM takes longer to start and detach than we take to look."""
        while True:
            self.adopt_from(client)
            await anyio.sleep(_LOOK_AGAIN_EVERY if self._known else _LOOK_EVERY)

    def adopt_from(self, client: int) -> None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(client).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if child not in self._known and _MAIN_CLASS in child.cmdline():
                        self._known.add(child)
                        reaper.adopt(child.pid)  # the id of the group that it is about to lead

    async def stop(self) -> None:
        # Politely first, so that it closes the caches that it shares with the user's builds.
        for number in (signal.SIGTERM, signal.SIGKILL):
            for pid in self.pids():
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, number)
            with anyio.move_on_after(_GRACE, shield=True):
                while self.pids():
                    await anyio.sleep(0.02)


def _is_alive(daemon: psutil.Process) -> bool:
    try:
        return daemon.is_running() and daemon.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
