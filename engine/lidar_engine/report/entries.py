"""Errors as `path:line:col code message`, grouped and cut to fit."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line, plural, printable
from lidar_engine.delta.session import Tracked
from lidar_engine.report.shortening import shortened

ANSWER_LIMIT = 4000
# For estimates. Every model has its own tokenizer.
CHARACTERS_PER_TOKEN = 4
_MESSAGE_LIMIT = 600
_PATH_LIMIT = 1000
_PLACES_NAMED = 3


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def source_line(text: str, number: int) -> str:
    lines = _lines(text)
    return lines[number - 1][:2000] if 0 < number <= len(lines) else ""


def safe_message(found: Diagnostic, text: str, limit: int | None = _MESSAGE_LIMIT) -> str:
    # Cut only after masking, or half a secret could pass for none.
    message = found.message if limit is None else found.message[: 20 * limit]
    masked = mask(message, source_line(text, found.line))
    return one_line(masked) if limit is None else shortened(masked, limit)


def entry(error: Tracked) -> str:
    found = error.diagnostic
    severity = "warning: " if found.severity == "warning" else ""
    code = one_line(found.code or error.checker.partition(":")[0], 100)
    place = f"{printable(found.file)[-_PATH_LIMIT:]}:{found.line}:{found.column}"
    related = f" (see {printable(found.related)[-_PATH_LIMIT:]})" if found.related else ""
    tools = f" ({one_line(', '.join([error.checker.partition(':')[0], *error.also]), 200)})" * bool(
        error.also
    )
    return f"{place} {code} {severity}{safe_message(found, error.text)}{related}{tools}"


def take_within(entries: Iterable[str], budget: int) -> list[str]:
    """The first entries that fit `budget` characters as items of a JSON list."""
    taken: list[str] = []
    for text in entries:
        budget -= len(compact(text)) + 1
        if budget < 0:
            break
        taken.append(text)
    return taken


def fit(errors: Sequence[Tracked], budget: int, *, summary: bool = False) -> tuple[list[str], bool]:
    """Entries within the budget, and whether each error has one of its own."""
    groupings: list[Callable[[Tracked], Hashable]] = [
        lambda error: error.id,
        lambda error: (error.diagnostic.severity, error.diagnostic.code, error.diagnostic.message),
        lambda error: (error.diagnostic.severity, error.diagnostic.code),
    ]
    entries: list[str] = []
    for key in groupings[2 if summary else 0 :]:
        groups: dict[Hashable, list[Tracked]] = {}
        for error in errors:
            groups.setdefault(key(error), []).append(error)
        entries = take_within(map(_group_entry, groups.values()), budget)
        if len(entries) == len(groups):
            break
    return entries, len(entries) == len(errors)


def _group_entry(group: list[Tracked]) -> str:
    if len(group) == 1:
        return entry(group[0])
    rest = [error.diagnostic for error in group[1:]]
    if len(rest) <= _PLACES_NAMED:
        places = ", ".join(f"{printable(found.file)[-80:]}:{found.line}" for found in rest)
        return f"{entry(group[0])} (and {len(rest)} more like it: {places})"
    files = plural(len({found.file for found in rest}), "file")
    return f"{entry(group[0])} (and {len(rest)} more like it in {files})"


@lru_cache(maxsize=16)
def _lines(text: str) -> list[str]:
    return text.split("\n")
