"""What the type checkers of Svelte, Astro and Angular share: each is run cold, on types made just now."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.command import CommandOptions
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems import node
from lidar_engine.ecosystems.node.traced import Notes, TracedCommand
from lidar_engine.process import Finished
from lidar_engine.source.jsonc import read_table
from lidar_engine.tools.typescript import configs


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameworkOptions(CommandOptions):
    # The command that makes the framework's types, and the folders that it fills.
    generator: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()


class FrameworkCommand(TracedCommand[FrameworkOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.hidden = self.options.generated
        self._by_generator: Notes | None = None
        self._inputs: set[str] = set()

    async def check(self, job: Job) -> Run:
        if self._by_generator is None or self._must_generate(job, self._by_generator):
            await self.empty_overlay()
            if generator := self.options.generator:
                done = await self.execute(job, generator, **dict(self.command.env))
                if done.status:
                    return Run.failed(f"could not generate its types: {self.explain(done)}")
            self._by_generator = await self.take_notes()
            # Routes and content come from the names of files of any kind.
            self._by_generator["list"] |= self._by_generator.pop("search", set()) - {str(self.setup.cwd)}
        self._inputs = set(job.snapshot)
        done = await self.run_tool(job)
        notes = await self.take_notes()
        run = await run_sync(self.read, done)
        run = run if run.outcome == "failed" else self.with_coverage(run, done, notes)
        for kind, paths in self._by_generator.items():
            notes[kind] |= paths
        return await self.with_reads(run, job, notes)

    def with_coverage(self, run: Run, done: Finished, notes: Notes) -> Run:
        """From the report of a script of ours."""
        report = _report(done)
        if unreached := report.get("unreached"):
            paths = {path and self.setup.relative(path) for path in unreached} | run.unreached
            run = Run.partial(run.diagnostics, report["why"], unreached=paths, reads=run.reads)
        return replace(run, checked=self.checked.among(list(filter(os.path.isfile, report["checked"]))))

    def _must_generate(self, job: Job, notes: Notes) -> bool:
        """Unless only sources were edited that it never looked at."""
        if job.changed is None or job.environment_changed or not self.options.generator:
            return True
        return any(
            path not in self._inputs
            or path not in job.snapshot
            or str(self.setup.root / path) in notes["read"]
            for path in job.changed
        )


def _report(done: Finished) -> dict[str, Any]:
    return read_table(done.stdout.rstrip("\n").rpartition("\n")[2])


def read_report(output: Output) -> Iterator[Diagnostic]:
    """The last line that a script of ours prints."""
    report = _report(output.done)
    if not isinstance(report.get("checked"), list):
        raise Unreadable
    for each in report["diagnostics"]:
        place = each.get("file"), each.get("line"), each.get("column")
        yield output.diagnostic(
            *place, each.get("code"), each["message"], each["level"], is_first_stage=each["early"]
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Framework(Tool):
    ecosystem: Ecosystem = node.NODE
    checker: type[Checker[Any]] = FrameworkCommand
    is_optional: bool = True
    languages: tuple[str, ...] = ("typescript",)
    extensions: str  # beside those of scripts
    settings: tuple[str, ...]  # globs, in its folder

    def inputs(self, project: Project, folder: str, tsconfigs: Sequence[str] = ()) -> Inputs:
        """What is known before a run. The run itself names whatever else it has read."""
        loaded = (configs.load(project.absolute(folder, path), project.read) for path in tsconfigs)
        chains = (project.locate(path) for config in loaded for path in config.chain)
        return node.inputs(project, folder) + Inputs(
            sources=globs.under(folder, f"**/*.{{ts,tsx,mts,cts,js,jsx,mjs,cjs,{self.extensions}}}"),
            environment=(
                *globs.under(folder, "[tj]sconfig*.json", *self.settings),
                *map(globs.escape, filter(None, chains)),
            ),
        )

    def with_problem(self, spec: Spec, project: Project, missing: str = "") -> Spec:
        """`missing` is a package that is not installed."""
        if missing:
            return replace(spec, problem=node.not_installed(project, spec.folder, missing))
        return spec if project.which("node") else replace(spec, problem=node.NO_RUNTIME)
