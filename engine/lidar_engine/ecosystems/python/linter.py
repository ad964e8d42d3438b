"""Linters that are written in Python. They load plug-ins, and would walk into a virtual environment."""

import os
import posixpath
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, cast

from anyio.to_thread import run_sync

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import CommandChecker
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.targets import files_in
from lidar_engine.core import globs
from lidar_engine.core.model import Run
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python.checker import PythonChecker, PythonOptions
from lidar_engine.ecosystems.python.packages import Package
from lidar_engine.ecosystems.python.tool import PythonTool


@dataclass(frozen=True, slots=True, kw_only=True)
class LintOptions(PythonOptions):
    targets: tuple[str, ...]
    # The project's command succeeds whatever it finds, so findings are warnings.
    is_advisory: bool
    # Those that we heed ourselves: each name with its items.
    settings: tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonLinter(PythonTool):
    kind: Literal["types", "lint"] = "lint"
    is_optional: bool = True
    # The settings that its checker needs, with spaces between. Each is also a flag, which wins.
    heeded: str = ""

    @abstractmethod
    def items(self, value: Any) -> Sequence[str]:
        """Of a setting that is a list."""

    def all_settings(self, project: Project, package: Package, arguments: Arguments) -> Mapping[str, Any]:
        flags = {flag.removeprefix("--"): value or "true" for flag, value in arguments.options}
        return {**package.settings, **flags}

    def package_spec(self, project: Project, package: Package, arguments: Arguments) -> Spec:
        spec = super().package_spec(project, package, arguments)
        settings = self.all_settings(project, package, arguments)
        options = LintOptions(
            **{each.name: getattr(spec.options, each.name) for each in fields(PythonOptions)},
            targets=arguments.targets or (".",),
            is_advisory=arguments.has("--exit-zero"),
            settings=tuple((k, tuple(self.items(settings[k]))) for k in self.heeded.split() if k in settings),
        )
        # Its own environment has its plug-ins, and the package's has what the code imports.
        prefixes = (os.path.dirname(os.path.dirname(os.path.realpath(spec.argv[0]))), options.environment)
        sites = (site for prefix in filter(None, prefixes) for site in python.site_folders(project, prefix))
        scripts = (globs.escape(package.locate(target)) for target in arguments.targets)
        names = globs.under(
            package.folder, *(f"**/{posixpath.basename(p)}" for p in self.file_names(options))
        )
        inputs = spec.inputs + Inputs((*scripts, *names), installed=tuple(dict.fromkeys(sites)))
        argv = (spec.argv[0], *arguments.without("--exit-zero").flags)
        return replace(spec, argv=argv, options=options, inputs=inputs)

    def leaving_out(self, spec: Spec, folders: Sequence[str]) -> Spec:
        """Its checker names no file in them."""
        return spec

    def file_names(self, options: LintOptions) -> Sequence[str]:
        """Globs of what it lints beside Python sources."""
        return ()


class LintCommand(PythonChecker, CommandChecker[PythonOptions]):
    """Names each file to the tool."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.given = cast(LintOptions, self.options)
        self.settings = dict(self.given.settings)

    @abstractmethod
    def would_lint(self, path: str, target: str) -> bool:
        """Whether the tool would find this file in that folder. Both are as the project names them."""

    async def files(self, job: Job) -> list[str]:
        own = filter(self.owns, job.snapshot)
        return await run_sync(files_in, self.setup, own, self.given.targets, self.would_lint)

    async def lint(self, job: Job, files: Sequence[str], *flags: str, **variables: str) -> Run:
        if not files:
            return Run.complete([])
        argv = [*self.spec.argv, *self.command.arguments.split(), *flags, *files]
        run = await run_sync(self.read, await self.execute(job, argv, **variables))
        if self.given.is_advisory:
            return replace(run, diagnostics=tuple(replace(d, severity="warning") for d in run.diagnostics))
        return run
