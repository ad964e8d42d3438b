"""Drives detection and warm checkers as the daemon does, without one."""

import os
from contextlib import asynccontextmanager
from pathlib import Path

from lidar_engine.checking.checker import Job
from lidar_engine.checking.project import Project
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.variables import with_variables
from lidar_engine.config import load_config
from lidar_engine.core.places import cache_folder
from lidar_engine.core.stamps import digest, stamp
from lidar_engine.planning.plan import make_plan
from lidar_engine.report.notices import describe_all
from lidar_engine.source.tree import list_files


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


class WarmChecker:
    """Like the daemon, it runs only when a declared input changed, so a missing input shows as stale."""

    def __init__(self, folder, spec, environ):
        self.root, self.spec, self.environ = folder.root, spec, environ
        # Where the daemon has them. In a temporary folder, the sandbox would let a checker write in any.
        self.runner = Runner(spec, folder.root, Path(cache_folder(folder.root), "checkers"))
        self.runs, self.early, self.last, self._seen = 0, [], None, {}

    async def check(self):
        sources = self.spec.inputs.select(list_files(str(self.root)))
        snapshot = {path: digest(f"{self.root}/{path}") for path in sources}
        now = self._unwatched() | snapshot
        changed = {path for path in now.keys() | self._seen.keys() if now.get(path) != self._seen.get(path)}
        if self.last is None or self.last.outcome == "failed" or changed:
            installed = {self._name(path) for path in self.spec.inputs.installed}
            environment = self.last is None or any(
                self.spec.inputs.is_environment(path) or path in installed or "node_modules/" in path
                for path in changed
            )
            job = Job(snapshot, frozenset(changed), environment, self.environ, self.early.append, True)
            self.last = await self.runner.run(job)
            self.runs += 1
            self._seen = self._unwatched() | snapshot
        return self.last

    def _name(self, path):
        return path.removeprefix(f"{self.root}/")

    def _unwatched(self):
        paths = (*self.spec.inputs.installed, *(self.last.reads if self.last else ()))
        return {self._name(path): stamp(path) for path in paths}


@asynccontextmanager
async def warm(folder, name, commands=None, environ=os.environ):
    specs = {spec.name: spec for spec in plan_of(folder, commands, environ).specs}
    assert name in specs, f"{name} is not among {list(specs)}"
    checker = WarmChecker(folder, with_variables(specs[name], environ), environ)
    try:
        yield checker
    finally:
        await checker.runner.close()
