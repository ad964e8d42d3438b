"""A check's use of a known tool, as the warm checker that would do the same."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.core import globs, shell
from lidar_engine.planning import built_in, detection
from lidar_engine.planning.ci import cargo_lines, hook_files
from lidar_engine.planning.ci.checks import Check
from lidar_engine.planning.ci.lines import Line, script_origin
from lidar_engine.planning.ci.splitting import SETS_ANYTHING
from lidar_engine.planning.ci.workloads import Workload, workload_of
from lidar_engine.planning.scripts.launchers import by_name
from lidar_engine.planning.scripts.steps import Step
from lidar_engine.tools import registry

_OTHER_PLATFORM = re.compile(r"--target(?:=|$)")
_PINNED = re.compile(r"(?:@|==)(?:\d|latest|next)")


@dataclass(frozen=True, slots=True)
class Use:
    check: Check
    step: Step
    words: Sequence[str]
    workload: Workload
    specs: Sequence[Spec]
    # The warm checker finds all that the check does, so the check need not run.
    can_answer: bool
    # It may find what the check does not: its version, its variables or its generated inputs may differ.
    is_guess: bool
    has_fallback: bool = False


def uses_of(project: Project, check: Check) -> Iterator[Use]:
    for step in check.steps:
        if step.words and not step.problem and (use := _use(project, check, step)):
            yield use


def _use(project: Project, check: Check, step: Step) -> Use | None:
    """Returns a step's use of a known tool, or None if no warm checker could do the same."""
    given = by_name(step.words)
    tool = registry.BY_PROGRAM.get(os.path.basename(given[0]))
    if tool is None or any(map(shell.is_computed, given)) or not check.is_enforced:
        return None
    line = check.command.line
    words = _words_for_checker(project, tool, given, line, step)
    if words is None:
        return None
    workload = workload_of(project, step.folder, words)
    for path in workload.paths:
        if path is None or not (project.has(path) or project.exists(path)):
            return None

    # The check may bring its own copy of the program. A type checker's would lack the project's packages.
    own_copy = line.program
    if not own_copy and "/" in given[0]:
        own_copy = project.absolute(step.folder, given[0])
    runs_own_copy = bool(own_copy) and tool.kind == "lint" and project.exists(own_copy)
    program = own_copy if runs_own_copy else words[0]
    specs = detection.from_command(project, step.folder, [program, *words[1:]])
    has_fallback = bool(specs and line.pinned and words[0] == "ruff" and specs[0].problem)
    if has_fallback:
        specs = detection.from_command(project, step.folder, [built_in.ruff_path(), *words[1:]])
    if not specs:
        return None

    is_other_copy = not runs_own_copy and (bool(own_copy) or not _has_pinned_version(line, specs[0]))
    is_guess = is_other_copy or len(words) < len(given) or _may_differ(check, specs[0])
    does_less = any(_does_less(tool, spec) for spec in specs)
    can_answer = check.command.is_plain and not (is_guess or does_less or check.before or check.target)
    origin = script_origin(step.via[-1], step.manifest) if step.via else line.origin
    specs = [spec.with_env(_variables(check, step, spec)).with_reason(origin) for spec in specs]
    return Use(check, step, words, workload, specs, can_answer, is_guess, has_fallback)


def _words_for_checker(
    project: Project, tool: Tool, given: Sequence[str], line: Line, step: Step
) -> list[str] | None:
    """Returns the command for the warm checker, or None if it is for another platform or has no files."""
    words = [os.path.basename(given[0]), *given[1:]]
    if tool.name == "cargo":
        # A toolchain is never downloaded, so the project's usual one takes its place.
        words = [word for word in words if not word.startswith("+")]
        if any(map(_OTHER_PLATFORM.match, words)):
            return None
    if line.files and line.passes_files and not step.folder:
        targets = hook_files.targets(project, tool, line.files)
        if targets == []:
            return None
        words += targets or ()
    return words


def _does_less(tool: Tool, spec: Spec) -> bool:
    """Whether the warm checker leaves out the command's check of formatting, or its output."""
    lacks_formatter = bool(tool.without_formatter) and tool.without_formatter in spec.argv
    return lacks_formatter or spec.extent.skips_output


def _may_differ(check: Check, spec: Spec) -> bool:
    """Whether the warm checker may find what the check, as the project runs it, does not."""
    command, target = check.command, check.target
    matters = globs.last_match(spec.variables.names)
    if any(name.startswith(SETS_ANYTHING) or matters(name) for name in command.computed):
        return True
    if spec.kind == "types" and any(each.is_generator for each in check.before):
        return True
    # After a `|` or `||`, its findings may be filtered or its failure ignored.
    if "|" in command.text or _PINNED.search(command.text):
        return True
    if target is None or not target.lines:
        return False
    if not target.has_plain_lines:
        return True
    return any(spec.tool in line.text and "|" in line.text for line in target.lines)


def _variables(check: Check, step: Step, spec: Spec) -> dict[str, str]:
    """Returns the job's variables that the tool's result depends on, and the step's own."""
    matters = globs.last_match(spec.variables.names)
    inherited = {name: value for name, value in check.command.line.env.items() if matters(name)}
    return cargo_lines.without_denial(inherited) | dict(step.env)


def _has_pinned_version(line: Line, spec: Spec) -> bool:
    """Whether the checker has the version that a hook pins, if it pins one.

    Only a Python linter can: a type checker would need the hook's packages too.
    """
    if not line.pinned:
        return True
    wanted = line.pinned.removeprefix("v")
    if spec.kind != "lint" or spec.problem:
        return False
    if spec.argv[0] == built_in.ruff_path():
        return version("ruff") == wanted
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(spec.argv[0])))
    record = glob.escape(f"{spec.tool}-{wanted}.dist-info")
    return bool(glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/{record}"))
