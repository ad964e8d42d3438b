"""What a parser is given, and how it makes diagnostics."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from lidar_engine.checking.checker import Setup
from lidar_engine.checking.json_items import Items, parse_item
from lidar_engine.checking.memory import OutputMemory
from lidar_engine.core.model import Diagnostic, Severity
from lidar_engine.core.text import strip_escapes
from lidar_engine.process import Finished

_Piece = TypeVar("_Piece", bound=Hashable)
_Meaning = TypeVar("_Meaning")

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
    """Returns the severity that a tool's word means. An unknown one is an error, so it can't pass as mild."""
    if word and word.strip().lower() in _MILD_WORDS:
        return "warning"
    return "error"


def position(value: object) -> int:
    """Returns a line or column as printed, or 1 if there is none."""
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 12:
        value = int(value)
    if isinstance(value, int) and value > 1:
        return value
    return 1


class Output:
    """What a tool printed in one run."""

    def __init__(
        self,
        done: Finished,
        setup: Setup,
        config_file: str,
        warnings_fail: bool = False,
        memory: OutputMemory | None = None,
    ) -> None:
        self.done = done
        self.setup = setup
        # Where an error with no file belongs, relative to the project.
        self.config_file = config_file
        self._warnings_fail = warnings_fail
        self._memory = memory or OutputMemory(setup)
        self._memory.revise()
        self.is_file = self._memory.is_file.__getitem__
        self._relative = self._memory.relative.__getitem__

    @cached_property
    def text(self) -> str:
        """Both streams, without colours."""
        return f"{plain(self.done.stdout)}\n{plain(self.done.stderr)}"

    def entries(self, key: str = "") -> list[Any]:
        """Returns the list that a JSON report is, or has under `key`. A banner may come before an object."""
        return list(map(parse_item, self._items(key)))

    def each_entry(self, read: Callable[["Output", Any], _Meaning], key: str = "") -> list[_Meaning]:
        """Returns what `read` makes of each of the `entries`, remembered as by `each`."""
        return self.each_item(read, self._items(key))

    def each_item(self, read: Callable[..., _Meaning], items: Items, *context: object) -> list[_Meaning]:
        known = self._memory.meanings(read, context)
        return _recall(known, items, lambda item: read(self, parse_item(item), *context))

    def each(
        self, read: Callable[..., _Meaning], pieces: Iterable[_Piece], *context: object
    ) -> list[_Meaning]:
        """Returns `read(output, piece, *context)` for each piece, from memory where an earlier run had it.

        `read` may rest on nothing else, but for `is_file` and `diagnostic`.
        """
        known = self._memory.meanings(read, context)
        return _recall(known, pieces, lambda piece: read(self, piece, *context))

    def json(self, text: str, start: int, key: str) -> Any:
        """Returns the value at `start`. Each list under `key` is left as Items."""
        return self._memory.json.in_object(text, start, key)

    def diagnostic(
        self,
        path: str | None,
        line: object,
        column: object,
        code: object,
        message: str,
        level: str | None,
        *,
        is_first_stage: bool = False,
    ) -> Diagnostic:
        file = self._relative(path) if path else self.config_file
        severity = severity_of(level)
        if self._warnings_fail and level == "warning":
            severity = "error"
        code = str(code or self.setup.spec.tool)
        return Diagnostic(
            file, position(line), position(column), code, message.strip(), severity, is_first_stage
        )

    def _items(self, key: str) -> Items:
        text = self.done.stdout
        if not key:
            return self._memory.json.of_list(text)
        found = self.json(text, text.index("{"), key)[key]
        if not isinstance(found, Items):
            raise Unreadable
        return found


# A parser gives None for an entry that explains the exit status and is no finding. Whatever reading JSON
# of another shape raises is a failed run.
Parser = Callable[[Output], Iterable[Diagnostic | None]]


def plain(text: str) -> str:
    """Returns a tool's text without colours, byte-order mark and carriage returns."""
    text = strip_escapes(text).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text


def _recall(
    known: dict[_Piece, _Meaning], pieces: Iterable[_Piece], read: Callable[[_Piece], _Meaning]
) -> list[_Meaning]:
    meanings = []
    for piece in pieces:
        if piece not in known:
            known[piece] = read(piece)
        meanings.append(known[piece])
    return meanings
