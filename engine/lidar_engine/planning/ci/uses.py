"""A check's use of a known tool, as the warm checker that would do the same."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core import globs, shell
from lidar_engine.planning import built_in, detection
from lidar_engine.planning.ci import cargo_lines, hook_files
from lidar_engine.planning.ci.checks import Check
from lidar_engine.planning.ci.splitting import ANY_VARIABLE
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
    line, given = check.command.line, by_name(step.words)
    program = os.path.basename(given[0])
    if program not in registry.BY_PROGRAM or any(map(shell.is_computed, given)) or not check.is_enforced:
        return None
    tool = registry.BY_PROGRAM[program]
    # A toolchain is never downloaded, so the project's usual one stands in.
    words = [program, *(word for word in given[1:] if not (tool.name == "cargo" and word.startswith("+")))]
    if tool.name == "cargo" and any(map(_OTHER_PLATFORM.match, words)):
        return None
    if line.files and line.files.passes_files and not step.folder:
        if (targets := hook_files.targets(project, tool, line.files)) == []:
            return None
        words += targets or ()
    workload = workload_of(project, step.folder, words)
    if not all(path is not None and (project.has(path) or project.exists(path)) for path in workload.paths):
        return None

    own_copy = line.program or (project.absolute(step.folder, given[0]) if "/" in given[0] else "")
    is_usable = bool(own_copy) and tool.kind == "lint" and project.exists(own_copy)
    specs = detection.from_command(project, step.folder, [own_copy if is_usable else program, *words[1:]])
    has_fallback = bool(specs and line.pinned and program == "ruff" and specs[0].problem)
    if has_fallback:
        specs = detection.from_command(project, step.folder, [built_in.ruff_path(), *words[1:]])
    if not specs:
        return None

    is_other_copy = not is_usable and bool(
        own_copy or (line.pinned and not _is_version(line.pinned, specs[0]))
    )
    is_guess = is_other_copy or len(words) < len(given) or _may_differ(check, specs[0])
    lacks_formatter = bool(tool.without_formatter) and any(
        tool.without_formatter in each.argv for each in specs
    )
    does_less = lacks_formatter or any(each.extent.skips_output for each in specs)
    can_answer = check.command.is_plain and not (is_guess or does_less or check.before or check.target)
    origin = f"the `{step.via[-1]}` script in {step.manifest}" if step.via else line.origin
    specs = [spec.with_env(_variables(check, step, spec)).with_reason(origin) for spec in specs]
    return Use(check, step, words, workload, specs, can_answer, is_guess, has_fallback)


def _may_differ(check: Check, spec: Spec) -> bool:
    command, target = check.command, check.target
    matters = globs.last_match(spec.variables.names)
    has_other_variables = any(name.startswith(ANY_VARIABLE) or matters(name) for name in command.computed)
    needs_generator = spec.kind == "types" and any(each.is_generator for each in check.before)
    is_unsure_line = bool(target and target.lines and not target.has_plain_lines)
    # Its failure may be ignored, or its findings filtered.
    recipe = [line.text for line in target.lines if spec.tool in line.text] if target else []
    is_softened = any("|" in text for text in (command.text, *recipe))
    is_pinned = bool(_PINNED.search(command.text))
    return has_other_variables or needs_generator or is_unsure_line or is_softened or is_pinned


def _variables(check: Check, step: Step, spec: Spec) -> dict[str, str]:
    """Of its job's variables, those that the tool's result depends on."""
    matters = globs.last_match(spec.variables.names)
    inherited = {name: value for name, value in check.command.line.env.items() if matters(name)}
    return cargo_lines.without_denial(inherited) | dict(step.env)


def _is_version(revision: str, spec: Spec) -> bool:
    """Whether this Python linter has a hook's version. A type checker would need its packages too."""
    wanted = revision.removeprefix("v")
    if spec.kind != "lint" or spec.problem:
        return False
    if spec.argv[0] == built_in.ruff_path():
        return version("ruff") == wanted
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(spec.argv[0])))
    record = glob.escape(f"{spec.tool}-{wanted}.dist-info")
    return bool(glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/{record}"))
