"""Which commands run a project's tests: the config's, CI's, a `test` script or target, or the usual one."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lidar_engine.checking.programs import find_program, why_not_found
from lidar_engine.checking.project import Project
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import node
from lidar_engine.planning.ci import targets
from lidar_engine.planning.ci.lines import CiJob, Line, line_of_script
from lidar_engine.planning.ci.names import is_checker
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.ci.splitting import CommandSplitter, ShellCommand
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.planning.testing import in_ci, usual
from lidar_engine.planning.testing.commands import TestCommand, from_words

_SCRIPTS = ("test", "test:unit", "test:run")
_TARGETS = ("test", "tests")
_OTHER_CHECKERS = ("tsc", "vue-tsc", "svelte-check", "prettier", "biome")
_VARIABLES_FILE = re.compile(r"dotenv|env[-_]?file|[ /]\.env\b")
_SETS_VARIABLES = re.compile(rf"{_VARIABLES_FILE.pattern}|export |\b[A-Z_]{{3,}}=")


def test_commands(project: Project) -> list[TestCommand]:
    settings = project.config.tests
    if settings.command:
        return [_configured(project, settings.cwd or "", settings.command)]

    of_ci = in_ci.find(project)
    chosen = [each for each in of_ci.commands if is_within(each.folder, settings.cwd or "")]
    stand_ins = (
        _unless_it_lacks_variables(project, each, of_ci.left_out) for each in usual.commands(project)
    )
    for command in (*_scripts(project), *_targets(project), *stand_ins):
        if is_within(command.folder, settings.cwd or "") and not _is_covered(project, command, chosen):
            chosen.append(command)
    return chosen


def script_command(project: Project, folder: str, name: str) -> TestCommand:
    """The call of a package's script."""
    path = posixpath.join(folder, "package.json")
    number = line_of_script(project, path, name)
    call = f"{node.package_manager(project, folder)} run {name}"
    return next(
        _of_job(project, CiJob([Line(call, path, number, f"the `{name}` script in {path}", name, folder)]))
    )


def _configured(project: Project, folder: str, argv: Sequence[str]) -> TestCommand:
    is_found = find_program(project, folder, argv[0], project.config.tests.env)
    file = "lidar-harness.toml" if project.has("lidar-harness.toml") else "pyproject.toml"
    command = from_words(project, folder, argv, file)
    return replace(
        command, problem="" if is_found else why_not_found(project, folder, argv[0]), is_configured=True
    )


def _scripts(project: Project) -> Iterator[TestCommand]:
    for folder in sorted(node.NODE.packages(project)):
        name = next((name for name in _SCRIPTS if name in node.scripts(project, folder)), None)
        if name and not _only_lints(command := script_command(project, folder, name)):
            yield _with_a_test_program(command)


def _only_lints(command: TestCommand) -> bool:
    """Or does nothing, as npm's own `echo "Error: no test specified" && exit 1`."""
    programs = (each.text.partition(" ")[0] for each in command.programs if each.purpose is not Purpose.IDLES)
    return all(is_checker(name) or name in _OTHER_CHECKERS for name in programs)


def _with_a_test_program(command: TestCommand) -> TestCommand:
    """A `test` script runs tests, whatever its programs are called."""
    if command.test_programs:
        return command
    return replace(
        command, programs=(*command.programs[:-1], replace(command.programs[-1], purpose=Purpose.TESTS))
    )


def _targets(project: Project) -> Iterator[TestCommand]:
    """tox and nox would make environments of their own, and install into them."""
    for job in sorted(targets.task_jobs(project, _TARGETS.__contains__), key=lambda job: job.lines[0].name):
        if not job.lines[0].text.startswith(("tox ", "nox ")):
            yield from (each for each in _of_job(project, job) if _is_worth_running(project, each))


def _is_worth_running(project: Project, target: TestCommand) -> bool:
    """With its task runner missing, the usual command stands in, unless that would lack some variables."""
    if target.problem:
        return bool(_SETS_VARIABLES.search(project.read(target.file) or ""))
    return bool(target.test_programs) and {runner.name for runner in target.runners} != {"tox"}


def _unless_it_lacks_variables(
    project: Project, command: TestCommand, left_out: Sequence[ShellCommand]
) -> TestCommand:
    """A file of variables may be what points the tests at a scratch database."""
    for step in left_out:
        reads_a_file = _VARIABLES_FILE.search(" ".join([*step.computed.values(), step.text]))
        if reads_a_file and _is_covered(project, command, [in_ci.as_test_command(project, step)]):
            why = f"CI runs them as `{one_line(step.text, 80)}`, which can't run here; set `[tests] command`"
            return replace(command, problem=why)
    return command


def _of_job(project: Project, job: CiJob) -> Iterator[TestCommand]:
    splitter = CommandSplitter(project, Workspaces(project), enters_scripts=False)
    return (in_ci.as_test_command(project, command) for command in splitter.of_job(job.lines))


def _is_covered(project: Project, command: TestCommand, chosen: Sequence[TestCommand]) -> bool:
    """Whether one of the chosen commands is how the project runs this package's tests."""
    wanted = {(each.runner.ecosystem, each.folder) for each in command.programs if each.runner}
    if not wanted:
        return any(_reaches(project, other, "", command.folder) for other in chosen)
    return all(any(_reaches(project, other, *each) for other in chosen) for each in wanted)


def _reaches(project: Project, command: TestCommand, ecosystem: str, folder: str) -> bool:
    """An empty `ecosystem` is one that we don't know."""
    for program in command.test_programs:
        own = program.runner.ecosystem if program.runner else _ecosystem_of_script(command)
        if own and ecosystem and own != ecosystem:
            continue
        is_in_workspace = ecosystem == "node" and folder in _members(project, program.folder)
        takes_in_folders = own in ("python", "jvm") and is_within(folder, program.folder)
        if program.folder == folder or is_in_workspace or takes_in_folders:
            return True
    return False


def _ecosystem_of_script(command: TestCommand) -> str:
    return "node" if command.file.endswith("package.json") else ""


def _members(project: Project, folder: str) -> list[str]:
    is_workspace = "workspaces" in node.manifest(project, folder)
    is_workspace |= project.has(posixpath.join(folder, "pnpm-workspace.yaml"))
    return Workspaces(project).members(folder, ()) if is_workspace else []
