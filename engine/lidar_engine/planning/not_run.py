"""Checks that the project calls for and that we don't run. They are named, and fail nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, some_of

_EXPLAINED = 3


@dataclass(frozen=True, slots=True)
class NotRun:
    # The name that it would have as a checker, and that the config knows it by.
    name: str
    # The project's own command, and what calls for it, as in "the `lint` target in Makefile".
    command: str
    origin: str
    # Why it is not run, and how to add it.
    advice: str


def how_to_add(name: str) -> str:
    table = name if re.fullmatch(r"[\w-]+", name) else f'"{name}"'
    return f"to run it, give [checkers.{table}] a `command` in lidar-harness.toml"


def describe(checks: Sequence[NotRun]) -> list[str]:
    """A few sentences, however many there are."""
    sentences = [
        f"Not run: {check.name} ({one_line(check.origin, 80)}): {one_line(check.advice, 240).rstrip('.')}."
        for check in checks[:_EXPLAINED]
    ]
    if rest := [check.name for check in checks[_EXPLAINED:]]:
        sentences.append(f"Also not run: {some_of(rest, 12)}; `lidar-harness doctor` says how to add them.")
    return [one_line(mask(sentence)) for sentence in sentences]
