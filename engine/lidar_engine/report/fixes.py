"""The command with which a tool, or the project, mends the session's errors."""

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
    """A sentence for each command, to be typed at the top of the project."""
    by_name = {spec.name: spec for spec in specs}
    fixable: dict[tuple[str, str], list[Tracked]] = {}
    for error in errors:
        spec = by_name.get(error.checker)
        if spec and error.standing == "open" and _can_be_fixed(error.diagnostic, spec):
            fixable.setdefault((error.checker, error.diagnostic.remedy), []).append(error)
    sentences = (_sentence(by_name[name], own, root) for (name, _), own in fixable.items())
    return [*filter(None, sentences)][:_MOST_COMMANDS]


def fix_command(found: Diagnostic, spec: Spec, root: str) -> str:
    """For one error; "" if no command mends it."""
    return _command(spec, [found], root) if _can_be_fixed(found, spec) else ""


def _can_be_fixed(found: Diagnostic, spec: Spec) -> bool:
    return bool(found.remedy or (found.is_fixable and spec.fix_argv)) and one_line(found.file) == found.file


def _sentence(spec: Spec, errors: list[Tracked], root: str) -> str:
    """For as many of their files as fit."""
    said, files = "", list(dict.fromkeys(error.diagnostic.file for error in errors))
    for count in range(1, len(files) + 1):
        inside = [error.diagnostic for error in errors if error.diagnostic.file in files[:count]]
        command = _command(spec, inside, root)
        if len(command) > _LONGEST or one_line(command) != command:
            break
        said = f"To fix {plural(len(inside), 'error')} automatically: `{command}`"
    return said


def _command(spec: Spec, errors: Sequence[Diagnostic], root: str) -> str:
    paths = dict.fromkeys(posixpath.relpath(found.file, spec.folder or ".") for found in errors)
    files = shlex.join(f"./{path}" if path.startswith(("-", "@")) else path for path in paths)
    command = errors[0].remedy.replace("{files}", files) or f"{_own_fixer(spec, errors, root)} {files}"
    return f"(cd {shlex.quote(f'./{spec.folder}')} && {command})" if spec.folder else command


def _own_fixer(spec: Spec, errors: Sequence[Diagnostic], root: str) -> str:
    codes = ",".join(sorted({found.code for found in errors}))
    program, *words = (word.replace("{codes}", codes) for word in spec.fix_argv)
    if os.path.isabs(program) and (inside := relative_within(program, root)):
        program = posixpath.relpath(inside, spec.folder or ".")
        program = program if "/" in program else f"./{program}"
    return shlex.join([program, *words])
