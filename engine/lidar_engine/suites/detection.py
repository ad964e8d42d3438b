"""A project's suites: each of its test commands, with the variables and packages that it uses."""

from collections import Counter
from dataclasses import replace

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import checker_name
from lidar_engine.ecosystems import node, python
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.testing.choice import test_commands
from lidar_engine.planning.testing.commands import TestCommand
from lidar_engine.suites.model import Suite


def find_suites(project: Project) -> list[Suite]:
    seen: Counter[str] = Counter()
    suites = []
    for command in test_commands(project):
        runner = command.runners[0].name if command.runners else "tests"
        seen[checker_name(runner, command.folder)] += 1
        number = seen[checker_name(runner, command.folder)]
        name = checker_name(runner if number == 1 else f"{runner}#{number}", command.folder)
        suites.append(replace(suite_of(project, name, command), report=project.config.tests.report or ""))
    return suites


def suite_of(project: Project, name: str, command: TestCommand) -> Suite:
    env = CommandContext(project, command.folder, dict(command.env)).variables() | project.config.tests.env
    installed: list[str] = []
    for folder in dict.fromkeys([command.folder, *(program.folder for program in command.programs)]):
        installed += node.inputs(project, folder).installed
        for environment in python.environments(project, folder):
            installed += python.site_folders(project, environment)
    return Suite(name, command, tuple(env.items()), tuple(dict.fromkeys(installed)))
