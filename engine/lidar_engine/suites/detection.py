"""Which suites a project has: those of its packages, or the one that the config gives."""

import posixpath
from collections import Counter
from dataclasses import replace

from lidar_engine.checking.programs import find_program, project_path, why_not_found
from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.core.paths import is_within
from lidar_engine.planning.scripts.launchers import by_name
from lidar_engine.planning.scripts.steps import Splitter, Step
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.suites.model import Suite
from lidar_engine.suites.runners import cargo, go, jvm, node, python
from lidar_engine.suites.runners.junit import Command


def find_suites(project: Project) -> list[Suite]:
    settings = project.config.tests
    if settings.command:
        found = [_configured(project, settings.cwd or "", settings.command)]
    else:
        every = (suite for family in (python, node, go, cargo, jvm) for suite in family.detect(project))
        found = [suite for suite in dict.fromkeys(every) if is_within(suite.folder, settings.cwd or "")]
    seen: Counter[str] = Counter()
    suites = []
    for suite in found:
        env = tuple((dict(suite.env) | settings.env).items())
        suites.append(replace(suite, env=env, number=seen[suite.name]))
        seen[suite.name] += 1
    return suites


def _configured(project: Project, folder: str, argv: list[str]) -> Suite:
    settings = project.config.tests
    if not (settings.report or any("{report}" in word for word in argv)) and (
        known := _known(project, folder, argv)
    ):
        return known
    program = find_program(project, folder, argv[0], settings.env)
    search = ":".join([*project_path(project, folder), project.environ.get("PATH", "")])
    problem = "" if program else why_not_found(project, folder, argv[0])
    argv = [program or argv[0], *argv[1:]]
    return Suite(
        Command, folder, tuple(argv), (("PATH", search),), problem=problem, report=settings.report or ""
    )


def _known(project: Project, folder: str, argv: list[str]) -> Suite | None:
    """A plain command of a runner that we know. One that names another copy of it runs as it is written."""
    steps = list(Splitter(project, Workspaces(project)).command(Step(folder), argv))
    if len(steps) != 1 or not (step := steps[0]).words or step.filters or step.problem:
        return None
    if any(map(shell.is_computed, step.words)):
        return None
    words = by_name(step.words)
    suite = python.from_command(project, step.folder, words)
    if not suite:
        suite = go.from_command(project, step.folder, words) or cargo.from_command(
            project, step.folder, words
        )
    elif posixpath.isabs(step.words[0]):
        is_module = suite.runner is python.Pytest and step.words[0] != words[0] and "-m" in step.words
        own = (*step.words[: len(step.words) - len(words) + 1],) if is_module else step.words[:1]
        rest = words[1:] if suite.runner is python.Pytest else suite.argv[1:]
        suite = replace(suite, argv=(*own, *rest), problem="")
    return replace(suite, env=(*suite.env, *step.env)) if suite else node.from_step(project, step)
