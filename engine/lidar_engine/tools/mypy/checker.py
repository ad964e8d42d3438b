"""One mypy process a run. Its daemon, dmypy, is barely faster and can disagree with a cold run."""

import os
from dataclasses import replace
from functools import cache, partial

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems.python.checker import PythonChecker
from lidar_engine.tools.mypy.cache_guard import CacheGuard
from lidar_engine.tools.mypy.ignored import is_ignored
from lidar_engine.tools.mypy.output import modules_read, modules_silenced, read_run

# These override the config. The verbose log is how we learn which files the result depends on.
_FLAGS = (
    "--verbose",
    "--no-pretty",
    "--no-color-output",
    "--no-error-summary",
    "--hide-error-context",
    "--show-error-codes",
    "--show-column-numbers",
    "--no-install-types",
    "--interactive",
)
_JSON = "--output=json"


class MypyChecker(PythonChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._guard = CacheGuard(setup.cache)
        self._format = [_JSON]
        self._is_ignored = cache(partial(is_ignored, self.options.ignored_modules))

    async def check(self, job: Job) -> Run:
        unwatched = await self.unwatched_sources(job)
        copies = await anyio.to_thread.run_sync(self._guard.begin)
        done = await self._run(job, copies)
        if done.status == 2 and f"unrecognized arguments: {_JSON}" in done.stderr:
            self._format = []
            done = await self._run(job, copies)
        run = read_run(done, self.setup.relative, self.options.config if self.options.is_configured else "")
        names = {path: name for path, name in modules_read(done).items() if "/mypy/typeshed/" not in path}
        cwd = str(self.setup.cwd)
        modules = {os.path.normpath(os.path.join(cwd, path)) for path in names}
        if done.status in (0, 1, 2):
            self._guard.end(modules, all_cached=run.outcome == "complete")
        prefix = f"{self.setup.root}/"
        read = {path for path in modules if path.removeprefix(prefix) not in job.snapshot}
        # What it could import but did not only matters once it appears, which its folder shows.
        folders = {path for path in unwatched if not os.path.isfile(path)}
        reported = {path for path, name in names.items() if not self._is_ignored(name)}
        installed = await self.import_path(job) if self.options.silences_installed else []
        checked = self.checked.among(reported - modules_silenced(done, names, installed))
        found = tuple(self.own(run.diagnostics))
        return replace(run, diagnostics=found, reads=frozenset(read | folders), checked=checked)

    async def _run(self, job: Job, copies: list[str]) -> process.Finished:
        program, *words = self.spec.argv
        flags = [*_FLAGS, *self._format, f"--cache-dir={self._guard.mypy_cache}", *copies]
        if self.python and not is_within(program, self.options.environment):
            flags.append(f"--python-executable={self.python}")
        # Reports that the config asks for would be written in the project.
        flags += (f"{flag}={self.setup.cache}/{flag[2:]}" for flag in self.options.reports)
        return await self.execute(job, [program, *flags, *words])
