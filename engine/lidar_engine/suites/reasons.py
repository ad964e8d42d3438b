"""Shortens a failed test's message to its opening, and the part of a long value that differs."""

import re

from rapidfuzz.distance import Prefix

from lidar_engine.core.text import one_line

LIMIT = 300
_OPENING, _CONTEXT, _DIFFERING = 110, 24, 60
_MOST_CHANGED_LINES = 6
_CHANGED_LINE = re.compile(r"\s*+[-+] ++(?![Ee]xpected|[Rr]eceived|actual)\S")
# What stands between or before the two values of a failed comparison.
_LABEL = re.compile(
    r"(?:^|\s)(?:left|right|got|want(?:ed)?|expected|received|actual|but was"
    r"|to (?:deeply )?(?:be|equal)|[!=]==?)"
    r"(?::|\s)",
    re.IGNORECASE,
)
_HINT = re.compile(r"\s*+(?:\+ ++(?:where|and) |Use -v|Full diff|\? |note: run with)")


def brief(message: str) -> str:
    """As one line."""
    lines = [line for line in message.split("\n") if line.strip() and not _HINT.match(line)]
    if len(whole := one_line(" ".join(lines))) <= LIMIT // 2:
        return whole
    changed = [line.strip() for line in lines[1:] if _CHANGED_LINE.match(line)]
    if changed:
        return one_line(f"{one_line(lines[0], _OPENING)} {_changes(changed)}", LIMIT)
    if len(whole) <= LIMIT:
        return whole

    opening, *values = _LABEL.split("\n".join(lines))
    first, second = [opening, *values][-2:] if values else ("", "")
    if difference := _difference(first.strip(), second.strip()):
        return f"{one_line(whole, _OPENING)} differs at: {' vs '.join(difference)}"
    return one_line(whole, LIMIT)


def _changes(lines: list[str]) -> str:
    """The first lines of each side of a diff."""
    sides = [[line[1:].strip() for line in lines if line[0] == sign] for sign in "-+"]
    if all(sides) and len(sides[0][0]) > _DIFFERING and (pair := _difference(sides[0][0], sides[1][0])):
        return f"- {pair[0]} + {pair[1]}"
    shown = zip("-+", sides, strict=True)
    return " ".join(
        f"{sign} {one_line(line, _DIFFERING)}"
        for sign, side in shown
        for line in side[: _MOST_CHANGED_LINES // 2]
    )


def _difference(first: str, second: str) -> tuple[str, str] | None:
    """Each value from just before where they part. None if they don't begin alike."""
    first = first[max(first.find(second[:_CONTEXT]), 0) :]  # the first may follow some words
    same = Prefix.similarity(first, second)
    if same < _CONTEXT:
        return None
    start, end = same - _CONTEXT, same + _DIFFERING
    return f"…{one_line(first[start:end])}", f"…{one_line(second[start:end])}"
