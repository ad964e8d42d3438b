"""What the readers share."""

import os
from dataclasses import dataclass

from lidar_engine.checkers.base import Setup
from lidar_engine.model import Diagnostic, Severity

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


@dataclass(frozen=True, slots=True)
class Locator:
    """Turns what a tool printed into the project's diagnostics."""

    setup: Setup
    # Where an error with no file belongs, relative to the project.
    config_file: str

    def is_file(self, path: str) -> bool:
        return os.path.isfile(os.path.join(self.setup.cwd, path))

    def diagnostic(
        self,
        path: str | None,
        line: object,
        column: object,
        code: str | None,
        message: str,
        level: str | None,
    ) -> Diagnostic:
        file = self.setup.relative(path) if path else self.config_file
        code = code or self.setup.spec.tool
        return Diagnostic(file, position(line), position(column), code, message.strip(), severity_of(level))
