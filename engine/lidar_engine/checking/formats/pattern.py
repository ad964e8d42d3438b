"""A user's regular expression with named groups, under a time limit."""

import time
from dataclasses import dataclass, field
from itertools import chain

import regex

from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.core.model import Diagnostic

MATCHING_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class _Search:
    pattern: "regex.Pattern[str]"
    deadline: float = field(compare=False)


def read_pattern(pattern: str, output: Output) -> list[Diagnostic]:
    search = _Search(regex.compile(pattern, regex.MULTILINE), time.monotonic() + MATCHING_SECONDS)
    # Line by line where possible, or `[^:]+` would swallow whatever was printed above a finding.
    spans_lines = "\n" in pattern or regex.search(r"\\n", regex.sub(r"\\\\|\[\^[^\]]*\]", "", pattern))
    try:
        if spans_lines:
            return _read(output, output.text, search)
        return list(chain.from_iterable(output.each(_read, output.text.split("\n"), search)))
    except TimeoutError:
        raise Unreadable(
            f"its `pattern` took more than the limit of {MATCHING_SECONDS:g} s to match; "
            "anchor it with ^ and avoid nested repeats"
        ) from None


def _read(output: Output, text: str, search: _Search) -> list[Diagnostic]:
    if (left := search.deadline - time.monotonic()) <= 0:
        raise TimeoutError
    matches = search.pattern.finditer(text, timeout=left, concurrent=True)
    return [_diagnostic(match, output) for match in matches if match[0].strip()]


def _diagnostic(match: "regex.Match[str]", output: Output) -> Diagnostic:
    group = {name: value.strip() for name, value in match.groupdict().items() if value}.get
    return output.diagnostic(
        group("file") or group("path"),
        group("line"),
        group("column") or group("col"),
        group("code"),
        group("message") or match[0],
        group("severity"),
    )
