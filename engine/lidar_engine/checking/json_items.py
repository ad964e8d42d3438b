"""Cuts the long lists of a JSON report into the texts of their items, and parses only those that are new."""

import json
import re
from typing import Any

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\n\r]*+")
_AFTER_ITEM = re.compile(r"(?<![ \t\n\r])[ \t\n\r]*+(?:,[ \t\n\r]*+(?!\])|(?=\]))")
# Stands in for a list that was cut out, while the rest is parsed.
_PLACEHOLDER = "\0items"


class Items(tuple[str, ...]):
    """A list, as the text of each item with what follows it up to the next. `parse_item` reads one."""

    __slots__ = ()


def parse_item(text: str) -> Any:
    return _DECODER.raw_decode(text)[0]


class JsonItems:
    """Cuts one report after another. Both methods raise ValueError for what is not JSON."""

    def __init__(self) -> None:
        # An item of the last report -> the one that followed it; "" is before the first.
        self._next: dict[str, str] = {}

    def of_list(self, text: str) -> Items:
        """Returns the items of a text that is one list."""
        start = len(text) - len(text.lstrip())
        following: dict[str, str] = {}
        items, end = self._cut(text, start, following)
        if text[end:].strip():
            raise ValueError("more follows the list")
        self._next = following
        return items

    def in_object(self, text: str, start: int, key: str) -> Any:
        """Returns the value at `start`, with Items for each list under this key. Anything may follow."""
        opening = re.compile(rf'"{re.escape(key)}"[ \t\n\r]*+:[ \t\n\r]*+(?=\[)')
        following: dict[str, str] = {}
        lists: list[Items] = []
        rest = []
        while found := opening.search(text, start):
            try:
                items, end = self._cut(text, found.end(), following)
            except ValueError:
                break  # the parser below judges whether that was within the value
            rest += [text[start : found.end()], json.dumps({_PLACEHOLDER: len(lists)})]
            lists.append(items)
            start = end
        self._next = following

        def restore(table: dict[str, Any]) -> Any:
            if _PLACEHOLDER in table:
                return lists[table[_PLACEHOLDER]]
            return table

        return json.JSONDecoder(object_hook=restore).raw_decode("".join([*rest, text[start:]]))[0]

    def _cut(self, text: str, start: int, following: dict[str, str]) -> tuple[Items, int]:
        """Returns the items of the list at `start`, and where it ends. Notes their order in `following`."""
        if not text.startswith("[", start):
            raise ValueError("no list")
        at = _end_of(_SPACE, text, start + 1)
        item = ""
        items = []
        # Looked up once, since the loop runs for each of many thousand items.
        expected_after, starts_with = self._next.get, text.startswith
        while True:
            expected = expected_after(item)
            if expected is not None and starts_with(expected, at) and starts_with("{", at + len(expected)):
                item = expected
            elif starts_with("]", at):
                break
            else:
                item = text[at : _end_of(_AFTER_ITEM, text, _DECODER.raw_decode(text, at)[1])]
            items.append(item)
            at += len(item)
        # The last has no comma, so it can't be expected elsewhere.
        following.update(zip(["", *items], items[:-1], strict=False))
        return Items(items), at + 1


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    if (found := pattern.match(text, start)) is None:
        raise ValueError("the list is malformed")
    return found.end()
