"""Moves every path in a frozen value, such as a spec, from one tree to another."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

_Value = TypeVar("_Value")


def relocated(value: _Value, move: Callable[[str], str]) -> _Value:
    """`move` gets each text in it, at any depth. A part in which nothing moves stays the same object."""
    return cast(_Value, _relocated(value, move))


def _relocated(value: Any, move: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return value if (moved := move(value)) == value else moved
    if isinstance(value, tuple | frozenset):
        items = [_relocated(item, move) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return getattr(value, "_make", type(value))(items)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {part.name: getattr(value, part.name) for part in fields(value) if part.init}
        changed = {name: new for name, old in parts.items() if (new := _relocated(old, move)) is not old}
        return replace(value, **changed) if changed else value
    return value
