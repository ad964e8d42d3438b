"""What the config's [checkers.NAME] tables do to a plan."""

import contextlib
import os
import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.checking.programs import find_program, why_not_found
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec, checker_name, failed_spec
from lidar_engine.config import CONFIG_FILES, CheckerSettings, config_error, exemptions
from lidar_engine.config.mistakes import Key, did_you_mean
from lidar_engine.core import globs, shell
from lidar_engine.core.notices import TableUnused
from lidar_engine.core.places import CONFIG_NAME
from lidar_engine.planning import detection
from lidar_engine.planning.builder import PlanBuilder, plain_name
from lidar_engine.planning.ci.lines import Line
from lidar_engine.planning.ci.splitting import CommandSplitter
from lidar_engine.planning.commands import configured_spec
from lidar_engine.planning.not_run import NotRun
from lidar_engine.planning.scripts.launchers import by_name, step_name
from lidar_engine.tools import registry


def config_file(project: Project) -> str:
    in_pyproject = not project.has(CONFIG_NAME) and bool(project.config.model_fields_set)
    return CONFIG_FILES[1] if in_pyproject else CONFIG_NAME


def add_configured(builder: PlanBuilder) -> None:
    """Adds the config's own commands in place of the checkers that they name. Raises ConfigError."""
    tables = builder.project.config.checkers
    faults = {name: fault for name in tables if (fault := _fault_in_name(builder, name))}
    mistakes: list[tuple[Key, str]] = [(("checkers", name), fault) for name, fault in faults.items()]
    added: list[Spec] = []
    for name, settings in tables.items():
        covered = [spec for spec in builder.specs if applies(name, spec)]
        is_asked_for = "enabled" in settings.model_fields_set and not covered
        if name in faults:
            continue
        if not settings.enabled:
            is_unused = not covered and not _is_mentioned(builder, name) and not settings.command
            builder.notes += [TableUnused(name)] if is_unused else []
            continue
        if settings.command:
            specs = configured_specs(builder, name, settings)
        elif name.partition(":")[0] in registry.BY_NAME and (settings.cwd is not None or is_asked_for):
            specs = [s for s in covered if s.folder == settings.cwd] or _by_default(builder, name, settings)
            if not specs:
                mistakes.append((("checkers", name), "nothing is detected there; give it a `command`"))
        elif settings.cwd is not None and covered:
            specs = covered
            mistakes.append((("checkers", name, "cwd"), "a CI check moves only with a `command`"))
        else:
            if not covered and not _is_mentioned(builder, name):
                builder.notes.append(TableUnused(name))
            continue
        builder.remove(covered)
        added += specs
    if mistakes:
        file = config_file(builder.project)
        raise config_error(file, builder.project.read(file) or "", mistakes)
    builder.add(added)


def configured_specs(builder: PlanBuilder, name: str, settings: CheckerSettings) -> list[Spec]:
    project, folder, argv = builder.project, _folder(builder, name, settings), list(settings.command or ())
    file = config_file(project)
    reason = f"[checkers.{name}] in {file}"
    if len(argv) == 1 and " " in argv[0] and not project.exists(posixpath.join(folder, argv[0])):
        with contextlib.suppress(ValueError):
            argv = shell.split_command(argv[0])
    specs = None
    if not (settings.format or settings.pattern) and project.exists(folder):
        specs = _warm(builder, folder, argv, settings)
    if specs is not None:
        # They all go by the table's name, so that its other keys reach them.
        elsewhere = len({spec.folder for spec in specs}) > 1
        return [
            replace(spec, name=checker_name(name, spec.folder if elsewhere else "")).with_reason(reason)
            for spec in specs
        ]
    return [configured_spec(project, name, folder, argv, settings, file)]


def with_settings(project: Project, specs: Sequence[Spec]) -> list[Spec]:
    """Without those that are turned off. A table for `tool:folder` wins over the one for `tool`."""
    tables = sorted(project.config.checkers.items(), key=lambda item: len(item[0]))
    kept = []
    for spec in specs:
        enabled = True
        for name, settings in filter(lambda item: applies(item[0], spec), tables):
            if "enabled" in settings.model_fields_set or settings.command:
                enabled = settings.enabled
            spec = spec.with_env(settings.env)
            more = [g for g in settings.include or () if not g.startswith("!")]
            sources = tuple(dict.fromkeys([*spec.inputs.sources, *globs.as_users_write(more)]))
            inputs = replace(spec.inputs, sources=sources)
            spec = replace(spec, timeout=settings.timeout or spec.timeout, inputs=inputs)
            if "when" in settings.model_fields_set:
                spec = replace(spec, when=settings.when)
            if "sandbox" in settings.model_fields_set:
                spec = spec.with_exemption(exemptions.of_checker(name, settings))
            if settings.ignore:
                ignored = (*spec.filters.ignored, *settings.ignore)
                spec = replace(
                    spec, filters=replace(spec.filters, ignored=ignored, ignored_in=config_file(project))
                )
        if enabled:
            kept.append(spec)
    return kept


def still_not_run(builder: PlanBuilder) -> list[NotRun]:
    """Without those that the config turns off, or runs after all."""
    tables = builder.project.config.checkers
    settled = [name for name, table in tables.items() if table.command or "enabled" in table.model_fields_set]
    settled += (step_name(table.command) for table in tables.values() if table.command)
    return [
        check
        for check in builder.not_run.values()
        if not any(_applies_to_check(name, check) for name in settled)
    ]


def applies(table: str, spec: Spec) -> bool:
    """A table is named `tool`, `tool:folder`, or `tool:.` for the project's own folder alone."""
    tool, colon, folder = table.partition(":")
    own_folder = plain_name(spec).partition(":")[2] or "."
    is_here = not colon or posixpath.normpath(folder) == own_folder
    return table == spec.name or (is_here and tool in _names_of(spec))


def _names_of(spec: Spec) -> set[str]:
    """What a config may call this checker's tool: `maven` is also `mvn`, and `tsc` also `typescript`."""
    own = spec.name.partition(":")[0].partition("#")[0]
    if (tool := registry.BY_NAME.get(own)) is None:
        return {own}
    typed = posixpath.basename(spec.label.partition(" ")[0])
    found = {own, *([typed] if registry.family(typed) == tool.name else [])}
    found.update(() if own in tool.programs else tool.programs)
    return found if tool.name in tool.programs else {*found, tool.name}


def _folder(builder: PlanBuilder, name: str, settings: CheckerSettings) -> str:
    if settings.cwd is not None:
        return settings.cwd
    named = posixpath.normpath(name.partition(":")[2])
    is_folder = named != "." and builder.project.exists(named) and os.path.isdir(builder.project.root / named)
    return named if is_folder and not named.startswith(("/", "..")) else ""


def _warm(
    builder: PlanBuilder, folder: str, argv: Sequence[str], settings: CheckerSettings
) -> list[Spec] | None:
    """None unless the command does nothing but call known tools, by itself or through scripts."""
    project, program = builder.project, posixpath.basename(argv[0])
    if program in registry.BY_PROGRAM and ("/" in argv[0] or "PATH" in settings.env):
        if (path := find_program(project, folder, argv[0], settings.env)) is None:
            return [failed_spec(program, folder, shlex.join(argv), why_not_found(project, folder, argv[0]))]
        return detection.from_command(project, folder, [path, *argv[1:]])
    text = shlex.join(argv)
    commands = list(
        CommandSplitter(project, builder.workspaces).of_job([Line(text, "", 1, "", folder=folder)])
    )
    specs: list[Spec] = []
    for command in commands:
        words = by_name(command.steps[0].words) if command.is_plain and not command.computed else [""]
        step = command.steps[0] if words[0] in registry.BY_PROGRAM else None
        if step is None or (found := detection.from_command(project, step.folder, words)) is None:
            return None
        specs += [spec.with_env(dict(step.env)) for spec in found]
    return specs or None


def _by_default(builder: PlanBuilder, name: str, settings: CheckerSettings) -> list[Spec]:
    tool, folder = name.partition(":")[0], _folder(builder, name, settings)
    program = tool if tool in registry.BY_PROGRAM else registry.BY_NAME[tool].programs[0]
    if detected := [s for s in builder.detected if s.folder == folder and tool in _names_of(s)]:
        return detected
    for arguments in ([], ["check"]):
        if specs := detection.from_command(builder.project, folder, [program, *arguments]):
            return [replace(spec, name=name) for spec in specs]
    return []


def _is_mentioned(builder: PlanBuilder, name: str) -> bool:
    """Whether a table that applies to no checker is about a known tool, or a check that is not run."""
    return name in registry.BY_NAME or any(_applies_to_check(name, each) for each in builder.not_run.values())


def _applies_to_check(table: str, check: NotRun) -> bool:
    return applies(table, failed_spec(check.name, "", check.command, ""))


def _fault_in_name(builder: PlanBuilder, name: str) -> str | None:
    """A check may come and go, so only a name that looks like a slip of the keys is an error."""
    tables = builder.project.config.checkers
    commands = [other for other, settings in tables.items() if settings.command]
    names = [*registry.BY_NAME, *builder.not_run, *commands, *(plain_name(spec) for spec in builder.specs)]
    tools = {other.partition(":")[0] for other in names}
    tool = name.partition(":")[0].partition("#")[0]
    if tool in tools or "-" in tool or not (hint := did_you_mean(tool, registry.BY_NAME)):
        return None
    return f"no checker has this name; {hint}"
