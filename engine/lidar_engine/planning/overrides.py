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
    if not project.has(CONFIG_NAME) and project.config.model_fields_set:
        return CONFIG_FILES[1]
    return CONFIG_NAME


def add_configured(builder: PlanBuilder) -> None:
    """Adds the config's own commands in place of the checkers that they name. Raises ConfigError."""
    tables = builder.project.config.checkers
    faults = {name: fault for name in tables if (fault := _fault_in_name(builder, name))}
    mistakes: list[tuple[Key, str]] = [(("checkers", name), fault) for name, fault in faults.items()]
    added: list[Spec] = []
    for name, settings in tables.items():
        if name in faults:
            continue
        covered = [spec for spec in builder.specs if applies(name, spec)]
        replacements = _replacements(builder, name, settings, covered, mistakes)
        if replacements is not None:
            builder.remove(covered)
            added += replacements
        elif not covered and not settings.command and not _is_mentioned(builder, name):
            builder.notes.append(TableUnused(name))
    if mistakes:
        file = config_file(builder.project)
        raise config_error(file, builder.project.read(file) or "", mistakes)
    builder.add(added)


def _replacements(
    builder: PlanBuilder,
    name: str,
    settings: CheckerSettings,
    covered: list[Spec],
    mistakes: list[tuple[Key, str]],
) -> list[Spec] | None:
    """Returns the checkers that a table puts in place of those it covers, or None if it puts none."""
    if not settings.enabled:
        return None
    if settings.command:
        return configured_specs(builder, name, settings)

    is_known_tool = name.partition(":")[0] in registry.BY_NAME
    is_asked_for = "enabled" in settings.model_fields_set and not covered
    if is_known_tool and (settings.cwd is not None or is_asked_for):
        specs = [spec for spec in covered if spec.folder == settings.cwd]
        specs = specs or _by_default(builder, name, settings)
        if not specs:
            mistakes.append((("checkers", name), "nothing is detected there; give it a `command`"))
        return specs
    if settings.cwd is not None and covered:
        mistakes.append((("checkers", name, "cwd"), "a CI check moves only with a `command`"))
        return covered
    return None


def configured_specs(builder: PlanBuilder, name: str, settings: CheckerSettings) -> list[Spec]:
    """Returns the checkers for a table's `command`: warm ones if it only calls known tools."""
    project = builder.project
    folder = _folder(builder, name, settings)
    file = config_file(project)
    argv = list(settings.command or ())
    if len(argv) == 1 and " " in argv[0] and not project.exists(posixpath.join(folder, argv[0])):
        with contextlib.suppress(ValueError):
            argv = shell.split_command(argv[0])

    warm = None
    if not (settings.format or settings.pattern) and project.exists(folder):
        warm = _warm(builder, folder, argv, settings)
    if warm is None:
        return [configured_spec(project, name, folder, argv, settings, file)]

    # They all go by the table's name, so that its other keys reach them.
    has_several_folders = len({spec.folder for spec in warm}) > 1
    specs = []
    for spec in warm:
        own_name = checker_name(name, spec.folder) if has_several_folders else name
        specs.append(replace(spec, name=own_name).with_reason(f"[checkers.{name}] in {file}"))
    return specs


def with_settings(project: Project, specs: Sequence[Spec]) -> list[Spec]:
    """Returns the specs with their tables' settings, and without those that are turned off.

    A table for `tool:folder` wins over the one for `tool`.
    """
    tables = project.config.checkers
    kept = []
    for spec in specs:
        enabled = True
        for name in sorted(tables, key=len):
            if not applies(name, spec):
                continue
            if _decides_on_running(tables[name]):
                enabled = tables[name].enabled
            spec = _with_table(project, spec, name, tables[name])
        if enabled:
            kept.append(spec)
    return kept


def _decides_on_running(settings: CheckerSettings) -> bool:
    return "enabled" in settings.model_fields_set or bool(settings.command)


def _with_table(project: Project, spec: Spec, name: str, settings: CheckerSettings) -> Spec:
    included = [pattern for pattern in settings.include or () if not pattern.startswith("!")]
    sources = dict.fromkeys([*spec.inputs.sources, *globs.as_users_write(included)])
    inputs = replace(spec.inputs, sources=tuple(sources))
    spec = replace(spec, timeout=settings.timeout or spec.timeout, inputs=inputs).with_env(settings.env)
    if "when" in settings.model_fields_set:
        spec = replace(spec, when=settings.when)
    if "sandbox" in settings.model_fields_set:
        spec = spec.with_exemption(exemptions.of_checker(name, settings))
    if settings.ignore:
        ignored = (*spec.filters.ignored, *settings.ignore)
        filters = replace(spec.filters, ignored=ignored, ignored_in=config_file(project))
        spec = replace(spec, filters=filters)
    return spec


def still_not_run(builder: PlanBuilder) -> list[NotRun]:
    """Returns the checks that are not run, without those that the config turns off or runs after all."""
    settled = []
    for name, settings in builder.project.config.checkers.items():
        if _decides_on_running(settings):
            settled.append(name)
        if settings.command:
            settled.append(step_name(settings.command))
    remaining = []
    for check in builder.not_run.values():
        if not any(_applies_to_check(name, check) for name in settled):
            remaining.append(check)
    return remaining


def applies(table: str, spec: Spec) -> bool:
    """Whether a table is about this checker. It is named `tool`, `tool:folder`, or `tool:.` for the top."""
    tool, colon, folder = table.partition(":")
    own_folder = plain_name(spec).partition(":")[2] or "."
    is_here = not colon or posixpath.normpath(folder) == own_folder
    return table == spec.name or (is_here and tool in _names_of(spec))


def _names_of(spec: Spec) -> set[str]:
    """Returns what a config may call this checker's tool: `maven` is also `mvn`, `tsc` also `typescript`."""
    own = spec.name.partition(":")[0].partition("#")[0]
    names = {own}
    tool = registry.BY_NAME.get(own)
    if tool is None:
        return names
    typed = posixpath.basename(spec.label.partition(" ")[0])
    if registry.family(typed) == tool.name:
        names.add(typed)
    if own not in tool.programs:
        names.update(tool.programs)
    if tool.name not in tool.programs:
        names.add(tool.name)
    return names


def _folder(builder: PlanBuilder, name: str, settings: CheckerSettings) -> str:
    if settings.cwd is not None:
        return settings.cwd
    named = posixpath.normpath(name.partition(":")[2])
    is_folder = named != "." and builder.project.exists(named) and os.path.isdir(builder.project.root / named)
    if is_folder and not named.startswith(("/", "..")):
        return named
    return ""


def _warm(
    builder: PlanBuilder, folder: str, argv: Sequence[str], settings: CheckerSettings
) -> list[Spec] | None:
    """Returns warm checkers if the command does nothing but call known tools, even through scripts."""
    project = builder.project
    program = posixpath.basename(argv[0])
    if program in registry.BY_PROGRAM and ("/" in argv[0] or "PATH" in settings.env):
        path = find_program(project, folder, argv[0], settings.env)
        if path is None:
            return [failed_spec(program, folder, shlex.join(argv), why_not_found(project, folder, argv[0]))]
        return detection.from_command(project, folder, [path, *argv[1:]])

    line = Line(shlex.join(argv), "", 1, "", folder=folder)
    specs: list[Spec] = []
    for command in list(CommandSplitter(project, builder.workspaces).of_job([line])):
        if not command.is_plain or command.computed:
            return None
        step = command.steps[0]
        words = by_name(step.words)
        if words[0] not in registry.BY_PROGRAM:
            return None
        found = detection.from_command(project, step.folder, words)
        if found is None:
            return None
        specs += [spec.with_env(dict(step.env)) for spec in found]
    return specs or None


def _by_default(builder: PlanBuilder, name: str, settings: CheckerSettings) -> list[Spec]:
    """Returns the checkers of a tool that a table turns on without a `command`."""
    tool = name.partition(":")[0]
    folder = _folder(builder, name, settings)
    detected = [spec for spec in builder.detected if spec.folder == folder and tool in _names_of(spec)]
    if detected:
        return detected
    program = tool if tool in registry.BY_PROGRAM else registry.BY_NAME[tool].programs[0]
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
    names = [*registry.BY_NAME, *builder.not_run, *map(plain_name, builder.specs)]
    for other, settings in builder.project.config.checkers.items():
        if settings.command:
            names.append(other)
    tool = name.partition(":")[0].partition("#")[0]
    if "-" in tool or any(other.partition(":")[0] == tool for other in names):
        return None
    if hint := did_you_mean(tool, registry.BY_NAME):
        return f"no checker has this name; {hint}"
    return None
