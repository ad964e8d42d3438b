"""Splits a line into the commands that can run apart: at each plain `&&`, and through package scripts."""

import re
import shlex
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.planning.ci import names
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.lines import SH, Line, line_of_script
from lidar_engine.planning.ci.purposes import Purpose, stated_by
from lidar_engine.planning.scripts.launchers import by_name, past_launchers
from lidar_engine.planning.scripts.runners import Call, read_calls
from lidar_engine.planning.scripts.steps import MOST_ENTRIES, ScriptSplitter, Step, with_variables
from lidar_engine.planning.scripts.workspaces import Workspaces

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_TO_LATER_STEPS = re.compile(r"""echo ["']?((?:(?!echo ).)+?)["']? {0,9}>> *"?\$\{?GITHUB_(ENV|PATH)\}?"?""")
_PINNED_PACKAGE = re.compile(r"[\w/@.-]+(?:@|==)(?:\d|latest|next)(?s:.*)")
# They run a script in each package, and do nothing else. turbo and nx build what a task needs first.
_PLAIN_RUNNERS = ("npm", "pnpm", "yarn", "bun", "lerna")
ANY_VARIABLE = "*"
_DEEPEST = 20


@dataclass(frozen=True, slots=True)
class ShellCommand:
    """A piece of a line that runs by itself, exactly as it is written."""

    line: Line
    # Its folder, the variables that the line sets for it, and the scripts that led to it.
    at: Step
    text: str = ""
    # Each variable that only a shell can work out -> the shell that sets it.
    computed: Mapping[str, str] = field(default_factory=dict)
    # Its words, if it is one simple command.
    words: tuple[str, ...] = ()
    # The programs that it leads to, as far as they can be read. They say which tools it runs, not how.
    steps: tuple[Step, ...] = ()
    # It does nothing but start its one step.
    is_plain: bool = False

    @property
    def labels(self) -> list[str]:
        """What the project calls it, innermost first."""
        return [*reversed(self.at.via), self.line.name]


class CommandSplitter:
    def __init__(self, project: Project, workspaces: Workspaces, *, enters_scripts: bool = True) -> None:
        """Without `enters_scripts`, the call of a package script is left whole."""
        self._project, self._workspaces, self._enters_scripts = project, workspaces, enters_scripts
        self._scripts = ScriptSplitter(project, workspaces)
        self._entries = Counter[tuple[str, str]]()
        # A script that was called too often to follow each call.
        self.overrun: Line | None = None
        # Each package and script that is being read, so that none is entered from itself.
        self._within: list[tuple[str, str]] = []

    def of_job(self, lines: Sequence[Line]) -> Iterator[ShellCommand]:
        last: ShellCommand | None = None
        exported: list[str] = []
        self._entries.clear()
        for line in lines:
            at = ShellCommand(line, self._scripts.moved(Step(""), line.folder))
            if last is not None and line.continues:
                at = replace(last, line=line)
            for piece in exported:
                at = self._after_setting(at, piece, is_quiet=True) or at
            if not line.text.strip():
                yield at
            elif "sh" not in line.shell[0] or line.prelude or (line.files and line.files.passes_files):
                yield self._leaf(at, line.text.strip())
            else:
                last = yield from self._chain(at, line.text, "-e" in line.shell)
            exported += map(_as_export, _TO_LATER_STEPS.finditer(line.text))

    def _chain(
        self, at: ShellCommand, text: str, stops_at_failure: bool
    ) -> Generator[ShellCommand, None, ShellCommand]:
        """Returns the state of the shell after the text."""
        for piece in shell.chain(text, stops_at_failure=stops_at_failure):
            if after := self._after_setting(at, piece):
                at = after
            elif piece.startswith("(") and piece.endswith(")") and shell.is_one_group(piece):
                yield from self._chain(at, piece[1:-1], stops_at_failure)
            else:
                yield from self._command(at, piece)
        return at

    def _after_setting(self, at: ShellCommand, piece: str, *, is_quiet: bool = False) -> ShellCommand | None:
        """The state after a piece that only changes the shell's folder, variables or options."""
        words = shell.simple_command(piece) or [""]
        if words[0] == "cd" and len(words) == 2 and not shell.is_computed(words[1]):
            return replace(at, at=self._scripts.moved(at.at, words[1]))
        if words[0] in ("source", ".") and words[-1].endswith("/activate"):
            return at  # the project's environment is on PATH anyway
        if words[0] == "set" and not re.search("pipefail|a", "".join(words[1:])):
            return at
        assigned = [_ASSIGNMENT.match(word) for word in words[words[0] == "export" :]]
        if assigned and all(assigned):
            if words[0] == "export" and not any(map(shell.is_computed, words)):
                return replace(at, at=with_variables(at.at, words)[0])
            name = " ".join(each[1] for each in assigned if each)
        elif words[0] in ("cd", "pushd", "popd", "source", ".", "eval", "unset", "shopt", "set"):
            name = piece if words[0] == "set" else f"{ANY_VARIABLE} {piece}"
        else:
            return None
        earlier = [at.computed[name]] if name in at.computed else []
        setting = f"{{ {piece}; }} 2> /dev/null || true" if is_quiet else piece
        return replace(at, computed={**at.computed, name: "\n".join([*earlier, setting])})

    def _command(self, at: ShellCommand, piece: str) -> Iterator[ShellCommand]:
        words = shell.simple_command(piece) or []
        inner, rest = with_variables(at.at, words)
        if len(self._within) == _DEEPEST:
            self.overrun = at.line
            return
        if self._enters_scripts and rest and _is_exact(words, rest) and not at.at.problem:
            within = replace(at, at=inner)
            if (
                len(rest) == 3
                and rest[0] in ("sh", "bash")
                and rest[1] == "-c"
                and not shell.is_computed(rest[2])
            ):
                yield from self._chain(
                    replace(within, line=replace(at.line, shell=(rest[0], "-c"))), rest[2], False
                )
                return
            rest = past_launchers(rest)
            calls = read_calls(rest) or []
            if calls and all(self._can_follow(inner, call, rest[0]) for call in calls):
                for call in calls:
                    yield from self._call(within, call)
                return
        yield self._leaf(at, piece)

    def _can_follow(self, at: Step, call: Call, runner: str) -> bool:
        """Whether running the scripts one by one does just what the call does."""
        places = self._scripts.scripts_of(at, call)
        scripts = [(place, name) for place, found in places for name in found]
        if any(place.problem for place, _ in places):
            return False
        if not scripts:
            return call.program[:2] == ["sh", "-c"] or not (call.program or call.required or call.fans_out)
        if any("npm_" in line for place, name in scripts for _, line in self._scripts.lines_of(place, name)):
            return False  # it reads a variable that the package manager sets
        if all(names.names_a_build(name) for _, name in scripts) and self._is_only_a_build(
            at, runner, scripts
        ):
            return False
        is_plain = runner in _PLAIN_RUNNERS and not re.search(r"\.\.\.|\[", " ".join(call.filters))
        return not call.fans_out or (is_plain and all(names.names_a_check(name) for _, name in scripts))

    def _is_only_a_build(self, at: Step, runner: str, scripts: Sequence[tuple[Step, str]]) -> bool:
        """Its parts need each other, so it is left whole, unless it also tests or installs."""
        splitter = ScriptSplitter(self._project, self._workspaces)
        packages = (
            (replace(place, folder=self._workspaces.nearest(place.folder)), name) for place, name in scripts
        )
        steps = (step for place, name in packages for step in splitter.script(place, name) if step.words)
        purposes = {stated_by([by_name(step.words)]) for step in steps}
        is_installed = CommandContext(self._project, at.folder, {}).find(runner) is not None
        return is_installed and purposes.isdisjoint([Purpose.TESTS, Purpose.INSTALLS])

    def _call(self, at: ShellCommand, call: Call) -> Iterator[ShellCommand]:
        for place, found in self._scripts.scripts_of(at.at, call):
            for name in found:
                yield from self._script(replace(at, at=place), name, call.arguments)
            if not found and call.program:
                yield from self._chain(replace(at, at=place), call.program[2], False)

    def _script(self, at: ShellCommand, name: str, arguments: Sequence[str]) -> Iterator[ShellCommand]:
        package = self._workspaces.nearest(at.at.folder)
        if (package, name) in self._within:
            return
        self._entries[package, name] += 1
        if self._entries[package, name] > MOST_ENTRIES:
            self.overrun = at.line
            return
        self._within.append((package, name))
        for part, text in self._scripts.lines_of(at.at, name, arguments):
            step = replace(at.at, folder=package, package=package, via=(*at.at.via, part))
            number = line_of_script(self._project, step.manifest, part)
            origin = f"the `{part}` script in {step.manifest}"
            line = replace(at.line, file=step.manifest, number=number, origin=origin, shell=SH)
            yield from self._chain(replace(at, line=line, at=step), text, False)
        self._within.pop()

    def _leaf(self, at: ShellCommand, piece: str) -> ShellCommand:
        steps = tuple(ScriptSplitter(self._project, self._workspaces).line(at.at, piece))
        words = shell.simple_command(piece) or []
        is_plain = (
            len(steps) == 1
            and bool(words and steps[0].words)
            and (steps[0].via, steps[0].fanned_from) == (at.at.via, at.at.fanned_from)
            and _is_exact(words, with_variables(at.at, words)[1])
            and not any(map(shell.is_computed, words))
            and not any(map(_PINNED_PACKAGE.fullmatch, words[: len(words) - len(steps[0].words) + 1]))
            and by_name(steps[0].words)[0] not in ("sh", "bash")
        )
        return replace(at, text=piece, words=tuple(words), steps=steps, is_plain=is_plain)


def _is_exact(words: Sequence[str], rest: Sequence[str]) -> bool:
    """Whether the words before `rest` do nothing but set variables to fixed values."""
    before = words[: len(words) - len(rest)]
    return not any(shell.is_computed(word) or word.startswith("-") for word in before)


def _as_export(found: re.Match[str]) -> str:
    if found[2] == "PATH":
        return f'export PATH="{found[1]}:$PATH"'
    name, _, value = found[1].partition("=")
    return f'export {name}="{value}"' if re.search(r"[$`]", value) else f"export {name}={shlex.quote(value)}"
