"""Follows a script through the scripts that it calls, down to the programs that do the work."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.ecosystems import node
from lidar_engine.planning.scripts.launchers import leading_flags, unwrap
from lidar_engine.planning.scripts.runners import Call, read_calls
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.source.jsonc import table

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_IDLE = frozenset(
    {
        "echo",
        "printf",
        "true",
        "false",
        ":",
        "exit",
        "test",
        "[",
        "[[",
        "set",
        "sleep",
        "wait",
        "clear",
        "pwd",
    }
)
_SETS_VARIABLES = ("env", "cross-env", "cross-env-shell", "export")
_DISPLAYS = ("tee", "cat", "snazzy")
_DEEPEST = 40
# How often one script is followed, with other arguments each time. Calls can multiply at each level.
MOST_ENTRIES = 16


@dataclass(frozen=True, slots=True)
class Step:
    """One program's run. With no `words`, a task runner's work that no script describes."""

    folder: str
    words: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    # The commands that its output is piped through.
    filters: tuple[tuple[str, ...], ...] = ()
    # The scripts that led here, outermost first, and the package that holds the last.
    via: tuple[str, ...] = ()
    package: str = ""
    # The folder whose command fanned out to this one.
    fanned_from: str | None = None
    # Why it can't run.
    problem: str = ""

    @property
    def text(self) -> str:
        return shell.join([self.words, *self.filters])

    @property
    def manifest(self) -> str:
        return posixpath.join(self.package, "package.json")


class ScriptSplitter:
    """Finds the steps of commands. Unless `trusted`, only scripts may set variables or hold shell lines."""

    def __init__(self, project: Project, workspaces: Workspaces, *, trusted: bool = True) -> None:
        self._project = project
        self._workspaces = workspaces
        self._trusted = trusted
        self._entered: set[Hashable] = set()
        self._entries = Counter[tuple[str, str]]()
        # The scripts that were asked for directly, with where and with what arguments.
        self.started: list[tuple[Step, str, Sequence[str]]] = []

    def script(self, at: Step, name: str, arguments: Sequence[str] = ()) -> Iterator[Step]:
        """Yields the steps of a script of the package at `at.folder`, with its pre and post scripts."""
        key = (at.folder, name, tuple(arguments), at.env)
        if key in self._entered or len(at.via) > _DEEPEST or self._entries[at.folder, name] == MOST_ENTRIES:
            return
        self._entered.add(key)
        self._entries[at.folder, name] += 1
        if not at.via:
            self.started.append((at, name, arguments))
        at = replace(at, via=(*at.via, name), package=at.folder)
        for part, line in self.lines_of(at, name, arguments):
            if part == name:
                yield from self.line(at, line)
            else:
                yield from self.line(replace(at, via=(*at.via, part)), line)

    def lines_of(self, at: Step, name: str, arguments: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
        """Yields the name and the shell line of a script, and of its pre and post scripts, in order."""
        package = self._workspaces.nearest(at.folder)
        scripts = node.scripts(self._project, package)
        for part in (f"pre{name}", name, f"post{name}"):
            if part not in scripts:
                continue
            line = self._behind_wireit(package, part, scripts[part])
            if part == name:
                line = " ".join([line, *map(shell.spelling, arguments)])
            yield part, line

    def scripts_of(self, at: Step, call: Call) -> list[tuple[Step, list[str]]]:
        """Returns each place that a call reaches, with the names of the scripts that it finds there."""
        at = self.moved(at, call.folder)
        if at.problem:
            return [(at, [])]
        if call.at_top:
            at = replace(at, folder=self._workspaces.top(at.folder))
        places = [at]
        if call.fans_out:
            members = self._workspaces.members(at.folder, call.filters)
            origin = at.folder if at.fanned_from is None else at.fanned_from
            places = [replace(at, folder=member, fanned_from=origin) for member in members]
        found = []
        for place in places:
            package = self._workspaces.nearest(place.folder)
            names = []
            for pattern in call.scripts:
                names += self._named(package, pattern)
            found.append((place, names))
        return found

    def command(self, at: Step, words: Sequence[str]) -> Iterator[Step]:
        """Yields the steps of one simple command."""
        if at.via or self._trusted:
            at, words = with_variables(at, words)
            if len(words) == 3 and words[0] in ("sh", "bash") and re.fullmatch(r"-\w*c", words[1]):
                yield from self.line(at, words[2])
                return
            if words and words[0] in _IDLE and not at.filters:
                return
        if not words:
            return
        if launched := unwrap(words):
            yield from self.command(self.moved(at, launched[1]), launched[0])
        elif (calls := read_calls(words)) is not None:
            for call in calls:
                yield from self._call(replace(at, filters=()), call)
        else:
            yield replace(at, words=tuple(words))

    def line(self, at: Step, line: str) -> Iterator[Step]:
        try:
            commands = shell.parse(line)
        except shell.TooComplex:
            yield replace(at, words=("sh", "-c", line))
        else:
            yield from self._sequence(at, commands)

    def _sequence(self, at: Step, commands: Sequence[shell.SimpleCommand]) -> Iterator[Step]:
        after_work = False
        for command in commands:
            words = command.words
            if command.is_fallback and after_work:
                continue
            after_work = not words or words[0] not in _IDLE
            if command.group:
                yield from self._sequence(at, command.group)
            elif words[0] == "cd":
                at = self.moved(at, words[-1] if len(words) > 1 else "~")
            elif words[0] == "export":
                at = with_variables(at, words)[0]
            else:
                filters = tuple(
                    tuple(stage) for stage in command.filters if stage and stage[0] not in _DISPLAYS
                )
                yield from self.command(replace(at, filters=filters), words)

    def _call(self, at: Step, call: Call) -> Iterator[Step]:
        places = self.scripts_of(at, call)
        at = self.moved(at, call.folder)
        if at.problem:
            yield replace(at, words=tuple(call.program) or ("script",))
            return
        found = False
        for place, names in places:
            package = self._workspaces.nearest(place.folder)
            if names or call.program:
                found = True
            for name in names:
                yield from self.script(replace(place, folder=package), name, call.arguments)
            if not names:
                yield from self.command(place, call.program)
        if not found and call.fans_out:
            yield at
        elif not found and call.required:
            name = re.sub(r"\\(.)", r"\1", call.scripts[0])
            where = posixpath.join(self._workspaces.nearest(at.folder), "package.json")
            yield replace(at, words=(name,), problem=f"{where} has no script named `{name}`")

    def _named(self, package: str, pattern: str) -> list[str]:
        try:
            return [name for name in node.scripts(self._project, package) if re.fullmatch(pattern, name)]
        except re.error:
            return []

    def moved(self, at: Step, path: str) -> Step:
        if not path:
            return at
        folder = self._project.locate(at.folder, path)
        if folder is None or path in ("-", "~") or shell.is_computed(path):
            return replace(at, problem=f"`{path}` is no folder of the project")
        return replace(at, folder=folder)

    def _behind_wireit(self, package: str, name: str, line: str) -> str:
        """wireit keeps a script's command and the scripts that it needs in a table of its own."""
        if line.strip() != "wireit":
            return line
        task = table(node.manifest(self._project, package).get("wireit")).get(name)
        if not isinstance(task, dict):
            return line
        commands = []
        if isinstance(needs := task.get("dependencies"), list):
            for needed in needs:
                commands.append(f"npm run --if-present {shlex.quote(str(needed))}")
        commands.append(str(task.get("command", "true")))
        return " && ".join(commands)


def with_variables(at: Step, words: Sequence[str]) -> tuple[Step, list[str]]:
    """Returns the step with the variables that the words set, and the words that remain."""
    env, rest = dict(at.env), list(words)
    while rest:
        if _ASSIGNMENT.match(rest[0]):
            word = rest.pop(0)
            # A value that needs a shell most often extends the caller's own, which is inherited anyway.
            if not shell.is_computed(word):
                env[word.partition("=")[0]] = word.partition("=")[2]
        elif rest[0] in _SETS_VARIABLES:
            wrapper, rest = rest[0], leading_flags(rest[1:], ("-u", "--unset"))[1]
            if wrapper == "cross-env-shell" and rest and not _ASSIGNMENT.match(rest[-1]) and " " in rest[-1]:
                rest[-1:] = ["sh", "-c", rest[-1]]
        elif rest[0] in ("dotenv", "dotenvx") and "--" in rest:
            rest = rest[rest.index("--") + 1 :]
        else:
            break
    return replace(at, env=tuple(sorted(env.items()))), rest
