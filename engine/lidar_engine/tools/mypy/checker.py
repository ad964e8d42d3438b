"""One mypy process a run. Its daemon, dmypy, can disagree with a cold run, and only gives first errors."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within, upward
from lidar_engine.ecosystems.python.checker import PythonChecker, Survey
from lidar_engine.ecosystems.python.lookups import folders_of
from lidar_engine.source.tree import is_environment
from lidar_engine.tools.mypy.cache_guard import CacheGuard
from lidar_engine.tools.mypy.dmypy import Dmypy
from lidar_engine.tools.mypy.forking import ForkServer
from lidar_engine.tools.mypy.ignored import is_ignored
from lidar_engine.tools.mypy.output import modules_read, modules_silenced, read_run, sources_given

# These override the config.
_FLAGS = (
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
    names_its_reads = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        is_foreign = not is_within(self.spec.argv[0], self.options.environment)
        self._other_python = self.python if is_foreign else ""
        self.worker: ForkServer = ForkServer(setup, self._other_python)
        self._dmypy = Dmypy(setup, lambda job: (self._argv(), self.environment(job)), self.owns)
        self._guard = CacheGuard(setup.cache, self.imports, str(setup.root))
        self._format = [_JSON]
        self._is_ignored = cache(partial(is_ignored, self.options.ignored_modules))
        self._survey_reads: frozenset[str] | None = None
        # The virtual environments that mypy has walked into, as seen from its folder.
        self._environments: set[str] = set()

    async def check(self, job: Job) -> Run:
        if self.installation_changed(job):
            self.worker.end()
            self._dmypy.end()
        return await self._dmypy.beside(job, self._check_exactly)

    async def close(self) -> None:
        await super().close()
        self._dmypy.end()

    def resident_pids(self) -> Sequence[int]:
        return [*self.worker.pids(), *self._dmypy.worker.pids()]

    async def _check_exactly(self, job: Job) -> Run:
        if job.find_nearest and self._guard.is_empty and (nearest := await job.find_nearest()):
            await run_sync(self._guard.start_from, nearest.cache)
        survey = await self.survey(job)
        copies = await run_sync(lambda: self._guard.begin(self._folders(job, survey)))
        self._environments = {
            path for path in self._environments if is_environment(f"{self.setup.cwd}/{path}")
        }
        done = await self._run(job, copies)
        if done.status == 2 and f"unrecognized arguments: {_JSON}" in done.stderr:
            self._format = []
            done = await self._run(job, copies)
        if entered := await run_sync(self._environments_entered, job, done):
            self._environments |= entered
            done = await self._run(job, copies)
        if done.status == 2:
            unparsed = (f"{self.setup.root}/{found.file}" for found in self._read(done).diagnostics)
            done = await self._run(job, copies) if self._guard.drop_comments(unparsed) else done
        return await run_sync(self._conclude, job, survey, done)

    def cached_files(self, job: Job) -> Iterable[str]:
        return job.snapshot

    async def invalidate(self, dirty: frozenset[str]) -> None:
        await run_sync(self._guard.invalidate, dirty)

    def _folders(self, job: Job, survey: Survey) -> set[str]:
        """Where a module may appear. The guard remembers those that it has been told."""
        if survey.edited is not None and survey.reads is self._survey_reads:
            return set()
        self._survey_reads = survey.reads
        root = self.setup.root
        inside = (f"{root}/{folder}" for folder in folders_of(job.snapshot))
        return {str(root), *inside, *filter(os.path.isdir, survey.reads)}

    def _environments_entered(self, job: Job, done: process.Finished) -> set[str]:
        """The virtual environments in which mypy found files to check, though nothing names those.

        Planning excludes only those that it can see: environments are not watched, and may be anywhere.
        """
        cwd, prefix = str(self.setup.cwd), f"{self.setup.root}/"
        given = (os.path.normpath(os.path.join(cwd, path)) for path in sources_given(done))
        unwatched = (path for path in given if path.removeprefix(prefix) not in job.snapshot)
        entered = set()
        # It walks into no site-packages, so files there come from `--package` or `--module`.
        for folder in {os.path.dirname(path) for path in unwatched if "-packages/" not in path}:
            named = [
                root for root in self.options.roots if is_within(folder, root) or is_within(root, folder)
            ]
            for above in upward(os.path.relpath(folder, cwd)):
                path = os.path.normpath(os.path.join(cwd, above))
                if above and is_environment(path) and not any(is_within(root, path) for root in named):
                    entered.add(above)
        return entered

    def _read(self, done: process.Finished) -> Run:
        return read_run(done, self.setup.relative, self.options.config if self.options.is_configured else "")

    def _conclude(self, job: Job, survey: Survey, done: process.Finished) -> Run:
        run = self._read(done)
        names = {path: name for path, name in modules_read(done).items() if "/mypy/typeshed/" not in path}
        cwd = str(self.setup.cwd)
        modules = {os.path.normpath(os.path.join(cwd, path)) for path in names}
        if done.status in (0, 1, 2):
            self._guard.end(modules, all_cached=run.outcome == "complete")
        prefix = f"{self.setup.root}/"
        read = {path for path in modules if path.removeprefix(prefix) not in job.snapshot}
        read |= {os.path.dirname(path) for path in read if "-packages/" in path}
        # What it could import but did not only matters once it appears, which its folder shows.
        folders = {path for path in survey.importable if not os.path.isfile(path)}
        reported = {path for path, name in names.items() if not self._is_ignored(name)}
        installed = self.import_path if self.options.silences_installed else ()
        checked = self.checked.among(reported - modules_silenced(done, names, installed))
        found = tuple(self.own(run.diagnostics))
        return replace(run, diagnostics=found, reads=survey.lookups | read | folders, checked=checked)

    async def _run(self, job: Job, copies: list[str]) -> process.Finished:
        # The verbose log is how we learn which files the result depends on.
        argv = self._argv("--verbose", *self._format, f"--cache-dir={self._guard.mypy_cache}", *copies)
        forked = await self.worker.run(argv, self.environment(job)) if job.will_run_again else None
        return forked or await self.execute(job, argv)

    def _argv(self, *more_flags: str) -> list[str]:
        program, *words = self.spec.argv
        flags = [*_FLAGS, *more_flags]
        if self._other_python:
            flags.append(f"--python-executable={self._other_python}")
        # A second copy of a module would stop it.
        foreign = [*self.setup.nested_worktrees(self.setup.cwd), *sorted(self._environments)]
        flags += (f"--exclude=^{re.escape(path)}/" for path in foreign)
        # Reports that the config asks for would be written in the project.
        flags += (f"{flag}={self.setup.cache}/{flag[2:]}" for flag in self.options.reports)
        return [program, *flags, *words]
