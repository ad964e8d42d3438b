"""The steps of a CI service that run tests, with their arguments, variables and earlier builds."""

import re
import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import relative_to
from lidar_engine.ecosystems import node
from lidar_engine.planning.ci import names, sources
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.dry_runs import can_be_asked
from lidar_engine.planning.ci.lines import CiJob
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.ci.splitting import CommandSplitter, ShellCommand
from lidar_engine.planning.scripts.launchers import past_launchers
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.planning.testing.commands import CalledProgram, TestCommand, is_coverage_tool, programs_of

_UPLOADS = re.compile(r"codecov|coveralls|goveralls|sonar|jacoco")
_UNKNOWN_VALUE = re.compile(r"\$UNKNOWN|\$\{\{|\$\{?(?:GITHUB|RUNNER|CI)_(?!WORKSPACE)")
# On this machine, the same address may be the developer's own database.
_SERVICE = re.compile(r"localhost|127\.0\.0\.1|^(?!https?|file|sqlite)[\w+]+://")
_OTHER_TOOLCHAIN = re.compile(r"(?:^| )(?:-Z|--target[ =]|\+nightly)|^(?:docker|podman|sudo)\b")
# Commands that differ only by these run the same tests.
_NO_DIFFERENCE = re.compile(
    r" (?:--(?:cov-report|reporter) \S+|-[vq]+|--(?:verbose|quiet|ci|run|color\S*|cov\S*|junit\S*"
    rf"|reporter\S*)|run|--)(?= |$)|{names.LANGUAGE_VERSION.pattern}"
)
_BUILT_PATH = r"""["'`/](?:dist|build|lib|out)["'`/]"""
# The project's own script or target, whose runner we may not know.
_TEST_SCRIPT = re.compile(r"(?:[\w.]+ (?:run )?)?(?:[\w./-]*/)?(?:run[-_]?)?tests?(?:\.\w+)?")
_MANAGERS = ("pnpm", "yarn", "bun")


@dataclass(slots=True)
class CiTests:
    commands: list[TestCommand] = field(default_factory=list)
    # The test steps that are not run here, such as those of a browser or another toolchain.
    left_out: list[ShellCommand] = field(default_factory=list)


def find(project: Project) -> CiTests:
    chosen: dict[Hashable, TestCommand] = {}
    others: dict[Hashable, ShellCommand] = {}
    for job in sources.service_jobs(project):
        for command, test in _of_job(project, job):
            key = tuple((each.folder, _NO_DIFFERENCE.sub("", each.text)) for each in test.test_programs)
            if not _can_run_here(command, test):
                others.setdefault(key, command)
            elif key not in chosen or _rank(test) > _rank(chosen[key]):
                chosen[key] = test
    return CiTests(list(chosen.values()), [command for key, command in others.items() if key not in chosen])


def as_test_command(project: Project, command: ShellCommand) -> TestCommand:
    line = command.line
    programs = programs_of(project, command.steps, command.labels)
    text, problem = command.text, ""
    context = CommandContext(project, command.place.folder, {})
    if (program := command.plain_program) and not context.find(program):
        if words := _without_missing_program(command.own_words, context):
            text = command.with_words(words)
        else:
            problem = f"`{program}` is not installed, and {line.origin} needs it"
    text = "\n".join([*command.computed.values(), text])

    env = {name: value for name, value in line.env.items() if not _UNKNOWN_VALUE.search(value)}
    if "GITHUB_WORKSPACE" not in text:
        env.pop("GITHUB_WORKSPACE", None)
    if line.is_in_ci and (re.search(r"\buv ", text) or project.find("uv.lock")):
        env["UV_NO_SYNC"] = "1"  # or uv would rebuild the user's environment for CI's Python and groups
    env.update(command.place.env)
    return TestCommand(
        label=command.as_one_line,
        argv=(*line.shell, text),
        folder=command.place.folder,
        programs=programs,
        env=tuple(env.items()),
        file=line.file,
        line=line.number,
        problem=problem,
    )


def _of_job(project: Project, job: CiJob) -> list[tuple[ShellCommand, TestCommand]]:
    """Returns a job's test steps, each with the builds before it and the coverage checks after it."""
    splitter = CommandSplitter(project, Workspaces(project), enters_scripts=False)
    found: list[tuple[ShellCommand, TestCommand]] = []
    builds: list[TestCommand] = []
    lacks_a_build = False
    for command in splitter.of_job([line for line in job.lines if line.is_enforced and line.text]):
        if command.line.obstacle in (names.DEPLOYS, names.ON_WINDOWS) or _UPLOADS.search(command.text):
            continue
        # What only the nightly leg of a matrix sets is among the steps too.
        computed = {
            name: text for name, text in command.computed.items() if not _OTHER_TOOLCHAIN.search(text)
        }
        command = replace(command, computed=computed)
        step = as_test_command(project, command)
        if step.test_programs:
            if lacks_a_build and not step.runners:
                step = replace(step, problem="it may test what an earlier step builds")
            found.append((command, _in_sequence([*builds, step], step)))
            builds = []
        elif found and step.programs and all(map(is_coverage_tool, step.programs)):
            tests, earlier = found[-1]  # a threshold is part of its verdict
            found[-1] = tests, _in_sequence([earlier, step], earlier)
        elif _is_needed_build(project, command) and not step.problem:
            builds.append(step)
        else:
            lacks_a_build = lacks_a_build or step.builds
    return found


def _in_sequence(steps: Sequence[TestCommand], main: TestCommand) -> TestCommand:
    """Returns `main` with a command line that runs all of the steps, each in its own folder."""
    if len(steps) == 1:
        return main
    parts = []
    programs: list[CalledProgram] = []
    for step in steps:
        folder = relative_to(step.folder, main.folder)
        variables = [f"{name}={value}" for name, value in step.env if (name, value) not in main.env]
        parts.append(f"(cd {shlex.quote(folder)} && {shlex.join(['env', *variables, *step.argv])})")
        programs += step.programs
    return replace(main, argv=("sh", "-c", " && ".join(parts)), programs=tuple(programs))


def _can_run_here(command: ShellCommand, test: TestCommand) -> bool:
    """A secret that only another step is given, such as a coverage service's token, is no obstacle."""
    if test.problem or command.place.problem or command.line.obstacle not in ("", names.USES_A_SECRET):
        return False
    if not test.runners and not _TEST_SCRIPT.fullmatch(command.text):
        return False
    if any(runner.name == "tox" for runner in test.runners):
        return False
    if any(program.purpose in (Purpose.DEPLOYS, Purpose.INSTALLS) for program in test.programs):
        return False

    values = [*command.line.env.values(), *dict(command.place.env).values()]
    texts = [command.text, *command.computed.values(), *(program.text for program in test.programs)]
    names_a_host = any(name.endswith("_HOST") for name in command.line.env)
    if names_a_host or any(map(_SERVICE.search, [*values, command.text])):
        return False
    if any(map(_UNKNOWN_VALUE.search, texts)):
        return False
    return not any(map(_OTHER_TOOLCHAIN.search, [*values, *texts]))


def _rank(test: TestCommand) -> tuple[bool, int]:
    """Ranks commands that run the same tests: first one with no build, then one with a threshold."""
    has_coverage = any("cov" in program.text for program in test.programs)
    return not test.builds, has_coverage + sum(map(is_coverage_tool, test.programs))


def _is_needed_build(project: Project, command: ShellCommand) -> bool:
    """Whether a step builds what the tests read.

    Only the project's own script or target counts: another step may do what suits only a fresh machine.
    """
    words = past_launchers(command.words) or [""]
    is_script = bool(command.steps) and all(step.via for step in command.steps)
    if not (is_script or can_be_asked(words[0])) or not any(map(names.names_a_build, words[1:])):
        return False
    programs = programs_of(project, command.steps, ["build"])
    if any(each.purpose in (Purpose.INSTALLS, Purpose.DEPLOYS) or "docker" in each.text for each in programs):
        return False
    return not is_script or _tests_may_read_a_build(project)


def _tests_may_read_a_build(project: Project) -> bool:
    """An application's build takes long, and its tests read the sources."""
    if len(node.NODE.packages(project)) > 1:
        return True
    own_name = re.escape(str(node.manifest(project, "").get("name")))
    reading = re.compile(rf"""{_BUILT_PATH}|(?:from |require\()["'](?:{own_name}["'/]|\.\./?["'])""")
    tests = project.find("*{test,spec}*.{js,cjs,mjs,ts,cts,mts,jsx,tsx}")
    return any(reading.search(project.read(path) or "") for path in tests)


def _without_missing_program(words: list[str], context: CommandContext) -> list[str] | None:
    """Returns words that do the same without their package manager or launcher, if there are such."""
    program, *rest = words
    if rest[:1] == ["run"]:
        del rest[0]
    script, *arguments = rest or [""]
    is_script = program in _MANAGERS and script in node.scripts(context.project, context.folder)
    if is_script and context.find("npm"):
        return ["npm", "run", script, "--", *(word for word in arguments if word != "--")]

    started = past_launchers(words)
    launcher = words[: -len(started)]
    has_flags = any(word.startswith("-") and word not in ("--locked", "--frozen") for word in launcher)
    if started != words and not has_flags and context.find(started[0]):
        return started
    return None
