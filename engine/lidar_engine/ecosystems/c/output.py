"""Reads what GCC, Clang and clang-tidy print: diagnostics, the search path, and the files that were read."""

import os
import re
from collections.abc import Callable, Iterator

from lidar_engine.core.model import Diagnostic, Severity
from lidar_engine.core.paths import is_within

_PLACE = r"(?P<path>[^\s:][^:\n]{0,1024}):(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?"
_FINDING = re.compile(
    rf"{_PLACE}: (?P<level>(?:fatal )?error|warning): (?P<text>.*?)"
    r"(?: \[(?P<code>-[Wf]\S+|[a-z][\w.]*-\S+)\])?"
)
# What leads to a diagnostic. GCC prints it before, and Clang's notes come after.
_CONTEXT = re.compile(rf"(?:In file included from | +from )?{_PLACE}[:,](?P<note> note: )?")
_COMPLAINT = re.compile(
    r"^(?:.{0,200}?: )?(?:fatal |internal compiler )?[eE]rror(?:: | parsing ).+", re.MULTILINE
)
_SEARCHED = re.compile(
    r'^#include "\.\.\." search starts here:$(.*?)^End of search list', re.MULTILINE | re.DOTALL
)
_NOT_THERE = re.compile(r'^ignoring nonexistent directory "(.+)"$', re.MULTILINE)


def read_diagnostics(text: str, relative: Callable[[str], str], source: str) -> Iterator[Diagnostic]:
    """One in a library's header goes to the place in the project that led there.

    An error that no flag could turn off is of the first stage. Its code is "fatal" if it ended the run.
    """
    groups: list[tuple[re.Match[str], list[re.Match[str]]]] = []
    before: list[re.Match[str]] = []
    is_fresh = True
    for line in text.split("\n"):
        if finding := _FINDING.fullmatch(line):
            groups.append((finding, before.copy()))  # GCC does not repeat a context that still holds
            is_fresh = False
        elif (context := _CONTEXT.match(line)) and context["note"] and groups:
            groups[-1][1].append(context)
        elif context:
            before, is_fresh = [*(before if is_fresh else ()), context], True
    for finding, leads in groups:
        # An #include says less than the line that instantiated a template.
        leads.sort(key=lambda lead: lead.start("path") > 0)
        place = next((each for each in (finding, *leads) if _is_own(each["path"], relative)), None)
        at = (
            (relative(place["path"]), int(place["line"]), int(place["column"] or 1))
            if place
            else (source, 1, 1)
        )
        is_error, code = finding["level"] != "warning", _code(finding["code"] or "")
        is_hard = is_error and code in ("", "clang-diagnostic-error")
        code = code or ("fatal" if finding["level"] == "fatal error" else "compile")
        severity: Severity = "error" if is_error else "warning"
        yield Diagnostic(at[0], max(at[1], 1), max(at[2], 1), code, finding["text"], severity, is_hard)


def first_complaint(text: str) -> str:
    return found[0] if (found := _COMPLAINT.search(text)) else ""


def search_path(text: str, folder: str) -> list[str]:
    """From the output of `-v`, with the folders that are not there yet."""
    listed = (line[1:] for block in _SEARCHED.findall(text) for line in block.split("\n") if line[:1] == " ")
    return [os.path.join(folder, path) for path in (*listed, *_NOT_THERE.findall(text))]


def prerequisites(rule: str, folder: str) -> list[str]:
    """Of the rule for make that `-MD` writes."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.replace("\\\n", " ").partition(": ")[2])
    return [os.path.join(folder, re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words]


def _is_own(path: str, relative: Callable[[str], str]) -> bool:
    return not path.startswith("<") and is_within(relative(path), "")


def _code(printed: str) -> str:
    """`-Werror=shadow` and `-Werror,-Wshadow` are `-Wshadow`, so that a warning keeps its name."""
    own = [part for part in printed.split(",") if part not in ("-Werror", "-warnings-as-errors")]
    return (own[0] if own else printed).replace("-Werror=", "-W").removesuffix("=")
