"""A command that runs tests, and what can be read of its work. It runs as it is written, whatever is read."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.planning.ci import purposes, targets
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.dry_runs import can_be_asked, dry_run
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.scripts.launchers import by_name, real_call
from lidar_engine.planning.scripts.steps import ScriptSplitter, Step
from lidar_engine.planning.scripts.workspaces import Workspaces


@dataclass(frozen=True, slots=True)
class TestRunner:
    name: str
    ecosystem: str
    # It is searched for in a program's words.
    pattern: str
    # Whether we can read each test's result.
    is_reported: bool = True


_BUILD_TOOL = r"(?!.*(?:skipTests|test\.skip|-x test)).* (?:\S*:)?"
_RUNNERS = (
    TestRunner("pytest", "python", r"py\.?test"),
    TestRunner("unittest", "python", r"unittest"),
    TestRunner("django", "python", r"(?:manage\.py|django(?:-admin)?) test"),
    TestRunner(
        "tox", "python", r"[nt]ox(?!.* -[es] ?(?:docs?|lint|mypy|typ|style))|hatch test", is_reported=False
    ),
    TestRunner("vitest", "node", r"vitest(?! bench)"),
    TestRunner("jest", "node", r"jest(?:\.js)?|(?:react-scripts|craco) test"),
    TestRunner("node-test", "node", r"(?:node|tsx)(?: \S+)*? --test"),
    TestRunner("tests", "node", r"_?mocha|ava|tape?|uvu|borp|jasmine|(?:bun|deno) test", is_reported=False),
    TestRunner("go", "go", r"go(?: -C \S+)? test(?!.* -(?:bench|fuzz|c\b))|gotestsum"),
    TestRunner("cargo", "rust", r"cargo(?: \+stable)? test(?!.* --no-run)"),
    TestRunner("nextest", "rust", r"cargo nextest run", is_reported=False),
    TestRunner("maven", "jvm", rf"mvnw?{_BUILD_TOOL}(?:test|verify|package|install)"),
    TestRunner("gradle", "jvm", rf"gradlew?{_BUILD_TOOL}(?:test|check|build)"),
)
_PATTERNS = {runner: re.compile(rf"(?:^|[ /])(?:{runner.pattern})(?: |$)") for runner in _RUNNERS}
_COVERAGE_TOOL = re.compile(
    r"(?:coverage|c8|nyc) (?:combine|report|xml|html|json|lcov|erase|check-\w+)|go tool "
)
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z)?sh\b")
_BUILDING = ("tsc", "cp", "mv", "cc", "gcc", "g++", "clang", "clang++", "cmake")
_RISKY = (Purpose.INSTALLS, Purpose.DEPLOYS)
_DEEPEST = 3
_LONGEST_CALL = 1000


@dataclass(frozen=True, slots=True)
class CalledProgram:
    """One of the programs that a command leads to."""

    folder: str
    text: str
    purpose: Purpose
    runner: TestRunner | None = None


@dataclass(frozen=True, slots=True)
class TestCommand:
    # For people: the command as the project wrote it.
    label: str
    argv: tuple[str, ...]
    folder: str
    programs: tuple[CalledProgram, ...]
    env: tuple[tuple[str, str], ...] = ()
    # Where it is declared.
    file: str = ""
    line: int = 1
    # Why it can't run.
    problem: str = ""
    # It is the `command` under [tests].
    is_configured: bool = False

    @property
    def runners(self) -> list[TestRunner]:
        return [program.runner for program in self.programs if program.runner]

    @property
    def test_programs(self) -> list[CalledProgram]:
        """The programs that test. An unknown one before the first runner only gets ready for it."""
        first = next((at for at, program in enumerate(self.programs) if program.runner), 0)
        return [program for program in self.programs[first:] if program.purpose is Purpose.TESTS]

    @property
    def builds(self) -> bool:
        return any(program.purpose is Purpose.BUILDS for program in self.programs)


def from_words(project: Project, folder: str, argv: Sequence[str], file: str = "") -> TestCommand:
    steps = ScriptSplitter(project, Workspaces(project)).command(Step(folder), argv)
    label = argv[2] if argv[1:2] == ["-c"] and len(argv) == 3 else shell.join([by_name(argv)])
    return TestCommand(label, tuple(argv), folder, programs_of(project, list(steps), ["test"]), file=file)


def programs_of(project: Project, steps: Sequence[Step], labels: Sequence[str]) -> tuple[CalledProgram, ...]:
    """Returns the programs that the steps lead to. `labels` are what the project calls the whole."""
    programs = []
    for step in steps:
        if step.words:
            programs += _programs(project, step, labels, 0)
    return tuple(programs)


def is_coverage_tool(program: CalledProgram) -> bool:
    return bool(_COVERAGE_TOOL.match(program.text.rpartition("}")[2]))


def _programs(project: Project, step: Step, labels: Sequence[str], depth: int) -> list[CalledProgram]:
    """Returns the programs of a task runner's target or of a shell script, or else the step's own."""
    words = step.words if step.words[0] in ("pdm", "hatch") else real_call(step.words)
    is_asked = can_be_asked(words[0])
    inner: list[CalledProgram] = []
    if depth < _DEEPEST:
        steps = _recipe(project, step, words) if is_asked else _guessed_steps(project, step, words)
        for each in steps:
            if each.words:
                inner += _programs(project, each, labels, depth + 1)
    if not is_asked:  # much of what a script seems to start is no program
        inner = [each for each in inner if each.runner or is_coverage_tool(each) or each.purpose in _RISKY]
    return inner or [_program(step, labels)]


def _program(step: Step, labels: Sequence[str]) -> CalledProgram:
    words = real_call(step.words)
    labels = [*reversed(step.via), *labels]
    # A program that comes before or after the tests, and that we don't know, is none of them.
    if step.via and step.via[-1].startswith(("pre", "post")):
        labels = ["build"]
    once = [word for word in words if word != "--watch"]  # our reporters end a runner's watching
    purpose = purposes.purpose_of([once], labels)
    program = CalledProgram(step.folder, " ".join(words)[:_LONGEST_CALL], purpose)

    if purposes.installs(words):
        return replace(program, purpose=Purpose.INSTALLS)
    if is_coverage_tool(program):
        return replace(program, purpose=Purpose.IDLES)
    if purpose in (Purpose.IDLES, Purpose.ARRANGES, Purpose.DEPLOYS):
        return program
    for runner, pattern in _PATTERNS.items():
        if pattern.search(program.text):
            return replace(program, purpose=Purpose.TESTS, runner=runner)
    if purpose is Purpose.TESTS and posixpath.basename(words[0]) in _BUILDING:
        return replace(program, purpose=Purpose.BUILDS)
    return program


def _recipe(project: Project, step: Step, words: Sequence[str]) -> Iterator[Step]:
    context = CommandContext(project, step.folder, dict(step.env))
    for line in dry_run(context, words) or ():
        at = Step(line.folder, via=(line.target,) if line.target else ())
        yield from ScriptSplitter(project, Workspaces(project)).line(at, line.text)


def _guessed_steps(project: Project, step: Step, words: Sequence[str]) -> Iterator[Step]:
    for guessed in shell.programs_in(_script_of(project, step.folder, words)):
        yield from ScriptSplitter(project, Workspaces(project)).command(replace(step, words=()), guessed)


def _script_of(project: Project, folder: str, words: Sequence[str]) -> str:
    """Returns the shell that a command runs, where it names a shell script or a task of PDM or Hatch."""
    if words[0] in ("pdm", "hatch"):
        scripts = targets.python_scripts(project, posixpath.join(folder, "pyproject.toml"))
        definition = repr([scripts.get(" ".join(words[:3]))])
        return "\n".join(re.findall(r"'([^' ]* [^']*|pytest)'", definition))
    is_shell = words[0] in ("sh", "bash")
    if is_shell and words[1:2] == ["-c"]:
        return " ".join(words[2:3])
    script = words[1] if is_shell and len(words) == 2 else words[0]
    path = project.locate(folder, script)
    if not path or not project.has(path):
        return ""
    text = project.read(path) or ""
    if is_shell or _SHELL_SCRIPT.match(text):
        return text
    return ""
