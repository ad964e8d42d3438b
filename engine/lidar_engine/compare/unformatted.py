"""The files that a change left unformatted, of those that were formatted before it."""

import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.confinement import Confinement
from lidar_engine.checking.project import Project
from lidar_engine.core import globs, shell
from lidar_engine.core.masking import mask
from lidar_engine.core.model import SavedTree
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import MAX_SOURCE_BYTES, one_line, plural, printable, some_of, strip_escapes
from lidar_engine.git.command import GitError, without_git_variables
from lidar_engine.git.ignored import ignored_among
from lidar_engine.planning.formatting import Formatting
from lidar_engine.tools.formatters import FORMATTERS, Formatter
from lidar_engine.tree.saved import content_at

# For the names of files, in all.
_ROOM = 800


@dataclass(frozen=True, slots=True)
class _Question:
    """Whether one file is as one formatter would have it."""

    path: str
    formatter: Formatter
    # How to have it print the file, and where. If it can't be run, `problem` says why.
    argv: tuple[str, ...]
    cwd: str
    problem: str
    # The command that mends it, less the file, and the folder that it is for.
    mend: tuple[str, str]


@dataclass(slots=True)
class Verdicts:
    # The command that mends them, with its folder -> files.
    unformatted: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    # Why they were not checked -> files.
    unknown: dict[str, list[str]] = field(default_factory=dict)
    # Of these reasons, those that hold for any file, such as a missing program.
    lasting: set[str] = field(default_factory=set)
    # Those for which there was no time.
    left: set[str] = field(default_factory=set)

    def describe(self) -> list[str]:
        lines = []
        for (command, folder), paths in sorted(self.unformatted.items()):
            words = [shlex.quote(_seen_from(folder, path)) for path in sorted(paths)]
            room = _ROOM // len(self.unformatted)
            shown = sum(end <= room for end in accumulate(len(word) + 1 for word in words)) or 1
            files = " ".join(words[:shown])
            more = f" And so for {plural(len(words) - shown, 'other file')}." if words[shown:] else ""
            where = f" in {folder}" if folder else ""
            lines.append(f"Warning: no longer formatted. Run `{command} {files}`{where}.{more}")
        reasons = {**self.unknown, **({"there was no time": [*self.left]} if self.left else {})}
        for why, paths in sorted(reasons.items())[:2]:
            lines.append(f"The formatting of {some_of(sorted(paths))} is not checked: {why.rstrip('.')}.")
        return [printable(mask(line)) for line in lines]


@dataclass(frozen=True, slots=True)
class Change:
    start: SavedTree
    contents: Path  # of its saved files
    # The files to judge, and those that have gone, which one of them may have been.
    paths: Collection[str]
    gone: Collection[str]


async def find_unformatted(
    project: Project,
    commands: Sequence[Formatting],
    change: Change,
    environ: Mapping[str, str],
    seconds: float,
) -> Verdicts:
    questions = await run_sync(lambda: list(_questions(project, commands, change.paths)))
    verdicts, waiting, unanswered = Verdicts(), iter(questions), set(questions)
    verdicts.lasting = {one_line(question.problem, 200) for question in questions}
    # rustup would fetch a missing toolchain.
    env = without_git_variables(environ) | {"RUSTUP_AUTO_INSTALL": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    programs = [question.argv[0] for question in questions if question.argv]
    confinement = await run_sync(lambda: Confinement.of(project.root, environ, installed=programs))
    env |= confinement.variables

    async def work() -> None:
        for question in waiting:
            try:
                if await _became_unformatted(question, project.root, change, env):
                    verdicts.unformatted.setdefault(question.mend, []).append(question.path)
            except (process.ProcessError, GitError, OSError) as error:
                verdicts.unknown.setdefault(one_line(str(error), 200), []).append(question.path)
            unanswered.remove(question)

    with anyio.move_on_after(seconds), confinement.enforced():
        async with anyio.create_task_group() as tasks:
            for _ in range(process.usable_cores()):
                tasks.start_soon(work)
    verdicts.left = {question.path for question in unanswered}
    return verdicts


async def _became_unformatted(
    question: _Question, root: Path, change: Change, env: Mapping[str, str]
) -> bool:
    if question.problem:
        raise process.ProcessError(question.problem)
    now = await anyio.Path(root, question.path).read_bytes()
    if await _is_formatted(question, now, env):
        return False
    before = await content_at(str(root), change.start, change.contents, question.path)
    for old in change.gone if before is None else ():
        was = await content_at(str(root), change.start, change.contents, old)
        if was == now or posixpath.basename(old) == posixpath.basename(question.path):
            before = was
            break
    try:
        return not before or await _is_formatted(question, before, env)
    except process.ProcessError:
        return False  # it did not parse


async def _is_formatted(question: _Question, text: bytes, env: Mapping[str, str]) -> bool:
    done = await process.run(question.argv, cwd=question.cwd, env=env, stdin=text)
    said = strip_escapes(done.stderr)
    if re.search(question.formatter.passes_over, said):
        return True
    if done.status:
        raise process.ProcessError(
            f"{question.formatter.program} failed ({one_line(said, 160) or done.describe()})"
        )
    return done.out == text


def _questions(
    project: Project, commands: Sequence[Formatting], changed: Collection[str]
) -> Iterator[_Question]:
    """Of several commands with one program, the first that takes a file decides."""
    own = {path for path in changed if _is_plain_file(project.absolute(path))}
    own -= ignored_among(str(project.root), own)
    asked: set[tuple[str, str]] = set()
    for command in commands:
        if formatter := FORMATTERS.get(posixpath.basename(command.argv[0])):
            for path in sorted(own):
                try:
                    one = _question(project, command, formatter, path)
                except re.error as error:
                    one = _unanswerable(
                        path, formatter, f"a pattern for {formatter.program} is broken ({error})"
                    )
                if one and (formatter.program, path) not in asked:
                    asked.add((formatter.program, path))
                    yield one


def _question(project: Project, command: Formatting, formatter: Formatter, path: str) -> _Question | None:
    folder, name = command.folder, formatter.program
    is_passed = is_within(path, folder) and (command.hook is None or command.hook.takes(path))
    if not (is_passed and path.endswith(formatter.suffixes or "")):
        return None
    # A toolchain is never downloaded, so the project's usual one stands in.
    arguments = formatter.flags.sift([word for word in command.argv[1:] if not word.startswith("+")])
    if arguments is None:
        return _unanswerable(path, formatter, f"the project gives {name} flags that we don't know")
    more = formatter.for_file(project, folder, arguments, path)
    if more is None or not _is_among(posixpath.relpath(f"/{path}", f"/{folder}"), arguments.targets):
        return None
    flags = [*arguments.without(*formatter.withheld).flags, *more]
    program = command.stand_in or formatter.ecosystem.find_program(project, folder, name)
    printing = [word.replace("{}", _seen_from(folder, path)) for word in formatter.printing.split()]
    typed = _seen_from(folder, own) if (own := project.locate(program or "/")) else command.stand_in or name
    return _Question(
        path,
        formatter,
        (program or name, *printing, *flags),
        project.absolute(posixpath.dirname(path) if formatter.runs_beside_file else folder),
        "" if program else f"{name} is not installed",
        (shlex.join([typed, *formatter.mending.split(), *flags]), folder),
    )


def _unanswerable(path: str, formatter: Formatter, why: str) -> _Question:
    return _Question(path, formatter, (), "", why, ("", ""))


def _is_among(path: str, targets: Sequence[str]) -> bool:
    """What only a shell could list is taken to be everything."""
    named = [posixpath.normpath(t.removesuffix("...") or ".") for t in targets if not shell.is_computed(t)]

    def matches(pattern: str) -> bool:
        return pattern == "." or bool(globs.matcher((pattern, f"{pattern}/**"))(path))

    wanted = [pattern for pattern in named if not pattern.startswith("!")]
    unwanted = (posixpath.normpath(pattern[1:]) for pattern in named if pattern.startswith("!"))
    return (not wanted or any(map(matches, wanted))) and not any(map(matches, unwanted))


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) <= MAX_SOURCE_BYTES


def _seen_from(folder: str, path: str) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{folder}")
    return f"./{relative}" if relative.startswith("-") else relative
