"""Runs a tool on each translation unit that a change reaches, and keeps the results of the others."""

import os
import shutil
import tempfile
import time
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.output import plain
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within, relative_within
from lidar_engine.core.text import one_line, plural
from lidar_engine.ecosystems.c import output
from lidar_engine.ecosystems.c.database import Database, Unit, is_module, read_database
from lidar_engine.ecosystems.c.includes import IncludeReach, Includes

# A run ends after this share of its time limit, and so keeps what it has found.
_TIME_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class UnitOptions:
    database: str
    # Files or folders, as seen from where it runs. With none, all of the database.
    targets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Result:
    found: Sequence[Diagnostic]
    reach: IncludeReach
    # Why some of its findings may be hidden, and whether even its errors may be.
    stopped: str = ""
    gave_up: bool = False


class UnitChecker(Checker[UnitOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._root = str(setup.root)
        self._database: Database | None = None
        self._results: dict[Unit, _Result] = {}
        self._includes = Includes(self._root)
        self._scratch = setup.cache / "scratch"

    @abstractmethod
    async def command_for(self, job: Job, unit: Unit, scratch: Path) -> Sequence[str]:
        """It writes only in `scratch`, where `rule` must list what it read, and it prints as `-v` does."""

    def settings_of(self, files: Iterable[str]) -> Iterable[str]:
        """What else decides the result of a unit that read these, be it there or not. Paths are absolute."""
        return ()

    def reports(self, found: Diagnostic) -> bool:
        return True

    async def check(self, job: Job) -> Run:
        started = time.time_ns()
        units, due = await run_sync(self._plan, job)
        waiting = iter(due)

        async def work() -> None:
            for unit in waiting:
                self._results[unit] = await self._compile(job, unit)

        with anyio.move_on_after(self.spec.timeout * _TIME_SHARE):
            async with anyio.create_task_group() as tasks:
                for _ in range(min(process.usable_cores(), len(due))):
                    tasks.start_soon(work)
        return await run_sync(self._conclude, job, units, started)

    def program_of(self, job: Job, unit: Unit) -> str:
        compiler = unit.argv[0]
        found = None if "/" in compiler else shutil.which(compiler, path=self.environment(job).get("PATH"))
        return os.path.normpath(os.path.join(unit.folder, found or compiler))

    def _plan(self, job: Job) -> tuple[list[Unit], list[Unit]]:
        """All units, and those to compile. The ones that an edit reached come first."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        changed = {os.path.normpath(os.path.join(self._root, path)) for path in job.changed or ()}
        if self._database is None or not changed.isdisjoint(self._database.files):
            path = os.path.normpath(os.path.join(self._root, self.options.database))
            self._database = read_database(path, self._root)
        changed = self._includes.what_changed(changed)
        places = [os.path.split(path) for path in changed]
        targets = [os.path.realpath(self.setup.cwd / path) for path in self.options.targets] or [self._root]
        units = [
            unit
            for unit in self._database.units
            if any(is_within(unit.file, target) for target in targets) and os.path.isfile(unit.file)
        ]
        earlier = {} if job.changed is None else self._results
        self._results = {
            unit: result
            for unit in units
            if (result := earlier.get(unit))
            and not (result.gave_up or result.reach.is_affected(changed, places))
        }
        modules = {unit for unit in units if unit not in self._results and is_module(unit.file)}
        units = [unit for unit in units if unit not in modules]
        due = (unit for unit in units if unit not in self._results)
        return units, sorted(due, key=lambda unit: (unit.file not in changed, unit not in earlier))

    async def _compile(self, job: Job, unit: Unit) -> _Result:
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            try:
                argv = await self.command_for(job, unit, Path(scratch))
                env = self.environment(job, PWD=unit.folder)
                done = await process.run(argv, cwd=unit.folder, env=env)
            except process.ProcessError as error:
                done = process.Finished(1, b"", f"error: {error}".encode(errors="replace"))
            return await run_sync(self._read, job, unit, done, Path(scratch, "rule"))

    def _read(self, job: Job, unit: Unit, done: process.Finished, rule: Path) -> _Result:
        text, source = f"{plain(done.stdout)}\n{plain(done.stderr)}", self.setup.relative(unit.file)
        found = list(output.read_diagnostics(text, partial(self.setup.relative, base=unit.folder), source))
        search = output.search_path(text, unit.folder)
        words = (word for word in unit.argv if word != "-Xclang")
        forced = [name for flag, name in pairwise(words) if flag in ("-include", "-imacros")]
        search += [unit.folder] if forced else []
        read = output.prerequisites(os.fsdecode(rule.read_bytes()), unit.folder) if rule.exists() else []
        gave_up = not read or any(each.code == "fatal" for each in found)
        if gave_up:
            starts = (os.path.normpath(os.path.join(folder, name)) for name in forced for folder in search)
            read = self._includes.may_read([unit.file, *starts], search)
        hard = next((each for each in found if each.is_first_stage), None)
        stopped = f"an error in {hard.file} kept it from some checks" if hard else ""
        if hard and not self.reports(hard):
            stopped = f"{source} does not compile ({hard.file}: {hard.message})"
        is_unexplained = done.status not in (0, 1) or (
            done.status and all(d.severity != "error" for d in found)
        )
        if is_unexplained or (gave_up and not hard) or "\nError parsing " in text:
            stopped, gave_up = f"on {source}, {output.first_complaint(text) or done.describe()}", True
            found = []
        others = [self.program_of(job, unit), *self.settings_of(map(os.path.normpath, [unit.file, *read]))]
        reach = self._includes.reach([path for path in read if path != os.devnull], search, others)
        return _Result(found, reach, one_line(stopped, 300), gave_up)

    def _conclude(self, job: Job, units: Sequence[Unit], started: int) -> Run:
        assert self._database is not None
        results = [self._results[unit] for unit in units if unit in self._results]
        watched = {f"{self._root}/{path}" for path in job.snapshot}
        reads = self._includes.unwatched([each.reach for each in results], watched, started)
        if old := self._database.moved_from:
            strays = (path for each in results for path in each.reach.files if is_within(path, old))
            if stray := next((p for p in strays if not is_within(p, self._root) and self._is_source(p)), ""):
                return Run.failed(f"{self.options.database} was written for {old}, and leads to {stray}")
        reads |= self._database.files | ({unit.file for unit in self._database.units} - watched)
        found = [each for result in results for each in result.found if self.reports(each)]
        stopped = [each for each in results if each.stopped]
        checked = self.checked.among(self._own_files(results))
        if len(results) < len(units):
            left = plural(len(units) - len(results), "file")
            why = f"it ran out of time with {left} to go; raise `timeout` under [checkers.{self.spec.tool}]"
            # A header may have further errors in a unit that is still to come.
            sound = {unit.file for unit in units if unit in self._results and not self._results[unit].stopped}
            reached = sound - {unit.file for unit in units if unit not in self._results}
            unstarted = {*job.snapshot} - (names := set(map(self.setup.relative, reached)))
            return Run.partial(found, why, reached=names, reads=reads, unstarted=unstarted)
        if not stopped:
            return replace(Run.complete(found, reads=reads), checked=checked)
        if len(stopped) == len(results) and not any(each.found for each in results):
            return Run.failed(stopped[0].stopped)
        unstarted = self._own_files(each for each in stopped if each.gave_up)
        unreached = self._own_files(stopped)
        run = Run.partial(found, stopped[0].stopped, unreached=unreached, reads=reads, unstarted=unstarted)
        return replace(run, checked=checked)

    def _is_source(self, path: str) -> bool:
        return self.spec.inputs.includes(os.path.basename(path))

    def _own_files(self, results: Iterable[_Result]) -> set[str]:
        files = set[str]().union(*(each.reach.files for each in results))
        return {own for path in files if (own := relative_within(path, self._root))}
