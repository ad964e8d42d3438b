"""Errors as `path:line:col code message`, grouped and cut to fit."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line, plural, printable
from lidar_engine.delta.tracks import Tracked, by_file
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
    if not 0 < number <= len(lines):
        return ""
    return lines[number - 1][:2000]


def safe_message(found: Diagnostic, text: str, limit: int | None = _MESSAGE_LIMIT) -> str:
    """Returns an error's message as one line, with no secret in it."""
    flagged_line = source_line(text, found.line)
    if limit is None:
        return one_line(mask(found.message, flagged_line))
    # The real cut comes after masking, or half a secret could pass for none.
    return shortened(mask(found.message[: 20 * limit], flagged_line), limit)


def entry(error: Tracked) -> str:
    found = error.diagnostic
    tool = error.checker.partition(":")[0]
    parts = [f"{printable(found.file)[-_PATH_LIMIT:]}:{found.line}:{found.column}"]
    parts.append(one_line(found.code or tool, 100))
    if found.severity == "warning":
        parts.append("warning:")
    parts.append(safe_message(found, error.text))
    if found.related:
        parts.append(f"(see {printable(found.related)[-_PATH_LIMIT:]})")
    if error.also:
        tools = ", ".join([tool, *error.also])
        parts.append(f"({one_line(tools, 200)})")
    return " ".join(parts)


def take_within(entries: Iterable[str], budget: int) -> list[str]:
    """Returns the first entries that fit `budget` characters as items of a JSON list."""
    taken: list[str] = []
    for text in entries:
        budget -= len(compact(text)) + 1
        if budget < 0:
            break
        taken.append(text)
    return taken


def take_or_count(entries: Sequence[str], budget: int) -> list[str]:
    """Returns the first entries that fit, and then one that counts the others."""
    taken = take_within(entries, budget)
    if len(taken) < len(entries):
        taken.append(f"and {len(entries) - len(taken)} more")
    return taken


def fit(errors: Sequence[Tracked], budget: int, *, summary: bool = False) -> tuple[list[str], bool]:
    """Returns entries within the budget, and whether each error has an entry of its own."""
    groupings: list[Callable[[Tracked], Hashable]] = [_by_id, _by_message, _by_code]
    if summary:
        groupings = [_by_code]
    entries: list[str] = []
    for key in groupings:
        groups: dict[Hashable, list[Tracked]] = {}
        for error in errors:
            groups.setdefault(key(error), []).append(error)
        entries = take_within(map(_group_entry, groups.values()), budget)
        if len(entries) == len(groups):
            break
    return entries, len(entries) == len(errors)


def _by_id(error: Tracked) -> Hashable:
    return error.id


def _by_message(error: Tracked) -> Hashable:
    return error.diagnostic.severity, error.diagnostic.code, error.diagnostic.message


def _by_code(error: Tracked) -> Hashable:
    return error.diagnostic.severity, error.diagnostic.code


def _group_entry(group: list[Tracked]) -> str:
    first, *rest = group
    if not rest:
        return entry(first)
    if len(rest) > _PLACES_NAMED:
        return f"{entry(first)} (and {len(rest)} more like it in {plural(len(by_file(rest)), 'file')})"
    places = []
    for error in rest:
        places.append(f"{printable(error.diagnostic.file)[-80:]}:{error.diagnostic.line}")
    return f"{entry(first)} (and {len(rest)} more like it: {', '.join(places)})"


@lru_cache(maxsize=16)
def _lines(text: str) -> list[str]:
    return text.split("\n")
