"""The command with which a tool mends the session's errors by itself."""

import os
import posixpath
import shlex
from collections.abc import Iterable, Sequence

from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import relative_within
from lidar_engine.core.text import one_line, plural
from lidar_engine.delta.session import Tracked

# An answer folds white space and cuts long sentences, and neither may happen to a command.
_LONGEST = 340
_MOST_COMMANDS = 2


def fix_commands(errors: Iterable[Tracked], specs: Sequence[Spec], root: str) -> list[str]:
    """A sentence for each checker, to be typed at the top of the project."""
    fixable: dict[str, list[Tracked]] = {}
    for error in errors:
        if error.standing == "open" and _can_be_fixed(error.diagnostic):
            fixable.setdefault(error.checker, []).append(error)
    sentences = (_sentence(s, fixable[s.name], root) for s in specs if s.fix_argv and s.name in fixable)
    return [*filter(None, sentences)][:_MOST_COMMANDS]


def fix_command(found: Diagnostic, spec: Spec, root: str) -> str:
    """For one error; "" if the tool has no safe fix."""
    return _command(spec, [found.file], [found.code], root) if spec.fix_argv and _can_be_fixed(found) else ""


def _can_be_fixed(found: Diagnostic) -> bool:
    return found.is_fixable and one_line(found.file) == found.file


def _sentence(spec: Spec, errors: list[Tracked], root: str) -> str:
    """For as many of their files as fit."""
    said, files = "", list(dict.fromkeys(error.diagnostic.file for error in errors))
    for count in range(1, len(files) + 1):
        inside = [error.diagnostic for error in errors if error.diagnostic.file in files[:count]]
        command = _command(spec, files[:count], sorted({found.code for found in inside}), root)
        if len(command) > _LONGEST or one_line(command) != command:
            break
        said = f"To fix {plural(len(inside), 'error')} automatically: `{command}`"
    return said


def _command(spec: Spec, files: Sequence[str], codes: Sequence[str], root: str) -> str:
    program, *words = (word.replace("{codes}", ",".join(codes)) for word in spec.fix_argv)
    if os.path.isabs(program) and (inside := relative_within(program, root)):
        program = posixpath.relpath(inside, spec.folder or ".")
        program = program if "/" in program else f"./{program}"
    paths = (posixpath.relpath(path, spec.folder or ".") for path in files)
    command = shlex.join([program, *words, *(f"./{p}" if p.startswith(("-", "@")) else p for p in paths)])
    return f"(cd {shlex.quote(f'./{spec.folder}')} && {command})" if spec.folder else command
