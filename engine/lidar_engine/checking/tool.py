"""All that we know of a tool, as one record."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lidar_engine.checking.access import Access
from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Checker
from lidar_engine.checking.command import Command
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.leniency import Directive, Strictness
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import (
    Extent,
    Filters,
    Inputs,
    Origin,
    Spec,
    Variables,
    VersionSource,
    checker_name,
    warning_budget,
)
from lidar_engine.core import globs


@dataclass(frozen=True, eq=False, kw_only=True)
class Tool(ABC):
    """A subclass says how it is found. Most tools need none of their own: see Linter and PythonTool."""

    name: str
    # The names that it answers to in scripts and commands, if not its own. They all find the same errors.
    aliases: tuple[str, ...] = ()
    kind: Literal["types", "lint"] = "types"
    ecosystem: Ecosystem
    flags: Flags
    # Where it is detected but can't run, as when it is not installed, it is "not run" and fails nothing.
    # Set it on every new tool: a `check` that passed before must not begin to fail.
    is_optional: bool = False
    # Globs of the variables that its result depends on, after its ecosystem's. `!` takes some out again.
    variables: str = ""
    # Where it checks fewer languages than its ecosystem has.
    languages: tuple[str, ...] = ()
    # Whether a glob in a script reaches it as it is written.
    expands_globs: bool = False
    # A flag that keeps it from checking formatting. A command that does check that then runs as well.
    without_formatter: str = ""
    access: Access = field(default_factory=Access)
    # The checker that runs it, and for a CommandChecker what to run and how to read that.
    checker: type[Checker[Any]]
    command: Command | None = None
    suppressions: tuple[Directive, ...] = ()
    strictness: Strictness | None = None

    @property
    def programs(self) -> tuple[str, ...]:
        return self.aliases or (self.name,)

    @abstractmethod
    def detect(self, project: Project) -> Iterable[Spec]:
        """Returns the checkers that the project's manifests and config files call for."""

    def from_command(self, project: Project, folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
        """Returns the checkers for `argv`, run in `folder`. Launchers such as `npx` are already removed.

        Flags that write are dropped. None if this use of the program is no check (`ruff format`, `go run`).
        """
        arguments = self.flags.sift(argv[1:])
        if arguments and (spec := self.for_arguments(project, folder, arguments)):
            return [spec]
        return None

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec | None:
        """Returns the checker for sifted arguments. A tool defines either this or `from_command`."""
        raise NotImplementedError

    def spec(
        self,
        folder: str,
        program: str | None,
        words: Sequence[str],
        inputs: Inputs,
        mentioned: Iterable[str] = (),
        *,
        reason: str = "",
        starts: Sequence[str] = (),
        **more: Any,
    ) -> Spec:
        """Returns the spec that runs `program` with `words`. A program that is missing is None.

        `mentioned` are the variables that its settings read, and `starts` the programs that it finds through
        PATH, if not its ecosystem's. `more` sets any field of the spec.
        """
        names = f"{self.ecosystem.variables} {self.variables}".split() + sorted(set(mentioned))
        usual = Spec(
            name=checker_name(self.name, folder),
            tool=self.name,
            folder=folder,
            kind=self.kind,
            label=shlex.join([self.name, *words]),
            inputs=Inputs(installed=(program,) if program else ()) + inputs,
            open=self.checker,
            command=self.command,
            argv=(program or self.name, *words),
            variables=Variables(tuple(names), tuple(starts or self.ecosystem.starts.split())),
            extent=Extent(self.languages or self.ecosystem.source_languages),
            access=self.access,
            filters=Filters(max_warnings=warning_budget(words)),
            origin=Origin(reason, is_optional=self.is_optional),
            version=VersionSource((program, "--version") if program else ()),
        )
        return replace(usual, **more)

    def not_installed(self, project: Project, folder: str, package: str = "") -> str:
        """Returns the `Spec.problem` of a tool that is missing."""
        advice = self.ecosystem.install_advice(project, folder, package or self.name)
        return f"{self.name} is not installed; {advice}"


def settings_files(project: Project, paths: Sequence[str]) -> Inputs:
    """Returns inputs in which each path counts as environment, whether it is a file of the project or not."""
    own, outside = [], []
    for path in paths:
        if project.has(path):
            own.append(globs.escape(path))
        else:
            outside.append(project.absolute(path))
    return Inputs(environment=tuple(own), installed=tuple(outside))
