"""Telling a check of formatting among the steps that a project runs."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from lidar_engine.planning.scripts.writers import FORMATTERS

# Programs that format only under one of these subcommands.
_VERBS = {"ruff": ("format",), "biome": ("format", "check", "ci"), "cargo": ("fmt",), "go": ("fmt",)}


class Formatting(NamedTuple):
    folder: str
    # As the project wrote it, less launchers. It may hold flags that write, and words that need a shell.
    argv: tuple[str, ...]
    # Of a pre-commit hook: the patterns that a file must all match, and those of which it must match none.
    files: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # The path of our own copy, where the project has none.
    stand_in: str = ""

    def takes(self, path: str) -> bool:
        return all(re.search(p, path) for p in self.files) and not any(
            re.search(p, path) for p in self.exclude
        )


def formats(argv: Sequence[str]) -> bool:
    program = posixpath.basename(argv[0])
    verb = next((word for word in argv[1:] if not word.startswith(("-", "+"))), "")
    return program in FORMATTERS.split() or verb in _VERBS.get(program, ())
