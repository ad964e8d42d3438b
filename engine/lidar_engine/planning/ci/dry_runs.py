"""Asks make, just, Task and poe which commands a target would run. The question is confined like a check."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lidar_engine import process
from lidar_engine.checking.confinement import Confinement
from lidar_engine.checking.output import plain
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.process import sandbox

# The flags that make it print its commands, and what it puts before each.
_ASKING = {
    "make": (("--dry-run", "--trace", "--always-make"), ""),
    "gmake": (("--dry-run", "--trace", "--always-make"), ""),
    "just": (("--dry-run",), ""),
    "task": (("--dry", "--verbose"), r"task: \[[^\]]*\] "),
    "poe": (("--dry-run",), r"Poe [=<]=?>? "),
}
_TRACE = re.compile(r"(?P<file>\S+):(?P<number>\d+): (?:update )?target '(?P<target>[^']+)'")
_MOVE = re.compile(r"g?make(?:\[\d+\])?: (?:Entering directory '(?P<folder>.*)'|.*)")
_SECONDS_EACH = 2.0
_SECONDS_IN_ALL = 4.0
_MOST_LINES = 500


@dataclass(frozen=True, slots=True)
class RecipeLine:
    text: str
    folder: str
    # For make: the target whose recipe has it, and where that recipe is.
    target: str = ""
    file: str = ""
    number: int = 1


@dataclass(slots=True)
class _Budget:
    seconds: float = _SECONDS_IN_ALL


def can_be_asked(program: str) -> bool:
    return program in _ASKING


def dry_run(context: CommandContext, words: Sequence[str]) -> Sequence[RecipeLine] | None:
    """Returns the lines that a runner's command would run.

    Gives None if the runner is missing, gives no answer, or gives none in time.
    """
    runner = context.find(words[0])
    if not runner:
        return None
    variables = tuple(context.variables().items())
    return _ask(context.project, context.folder, runner, tuple(words[1:]), variables)


@once_per_plan
def _ask(
    project: Project,
    folder: str,
    runner: str,
    arguments: tuple[str, ...],
    variables: tuple[tuple[str, str], ...],
) -> Sequence[RecipeLine] | None:
    name = os.path.basename(runner)
    flags, prefix = _ASKING[name]
    done = _run_within_budget(project, folder, [runner, *flags, *arguments], dict(variables))
    if done is None or done.status:
        return None
    said = done.stdout
    if "make" not in name:
        said += done.stderr
    printed = plain(said).replace("\\\n", " ").split("\n")
    if len(printed) > _MOST_LINES:
        return None
    return _lines(project, folder, printed, prefix)


def _run_within_budget(
    project: Project, folder: str, argv: Sequence[str], variables: Mapping[str, str]
) -> process.Finished | None:
    budget = _budget(project)
    if sandbox.why_missing() or budget.seconds <= 0:
        return None
    began = time.monotonic()
    confinement = _confinement(project)
    env = {**project.environ, **confinement.variables, "CI": "true", **variables}
    env |= {"LC_ALL": "C", "NO_COLOR": "1"}
    try:
        with confinement.enforced():
            return process.run_now(argv, cwd=project.root / folder, env=env, seconds=_SECONDS_EACH)
    except process.ProcessError:
        return None
    finally:
        budget.seconds -= time.monotonic() - began


def _lines(project: Project, folder: str, printed: Sequence[str], prefix: str) -> list[RecipeLine]:
    lines = []
    # The folder and the target of each make that is under way, outermost first.
    places = [RecipeLine("", folder)]
    for text in filter(str.strip, printed):
        if traced := _TRACE.match(text):
            file = project.locate(places[-1].folder, traced["file"]) or ""
            places[-1] = replace(places[-1], target=traced["target"], file=file, number=int(traced["number"]))
        elif (moved := _MOVE.fullmatch(text)) and moved["folder"]:
            places.append(RecipeLine("", project.locate(moved["folder"]) or ""))
        elif moved and "Leaving" in text and len(places) > 1:
            places.pop()
        elif not moved and (start := re.match(prefix, text)):
            lines.append(replace(places[-1], text=text[start.end() :].strip()))
    return lines


@once_per_plan
def _budget(project: Project) -> _Budget:
    return _Budget()


@once_per_plan
def _confinement(project: Project) -> Confinement:
    return Confinement.of(project.root, project.environ)
