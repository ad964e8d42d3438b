"""Plans a project, and runs one of its checkers on the daemon's own index and pool."""

import os
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import anyio

from lidar_engine.checking.project import Project
from lidar_engine.checking.variables import with_variables
from lidar_engine.config import load_config
from lidar_engine.core import globs
from lidar_engine.core.places import cache_folder
from lidar_engine.core.stamps import CLOCK_SLACK
from lidar_engine.planning.plan import make_plan
from lidar_engine.report.notices import describe_all
from lidar_engine.source import inotify
from lidar_engine.source.tree import list_files
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.pool import CheckerPool, Folders
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier

_MOST_RUNS_FOR_ONE_ANSWER = 5


def unconfined(checker):
    """A config for a test in which the tool itself edits the project, as a stand-in for its user."""
    return {"lidar-harness.toml": f"[checkers.{checker}]\nsandbox = false\n"}


def plan_of(folder, commands=None, environ=os.environ):
    files = set(list_files(str(folder.root)))
    return make_plan(Project(folder.root, files, load_config(folder.root), environ), commands)


def notes_of(plan):
    return tuple(describe_all(plan.notes))


def places(run):
    return [
        f"{found.file}:{found.line}"
        for found in run.diagnostics
        if not (found.output and found.is_suppressed)
    ]


class PooledChecker:
    """A checker in the daemon's pool. The pool decides whether a run is due, and the test when it starts.

    So an input that the daemon would miss shows as a stale result.
    """

    def __init__(self, pool, spec, environ):
        self.spec, self.environ = spec, environ
        self._pool = pool
        self._checker = pool.start(spec, environ)
        self._checker.waiters = 1
        self.runner = self._checker.runner
        # Its last run, and the first errors that its runs gave while they went on.
        self.last, self.early = None, []
        self._record_early_errors()

    @property
    def runs(self):
        return self._checker.runs

    async def check(self):
        """The run that would answer a question now."""
        await self.run_once()
        for _ in range(_MOST_RUNS_FOR_ONE_ANSWER):
            if self._checker.schedule.at_rest:
                return self.last
            await self.run_once()
        raise AssertionError(f"{self.spec.name} never comes to rest: {self._checker.reason}")

    async def run_once(self):
        """As `check`, but a run during which an input was written is not repeated."""
        await self._pool.sync()
        await self._checker.hurry(retry=True)
        if self._checker.failure or not self._checker.schedule.at_rest:
            # Or a file that the test has only just written could pass for one written during the run.
            await anyio.sleep(CLOCK_SLACK / 1e9)
            await self._pool._run(self._checker)
            self.last = self._pool.finished.receive_nowait().run
        return self.last

    async def check_cold(self):
        self._checker.demand_run("the test asks for it", cold=True)
        return await self.check()

    async def close(self):
        self._checker.inputs.close()
        await self.runner.close()

    def _record_early_errors(self):
        run = self.runner.run

        async def recording(job):
            return await run(replace(job, report_early=self.early.append))

        self.runner.run = recording


@asynccontextmanager
async def warm(folder, name, commands=None, environ=os.environ):
    specs = {spec.name: spec for spec in plan_of(folder, commands, environ).specs}
    assert name in specs, f"{name} is not among {list(specs)}"
    spec = with_variables(specs[name], environ)
    async with _pool_of(str(folder.root)) as pool:
        await pool.index.include(globs.folders_named(set(spec.inputs.sources)))
        checker = PooledChecker(pool, spec, environ)
        try:
            yield checker
        finally:
            await checker.close()


@asynccontextmanager
async def _pool_of(root):
    # Where the daemon has its caches. In a temporary folder, the sandbox would let a checker write in any.
    cache = Path(cache_folder(root))
    folders = Folders(cache / "checkers", cache / "repository", cache / "machine")
    no_background_runs = SimpleNamespace(start_soon=lambda *task: None)
    async with FileIndex(root, use_inotify=inotify.sees_every_write(root), own=[str(cache)]) as index:
        pool = CheckerPool(index, LiveConfig(index), folders, no_background_runs, Notifier())
        try:
            yield pool
        finally:
            await pool.close()
