"""`path:line[:column]: message`, with the severity words and rule codes that tools add to it."""

import re
from collections.abc import Iterable

from lidar_engine.checking.output import NOTE_WORDS, Output
from lidar_engine.core.model import Diagnostic

# Each repeat is bounded or possessive, since a line may be megabytes of anything.
_PLACE = re.compile(
    r"[ \t]*+(?P<path>[^\0]{1,1024}?):(?P<line>\d{1,9})(?:[:.](?P<column>\d{1,9}))?"
    r"(?:-\d{1,9}(?:[:.]\d{1,9})?|:\d{1,9}:\d{1,9})?(?P<gap>:[ \t]*+|[ \t]++(?:- )?)(?=\S)"
)
_WORDS = "|".join(sorted({"fatal error", "fatal", "error", "warning", "warn", *NOTE_WORDS}, reverse=True))
_LEVEL = re.compile(
    rf"(?:\[(?P<bracketed>{_WORDS})\]:?"
    rf"|(?P<word>{_WORDS})(?:\[(?P<rule>[^\]\s]++)\]:?|:|(?= [A-Z]+\d+\b)))\s*",
    re.IGNORECASE,
)
_PYTHON_WARNING = re.compile(r"[A-Z]\w{0,40}Warning: ")
_LEADING_CODE = re.compile(r"([A-Z]{1,8}\d{2,6}(?:/[\w/-]++)?):?\s++(?=\S)")
_TRAILING_CODE = re.compile(r" (?:\[([\w@./=+-]{2,80})\]|\(([a-z]++(?:[/-][a-z]++)++)\))$")
_PATH_LIKE = re.compile(r"(?!\w+://)(?=.*[./])(?=.*[^\W\d])[^\s()\"',|│╭]+")


def read_gnu(output: Output, lines: Iterable[str] | None = None) -> list[Diagnostic]:
    if lines is None:
        lines = output.text.split("\n")
    found: list[Diagnostic] = []
    for each, is_note in filter(None, output.each(_read_line, lines)):
        if not (is_note and found):
            found.append(each)
    return found


def _read_line(output: Output, line: str) -> tuple[Diagnostic, bool] | None:
    """Returns a line's finding, and whether that is a note: one with no code, which explains the last."""
    place = _PLACE.match(line)
    if place is None or not (path := _path(place, output)):
        return None
    level, code, message = _parts(line[place.end() :].rstrip())
    found = output.diagnostic(path, place["line"], place["column"], code, message, level)
    return found, level in NOTE_WORDS and not code


def _path(place: re.Match[str], output: Output) -> str | None:
    """Returns the path, or None for what only looks like a place: a time of day, a URL, a stack frame."""
    path = place["path"]
    is_plain = place["gap"].startswith(":") and _PATH_LIKE.fullmatch(path)
    if (is_plain and ":" not in path) or output.is_file(path):
        return path
    # The GNU standard lets a program put its own name first.
    if ":" in path and output.is_file(after_name := path.partition(":")[2].lstrip()):
        return after_name
    return path if is_plain else None


def _parts(text: str) -> tuple[str, str, str]:
    """Splits what follows a place into its level, its code and its message."""
    level = code = ""
    message = text
    if marked := _LEVEL.match(message):
        level, code = (marked["bracketed"] or marked["word"]).lower(), marked["rule"] or ""
        message = message[marked.end() :]
    elif _PYTHON_WARNING.match(message):
        level = "warning"
    if not code and (leading := _LEADING_CODE.match(message)):
        code, message = leading[1], message[leading.end() :]
    elif not code and (trailing := _TRAILING_CODE.search(message, max(0, len(message) - 200))):
        code, message = trailing[1] or trailing[2], message[: trailing.start()]
    return level, code, message or text
