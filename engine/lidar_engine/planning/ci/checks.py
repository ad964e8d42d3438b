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
from lidar_engine.planning.scripts.launchers import by_name, past_launchers
from lidar_engine.planning.scripts.steps import ScriptSplitter, Step, with_variables
from lidar_engine.planning.scripts.workspaces import Workspaces

# The builds of such a job are for a release or another system, and are not worth naming.
_OTHER_WORK = (names.DEPLOYS, names.ON_WINDOWS)
_MOST_RECIPE_LINES = 16
_VERSION = re.compile(r"(?:version|source|target|release)[= ]\d[\d.]*")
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
        found = (purposes.generates(step.words, step.via[-1:]) for step in self.steps if step.words)
        return self.purpose is Purpose.BUILDS and any(found)


class Checks:
    def __init__(self, project: Project, workspaces: Workspaces) -> None:
        self._project, self._workspaces = project, workspaces
        self._splitter = CommandSplitter(project, workspaces)
        self.found: list[Check] = []
        # The commands that run tests, or would if we did not keep them from it.
        self.tests: list[Check] = []
        # Each command that a check runs -> the sets of its job's variables with which it does.
        self._seen: dict[Hashable, set[Hashable]] = {}
        self._builds_of: dict[str, list[Check]] = {}
        self._blocked: list[Check] = []

    def add_all(self, jobs: Iterable[CiJob]) -> None:
        """A command that can't be run in one job may well be in another, so those come last."""
        for job in jobs:
            self.add(job)
        if overrun := self._splitter.overrun:
            why = "its scripts call each other too often to follow"
            self._blocked += self._examine(
                ShellCommand(replace(overrun, name="other checks", obstacle=why), Step(""))
            )
        blocked, self._blocked = self._blocked, []
        for check in blocked:
            self._add_once(check)

    def add(self, job: CiJob) -> list[Check]:
        """Returns those of its commands that may write what a later one reads."""
        checks = [check for command in self._splitter.of_job(job.lines) for check in self._examine(command)]
        deploys = any(check.purpose is Purpose.DEPLOYS for check in checks)
        earlier = [build for name in job.takes_from for build in self._builds_of.get(name, ())]
        swapped = ""
        for check in checks:
            check.obstacle = names.DEPLOYS if deploys else check.obstacle or swapped
            if package := _swapped_package(self._project, check):
                swapped = f"its job first installs another version of {package}"
            if check.purpose is Purpose.TESTS or (check.target and check.target.leaves_out_tests):
                self.tests.append(check)
            if check.purpose not in (Purpose.CHECKS, Purpose.BUILDS, Purpose.ARRANGES):
                continue
            if check.obstacle:
                is_named = check.purpose is Purpose.CHECKS or check.obstacle not in _OTHER_WORK
                self._blocked += [check] if is_named and check.purpose is not Purpose.ARRANGES else []
                continue
            sees_all = purposes.looks_at_changes(
                " ".join([check.command.text, *(s.text for s in check.steps)])
            )
            check.before = [each for each in earlier if sees_all or each.purpose is not Purpose.CHECKS]
            for each in check.before:
                each.prepares = True
            if check.purpose is not Purpose.ARRANGES:
                self._add_once(check)
            earlier.append(check)
        builds = [check for check in earlier if check.purpose is not Purpose.CHECKS]
        self._builds_of[job.name] = builds
        return builds

    def _add_once(self, check: Check) -> None:
        command = check.command
        env = tuple(sorted((k, v) for k, v in command.line.env.items() if k != "GITHUB_WORKSPACE"))
        own, parts = _key(check), [_step_key(step) for step in check.steps if step.words]
        is_made_of_parts = bool(check.target and check.target.has_plain_lines and parts)

        def is_seen(key: Hashable) -> bool:
            # The same command with another job's variables may find more.
            return key in self._seen and (bool(check.obstacle) or not env or env in self._seen[key])

        is_in_another = command.at.via and is_seen(_script_key(command.at))
        if is_seen(own) or is_in_another or (is_made_of_parts and all(map(is_seen, parts))):
            return
        if _only_runs_the_hooks(check):
            return
        self.found.append(check)
        if not check.is_enforced or command.line.is_hint:
            return
        keys = [own]
        if not check.obstacle and (check.target or not command.is_plain) and "||" not in command.text:
            keys += parts
            keys += (_script_key(step) for step in check.steps if step.via != command.at.via)
        for key in keys:
            self._seen.setdefault(key, set()).add(env)

    def _examine(self, command: ShellCommand) -> Iterator[Check]:
        line, at = command.line, command.at
        inner, words = with_variables(at, command.words)
        context = CommandContext(self._project, at.folder, {**line.env, **dict(inner.env)})
        obstacle = line.obstacle or at.problem
        target = None
        if words and not (obstacle or line.pinned or any(map(shell.is_computed, words))):
            target = target_of(self._project, context, words)
        if target and target.is_its_lines and _can_run_apart(target):
            self.tests += [Check(command, context, Purpose.TESTS)] if target.leaves_out_tests else []
            for each in self._splitter.of_job([_as_line(command, context, each) for each in target.lines]):
                yield from self._examine(each)
            return

        steps = [*command.steps, *self._steps_of(target)]
        purpose = (target and target.purpose) or _purpose(command)
        obstacle = (
            obstacle or (target.obstacle if target else "") or _why_it_installs(command, target, purpose)
        )
        if not obstacle and not line.is_hint:
            obstacle = _missing_program(command, context, words)
        yield Check(command, context, purpose, target, steps, obstacle)

    def _steps_of(self, target: TaskTarget | None) -> Iterator[Step]:
        splitter = ScriptSplitter(self._project, self._workspaces)
        for line in target.lines if target else ():
            yield from splitter.line(Step(line.folder), line.text)


def _purpose(command: ShellCommand) -> Purpose:
    line = command.line
    if not command.text or line.pinned or line.prelude:
        return Purpose.CHECKS if line.obstacle or command.text else Purpose.IDLES
    if re.match(r"(?:echo|printf) [^|\n]*GITHUB_\w{1,40}\}?\"?$", command.text):
        return Purpose.IDLES
    labels = command.labels
    if line.is_hook:
        labels = [*labels, "check"]
    # Its own words come first, since `npm ci` or `pnpm test` say more than their steps.
    own = shell.programs_in(command.text)
    if (stated := purposes.stated_by(own)) in (Purpose.INSTALLS, Purpose.DEPLOYS) and command.words:
        return stated
    called = [step for step in command.steps if step.words and step.via != command.at.via]
    if not called:
        programs = [command.steps[0].words] if command.is_plain else own
        purpose = purposes.purpose_of(programs, labels)
        return Purpose.BUILDS if purpose is Purpose.IDLES and _writes_a_file(command.text) else purpose
    found = {purposes.purpose_of(shell.programs_in(step.text), step.via[::-1]) for step in called}
    return Purpose.BUILDS if Purpose.BUILDS in found else next(each for each in Purpose if each in found)


def _writes_a_file(text: str) -> bool:
    return bool(re.search(r">\s*+(?![&>]|/dev/|\"?\$\{?GITHUB_)", text))


def _why_it_installs(command: ShellCommand, target: TaskTarget | None, purpose: Purpose) -> str:
    """A check that installs only what is missing finds all there, or can't run anyway."""
    if purpose not in (Purpose.CHECKS, Purpose.BUILDS):
        return ""
    lines = [line.text for line in target.lines] if target else []
    plain = (text for text in (command.text, *lines) if not _CONDITIONAL.search(text))
    installs = any(purposes.installs(words) for text in plain for words in shell.programs_in(text))
    return "it also installs something" if installs else ""


def _swapped_package(project: Project, check: Check) -> str:
    """A dependency that the command installs in a version of its own, as `npm install typescript@4` does."""
    if check.purpose is not Purpose.INSTALLS or {"-g", "--global"}.intersection(check.command.words):
        return ""
    named = (word.rpartition("@")[0] for word in check.command.words)
    return next((name for name in named if name in node.dependencies(project, check.context.folder)), "")


def _missing_program(command: ShellCommand, context: CommandContext, words: Sequence[str]) -> str:
    """Only for a program that is named plainly. Its run tells of any other."""
    is_path_unknown = command.computed or any(word.startswith("PATH=") for word in command.words)
    if (
        not words
        or not command.steps
        or is_path_unknown
        or command.line.prelude
        or not re.fullmatch(r"\w[\w.+-]*", words[0])
    ):
        return ""
    started = command.steps[0].words[0] if command.is_plain else words[0]
    if context.find(words[0]) or (command.steps[0].folder == context.folder and context.find(started)):
        return ""
    return f"`{words[0]}` is not installed"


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
    command = check.command
    if check.target and check.target.key:
        return check.target.key
    if command.line.files and command.line.files.passes_files:
        return command.text, command.line.files
    if command.is_plain:
        return _step_key(command.steps[0])
    return command.at.folder, command.text or command.line.name, command.at.env


def _step_key(step: Step) -> Hashable:
    """Jobs that repeat a command for several versions of a language count once, as a matrix's legs do."""
    return step.folder, _VERSION.sub("", " ".join(by_name(step.words))), step.env


def _script_key(step: Step) -> Hashable:
    return step.manifest, step.via[-1:]


def _only_runs_the_hooks(check: Check) -> bool:
    """The hooks are checks of their own."""
    words = by_name(past_launchers(check.command.words)) if check.command.words else [""]
    is_manager = posixpath.basename(words[0]) in ("pre-commit", "prek") and not check.command.line.prelude
    return is_manager and not any(word.startswith(("--hook-stage", "--config", "-c")) for word in words)
