"""After mere edits ruff is given only the edited files.

What it finds in a file depends on that file, on the settings, and on which files and folders exist.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import Template
from typing import cast

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.memory import OutputMemory
from lidar_engine.checking.per_file import MOST_NAMED, PerFileResults
from lidar_engine.core.model import Run
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems.python.checker import UNPARSED, PythonCommand, PythonOptions


@dataclass(frozen=True, slots=True, kw_only=True)
class RuffOptions(PythonOptions):
    # Its command line without the targets.
    words: tuple[str, ...]
    # Absolute folders in which it looks for first-party modules.
    src: tuple[str, ...]


class RuffChecker(PythonCommand):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._given = cast(RuffOptions, self.options)
        self._results = PerFileResults(setup.cache, UNPARSED)
        # What the last whole run linted beyond its inputs.
        self._unwatched: frozenset[str] = frozenset()
        self._with_wrong_mode: set[str] = set()

    def first_party_roots(self) -> Sequence[str]:
        return self._given.src

    def further_settings(self, job: Job) -> Iterator[str]:
        """Planning leaves a variable in `extend` as it is written."""
        for path in self.spec.inputs.installed:
            if "$" in path:
                folder = os.path.dirname(path.partition("$")[0])
                named = Template(path[len(folder) + 1 :]).safe_substitute(self.environment(job))
                yield os.path.normpath(os.path.join(folder, named))

    async def check(self, job: Job) -> Run:
        if not job.will_run_again:
            return await self.run_command(job, frozenset())
        survey = await self.survey(job)
        files = self._affected(self._results.edited_files(job))
        run = await self._lint_again(job, files, survey.reads) if files else None
        if run is None:
            run = await self.run_command(job, survey.reads)
            self._unwatched = run.reads - survey.reads
            self._with_wrong_mode = _with_wrong_mode(run)
            self._results.keep(job, run)
        return run

    def _affected(self, edited: frozenset[str]) -> set[str]:
        """Empty if it must lint all."""
        if not edited:
            return set()
        listed = self.listed or frozenset()
        # Whether a package lies inside another is judged among the files of one run.
        above = (folder for path in edited if path.endswith("/__init__.py") for folder in upward(path)[2:])
        files = {*edited, *listed.intersection(f"{folder}/__init__.py".lstrip("/") for folder in above)}
        files |= self._with_wrong_mode
        return files if len(files) <= MOST_NAMED else set()

    async def _lint_again(self, job: Job, files: set[str], reads: frozenset[str]) -> Run | None:
        # Or each path that an earlier run named would be looked at again.
        self._memory = OutputMemory(self.setup)
        words = [*self._given.words, *self.command.arguments.split(), "--no-force-exclude"]
        paths = [f"{self.setup.root}/{file}" for file in files]
        run = await run_sync(self.read, await self.run_program(job, [self.spec.argv[0], *words, *paths]))
        if run.outcome == "failed":
            return None
        self._with_wrong_mode = _with_wrong_mode(run)
        whole = self._results.amend(self.conclude(run.diagnostics, (), self.listed), files)
        if whole is None:
            return None
        return replace(whole, reads=reads | self._unwatched if self._unwatched else reads)


def _with_wrong_mode(run: Run) -> set[str]:
    """These files are mended by `chmod`, which is no edit, so each run lints them."""
    return {found.file for found in run.diagnostics if found.code in ("EXE001", "EXE002")}
