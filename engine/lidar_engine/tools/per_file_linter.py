"""A linter's command that is given only the edited files, if none of its rules looks across files."""

import os
import re
from abc import abstractmethod
from collections.abc import Set
from dataclasses import replace

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import HIDDEN_LINTS, count_warnings, may_change_settings, promoted
from lidar_engine.checking.memory import OutputMemory
from lidar_engine.checking.per_file import MOST_NAMED, PerFileResults
from lidar_engine.core.model import Run
from lidar_engine.core.paths import upward
from lidar_engine.source.tree import USUALLY_BUILT
from lidar_engine.tools.linter import LinterCommand


class PerFileLinter(LinterCommand):
    # In its report, the numbers that add up to how many files it linted.
    file_counts: re.Pattern[bytes]

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._results = PerFileResults(setup.cache, HIDDEN_LINTS)
        self._is_per_file = False
        # Whether so many warnings in all files together could fail the command.
        self.has_warning_limit = False

    @abstractmethod
    async def judges_files_alone(self, job: Job) -> bool:
        """Whether it is sure that, with the present settings, no file's findings depend on another source."""

    async def check(self, job: Job) -> Run:
        run = await self._lint_edited_files(job) or await self._lint_all(job)
        return replace(run, reads=run.reads | self._build_folders(job, run))

    async def _lint_all(self, job: Job) -> Run:
        if not all(path in job.snapshot for path in job.changed or ()):
            self._listed_among = None
        done = await self.run_tool(job)
        run = await run_sync(self.read, done)
        if run.outcome == "failed":
            return run
        run = replace(run, checked=await self.files_checked(job, done))
        if job.will_run_again and self.options.configs and may_change_settings(job):
            self._is_per_file = await self.judges_files_alone(job)
        if self._is_per_file:
            self._results.keep(job, run)
        return await self.judge_warnings(job, run, done)

    async def _lint_edited_files(self, job: Job) -> Run | None:
        files = self._results.edited_files(job)
        if not self._is_per_file or not 0 < len(files) <= MOST_NAMED:
            return None
        part = await self._lint(job, files)
        if part is None:
            return None
        run = self._results.amend(part, files)
        if run is None or not self.has_warning_limit:
            return run
        return await self._judge_all_warnings(job, run)

    async def _lint(self, job: Job, files: Set[str]) -> Run | None:
        """None if it passed over one of them."""
        paths = sorted(os.path.relpath(self.setup.root / file, self.setup.cwd) for file in files)
        done = await self.run_program(job, [*self.spec.argv, *self.command.arguments.split(), "--", *paths])
        if sum(map(int, self.file_counts.findall(done.out))) != len(files):
            return None
        # Or each path that an earlier run named would be looked at again.
        self._memory = OutputMemory(self.setup)
        return await run_sync(self.read, done)

    async def _judge_all_warnings(self, job: Job, run: Run) -> Run | None:
        """The status of a run on a few files says nothing of the limit. None if the sample can't either."""
        count = count_warnings(run.diagnostics)
        if count == 0:
            return run
        fails = await self.sample_fails(job, count)
        if fails is None:
            return None
        return replace(run, diagnostics=tuple(map(promoted, run.diagnostics))) if fails else run

    def _build_folders(self, job: Job, run: Run) -> set[str]:
        """Unless it heeds git, it lints ignored build folders too, which the index leaves out."""
        paths = set()
        for file in run.checked or ():
            if file not in job.snapshot:
                for path in upward(file):
                    if not USUALLY_BUILT.isdisjoint(path.split("/")):
                        paths.add(str(self.setup.root / path))
        for name in USUALLY_BUILT:
            if not (self.setup.cwd / name).exists():
                paths.add(str(self.setup.cwd / name))
        return paths
