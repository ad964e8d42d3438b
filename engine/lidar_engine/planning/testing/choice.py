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
from lidar_engine.planning.ci.lines import CiJob, Line, line_of_script, script_origin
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
    candidates = [*_scripts(project), *_targets(project)]
    for command in usual.commands(project):
        candidates.append(_unless_it_lacks_variables(project, command, of_ci.left_out))
    for command in candidates:
        if is_within(command.folder, settings.cwd or "") and not _is_covered(project, command, chosen):
            chosen.append(command)
    return chosen


def script_command(project: Project, folder: str, name: str) -> TestCommand:
    """Returns the call of a package's script."""
    path = posixpath.join(folder, "package.json")
    call = f"{node.package_manager(project, folder)} run {name}"
    line = Line(call, path, line_of_script(project, path, name), script_origin(name, path), name, folder)
    return next(_of_job(project, CiJob([line])))


def _configured(project: Project, folder: str, argv: Sequence[str]) -> TestCommand:
    file = "lidar-harness.toml" if project.has("lidar-harness.toml") else "pyproject.toml"
    command = replace(from_words(project, folder, argv, file), is_configured=True)
    if not find_program(project, folder, argv[0], project.config.tests.env):
        return replace(command, problem=why_not_found(project, folder, argv[0]))
    return command


def _scripts(project: Project) -> Iterator[TestCommand]:
    for folder in sorted(node.NODE.packages(project)):
        name = next((name for name in _SCRIPTS if name in node.scripts(project, folder)), None)
        if name and not _only_lints(command := script_command(project, folder, name)):
            yield _with_a_test_program(command)


def _only_lints(command: TestCommand) -> bool:
    """Whether a script only lints, or does nothing, as npm's own `echo "Error: no test specified"` does."""
    for program in command.programs:
        name = program.text.partition(" ")[0]
        if program.purpose is not Purpose.IDLES and not is_checker(name) and name not in _OTHER_CHECKERS:
            return False
    return True


def _with_a_test_program(command: TestCommand) -> TestCommand:
    """A `test` script runs tests, whatever its programs are called."""
    if command.test_programs:
        return command
    last = replace(command.programs[-1], purpose=Purpose.TESTS)
    return replace(command, programs=(*command.programs[:-1], last))


def _targets(project: Project) -> Iterator[TestCommand]:
    jobs = targets.task_jobs(project, lambda name: name in _TARGETS)
    for job in sorted(jobs, key=lambda job: job.lines[0].name):
        if job.lines[0].text.startswith(("tox ", "nox ")):
            continue  # they would make environments of their own, and install into them
        for command in _of_job(project, job):
            if _is_worth_running(project, command):
                yield command


def _is_worth_running(project: Project, target: TestCommand) -> bool:
    """If a target's runner is missing, the usual command runs instead, unless it would lack variables."""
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
    for command in splitter.of_job(job.lines):
        yield in_ci.as_test_command(project, command)


def _is_covered(project: Project, command: TestCommand, chosen: Sequence[TestCommand]) -> bool:
    """Whether the chosen commands are how the project runs the tests that this one would."""
    wanted = {(each.runner.ecosystem, each.folder) for each in command.programs if each.runner}
    for ecosystem, folder in wanted or {("", command.folder)}:
        if not any(_reaches(project, other, ecosystem, folder) for other in chosen):
            return False
    return True


def _reaches(project: Project, command: TestCommand, ecosystem: str, folder: str) -> bool:
    """Whether a command runs a folder's tests. An empty `ecosystem` is one that we don't know."""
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
    has_pnpm_workspace = project.has(posixpath.join(folder, "pnpm-workspace.yaml"))
    if has_pnpm_workspace or "workspaces" in node.manifest(project, folder):
        return Workspaces(project).members(folder, ())
    return []
