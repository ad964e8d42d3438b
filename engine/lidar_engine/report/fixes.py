"""The command with which a tool, or the project, mends the session's errors."""

import os
import posixpath
import shlex
from collections.abc import Iterable, Mapping, Sequence

from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import relative_within
from lidar_engine.core.text import one_line, plural
from lidar_engine.delta.tracks import Tracked, by_file

# An answer folds white space and cuts long sentences, and neither may happen to a command.
_LONGEST = 340
_MOST_COMMANDS = 2


def fix_commands(errors: Iterable[Tracked], specs: Mapping[str, Spec], root: str) -> list[str]:
    """Returns a sentence for each command, which is to be typed at the top of the project."""
    fixable: dict[tuple[str, str], list[Tracked]] = {}
    for error in errors:
        spec = specs.get(error.checker)
        if spec and error.standing == "open" and _can_be_fixed(error.diagnostic, spec):
            fixable.setdefault((error.checker, error.diagnostic.remedy), []).append(error)
    sentences = []
    for (name, _), group in fixable.items():
        if sentence := _sentence(specs[name], group, root):
            sentences.append(sentence)
    return sentences[:_MOST_COMMANDS]


def fix_command(found: Diagnostic, spec: Spec, root: str) -> str:
    """Returns the command that mends one error, or "" if there is none."""
    if not _can_be_fixed(found, spec):
        return ""
    return _command(spec, [found], root)


def _can_be_fixed(found: Diagnostic, spec: Spec) -> bool:
    has_command = bool(found.remedy or (found.is_fixable and spec.fix_argv))
    return has_command and one_line(found.file) == found.file


def _sentence(spec: Spec, errors: list[Tracked], root: str) -> str:
    """The command names as many of the errors' files as fit."""
    sentence = ""
    included: list[Diagnostic] = []
    for in_file in by_file(errors).values():
        for error in in_file:
            included.append(error.diagnostic)
        command = _command(spec, included, root)
        if len(command) > _LONGEST or one_line(command) != command:
            break
        sentence = f"To fix {plural(len(included), 'error')} automatically: `{command}`"
    return sentence


def _command(spec: Spec, errors: Sequence[Diagnostic], root: str) -> str:
    paths = []
    for found in errors:
        path = posixpath.relpath(found.file, spec.folder or ".")
        if path.startswith(("-", "@")):
            path = f"./{path}"
        if path not in paths:
            paths.append(path)
    files = shlex.join(paths)
    command = errors[0].remedy.replace("{files}", files) or f"{_own_fixer(spec, errors, root)} {files}"
    if spec.folder:
        return f"(cd {shlex.quote(f'./{spec.folder}')} && {command})"
    return command


def _own_fixer(spec: Spec, errors: Sequence[Diagnostic], root: str) -> str:
    codes = ",".join(sorted({found.code for found in errors}))
    program, *words = (word.replace("{codes}", codes) for word in spec.fix_argv)
    if os.path.isabs(program) and (inside := relative_within(program, root)):
        program = posixpath.relpath(inside, spec.folder or ".")
        if "/" not in program:
            program = f"./{program}"
    return shlex.join([program, *words])
