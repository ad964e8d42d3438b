"""The steps of a CI service that run tests, with their arguments, variables and earlier builds."""

import posixpath
import re
import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import node
from lidar_engine.planning.ci import names, sources
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.dry_runs import can_be_asked
from lidar_engine.planning.ci.lines import CiJob
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.ci.splitting import CommandSplitter, ShellCommand
from lidar_engine.planning.scripts.launchers import past_launchers
from lidar_engine.planning.scripts.steps import with_variables
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.planning.testing.commands import TestCommand, is_coverage_tool, programs_of

_UPLOADS = re.compile(r"codecov|coveralls|goveralls|sonar|jacoco")
_UNKNOWN_VALUE = re.compile(r"\$UNKNOWN|\$\{\{|\$\{?(?:GITHUB|RUNNER|CI)_(?!WORKSPACE)")
# On this machine, the same address may be the developer's own database.
_SERVICE = re.compile(r"localhost|127\.0\.0\.1|^(?!https?|file|sqlite)[\w+]+://")
_OTHER_TOOLCHAIN = re.compile(r"(?:^| )(?:-Z|--target[ =]|\+nightly)|^(?:docker|podman|sudo)\b")
# Commands that differ only by these run the same tests.
_NO_DIFFERENCE = re.compile(
    r" (?:--(?:cov-report|reporter) \S+|-[vq]+|--(?:verbose|quiet|ci|run|color\S*|cov\S*|junit\S*"
    r"|reporter\S*)|run|--)(?= |$)|(?:version|source|target|release)[= ]\d[\d.]*"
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
    line, folder = command.line, command.at.folder
    programs = programs_of(project, command.steps, command.labels)
    text, missing = _text_to_run(project, command)
    env = {name: value for name, value in line.env.items() if not _UNKNOWN_VALUE.search(value)}
    text = "\n".join([*command.computed.values(), text])
    if "GITHUB_WORKSPACE" not in text:
        env.pop("GITHUB_WORKSPACE", None)
    if line.is_in_ci and (re.search(r"\buv ", text) or project.find("uv.lock")):
        env["UV_NO_SYNC"] = "1"  # or uv would rebuild the user's environment for CI's Python and groups
    return TestCommand(
        one_line(command.text.replace("\\\n", " ")),
        (*line.shell, text),
        folder,
        programs,
        tuple((env | dict(command.at.env)).items()),
        line.file,
        line.number,
        problem=f"`{missing}` is not installed, and {line.origin} needs it" if missing else "",
    )


def _of_job(project: Project, job: CiJob) -> list[tuple[ShellCommand, TestCommand]]:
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
            lacks_a_build |= step.builds
    return found


def _in_sequence(steps: Sequence[TestCommand], main: TestCommand) -> TestCommand:
    if len(steps) == 1:
        return main
    parts = []
    for step in steps:
        folder = posixpath.relpath(f"/{step.folder}", f"/{main.folder}")
        variables = [f"{name}={value}" for name, value in step.env if (name, value) not in main.env]
        parts.append(f"(cd {shlex.quote(folder)} && {shlex.join(['env', *variables, *step.argv])})")
    programs = tuple(program for step in steps for program in step.programs)
    return replace(main, argv=("sh", "-c", " && ".join(parts)), programs=programs)


def _can_run_here(command: ShellCommand, test: TestCommand) -> bool:
    """A secret that only another step is given, such as a coverage service's token, is no obstacle."""
    values = [*command.line.env.values(), *dict(command.at.env).values()]
    texts = [command.text, *command.computed.values(), *(program.text for program in test.programs)]
    return (
        all(runner.name != "tox" for runner in test.runners)
        and bool(test.runners or _TEST_SCRIPT.fullmatch(command.text))
        and not test.problem
        and command.line.obstacle in ("", names.USES_A_SECRET)
        and not command.at.problem
        and not any(program.purpose in (Purpose.DEPLOYS, Purpose.INSTALLS) for program in test.programs)
        and not any(map(_UNKNOWN_VALUE.search, texts))
        and not any(map(_SERVICE.search, [*values, command.text]))
        and not any(name.endswith("_HOST") for name in command.line.env)
        and not any(map(_OTHER_TOOLCHAIN.search, [*values, *texts]))
    )


def _rank(test: TestCommand) -> tuple[bool, int]:
    """Of commands that run the same tests: one with no build, and then one that may have a threshold."""
    has_coverage = any("cov" in program.text for program in test.programs)
    return not test.builds, has_coverage + sum(map(is_coverage_tool, test.programs))


def _is_needed_build(project: Project, command: ShellCommand) -> bool:
    """Only the project's own script or target: another step may do what suits only a fresh machine."""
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


def _text_to_run(project: Project, command: ShellCommand) -> tuple[str, str]:
    """The text, and the program that it lacks. A missing program that adds nothing is passed by."""
    own = with_variables(command.at, command.words)[1]
    context = CommandContext(project, command.at.folder, {})
    is_named_plainly = bool(own and re.fullmatch(r"\w[\w.+-]*", own[0])) and not command.computed
    if not is_named_plainly or context.find(own[0]):
        return command.text, ""

    variables, started = command.words[: len(command.words) - len(own)], past_launchers(own)
    script, *arguments = own[1 + (own[1:2] == ["run"]) :] or [""]
    if own[0] in _MANAGERS and script in node.scripts(project, command.at.folder) and context.find("npm"):
        passed_on = [word for word in arguments if word != "--"]
        return shell.join([[*variables, "npm", "run", script, "--", *passed_on]]), ""
    has_flags = any(
        word.startswith("-") and word not in ("--locked", "--frozen") for word in own[: -len(started)]
    )
    if started != own and not has_flags and context.find(started[0]):
        return shell.join([[*variables, *started]]), ""
    return command.text, own[0]
