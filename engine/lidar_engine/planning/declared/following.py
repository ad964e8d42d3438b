"""Follows a project's lines through its recipes and scripts, down to the programs that do the work."""

import logging
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.core.paths import joined
from lidar_engine.ecosystems import node
from lidar_engine.planning.declared import just, make, pre_commit, tox, workflows
from lidar_engine.planning.declared.lines import UNKNOWN, Line, Unreadable, names_a_check, names_formatting
from lidar_engine.planning.declared.programs import is_recognised, plainly
from lidar_engine.planning.declared.recipes import Recipes
from lidar_engine.planning.declared.shell_text import Script
from lidar_engine.planning.scripts.launchers import leading_flags
from lidar_engine.planning.scripts.runners import split_flags
from lidar_engine.planning.scripts.steps import Splitter, Step
from lidar_engine.tools import registry

_log = logging.getLogger(__name__)
_RUNNERS = {"make": make, "gmake": make, "just": just}
_RUNNER_VALUED = ("-C", "--directory", "-f", "--file", "--justfile", "-d", "--working-directory")
_CHECKING_FLAGS = {"--check", "-c", "--list-different", "-l", "--diff"}
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Declared:
    step: Step
    line: Line


class Follower:
    def __init__(self, project: Project, splitter: Splitter) -> None:
        self._project, self._splitter = project, splitter
        self._entered: set[tuple[str, str, bool]] = set()
        # Each file that could not be read, and why.
        self.unreadable: dict[str, str] = {}

    def everything(self) -> Iterator[list[Declared]]:
        """What each file declares, the most telling first: CI is what a change has to pass."""
        project = self._project
        homes = dict.fromkeys(["", *(f for each in registry.ECOSYSTEMS for f in each.packages(project))])
        for path in workflows.files(project):
            yield self._guarded(path, partial(workflows.lines, project, path))
        for folder in node.NODE.packages(project):
            yield list(self._package_scripts(folder))
        for runner in (make, just):
            for path in project.find(*runner.NAMES):
                if posixpath.dirname(path) in homes:
                    yield self._guarded(path, partial(self._checks_in, runner.read, path))
        for folder in project.folders_with("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"):
            yield self._guarded(posixpath.join(folder, "tox.ini"), partial(tox.lines, project, folder))
        yield self._guarded(pre_commit.CONFIG, partial(pre_commit.lines, project))

    def _guarded(self, path: str, lines: Callable[[], Iterable[Line]]) -> list[Declared]:
        try:
            return [found for line in lines() for found in self._line(line, 0)]
        except Unreadable as error:
            self.unreadable[error.args[0]] = error.args[1]
        except Exception as error:
            _log.exception("%s could not be read", path)
            self.unreadable[path] = f"it could not be read ({type(error).__name__})"
        return []

    def _checks_in(self, read: Callable[[Project, str], Recipes], path: str) -> Iterator[Line]:
        recipes = read(self._project, path)
        return (line for name in recipes.checks() for line in recipes.lines(name, True, self._entered))

    def _package_scripts(self, folder: str) -> Iterator[Declared]:
        for name, text in node.scripts(self._project, folder).items():
            if name == "check" or (names_formatting(name) and _CHECKING_FLAGS.intersection(text.split())):
                for step in self._splitter.script(Step(folder), name):
                    yield from self._step(step, Line("", "", folder, is_check=True), 0)

    def _line(self, line: Line, depth: int) -> Iterator[Declared]:
        for command in Script(line.text, {"top": str(self._project.root), **line.variables}).commands():
            at = Step(line.folder)
            for path in command.moves:
                at = self._splitter.moved(at, path)
            here = replace(line, is_enforced=line.is_enforced and command.is_enforced)
            for step in self._splitter.command(at, plainly(command.words)):
                if not command.is_inner or is_recognised(plainly(step.words)):
                    yield from self._step(step, here, depth)

    def _step(self, step: Step, line: Line, depth: int) -> Iterator[Declared]:
        if not (words := plainly(step.words)):
            return
        if step.via:
            origin = f"the `{step.via[-1]}` script in {step.manifest}"
            line = replace(line, origin=origin, is_check=any(map(names_a_check, step.via)))
        line, found = replace(line, folder=step.folder), []
        if depth < _DEEPEST and not step.problem:
            if words[0] in _RUNNERS and (inner := self._recipes(words, line)) is not None:
                yield from (each for one in inner for each in self._line(one, depth + 1))
                return
            if script := self._script(words, line):
                found = list(self._line(script, depth + 1))
        # A script in which we know nothing is itself the check.
        is_understood = any(is_recognised(each.step.words) for each in found)
        yield from found if is_understood else [Declared(replace(step, words=tuple(words)), line)]

    def _recipes(self, words: Sequence[str], line: Line) -> list[Line] | None:
        """None if there is no such file."""
        runner = _RUNNERS[words[0]]
        flags, others, _ = split_flags(words[1:], _RUNNER_VALUED)
        given = dict(flags)
        folder = given.get("-C") or given.get("--directory") or "."
        names = [given[flag] for flag in ("-f", "--file", "--justfile") if flag in given] or runner.NAMES
        paths = filter(None, (joined(line.folder, f"{folder}/{name}") for name in names))
        if (path := next(filter(self._project.has, paths), None)) is None:
            return None
        recipes: Recipes = runner.read(self._project, path)
        wanted = [word for word in others if "=" not in word and not word.isdigit()] or [recipes.default]
        return [
            replace(each, is_enforced=each.is_enforced and line.is_enforced, variables=line.variables)
            for name in wanted
            for each in recipes.lines(name, line.is_check, self._entered if line.is_enforced else set())
        ]

    def _script(self, words: Sequence[str], line: Line) -> Line | None:
        """The shell script of the project's that this command runs."""
        is_named_shell = words[0] in ("sh", "bash", "zsh", "source", ".")
        if is_named_shell:
            flags, words = leading_flags(words[1:], ("-o",))
            if words and any(re.fullmatch(r"-\w*c", flag) for flag, _ in flags):
                return replace(line, text=words[0])
        path = self._project.locate(line.folder, words[0]) if words else None
        if not path or not (is_named_shell or "/" in words[0]) or not self._project.has(path):
            return None
        text = (self._project.read(path) or "").replace("\r\n", "\n")
        if not (is_named_shell or path.endswith(".sh") or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text)):
            return None
        arguments = shlex.join(UNKNOWN if shell.is_computed(word) else word for word in words[1:])
        own = {"@": arguments.replace(f"'{UNKNOWN}'", UNKNOWN), "0": self._project.absolute(path, "..")}
        is_check = line.is_check or names_a_check(posixpath.basename(path))
        return replace(line, text=text, origin=path, is_check=is_check, variables={**line.variables, **own})
