"""A command prints all its errors on each run, and nearly all as before. What was read once is remembered."""

import os
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from lidar_engine.checking.checker import Setup
from lidar_engine.checking.json_items import JsonItems

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")
_SPARE_ANSWERS = 5000


class _Answers(dict[_Key, _Value]):
    """A cache of one question's answers."""

    def __init__(self, ask: Callable[[_Key], _Value]) -> None:
        self.ask = ask

    def __missing__(self, key: _Key) -> _Value:
        answer = self[key] = self.ask(key)
        return answer

    def is_outdated(self) -> bool:
        return list(map(self.ask, self)) != list(self.values())


class OutputMemory:
    """What each piece of one checker's output meant, for as long as the disk says the same of its paths."""

    def __init__(self, setup: Setup) -> None:
        folder = str(setup.cwd)
        self.is_file = _Answers[str, bool](lambda path: os.path.isfile(os.path.join(folder, path)))
        self.relative = _Answers[str, str](setup.relative)
        self.json = JsonItems()
        self._meanings: dict[Hashable, tuple[object, dict[Any, Any]]] = {}
        # How many answers one whole output took.
        self._needed = 0

    def revise(self) -> None:
        """Clears the memory if any of it may be wrong now, or most is of errors long gone. Call it first."""
        paths: tuple[_Answers[str, Any], ...] = self.is_file, self.relative
        held = sum(map(len, paths)) + sum(len(known) for _, known in self._meanings.values())
        self._needed = self._needed or held
        is_outdated = self.is_file.is_outdated() or self.relative.is_outdated()
        if is_outdated or held > 2 * self._needed + _SPARE_ANSWERS:
            self._meanings, self._needed = {}, 0
            for each in paths:
                each.clear()

    def meanings(self, reader: Hashable, context: object) -> dict[Any, Any]:
        """Returns what a reader made of earlier pieces; nothing, if it had another context then."""
        if reader not in self._meanings or self._meanings[reader][0] != context:
            self._meanings[reader] = context, {}
        return self._meanings[reader][1]
