"""Turns jobs into checks: each command that judges the code, once, with the builds that come before it."""

import posixpath
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.ecosystems import node
from lidar_engine.planning.ci import names, purposes
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.dry_runs import RecipeLine
from lidar_engine.planning.ci.lines import SH, CiJob, Line
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.ci.splitting import CommandSplitter, ShellCommand
from lidar_engine.planning.ci.task_runners import TaskTarget, target_of
from lidar_engine.planning.scripts.launchers import by_name, real_call
from lidar_engine.planning.scripts.steps import ScriptSplitter, Step, with_variables
from lidar_engine.planning.scripts.workspaces import Workspaces

# The builds of such a job are for a release or another system, and are not worth naming.
_OTHER_WORK = (names.DEPLOYS, names.ON_WINDOWS)
_MOST_RECIPE_LINES = 16
_CONDITIONAL = re.compile(r"\|\||\bif\b")


@dataclass(eq=False)
class Check:
    command: ShellCommand
    context: CommandContext
    purpose: Purpose
    target: TaskTarget | None = None
    # The programs that it is known to lead to, those of its target included.
    steps: Sequence[Step] = ()
    # Why it can't be run here.
    obstacle: str = ""
    # What has to run before it in the same tree, and whether a later check needs it to.
    before: list["Check"] = field(default_factory=list)
    prepares: bool = False

    @property
    def is_enforced(self) -> bool:
        is_excused = any("--exit-zero" in step.words for step in self.steps) and self.command.is_plain
        return self.command.line.is_enforced and not is_excused

    @property
    def is_generator(self) -> bool:
        if self.purpose is not Purpose.BUILDS:
            return False
        return any(purposes.generates(step.words, step.via[-1:]) for step in self.steps if step.words)

    @property
    def runs_tests(self) -> bool:
        """Whether the command runs tests, or would if we did not keep it from that."""
        return self.purpose is Purpose.TESTS or bool(self.target and self.target.leaves_out_tests)

    @property
    def called_steps(self) -> list[Step]:
        """The steps that lie in the scripts which the command calls."""
        return [step for step in self.steps if step.via != self.command.place.via]


class Checks:
    def __init__(self, project: Project, workspaces: Workspaces) -> None:
        self._project = project
        self._workspaces = workspaces
        self._splitter = CommandSplitter(project, workspaces)
        self.found: list[Check] = []
        # The commands that run tests, or would if we did not keep them from it.
        self.tests: list[Check] = []
        # Each command that a check runs -> the sets of its job's variables with which it does.
        self._seen: dict[Hashable, set[Hashable]] = {}
        self._builds_of: dict[str, list[Check]] = {}
        self._blocked: list[Check] = []

    def add_all(self, jobs: Iterable[CiJob]) -> None:
        """Adds the jobs' checks. One that is blocked in one job may run in another, so those come last."""
        for job in jobs:
            self.add(job)
        if overrun := self._splitter.overrun:
            why = "its scripts call each other too often to follow"
            line = replace(overrun, name="other checks", obstacle=why)
            self._blocked += self._examine(ShellCommand(line, Step("")))
        blocked, self._blocked = self._blocked, []
        for check in blocked:
            self._add_once(check)

    def add(self, job: CiJob) -> list[Check]:
        """Adds a job's checks. Returns those of its commands that may write what a later one reads."""
        checks: list[Check] = []
        for command in self._splitter.of_job(job.lines):
            checks += self._examine(command)
        _mark_obstacles_of_job(self._project, checks)

        earlier: list[Check] = []
        for name in job.takes_from:
            earlier += self._builds_of.get(name, [])
        for check in checks:
            if check.runs_tests:
                self.tests.append(check)
            if check.purpose not in (Purpose.CHECKS, Purpose.BUILDS, Purpose.ARRANGES):
                continue
            if check.obstacle:
                if _is_worth_naming(check):
                    self._blocked.append(check)
                continue
            _put_after(check, earlier)
            if check.purpose is not Purpose.ARRANGES:
                self._add_once(check)
            earlier.append(check)
        builds = [check for check in earlier if check.purpose is not Purpose.CHECKS]
        self._builds_of[job.name] = builds
        return builds

    def _add_once(self, check: Check) -> None:
        """Adds a check, unless an earlier one does the same work."""
        line = check.command.line
        env = tuple(sorted(item for item in line.env.items() if item[0] != "GITHUB_WORKSPACE"))
        if self._is_repeat(check, env) or _only_runs_the_hooks(check):
            return
        self.found.append(check)
        if check.is_enforced and not line.is_hint:
            for key in _keys_of_work(check):
                self._seen.setdefault(key, set()).add(env)

    def _is_repeat(self, check: Check, env: Hashable) -> bool:
        def is_seen(key: Hashable) -> bool:
            # The same command with another job's variables may find more.
            return key in self._seen and (bool(check.obstacle) or not env or env in self._seen[key])

        place = check.command.place
        if is_seen(_key(check)) or (place.via and is_seen(_script_key(place))):
            return True
        parts = _step_keys(check)
        is_made_of_parts = bool(check.target and check.target.has_plain_lines and parts)
        return is_made_of_parts and all(map(is_seen, parts))

    def _examine(self, command: ShellCommand) -> Iterator[Check]:
        """Yields the command as a check, or the lines of its target where those can run apart."""
        line = command.line
        place, words = with_variables(command.place, command.words)
        context = CommandContext(self._project, place.folder, {**line.env, **dict(place.env)})
        obstacle = line.obstacle or place.problem
        target = None
        if words and not (obstacle or line.pinned or any(map(shell.is_computed, words))):
            target = target_of(self._project, context, words)
        if target and target.is_its_lines and _can_run_apart(target):
            yield from self._examine_recipe(command, context, target)
            return

        steps = list(command.steps)
        if target:
            splitter = ScriptSplitter(self._project, self._workspaces)
            for recipe_line in target.lines:
                steps += splitter.line(Step(recipe_line.folder), recipe_line.text)
            obstacle = target.obstacle
        purpose = (target and target.purpose) or _purpose(command)
        obstacle = obstacle or _why_it_installs(command, target, purpose)
        if not obstacle and not line.is_hint:
            obstacle = _missing_program(command, context)
        yield Check(command, context, purpose, target, steps, obstacle)

    def _examine_recipe(
        self, command: ShellCommand, context: CommandContext, target: TaskTarget
    ) -> Iterator[Check]:
        if target.leaves_out_tests:
            self.tests.append(Check(command, context, Purpose.TESTS))
        lines = [_as_line(command, context, each) for each in target.lines]
        for inner in self._splitter.of_job(lines):
            yield from self._examine(inner)


def _mark_obstacles_of_job(project: Project, checks: Sequence[Check]) -> None:
    """Gives each check the obstacles that other commands of its job make for it."""
    deploys = any(check.purpose is Purpose.DEPLOYS for check in checks)
    swapped = ""
    for check in checks:
        if deploys:
            check.obstacle = names.DEPLOYS
        elif not check.obstacle:
            check.obstacle = swapped
        if package := _swapped_package(project, check):
            swapped = f"its job first installs another version of {package}"


def _is_worth_naming(blocked: Check) -> bool:
    if blocked.purpose is Purpose.BUILDS:
        return blocked.obstacle not in _OTHER_WORK
    return blocked.purpose is Purpose.CHECKS


def _put_after(check: Check, earlier: Sequence[Check]) -> None:
    """A check needs its job's earlier builds. One that looks at git's changes needs the checks too."""
    texts = [check.command.text, *(step.text for step in check.steps)]
    needs_all = purposes.looks_at_changes(" ".join(texts))
    check.before = [each for each in earlier if needs_all or each.purpose is not Purpose.CHECKS]
    for each in check.before:
        each.prepares = True


def _purpose(command: ShellCommand) -> Purpose:
    line = command.line
    if not command.text and not line.obstacle:
        return Purpose.IDLES
    if not command.text or line.pinned or line.prelude:
        return Purpose.CHECKS
    if re.match(r"(?:echo|printf) [^|\n]*GITHUB_\w{1,40}\}?\"?$", command.text):
        return Purpose.IDLES
    # Its own words come first, since `npm ci` or `pnpm test` say more than their steps.
    programs = shell.programs_in(command.text)
    stated = purposes.stated_by(programs)
    if command.words and stated in (Purpose.INSTALLS, Purpose.DEPLOYS):
        return stated
    return _purpose_of_called_scripts(command) or _purpose_of_programs(command, programs)


def _purpose_of_called_scripts(command: ShellCommand) -> Purpose | None:
    found = set()
    for step in command.steps:
        if step.words and step.via != command.place.via:
            found.add(purposes.purpose_of(shell.programs_in(step.text), step.via[::-1]))
    if Purpose.BUILDS in found:
        return Purpose.BUILDS
    return purposes.foremost(found)


def _purpose_of_programs(command: ShellCommand, programs: Sequence[Sequence[str]]) -> Purpose:
    labels = command.labels
    if command.line.is_hook:
        labels.append("check")
    if command.is_plain:
        programs = [command.steps[0].words]
    purpose = purposes.purpose_of(programs, labels)
    if purpose is Purpose.IDLES and _writes_a_file(command.text):
        return Purpose.BUILDS
    return purpose


def _writes_a_file(text: str) -> bool:
    return bool(re.search(r">\s*+(?![&>]|/dev/|\"?\$\{?GITHUB_)", text))


def _why_it_installs(command: ShellCommand, target: TaskTarget | None, purpose: Purpose) -> str:
    """A check that installs only what is missing finds all there, or can't run anyway."""
    if purpose not in (Purpose.CHECKS, Purpose.BUILDS):
        return ""
    texts = [command.text]
    if target:
        texts += [line.text for line in target.lines]
    for text in texts:
        if not _CONDITIONAL.search(text) and any(map(purposes.installs, shell.programs_in(text))):
            return "it also installs something"
    return ""


def _swapped_package(project: Project, check: Check) -> str:
    """Returns a dependency that the command installs in its own version, as `npm i typescript@4` does."""
    if check.purpose is not Purpose.INSTALLS or {"-g", "--global"}.intersection(check.command.words):
        return ""
    for word in check.command.words:
        name = word.rpartition("@")[0]
        if name in node.dependencies(project, check.context.folder):
            return name
    return ""


def _missing_program(command: ShellCommand, context: CommandContext) -> str:
    """Says that a plainly named program is not installed. A run tells of any other."""
    program = command.plain_program
    sets_path = any(word.startswith("PATH=") for word in command.words)
    if not program or not command.steps or sets_path or command.line.prelude:
        return ""
    if context.find(program):
        return ""
    step = command.steps[0]
    # A launcher is not needed where the program that it would start is there.
    if command.is_plain and step.folder == context.folder and context.find(step.words[0]):
        return ""
    return f"`{program}` is not installed"


def _can_run_apart(target: TaskTarget) -> bool:
    """A target that builds files is left to make, which knows what is up to date."""
    builds_files = any(re.search(r"\.\w{1,4}$", line.target) for line in target.lines)
    return target.purpose is Purpose.CHECKS and len(target.lines) <= _MOST_RECIPE_LINES and not builds_files


def _as_line(command: ShellCommand, context: CommandContext, recipe: RecipeLine) -> Line:
    return replace(
        command.line,
        text=recipe.text,
        file=recipe.file or command.line.file,
        number=recipe.number,
        origin=f"the `{recipe.target}` target in {recipe.file}",
        name=recipe.target if names.names_a_check(recipe.target) else f"{recipe.target} {command.line.name}",
        folder=recipe.folder,
        env=context.env,
        shell=SH,
        continues=False,
        files=None,
    )


def _key(check: Check) -> Hashable:
    """Returns a value that is equal for two checks that run the same command."""
    command = check.command
    if check.target and check.target.key:
        return check.target.key
    if command.line.passes_files:
        return command.text, command.line.files
    if command.is_plain:
        return _step_key(command.steps[0])
    return command.place.folder, command.text or command.line.name, command.place.env


def _keys_of_work(check: Check) -> list[Hashable]:
    """Returns the keys of the check's command, and of each step and script that it is sure to run."""
    command = check.command
    keys = [_key(check)]
    if not check.obstacle and (check.target or not command.is_plain) and "||" not in command.text:
        keys += _step_keys(check)
        keys += map(_script_key, check.called_steps)
    return keys


def _step_keys(check: Check) -> list[Hashable]:
    return [_step_key(step) for step in check.steps if step.words]


def _step_key(step: Step) -> Hashable:
    """Jobs that repeat a command for several versions of a language count once, as a matrix's legs do."""
    return step.folder, names.LANGUAGE_VERSION.sub("", " ".join(by_name(step.words))), step.env


def _script_key(step: Step) -> Hashable:
    return step.manifest, step.via[-1:]


def _only_runs_the_hooks(check: Check) -> bool:
    """Whether the command only runs pre-commit's usual hooks, which are checks of their own."""
    if not check.command.words or check.command.line.prelude:
        return False
    words = real_call(check.command.words)
    if posixpath.basename(words[0]) not in ("pre-commit", "prek"):
        return False
    return not any(word.startswith(("--hook-stage", "--config", "-c")) for word in words)
