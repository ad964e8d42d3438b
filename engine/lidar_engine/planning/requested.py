"""A session's `commands`. They come from a model, so each must name something that we would run anyway."""

import os
import re
import shlex
from collections.abc import Sequence

from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.shell import TooComplex, plain_words
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import node
from lidar_engine.planning import detection
from lidar_engine.planning.builder import PlanBuilder
from lidar_engine.planning.ci.lines import CiJob, Line
from lidar_engine.planning.ci.routing import CheckRouter
from lidar_engine.planning.overrides import config_file, configured_specs
from lidar_engine.planning.scripts.launchers import by_name
from lidar_engine.planning.scripts.steps import ScriptSplitter, Step
from lidar_engine.tools import registry

_SCRIPT_STARTS = ("typecheck", "type-check", "tsc", "lint", "check")


class RefusedCommand(UserError):
    """A command from a model is not one that we run."""


class _Refusal(Exception):
    """Why, in a few words."""


def add_commands(builder: PlanBuilder, commands: Sequence[str], usual: PlanBuilder) -> None:
    """Adds the checkers that the commands name. `usual` is the plan without commands.

    Raises RefusedCommand, which names each command that is refused.
    """
    refusals = []
    scripts: list[CiJob] = []
    for command in commands:
        try:
            scripts += _add_command(builder, command, usual)
        except (_Refusal, TooComplex) as refusal:
            refusals.append(f"Refused `{one_line(command, 120)}`: {refusal}.")
    if refusals:
        raise RefusedCommand(
            f"{' '.join(refusals)} To allow a command, add it as `command` under [checkers.NAME] in "
            f"{config_file(builder.project)}, or as a package.json script whose name starts with "
            f"{', '.join(_SCRIPT_STARTS[:-1])} or {_SCRIPT_STARTS[-1]}."
        )
    CheckRouter(builder).add(scripts, with_detected=False)


def _add_command(builder: PlanBuilder, command: str, usual: PlanBuilder) -> list[CiJob]:
    """Adds what one command names, but for its scripts, which it returns to be added together."""
    words = plain_words(command)
    if not words:
        raise _Refusal("it is empty")
    for name, settings in builder.project.config.checkers.items():
        if settings.command and (settings.command in (words, ["sh", "-c", command]) or words == [name]):
            builder.add(configured_specs(builder, name, settings))
            return []
    named = [spec for spec in usual.specs if words == [spec.name]]
    if named and words[0] not in registry.BY_PROGRAM:
        builder.add(named)
        return []
    splitter = ScriptSplitter(builder.project, builder.workspaces, trusted=False)
    for step in _permitted_steps(builder, splitter, words):
        if not step.words:  # what a task runner keeps to itself is left to detection
            builder.add(spec for spec in builder.detected if is_within(spec.folder, step.folder))
        elif step.via:
            continue
        elif specs := detection.from_command(builder.project, step.folder, by_name(step.words)):
            builder.add(specs)
        else:
            raise _Refusal("this use of the program is no check, or has a flag not known to be harmless")
    return [_script_job(builder, at, name, arguments) for at, name, arguments in splitter.started]


def _script_job(builder: PlanBuilder, at: Step, name: str, arguments: Sequence[str]) -> CiJob:
    text = shlex.join([node.package_manager(builder.project, at.folder), "run", name, "--", *arguments])
    return CiJob([Line(text, at.manifest, 1, "a command names it", name, at.folder)])


def _permitted_steps(builder: PlanBuilder, splitter: ScriptSplitter, words: Sequence[str]) -> list[Step]:
    steps = list(splitter.command(Step(""), words))
    if not steps and not splitter.started:
        raise _Refusal("it names no script that exists")
    for step in steps:
        if not step.via and step.problem:
            raise _Refusal(step.problem)
        if not step.via and step.words and by_name(step.words)[0] not in registry.BY_PROGRAM:
            raise _Refusal(f"`{step.words[0]}` is no known checker, configured command or script")
    for at, name, arguments in splitter.started:
        if not name.startswith(_SCRIPT_STARTS):
            raise _Refusal(f"the script `{name}` is not named as a check")
        if arguments:
            _check_arguments(builder, at, name, arguments)
    for path in map(_path_in, words[1:]):
        absolute = os.path.normpath(builder.project.root / os.path.expanduser(path))
        if not is_within(absolute, builder.project.root):
            raise _Refusal(f"`{path}` is outside the project")
    return steps


def _path_in(word: str) -> str:
    """Returns the part of an argument that may be a path, as in `--config=PATH` and `-cPATH`."""
    if word.startswith("-") and "=" in word:
        return word.partition("=")[2]
    return re.sub(r"^-\w", "", word)


def _check_arguments(builder: PlanBuilder, at: Step, name: str, more: Sequence[str]) -> None:
    """More arguments may reach only a known tool, whose module sifts them."""
    plain = list(ScriptSplitter(builder.project, builder.workspaces).script(at, name))
    extended = list(ScriptSplitter(builder.project, builder.workspaces).script(at, name, more))
    if len(plain) == len(extended):
        changed = [step for before, step in zip(plain, extended, strict=True) if step != before]
        if all(_is_known_check(builder, step) for step in changed):
            return
    raise _Refusal(
        f"the script `{name}` takes only arguments for a known checker, with flags known to be harmless"
    )


def _is_known_check(builder: PlanBuilder, step: Step) -> bool:
    if not step.words:
        return False
    words = by_name(step.words)
    if words[0] not in registry.BY_PROGRAM:
        return False
    return bool(detection.from_command(builder.project, step.folder, words))
