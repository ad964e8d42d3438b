"""Telling a check of formatting among the steps that a project runs."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from lidar_engine.planning.declared.lines import Hook
from lidar_engine.planning.scripts.purposes import FORMATTERS

# Programs that format only under one of these subcommands.
_VERBS = {"ruff": ("format",), "biome": ("format", "check", "ci"), "cargo": ("fmt",), "go": ("fmt",)}


class Formatting(NamedTuple):
    folder: str
    # As the project wrote it, less launchers. It may hold flags that write, and words that need a shell.
    argv: tuple[str, ...]
    # The pre-commit hook that chooses its files.
    hook: Hook | None = None
    # The path of our own copy, where the project has none.
    stand_in: str = ""


def formats(argv: Sequence[str]) -> bool:
    program = posixpath.basename(argv[0])
    verb = next((word for word in argv[1:] if not word.startswith(("-", "+"))), "")
    return program in FORMATTERS.split() or verb in _VERBS.get(program, ())
