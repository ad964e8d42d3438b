"""Asking the registry's tools, so that one that breaks is a failed checker and the rest go on."""

import glob
import logging
import os
import posixpath
import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec, checker_name, failed_spec
from lidar_engine.core.errors import UserError
from lidar_engine.core.shell import is_glob
from lidar_engine.tools import registry

_log = logging.getLogger(__name__)


def detect_all(project: Project) -> list[Spec]:
    specs = []
    for tool in registry.TOOLS:
        name = tool.programs[0]
        specs += _guarded(name, "", name, partial(tool.detect, project)) or []
    return specs


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    """Returns the checkers for a known tool's command, or None if this use of the tool is no check.

    `argv` starts with the program's name, or with the absolute path that the config gives it.
    """
    name = posixpath.basename(argv[0])
    view = project if name == argv[0] else _Pinned(project, argv[0])
    words = [name]
    for word in argv[1:]:
        words += map(str, _expanded(project, folder, name, word))
    return _guarded(
        name, folder, shlex.join(words), lambda: registry.BY_PROGRAM[name].from_command(view, folder, words)
    )


def _expanded(project: Project, folder: str, program: str, word: str) -> list[str]:
    """Returns what a script's shell would make of an unquoted glob."""
    if registry.BY_PROGRAM[program].expands_globs or word.startswith("-") or not is_glob(word):
        return [word]
    project.find(posixpath.basename(word) or "*")  # so that a new match makes a new plan
    return sorted(glob.glob(word, root_dir=project.root / folder)) or [word]


def _guarded(
    name: str, folder: str, label: str, ask: Callable[[], Iterable[Spec] | None]
) -> list[Spec] | None:
    try:
        specs = ask()
        return None if specs is None else list(specs)
    except UserError as error:
        cause = str(error)
    except Exception as error:
        _log.exception("detection of %s failed", name)
        cause = f"{type(error).__name__}: {error}"
    return [failed_spec(checker_name(name, folder), folder, label, f"could not be set up ({cause})")]


class _Pinned(Project):
    """The same project, in which one program is to be found at one path alone."""

    def __init__(self, project: Project, program: str) -> None:
        vars(self).update(vars(project))
        self._pinned = program

    def exists(self, path: str | Path) -> bool:
        folder, name = os.path.split(path)
        is_other_copy = name == os.path.basename(self._pinned) and os.path.basename(folder) in ("bin", ".bin")
        return not is_other_copy and super().exists(path)

    def which(self, program: str) -> str | None:
        if program == os.path.basename(self._pinned):
            return self._pinned
        return super().which(program)
