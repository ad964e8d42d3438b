"""Edits JSON with comments and trailing commas in place: all text outside an edit stays as it is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lidar_engine.core.errors import ConfigError

Key = str | int

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|[-+.\w]+')
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 200


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    items: list["_Node"] = field(default_factory=list)
    # As an item of an object or a list.
    key: Key = 0
    key_start: int = 0
    comma: int | None = None


class Document:
    """Raises ConfigError, with the place, for text that is not one JSON object."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if _skip(text, 0) == len(text):
            text += self._newline * bool(text.strip()) + "{}" + self._newline
        self._load(text)
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = indented[1] if indented else "  "

    def get(self, path: Sequence[Key]) -> Any:
        node = self._find(path)
        return None if node is None else node.value

    def set(self, path: Sequence[str], value: object) -> None:
        if (node := self._find(path)) is None:
            if (parent := self._container(path[:-1], dict)) is None:
                self.set(path[:-1], {path[-1]: value})
            else:
                self._insert(parent, f"{json.dumps(path[-1])}: ", value)
        elif node.value != value:
            self._splice((node.start, node.end, self._render(value, self._indent_at(node.start))))

    def items(self, path: Sequence[str]) -> list[Any]:
        """The list at `path`; empty if there is none."""
        node = self._container(path, list)
        return [] if node is None else list(node.value)

    def append(self, path: Sequence[str], value: object) -> None:
        if (node := self._container(path, list)) is None:
            self.set(path, [value])
        else:
            self._insert(node, "", value)

    def remove(self, path: Sequence[Key]) -> None:
        """Also removes each object and list above it that this leaves empty."""
        parent, item = self._find(path[:-1]), self._find(path)
        if parent is None or item is None:
            return
        start = len(self.text[: item.key_start].rstrip())
        end = item.end
        cuts = []
        if item.comma is not None:
            cuts.append((item.comma, item.comma + 1, ""))
        elif len(parent.items) > 1 and (comma := parent.items[-2].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        # What follows on the item's line must not slide into a comment on the line above.
        rest_of_line = re.split(r"[\r\n]", self.text[end:], maxsplit=1)[0]
        line_above = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        if (
            rest_of_line.strip(", \t")
            and "//" in line_above
            and self.text[start : item.key_start].strip(" \t")
        ):
            start = item.key_start
        self._splice((start, end, ""), *cuts)
        emptied = self._find(path[:-1])
        if len(path) > 1 and emptied and not self.text[emptied.start + 1 : emptied.end - 1].strip():
            self.remove(path[:-1])

    def _insert(self, parent: _Node, label: str, value: object) -> None:
        closer = parent.end - 1
        place = len(self.text[:closer].rstrip())
        last = parent.items[-1] if parent.items else None
        outer = self._indent_at(parent.start)
        if last and "\n" not in self.text[parent.start : closer]:
            text = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            own_line = last and "\n" in self.text[parent.start : last.key_start]
            indent = self._indent_at(last.key_start) if last and own_line else outer + self._step
            text = f"{self._newline}{indent}{label}{self._render(value, indent)}"
        if last is None:
            ending = "" if "\n" in self.text[place:closer] else self._newline + outer
            self._splice((place, place, text + ending))
        elif last.comma is not None:
            self._splice((place, place, text + ","))
        else:
            self._splice((last.end, place, "," + self.text[last.end : place] + text))

    def _render(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", self._newline + indent)

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _find(self, path: Sequence[Key]) -> _Node | None:
        node: _Node | None = self._top
        for key in path:
            # Of two equal keys, readers take the last.
            node = node and next((item for item in reversed(node.items) if item.key == key), None)
        return node

    def _container(self, path: Sequence[str], kind: type) -> _Node | None:
        node = self._find(path)
        if node is not None and not isinstance(node.value, kind):
            wanted = "an object" if kind is dict else "a list"
            raise _fault(self.text, node.start, f"`{'.'.join(path)}` must be {wanted}")
        return node

    def _load(self, text: str) -> None:
        self.text = text
        self._top = _parse(text, _skip(text, 0), 0)
        if not isinstance(self._top.value, dict):
            raise _fault(text, self._top.start, "expected an object")
        if (rest := _skip(text, self._top.end)) < len(text):
            raise _fault(text, rest, "expected the end of the file")


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _parse(text: str, start: int, depth: int) -> _Node:
    opener = text[start : start + 1]
    if opener not in _CLOSERS:
        scalar = _SCALAR.match(text, start)
        try:
            return _Node(json.loads(scalar[0] if scalar else ""), start, scalar.end() if scalar else start)
        except ValueError:
            raise _fault(text, start, "expected a JSON value") from None
    if depth > _MAX_DEPTH:
        raise _fault(text, start, "nested too deeply")
    items: list[_Node] = []
    position = _skip(text, start + 1)
    while not text.startswith(_CLOSERS[opener], position):
        if items and items[-1].comma is None:
            raise _fault(text, position, f"expected `,` or `{_CLOSERS[opener]}`")
        key, value_start = _parse_key(text, position) if opener == "{" else (len(items), position)
        item = _parse(text, value_start, depth + 1)
        item.key, item.key_start, position = key, position, _skip(text, item.end)
        if text.startswith(",", position):
            item.comma, position = position, _skip(text, position + 1)
        items.append(item)
    values = {item.key: item.value for item in items}
    return _Node(values if opener == "{" else list(values.values()), start, position + 1, items)


def _parse_key(text: str, start: int) -> tuple[Key, int]:
    """With the start of its value."""
    if not text.startswith('"', start):
        raise _fault(text, start, "expected a key in double quotes")
    name = _parse(text, start, 0)
    if not text.startswith(":", colon := _skip(text, name.end)):
        raise _fault(text, colon, "expected `:`")
    return name.value, _skip(text, colon + 1)


def _fault(text: str, position: int, problem: str) -> ConfigError:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    return ConfigError(f"line {line}, column {column}: {problem}")
