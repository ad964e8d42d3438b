"""A plan while it is being made: turns steps into checkers, and keeps their names unique."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.any_command import AnyOptions
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec, checker_name, failed_spec
from lidar_engine.core import shell
from lidar_engine.core.notices import (
    Cause,
    FilterDropped,
    FormatterDropped,
    Notice,
    StepLeftOut,
    StepReplaced,
)
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import node
from lidar_engine.planning import detection
from lidar_engine.planning.commands import command_spec
from lidar_engine.planning.formatting import Formatting, formats
from lidar_engine.planning.not_run import NotRun
from lidar_engine.planning.scripts.launchers import by_name, step_name
from lidar_engine.planning.scripts.purposes import programs_of, why_no_check
from lidar_engine.planning.scripts.steps import Step
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.tools import registry


@dataclass(slots=True)
class PlanBuilder:
    project: Project
    workspaces: Workspaces
    # What the tools find by themselves. It stands in for steps that we can't follow.
    detected: Sequence[Spec]
    specs: list[Spec] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    not_run: dict[str, NotRun] = field(default_factory=dict)
    formatting: list[Formatting] = field(default_factory=list)
    # The names that left-out steps would have had, which a config may still mention.
    left_out: set[str] = field(default_factory=set)
    # (folder, family of tools) where a command in the folder fanned out to other packages.
    fanned_out: set[tuple[str, str]] = field(default_factory=set)
    _by_name: dict[str, list[Spec]] = field(default_factory=dict)

    def add(self, specs: Iterable[Spec]) -> None:
        """Skips a repeat, and numbers a second checker of one name: `tsc`, `tsc#2`."""
        for spec in specs:
            name = plain_name(spec)
            namesakes = self._by_name.setdefault(name, [])
            if not any(_is_same_work(spec, other) for other in namesakes):
                self.specs.append(replace(spec, name=f"{name}#{len(namesakes) + 1}" if namesakes else name))
                namesakes.append(self.specs[-1])

    def offer(self, specs: Iterable[Spec]) -> None:
        """As `add`, but an optional checker that can't run is only named."""
        for spec in specs:
            if spec.is_optional and spec.problem:
                self.name_as_not_run(NotRun(spec.name, spec.label, spec.reason or "detected", spec.problem))
            else:
                self.add([spec])

    def name_as_not_run(self, check: NotRun) -> None:
        self.left_out.add(check.name)
        self.not_run.setdefault(check.name, check)

    def remove(self, specs: Iterable[Spec]) -> None:
        for spec in specs:
            self.specs.remove(spec)
            self._by_name[plain_name(spec)].remove(spec)

    def change(self, spec: Spec, changed: Spec) -> None:
        """It keeps its name and its place."""
        for specs in (self.specs, self._by_name[plain_name(spec)]):
            specs[specs.index(spec)] = changed

    def add_step(self, step: Step) -> None:
        self.add_from(step, self.specs_of(step))

    def add_from(self, step: Step, specs: Sequence[Spec]) -> None:
        if step.fanned_from is not None:
            tools = [spec.tool for spec in specs if spec.folder != step.fanned_from]
            self.fanned_out.update((step.fanned_from, registry.family(tool)) for tool in tools)
        self.add(specs)

    def specs_of(self, step: Step) -> list[Spec]:
        if not step.words:
            return self._detected_within(step.folder)
        name = checker_name(step_name(step.words), step.folder)
        if step.problem:
            return [failed_spec(name, step.folder, step.text, f"`{step.text}` can't run: {step.problem}")]
        argv = by_name(step.words)
        if formats(argv):
            self.formatting.append(Formatting(step.folder, tuple(argv)))
        # `go run` and `cargo run` start the project's own programs.
        if (tool := registry.BY_PROGRAM.get(argv[0])) and (argv[1:2] != ["run"] or "run" in tool.flags.verbs):
            return self._known_tool(step, name, argv)
        if cause := why_no_check(step):
            return self._leave_out(step, name, cause)
        if argv[0] not in registry.BY_PROGRAM and (inside := registry.BY_PROGRAM.keys() & programs_of(step)):
            return [
                spec
                for program in sorted(inside)
                for spec in self._stand_ins(step, program, Cause.NEEDS_SHELL)
            ]
        return [self._as_it_is(step, name)]

    def _known_tool(self, step: Step, name: str, argv: Sequence[str]) -> list[Spec]:
        is_computed = any(map(shell.is_computed, argv))
        specs = None if is_computed else detection.from_command(self.project, step.folder, argv)
        if specs is not None:
            if step.filters:
                self.notes.append(FilterDropped(_command(step)))
            lint_only = registry.BY_PROGRAM[argv[0]].without_formatter
            if lint_only and any(lint_only in spec.argv for spec in specs):
                self.notes.append(FormatterDropped(_command(step)))
            specs = [spec.with_env(dict(step.env)) for spec in specs]
            return [replace(spec, reason=_origin(step)) for spec in specs] if step.via else specs
        cause = why_no_check(step)
        flags = {word for word in argv if word.startswith("-")}
        if cause is Cause.FORMATS or not (flags or is_computed) or flags & {"--version", "--help", "--init"}:
            return self._leave_out(step, name, cause or Cause.IS_NO_CHECK)
        return self._stand_ins(step, argv[0], Cause.NEEDS_SHELL if is_computed else Cause.UNKNOWN_FLAGS)

    def _stand_ins(self, step: Step, program: str, cause: Cause) -> list[Spec]:
        """For a known tool that its record can't follow. Few print findings in a form that we read."""
        family, text = registry.family(program), one_line(step.text, 60)
        if registry.BY_PROGRAM[program].runs_as_it_is and not why_no_check(step):
            return [self._as_it_is(step, checker_name(step_name(step.words), step.folder))]
        if usual := [s for s in self._detected_within(step.folder) if registry.family(s.tool) == family]:
            self.notes.append(StepReplaced(step.text, f"the detected {usual[0].tool}", cause))
            return usual
        name = checker_name(program, step.folder)
        fix = f'give [checkers."{name}"] a `command` in the config'
        return [failed_spec(name, step.folder, step.text, f"`{text}` is not run: {cause.value}; {fix}")]

    def _as_it_is(self, step: Step, name: str) -> Spec:
        words = list(step.words)
        # Its cache keeps a file's findings though a file that it imports has changed.
        if words[1:2] == ["lint"] and words[0] == "next" and "--no-cache" not in words:
            words.append("--no-cache")
        needs_shell = step.filters or any(shell.is_computed(word) or shell.is_glob(word) for word in words)
        line = shell.join([words, *step.filters])
        package = self.workspaces.nearest(step.folder)
        spec = command_spec(
            self.project,
            name,
            step.folder,
            ["sh", "-c", line] if needs_shell else [str(word) for word in words],
            AnyOptions(config=step.manifest),
            reach=[""] if ".." in line else node.with_dependencies(self.project, package),
            # An `npx` that we could not see must not download.
            env={"npm_config_yes": "false", **dict(step.env)},
            reason=_origin(step),
        )
        about_types = any(script.startswith(("type", "tsc")) for script in step.via) or "-check" in name
        return replace(
            spec,
            label=line,
            kind="types" if about_types else "lint",
            languages=("typescript", "javascript"),
            is_step=True,
        )

    def _detected_within(self, folder: str) -> list[Spec]:
        return [spec for spec in self.detected if is_within(spec.folder, folder)]

    def _leave_out(self, step: Step, name: str, cause: Cause) -> list[Spec]:
        self.left_out.add(name)
        self.notes.append(StepLeftOut(_command(step), cause))
        return []


def plain_name(spec: Spec) -> str:
    name, mark, number = spec.name.rpartition("#")
    return name if mark and number.isdecimal() else spec.name


def duty(spec: Spec) -> tuple[str, str]:
    """Its package and its family of tools. Checkers with one duty would report the same errors."""
    return plain_name(spec).partition(":")[2], registry.family(spec.tool)


def _is_same_work(one: Spec, other: Spec) -> bool:
    is_same_call = (one.argv, one.options, one.problem) == (other.argv, other.options, other.problem)
    return one.folder == other.folder and (one.label == other.label or is_same_call)


def _origin(step: Step) -> str:
    return f"the `{step.via[-1]}` script in {step.manifest}" if step.via else "a command names it"


def _command(step: Step) -> str:
    return shell.join([step.words])
