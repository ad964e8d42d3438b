"""What golangci-lint and staticcheck share. Each runs where `go vet` would: on the packages that compile."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, cast

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.access import Access
from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.command import CommandChecker, CommandOptions
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.stamps import digest, digest_of
from lidar_engine.ecosystems import go
from lidar_engine.tools.go import TOOL as GO_TOOL
from lidar_engine.tools.go.checker import GoChecker, GoOptions
from lidar_engine.tools.go.output import ListedPackage
from lidar_engine.tools.go.stores import ACCESS


@dataclass(frozen=True, slots=True)
class GoLinterOptions(GoOptions):
    # The go command that compiles the same files.
    go_argv: tuple[str, ...]
    config: str
    cache_variable: str
    # Absolute: files that decide its findings, and that its cache knows nothing of.
    rule_files: tuple[str, ...]


class GoLinterChecker(GoChecker):
    runs_go_alone = False

    def __init__(self, setup: Setup) -> None:
        self.given, self._linter = cast(GoLinterOptions, setup.spec.options), setup.spec.argv
        super().__init__(replace(setup, spec=replace(setup.spec, argv=self.given.go_argv)))
        reading = replace(setup.spec, options=CommandOptions(config=self.given.config or "go.mod"))
        self._reader = CommandChecker[CommandOptions](replace(setup, spec=reading))
        self._caches = setup.cache / "results"
        # Its time is that of the first run whose cache entries are not yet known to be sound.
        self._began = setup.cache / "began"
        self._has_run = False

    def cached_files(self, job: Job) -> Iterable[str]:
        return (*super().cached_files(job), *self.given.rule_files)

    async def invalidate(self, dirty: frozenset[str]) -> None:
        await super().invalidate(dirty)
        await run_sync(self._drop_recent_entries)

    async def check(self, job: Job) -> Run:
        if self._has_run or not self._began.exists():
            self._began.touch()
        self._has_run = True
        run = await super().check(job)
        # The compiler tells what does not compile, unless that is behind a tag.
        own = (found for found in run.diagnostics if self._build_flags or not found.is_first_stage)
        return replace(run, diagnostics=tuple(own))

    async def _vet(
        self, job: Job, wanted: Sequence[ListedPackage], broken: set[str]
    ) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """One package that does not compile would hide the findings in all."""
        sound = sorted({package.folder for package in wanted} - broken)
        if not sound:
            return [], []
        variables = self._variables(job)
        # It compiles through go, and so must use our keys in go's cache.
        flags = (*self._usual_flags(), *(f"'{flag}'" for flag in self._keys.flags()))
        variables["GOFLAGS"] = " ".join([self._settings["GOFLAGS"], *flags])
        variables["PATH"] = f"{variables['GOROOT']}/bin{os.pathsep}{job.environ.get('PATH', os.defpath)}"
        variables[self.given.cache_variable] = str(await run_sync(self._cache))
        argv = [
            *self._linter,
            *self._reader.command.arguments.split(),
            *(sound if broken else self._patterns),
        ]
        done = await process.run(argv, cwd=self.setup.cwd, env=self.environment(job) | variables)
        run = await run_sync(self._reader.read, done)
        if run.outcome == "failed":
            raise process.ProcessError(run.message)
        return list(run.diagnostics), []

    def _cache(self) -> Path:
        current = self._caches / digest_of(ascii([digest(path) for path in self.given.rule_files]).encode())
        for other in set(self._caches.glob("*")) - {current}:
            shutil.rmtree(other)
        return current

    def _drop_recent_entries(self) -> None:
        since = self._began.stat().st_mtime_ns if self._began.exists() else 0
        for entry in self._caches.glob("*/*/*"):
            if entry.stat().st_mtime_ns >= since:
                entry.unlink()


@dataclass(frozen=True, eq=False, kw_only=True)
class GoLinter(Tool):
    kind: Literal["types", "lint"] = "lint"
    ecosystem: Ecosystem = go.GO
    is_optional: bool = True
    access: Access = ACCESS
    checker: type[Checker[Any]] = GoLinterChecker
    # How to get it, as the end of a sentence, and the variable that places its cache.
    install: str
    cache_variable: str

    def program_in(self, project: Project, folder: str) -> str | None:
        """A Makefile puts it in `bin`, and `go install` in the home folder."""
        places = (self.name, f"bin/{self.name}", f"{project.environ.get('HOME', '')}/go/bin/{self.name}")
        return next(filter(None, (find_program(project, folder, place, {}) for place in places)), None)

    def linting(
        self,
        project: Project,
        folder: str,
        arguments: Arguments,
        config: str,
        settings: Inputs,
        *,
        tags: Sequence[str],
        with_tests: bool,
        rule_files: Sequence[str] = (),
    ) -> Spec:
        flags = (("-tags", ",".join(tags)),) if tags else ()
        compiling = Arguments(flags, arguments.targets, ("vet" if with_tests else "build",))
        base, program = GO_TOOL.for_arguments(project, folder, compiling), self.program_in(project, folder)
        shared = {each.name: getattr(base.options, each.name) for each in fields(GoOptions)}
        return self.spec(
            folder,
            program,
            arguments.words,
            base.inputs + settings,
            argv=(program or self.name, *arguments.verb, *arguments.flags),
            options=GoLinterOptions(
                **shared,
                go_argv=base.argv,
                config=config,
                cache_variable=self.cache_variable,
                rule_files=tuple(rule_files),
            ),
            env=base.env,
            starts=(*base.variables.programs, "go"),
            problem=base.problem if program else f"{self.name} is not installed; {self.install}",
            reason=f"{config} configures it" if config else "a command names it",
        ).leaving_out(base.filters.left_out)
