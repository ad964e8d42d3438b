"""Reads javac's and kotlinc's messages out of a build log."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from urllib.parse import unquote

from lidar_engine.checking.leniency import Strictness
from lidar_engine.core.model import Diagnostic, Severity
from lidar_engine.core.text import strip_escapes
from lidar_engine.process import Finished

DEFAULT_LIMIT = 100
NO_LIMITS = ("-Xmaxerrs", "1000000", "-Xmaxwarns", "1000000")

_JAVAC = re.compile(r"(/.+?\.java):(\d+): (error|warning): ((?s:.*))")
_RETOLD = re.compile(
    r"(?:\[(ERROR|WARNING)\] )?(/.+?\.java):\[(\d+)(?:,(\d+))?\] (?:error: |warning: )?((?s:.*))"
)
_KOTLIN = re.compile(
    r"(e:|w:|\[ERROR\]|\[WARNING\]) (file://)?(/.+?\.kt):(?: \()?(\d+)(?::|, )(\d+)(?:\):?)? ((?s:.*))"
)
_CATEGORY = re.compile(r"\[([\w-]+)\] (.*)", re.DOTALL)
_WARNINGS_ARE_ERRORS = "warnings found and -Werror specified"

# javac stops after parsing if any file has one of these.
_SYNTAX = re.compile(
    r"(?:'.{1,12}'|<identifier>|<EOF>|[=.(\[]|->|class,|case,|record header|enum constant).{0,60} expected"
    r"|illegal (?:start of|character|escape|unicode|underscore|line end|text block|non-ASCII|digit|'\.')"
    r"|reached end of file|unclosed |not a statement|empty character|malformed floating|orphaned "
    r"|'\w+' without '|invalid method declaration|integer number too large|repeated modifier"
    r"|(?:hexadecimal|binary) numbers must|as of release |variable declaration not allowed"
    r"|class, interface or enum declaration not allowed|array (?:dimension missing|creation with)"
    r"|varargs parameter must|'var' is not allowed|statements? not expected|bad initializer"
    r"|extraneous semicolon|initializers not allowed|class, method, or field"
    r"|.*(?:not supported in -source|preview feature and (?:is|are) disabled)"
)
# javac looks for these only once nothing else is wrong.
_FLOW = re.compile(
    r"missing return statement|might (?:not have been initialized|already have been assigned|be assigned)"
    r"|unreported exception|unreachable statement|is never thrown in body|has already been caught"
    r"|must be final or effectively final|does not cover all possible|not initialized in the default"
    r"|must be able to complete normally"
)


def strictness(build_files: str) -> Strictness:
    return Strictness(errors=r"\.java ", files={build_files: ""}, keys={"flags": "flag"})


def log_lines(done: Finished) -> list[str]:
    return strip_escapes(done.stdout).replace("\r\n", "\n").split("\n")


def is_flow_error(diagnostic: Diagnostic) -> bool:
    return diagnostic.severity == "error" and bool(_FLOW.search(diagnostic.message))


def read_diagnostics(lines: Sequence[str], relative: Callable[[str], str]) -> list[Diagnostic]:
    """From one compilation's part of a log, without colours."""
    found = [replace(each, file=relative(each.file)) for each in _scan(lines)]
    if any(_WARNINGS_ARE_ERRORS in line for line in lines):
        found = [replace(each, severity="error") for each in found]
    return list(dict.fromkeys(found))


def _scan(lines: Sequence[str]) -> Iterator[Diagnostic]:
    for index, line in enumerate(lines):
        after = (lines[below] for below in range(index + 1, len(lines)))
        if head := _JAVAC.fullmatch(line):
            yield _as_javac_prints(head, after)
        elif (head := _RETOLD.fullmatch(line)) and _WARNINGS_ARE_ERRORS not in line:
            level, path, number, column, message = head.groups()
            severity: Severity = "warning" if level == "WARNING" else "error"
            yield _java(
                path, int(number), int(column or 1), severity, [message, *takewhile(_is_detail, after)]
            )
        elif head := _KOTLIN.fullmatch(line):
            level, as_url, path, number, column, message = head.groups()
            severity = "error" if level in ("e:", "[ERROR]") else "warning"
            path = unquote(path) if as_url else path
            yield Diagnostic(path, int(number), int(column), "kotlinc", message, severity)


def _as_javac_prints(head: re.Match[str], after: Iterator[str]) -> Diagnostic:
    """The first line is followed by the source line, a caret under the column, and indented details."""
    path, number, level, message = head.groups()
    source, caret = next(after, ""), next(after, "")
    if caret.strip() == "^":
        column, details = len(caret), list(takewhile(_is_detail, after))
    else:
        column, details = 1, list(takewhile(_is_detail, (source, caret)))
    return _java(path, int(number), column, "error" if level == "error" else "warning", [message, *details])


def _is_detail(line: str) -> bool:
    return line.startswith("  ")


def _java(path: str, line: int, column: int, severity: Severity, parts: list[str]) -> Diagnostic:
    # Where javac looked is no part of the mistake, and would change when the code moves to another class.
    kept = (" ".join(part.split()) for part in parts if not part.lstrip().startswith("location: class "))
    message = "; ".join(filter(None, kept)).replace(":; ", ": ")
    tagged = _CATEGORY.fullmatch(message)
    code, message = tagged.groups() if tagged else ("javac", message)
    is_first_stage = severity == "error" and bool(_SYNTAX.match(parts[0]))
    return Diagnostic(path, max(line, 1), max(column, 1), code, message, severity, is_first_stage)
