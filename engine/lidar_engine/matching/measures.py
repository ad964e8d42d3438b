"""Messages that set a measure against a limit, such as "too complex (15 > 10)"."""

import re

from lidar_engine.core.model import Diagnostic

_ABOUT_A_LIMIT = re.compile(
    r"\btoo (?:many|much|few|long|large|big|complex|deep|nested)|complexity|\bmax(?:imum)?\b"
    r"|\bexceeds\b|\bthreshold\b|\bline is \d",
    re.IGNORECASE,
)
# A type checker counts what it expected, and no other count is nearer to that by being lower.
_NO_LIMIT = re.compile(r"\b(?:expected|required|argument of type|assignable)\b", re.IGNORECASE)
_OF_A_FILE = re.compile(r"^(?:File|This file|Module) has|\bin (?:module|file)\b")
_OF_A_LINE = re.compile(r"[Ll]ine (?:too long|is \d|has a length|exceeds)")
_NUMBER = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|(?<![\w.])(?P<number>\d{1,12})(?!\w|\.\d)""")


def without_measures(message: str) -> str:
    if not _is_measured(message):
        return message
    return _NUMBER.sub(lambda found: "#" if found["number"] else found[0], message)


def measure(found: Diagnostic) -> int | None:
    """Higher is worse. Every tool gives the measure before the limit."""
    numbers = (each["number"] for each in _NUMBER.finditer(found.message) if each["number"])
    if not _is_measured(found.message) or (first := next(numbers, None)) is None:
        return None
    return -int(first) if "too few" in found.message.lower() else int(first)


def measures_its_file(found: Diagnostic) -> bool:
    """Such an error stands on whichever line passes the limit."""
    return bool(_OF_A_FILE.search(found.message)) and measure(found) is not None


def measures_its_line(found: Diagnostic) -> bool:
    """Such an error stands at the limit's column, whatever word is there."""
    return bool(_OF_A_LINE.search(found.message))


def is_worse(found: Diagnostic, tolerated: int | None) -> bool:
    return tolerated is not None and (now := measure(found)) is not None and now > tolerated


def _is_measured(message: str) -> bool:
    return bool(_ABOUT_A_LIMIT.search(message)) and not _NO_LIMIT.search(message)
