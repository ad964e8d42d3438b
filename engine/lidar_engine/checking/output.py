"""What a parser is given, and how it makes diagnostics."""

import json
import os
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Diagnostic, Severity
from lidar_engine.core.text import strip_escapes
from lidar_engine.process import Finished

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
    """The output is not that of a run that ended well. Any text is fit for a failed run's message."""


def severity_of(word: str | None) -> Severity:
    """An unknown word is an error, so that it can't pass for harmless."""
    return "warning" if word and word.strip().lower() in _MILD_WORDS else "error"


def position(value: object) -> int:
    """A line or column as printed; 1 if there is none."""
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 12:
        value = int(value)
    return value if isinstance(value, int) and value > 1 else 1


class Output:
    """What a tool printed in one run."""

    def __init__(self, done: Finished, setup: Setup, config_file: str, warnings_fail: bool = False) -> None:
        self.done, self.setup, self._warnings_fail = done, setup, warnings_fail
        # Where an error with no file belongs, relative to the project.
        self.config_file = config_file
        # A path is printed with each of its errors.
        folder = str(setup.cwd)
        self.is_file = cache(lambda path: os.path.isfile(os.path.join(folder, path)))
        self._relative = cache(setup.relative)

    @cached_property
    def text(self) -> str:
        """Both streams, without colours."""
        return f"{plain(self.done.stdout)}\n{plain(self.done.stderr)}"

    def entries(self, key: str = "") -> list[Any]:
        """The list that a JSON report is, or has under `key`. A banner may come before an object."""
        text = self.done.stdout
        found = json.JSONDecoder().raw_decode(text, text.index("{"))[0][key] if key else json.loads(text)
        if not isinstance(found, list):
            raise Unreadable
        return found

    def diagnostic(
        self,
        path: str | None,
        line: object,
        column: object,
        code: object,
        message: str,
        level: str | None,
        *,
        early: bool = False,
    ) -> Diagnostic:
        file = self._relative(path) if path else self.config_file
        severity = "error" if self._warnings_fail and level == "warning" else severity_of(level)
        code = str(code or self.setup.spec.tool)
        return Diagnostic(file, position(line), position(column), code, message.strip(), severity, early)


# It gives None for an entry that explains the exit status and is no finding. Whatever reading JSON of
# another shape raises is a failed run.
Parser = Callable[[Output], Iterable[Diagnostic | None]]


def plain(text: str) -> str:
    return strip_escapes(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
