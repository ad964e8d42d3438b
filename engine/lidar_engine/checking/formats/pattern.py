"""A user's regular expression with named groups, under a time limit."""

import time
from collections.abc import Iterator

import regex

from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.core.model import Diagnostic

MATCHING_SECONDS = 5.0


def read_pattern(pattern: str, output: Output) -> list[Diagnostic]:
    try:
        return [_diagnostic(match, output) for match in _matches(pattern, output.text) if match[0].strip()]
    except TimeoutError:
        raise Unreadable(
            f"its `pattern` took more than the limit of {MATCHING_SECONDS:g} s to match; "
            "anchor it with ^ and avoid nested repeats"
        ) from None


def _matches(pattern: str, text: str) -> Iterator["regex.Match[str]"]:
    compiled = regex.compile(pattern, regex.MULTILINE)
    # Line by line where possible, or `[^:]+` would swallow whatever was printed above a finding.
    spans_lines = "\n" in pattern or regex.search(r"\\n", regex.sub(r"\\\\|\[\^[^\]]*\]", "", pattern))
    deadline = time.monotonic() + MATCHING_SECONDS
    for part in [text] if spans_lines else text.split("\n"):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        yield from compiled.finditer(part, timeout=left, concurrent=True)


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
