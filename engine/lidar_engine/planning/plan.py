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
    """Raises ConfigError for a table that names no checker, and RefusedCommand."""
    workspaces = Workspaces(project)
    usual = _from_checks_and_detection(project, workspaces)
    add_configured(usual)
    usual.add(built_in.defaults(project, usual.specs))
    specs = _with_gits_own_ignores(project, with_settings(project, usual.specs))
    warnings: list[Notice] = [NoSandbox(sandbox.why_missing())] if sandbox.why_missing() else []
    if not commands:
        unrun = tuple(still_not_run(usual))
        warnings += [*dict.fromkeys(usual.warnings), *built_in.notices(specs), *not_run.notices(unrun)]
        return Plan(tuple(specs), tuple(dict.fromkeys(usual.notes)), tuple(warnings), unrun)
    asked = PlanBuilder(project, workspaces, usual.detected)
    add_commands(asked, commands, usual)
    chosen = _with_gits_own_ignores(project, with_settings(project, asked.specs))
    names = {spec.name for spec in chosen}
    notes: list[Notice] = []
    if left_out := tuple(spec.name for spec in specs if spec.name not in names):
        notes.append(CommandsLeaveOut(left_out))
    if turned_off := tuple(spec.name for spec in asked.specs if spec.name not in names):
        notes.append(TurnedOff(turned_off))
    notes += dict.fromkeys(asked.notes)
    unrun = tuple(still_not_run(asked))
    return Plan(tuple(chosen), tuple(notes), (*warnings, *asked.warnings, *not_run.notices(unrun)), unrun)


def _with_gits_own_ignores(project: Project, specs: Sequence[Spec]) -> list[Spec]:
    """A tool that follows `.gitignore` also follows git's lists outside the work tree."""
    common, home = common_folder(str(project.original)), home_of(project.environ)
    if common is None:
        return list(specs)
    settings = project.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    configs = (f"{home}/.gitconfig", f"{settings}/git/config", f"{common}/config")
    users_list = f"{settings}/git/ignore"
    if any("excludesfile" in (project.read(path) or "").lower() for path in configs):
        with suppress(GitError):
            named = git_now(project.original, "config", "--path", "core.excludesFile")
            users_list = os.path.join(project.original, os.fsdecode(named).rstrip("\n"))
    lists = Inputs(installed=(f"{common}/info/exclude", users_list))
    return [
        replace(spec, inputs=spec.inputs + lists) if spec.inputs.is_environment(".gitignore") else spec
        for spec in specs
    ]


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
    if not is_template and any(f'"{name}"' in text for name in _DETECTED_SCRIPTS):
        try:
            json.loads(text)
        except (ValueError, RecursionError) as error:
            fault = (
                "is nested too deeply" if isinstance(error, RecursionError) else f"is not valid JSON: {error}"
            )
            return [failed_spec(checker_name("package.json", folder), folder, path, f"{path} {fault}")]
    return []
