"""Splits a line into the commands that can run apart: at each plain `&&`, and through package scripts."""

import re
import shlex
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.core.text import one_line
from lidar_engine.planning.ci import names
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.lines import SH, Line, line_of_script, script_origin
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
# Starts the key, in `computed`, of a piece of shell that may set any variable, such as `source`.
SETS_ANYTHING = "*"
_CHANGES_THE_SHELL = ("cd", "pushd", "popd", "source", ".", "eval", "unset", "shopt")
_DEEPEST = 20


@dataclass(frozen=True, slots=True)
class ShellCommand:
    """A piece of a line that runs by itself, exactly as it is written."""

    line: Line
    # Its folder, the variables that the line sets for it, and the scripts that led to it.
    place: Step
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
        """What the project calls the command, innermost first."""
        return [*reversed(self.place.via), self.line.name]

    @property
    def as_one_line(self) -> str:
        return one_line(self.text.replace("\\\n", " "))

    @property
    def own_words(self) -> list[str]:
        """The command's words after those that set variables."""
        return with_variables(self.place, self.words)[1]

    @property
    def plain_program(self) -> str:
        """The program that the command starts, if that is a bare name and no variable can move it."""
        words = self.own_words
        if words and not self.computed and re.fullmatch(r"\w[\w.+-]*", words[0]):
            return words[0]
        return ""

    def with_words(self, words: Iterable[str]) -> str:
        """Returns the command's text with other words after its variables."""
        variables = self.words[: len(self.words) - len(self.own_words)]
        return shell.join([[*variables, *words]])


class CommandSplitter:
    """A `state` in its methods is a command with no text yet: the shell's folder and variables so far."""

    def __init__(self, project: Project, workspaces: Workspaces, *, enters_scripts: bool = True) -> None:
        """Without `enters_scripts`, the call of a package script is left whole."""
        self._project = project
        self._workspaces = workspaces
        self._enters_scripts = enters_scripts
        self._scripts = ScriptSplitter(project, workspaces)
        self._entries = Counter[tuple[str, str]]()
        # A script that was called too often to follow each call.
        self.overrun: Line | None = None
        # Each package and script that is being read, so that none is entered from itself.
        self._within: list[tuple[str, str]] = []

    def of_job(self, lines: Sequence[Line]) -> Iterator[ShellCommand]:
        """Yields the commands of a job's lines, each with what the earlier ones have set."""
        last: ShellCommand | None = None
        exported: list[str] = []
        self._entries.clear()
        for line in lines:
            if last is not None and line.continues:
                state = replace(last, line=line)
            else:
                state = ShellCommand(line, self._scripts.moved(Step(""), line.folder))
            for piece in exported:
                state = self._after_setting(state, piece, is_quiet=True) or state

            if not line.text.strip():
                yield state
            elif "sh" not in line.shell[0] or line.prelude or line.passes_files:
                yield self._leaf(state, line.text.strip())
            else:
                last = yield from self._chain(state, line.text, stops_at_failure="-e" in line.shell)
            exported += map(_as_export, _TO_LATER_STEPS.finditer(line.text))

    def _chain(
        self, state: ShellCommand, text: str, *, stops_at_failure: bool = False
    ) -> Generator[ShellCommand, None, ShellCommand]:
        """Yields the commands of a text, and returns the state of the shell after it."""
        for piece in shell.chain(text, stops_at_failure=stops_at_failure):
            if after := self._after_setting(state, piece):
                state = after
            elif piece.startswith("(") and piece.endswith(")") and shell.is_one_group(piece):
                yield from self._chain(state, piece[1:-1], stops_at_failure=stops_at_failure)
            else:
                yield from self._command(state, piece)
        return state

    def _after_setting(
        self, state: ShellCommand, piece: str, *, is_quiet: bool = False
    ) -> ShellCommand | None:
        """Returns the state after a piece that only changes the shell's folder, variables or options."""
        words = shell.simple_command(piece) or [""]
        program = words[0]
        if program == "cd" and len(words) == 2 and not shell.is_computed(words[1]):
            return replace(state, place=self._scripts.moved(state.place, words[1]))
        if program in ("source", ".") and words[-1].endswith("/activate"):
            return state  # the project's environment is on PATH anyway
        if program == "set" and not re.search("pipefail|a", "".join(words[1:])):
            return state

        assigned = _assigned_names(words)
        if assigned and program == "export" and not any(map(shell.is_computed, words)):
            return replace(state, place=with_variables(state.place, words)[0])
        if assigned:
            key = " ".join(assigned)
        elif program == "set":
            key = piece
        elif program in _CHANGES_THE_SHELL:
            key = f"{SETS_ANYTHING} {piece}"
        else:
            return None

        setting = piece
        if is_quiet:
            setting = f"{{ {piece}; }} 2> /dev/null || true"
        if key in state.computed:
            setting = f"{state.computed[key]}\n{setting}"
        return replace(state, computed={**state.computed, key: setting})

    def _command(self, state: ShellCommand, piece: str) -> Iterator[ShellCommand]:
        """Yields the commands behind a call of a shell or of package scripts, or else the piece itself."""
        if len(self._within) == _DEEPEST:
            self.overrun = state.line
            return
        words = shell.simple_command(piece) or []
        place, own = with_variables(state.place, words)
        if self._enters_scripts and own and _is_exact(words, own) and not state.place.problem:
            inner = replace(state, place=place)
            if _is_fixed_shell_call(own):
                line = replace(state.line, shell=(own[0], "-c"))
                yield from self._chain(replace(inner, line=line), own[2])
                return
            started = past_launchers(own)
            calls = read_calls(started) or []
            if calls and all(self._can_follow(place, call, started[0]) for call in calls):
                for call in calls:
                    yield from self._call(inner, call)
                return
        yield self._leaf(state, piece)

    def _can_follow(self, at: Step, call: Call, runner: str) -> bool:
        """Whether running the scripts one by one does just what the call does."""
        scripts = []
        for place, found in self._scripts.scripts_of(at, call):
            if place.problem:
                return False
            scripts += [(place, name) for name in found]
        if not scripts:
            return call.program[:2] == ["sh", "-c"] or not (call.program or call.required or call.fans_out)

        for place, name in scripts:
            for _, line in self._scripts.lines_of(place, name):
                if "npm_" in line:
                    return False  # it reads a variable that the package manager sets
        script_names = [name for _, name in scripts]
        if all(map(names.names_a_build, script_names)) and self._is_only_a_build(at, runner, scripts):
            return False
        if not call.fans_out:
            return True
        is_plain = runner in _PLAIN_RUNNERS and not re.search(r"\.\.\.|\[", " ".join(call.filters))
        return is_plain and all(map(names.names_a_check, script_names))

    def _is_only_a_build(self, at: Step, runner: str, scripts: Sequence[tuple[Step, str]]) -> bool:
        """A build's parts need each other, so it is left whole, unless it also tests or installs."""
        splitter = ScriptSplitter(self._project, self._workspaces)
        purposes = set()
        for place, name in scripts:
            package = replace(place, folder=self._workspaces.nearest(place.folder))
            for step in splitter.script(package, name):
                if step.words:
                    purposes.add(stated_by([by_name(step.words)]))
        is_installed = CommandContext(self._project, at.folder, {}).find(runner) is not None
        return is_installed and purposes.isdisjoint([Purpose.TESTS, Purpose.INSTALLS])

    def _call(self, state: ShellCommand, call: Call) -> Iterator[ShellCommand]:
        for place, found in self._scripts.scripts_of(state.place, call):
            there = replace(state, place=place)
            for name in found:
                yield from self._script(there, name, call.arguments)
            if not found and call.program:
                yield from self._chain(there, call.program[2])

    def _script(self, state: ShellCommand, name: str, arguments: Sequence[str]) -> Iterator[ShellCommand]:
        package = self._workspaces.nearest(state.place.folder)
        if (package, name) in self._within:
            return
        self._entries[package, name] += 1
        if self._entries[package, name] > MOST_ENTRIES:
            self.overrun = state.line
            return
        self._within.append((package, name))
        for part, text in self._scripts.lines_of(state.place, name, arguments):
            place = replace(state.place, folder=package, package=package, via=(*state.place.via, part))
            line = replace(
                state.line,
                file=place.manifest,
                number=line_of_script(self._project, place.manifest, part),
                origin=script_origin(part, place.manifest),
                shell=SH,
            )
            yield from self._chain(replace(state, line=line, place=place), text)
        self._within.pop()

    def _leaf(self, state: ShellCommand, piece: str) -> ShellCommand:
        steps = tuple(ScriptSplitter(self._project, self._workspaces).line(state.place, piece))
        words = tuple(shell.simple_command(piece) or ())
        command = replace(state, text=piece, words=words, steps=steps)
        return replace(command, is_plain=_only_starts_its_step(command))


def _only_starts_its_step(command: ShellCommand) -> bool:
    words, place = command.words, command.place
    if not words or len(command.steps) != 1:
        return False
    step = command.steps[0]
    if not step.words or (step.via, step.fanned_from) != (place.via, place.fanned_from):
        return False
    if not _is_exact(words, command.own_words) or any(map(shell.is_computed, words)):
        return False
    up_to_program = words[: len(words) - len(step.words) + 1]
    if any(map(_PINNED_PACKAGE.fullmatch, up_to_program)):
        return False
    return by_name(step.words)[0] not in ("sh", "bash")


def _is_fixed_shell_call(words: Sequence[str]) -> bool:
    match words:
        case ["sh" | "bash", "-c", line]:
            return not shell.is_computed(line)
    return False


def _assigned_names(words: Sequence[str]) -> list[str]:
    """Returns the variables that the words assign or export; none, if they do anything else."""
    if words[0] == "export":
        words = words[1:]
    assigned = []
    for word in words:
        if (assignment := _ASSIGNMENT.match(word)) is None:
            return []
        assigned.append(assignment[1])
    return assigned


def _is_exact(words: Sequence[str], rest: Sequence[str]) -> bool:
    """Whether the words before `rest` do nothing but set variables to fixed values."""
    before = words[: len(words) - len(rest)]
    return not any(shell.is_computed(word) or word.startswith("-") for word in before)


def _as_export(found: re.Match[str]) -> str:
    """Returns the shell that does for a later step what a line in GITHUB_ENV or GITHUB_PATH does."""
    if found[2] == "PATH":
        return f'export PATH="{found[1]}:$PATH"'
    name, _, value = found[1].partition("=")
    if re.search(r"[$`]", value):
        return f'export {name}="{value}"'
    return f"export {name}={shlex.quote(value)}"
