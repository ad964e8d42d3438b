"""What the readers share."""

import os
from functools import cache

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Diagnostic, Severity

NOTE_WORDS = frozenset({"note", "help", "hint", "info", "information", "notice", "remark", "style"})
_MILD_WORDS = NOTE_WORDS | {
    "warning",
    "warn",
    "w",
    "i",
    "suggestion",
    "convention",
    "refactor",
    "minor",
    "low",
}


class Unreadable(Exception):
    """The output is not in the expected form. The text is fit for a failed run's message."""


def severity_of(word: str | None) -> Severity:
    """An unknown word is an error, so that it can't pass for harmless."""
    return "warning" if word and word.strip().lower() in _MILD_WORDS else "error"


def position(value: object) -> int:
    """A line or column as printed; 1 if there is none."""
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 12:
        value = int(value)
    return value if isinstance(value, int) and value > 1 else 1


class Locator:
    """Turns what a tool printed in one run into the project's diagnostics."""

    def __init__(self, setup: Setup, config_file: str) -> None:
        self.setup = setup
        # Where an error with no file belongs, relative to the project.
        self.config_file = config_file
        # A path is printed with each of its errors.
        folder = str(setup.cwd)
        self.is_file = cache(lambda path: os.path.isfile(os.path.join(folder, path)))
        self._relative = cache(setup.relative)

    def diagnostic(
        self,
        path: str | None,
        line: object,
        column: object,
        code: str | None,
        message: str,
        level: str | None,
    ) -> Diagnostic:
        file = self._relative(path) if path else self.config_file
        code = code or self.setup.spec.tool
        return Diagnostic(file, position(line), position(column), code, message.strip(), severity_of(level))
