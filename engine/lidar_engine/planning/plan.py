"""Which checkers a project gets: from its config, its scripts and CI, a session's commands, or detection."""

import json
import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from lidar_engine.checking.access import home_of
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name, failed_spec
from lidar_engine.core.notices import CommandsLeaveOut, NoSandbox, Notice, TurnedOff
from lidar_engine.ecosystems import node
from lidar_engine.git.command import GitError, git_now
from lidar_engine.git.history import common_folder
from lidar_engine.planning import built_in, detection, not_run
from lidar_engine.planning.builder import PlanBuilder
from lidar_engine.planning.ci.routing import CheckRouter
from lidar_engine.planning.ci.sources import all_jobs
from lidar_engine.planning.examples import set_aside_uninstalled
from lidar_engine.planning.not_run import NotRun
from lidar_engine.planning.overrides import add_configured, still_not_run, with_settings
from lidar_engine.planning.requested import RefusedCommand, add_commands
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.process import sandbox

__all__ = ["Plan", "RefusedCommand", "make_plan"]

_DETECTED_SCRIPTS = ("typecheck", "type-check", "tsc", "lint")


@dataclass(frozen=True, slots=True)
class Plan:
    specs: tuple[Spec, ...]  # with unique names
    # On tables that have no effect, and on checkers that `commands` replaced.
    notes: tuple[Notice, ...] = ()
    # On the checks that are not run, and on a missing sandbox. Every front end shows these.
    warnings: tuple[Notice, ...] = ()
    not_run: tuple[NotRun, ...] = ()


def make_plan(project: Project, commands: Sequence[str] | None = None) -> Plan:
    """Returns the project's checkers, or those that a session's `commands` name.

    Raises ConfigError for a table that names no checker, and RefusedCommand.
    """
    usual = _from_checks_and_detection(project, Workspaces(project))
    add_configured(usual)
    usual.add(built_in.defaults(project, usual.specs))
    specs = _finished_specs(usual)
    if commands:
        return _plan_of_commands(commands, usual, specs)

    unrun = tuple(still_not_run(usual))
    warnings = (
        *_sandbox_warnings(),
        *dict.fromkeys(usual.warnings),
        *built_in.notices(specs),
        *not_run.notices(unrun),
    )
    return Plan(tuple(specs), tuple(dict.fromkeys(usual.notes)), warnings, unrun)


def _plan_of_commands(commands: Sequence[str], usual: PlanBuilder, usual_specs: Sequence[Spec]) -> Plan:
    asked = PlanBuilder(usual.project, usual.workspaces, usual.detected)
    add_commands(asked, commands, usual)
    specs = _finished_specs(asked)

    names = {spec.name for spec in specs}
    notes: list[Notice] = []
    if left_out := tuple(spec.name for spec in usual_specs if spec.name not in names):
        notes.append(CommandsLeaveOut(left_out))
    if turned_off := tuple(spec.name for spec in asked.specs if spec.name not in names):
        notes.append(TurnedOff(turned_off))
    notes += dict.fromkeys(asked.notes)
    unrun = tuple(still_not_run(asked))
    warnings = (*_sandbox_warnings(), *asked.warnings, *not_run.notices(unrun))
    return Plan(tuple(specs), tuple(notes), warnings, unrun)


def _sandbox_warnings() -> list[Notice]:
    if why := sandbox.why_missing():
        return [NoSandbox(why)]
    return []


def _finished_specs(builder: PlanBuilder) -> list[Spec]:
    specs = with_settings(builder.project, builder.specs)
    # A tool that follows `.gitignore` also follows git's lists outside the work tree.
    lists = Inputs(installed=_gits_own_ignore_lists(builder.project))
    for index, spec in enumerate(specs):
        if spec.inputs.is_environment(".gitignore"):
            specs[index] = replace(spec, inputs=spec.inputs + lists)
    return specs


def _gits_own_ignore_lists(project: Project) -> tuple[str, ...]:
    common = common_folder(str(project.original))
    if common is None:
        return ()
    home = home_of(project.environ)
    settings = project.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    configs = (f"{home}/.gitconfig", f"{settings}/git/config", f"{common}/config")
    users_list = f"{settings}/git/ignore"
    if any("excludesfile" in (project.read(path) or "").lower() for path in configs):
        with suppress(GitError):
            named = git_now(project.original, "config", "--path", "core.excludesFile")
            users_list = os.path.join(project.original, os.fsdecode(named).rstrip("\n"))
    return f"{common}/info/exclude", users_list


def _from_checks_and_detection(project: Project, workspaces: Workspaces) -> PlanBuilder:
    builder = PlanBuilder(project, workspaces, detection.detect_all(project))
    for folder in node.NODE.packages(project):
        if not node.scripts(project, folder):
            builder.add(_unreadable_manifest(project, folder))
    CheckRouter(builder).add(all_jobs(project), with_detected=True)
    set_aside_uninstalled(builder)
    return builder


def _unreadable_manifest(project: Project, folder: str) -> list[Spec]:
    """A half-edited package.json must not make its checkers, and their errors, vanish."""
    path = posixpath.join(folder, "package.json")
    text = project.read(path) or ""
    is_template = "{{" in path + text or "<%" in text
    if is_template or not any(f'"{name}"' in text for name in _DETECTED_SCRIPTS):
        return []
    try:
        json.loads(text)
    except RecursionError:
        fault = "is nested too deeply"
    except ValueError as error:
        fault = f"is not valid JSON: {error}"
    else:
        return []
    return [failed_spec(checker_name("package.json", folder), folder, path, f"{path} {fault}")]
