"""The compiler that compile_commands.json names, be it GCC or Clang."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec, VersionSource
from lidar_engine.core.errors import UserError
from lidar_engine.core.stamps import stamp
from lidar_engine.ecosystems import c
from lidar_engine.ecosystems.c.checker import UnitChecker
from lidar_engine.ecosystems.c.database import Unit, read_database, without_precompiled_headers


class CCompiler(c.DatabaseTool):
    def detect(self, project: Project) -> Iterator[Spec]:
        return (self._spec(project, folder) for folder in c.find_projects(project))

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec | None:
        return None if arguments.targets else self._spec(project, folder)

    def _spec(self, project: Project, folder: str) -> Spec:
        spec = self.on_database(project, folder, None, Arguments())
        if spec.problem:
            return spec
        database = c.find_database(project, folder)
        try:
            first = read_database(project.absolute(database), str(project.root)).units[0]
        except UserError as error:
            return replace(spec, problem=str(error))
        if (program := self.ecosystem.find_program(project, first.folder, first.argv[0])) is None:
            return replace(spec, problem=f"{first.argv[0]}, which {database} names, is not installed")
        return replace(spec, label=f"cc, as in {database}", version=VersionSource((program, "--version")))


class CompilerChecker(UnitChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._is_clang: dict[tuple[str, int | None], bool] = {}

    async def command_for(self, job: Job, unit: Unit, scratch: Path) -> Sequence[str]:
        """Not -fsyntax-only: GCC would skip such warnings as -Wreturn-type and -Wunused-function."""
        compiler = self.program_of(job, unit)
        if (key := (compiler, stamp(compiler))) not in self._is_clang:
            self._is_clang[key] = "clang" in (await self.execute(job, [compiler, "--version"])).stdout
        ours = ["-S", "-g0", "-v", "-o", f"{scratch}/out.s", "-MD", "-MT", "out", "-MF", f"{scratch}/rule"]
        if self._is_clang[key]:
            plainly = ["-fno-caret-diagnostics", "-ferror-limit=0", "-Qunused-arguments"]
            nowhere = ["-fno-crash-diagnostics", f"-fmodules-cache-path={scratch}"]
            return [compiler, *without_precompiled_headers(unit.argv[1:]), *ours, *plainly, *nowhere]
        # A precompiled header may be older than its sources. GCC takes one only for the first include.
        return [compiler, "-include", os.devnull, *unit.argv[1:], *ours, "-fno-diagnostics-show-caret"]


TOOL = CCompiler(name="cc", ecosystem=c.C, is_optional=True, flags=Flags(), checker=CompilerChecker)
