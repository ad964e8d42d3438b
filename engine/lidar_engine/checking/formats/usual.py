"""Output whose form nobody has named: tsc's, ESLint's "stylish", rustc's, Maven's, or gnu."""

import re
from dataclasses import replace
from typing import Literal

from lidar_engine.checking.formats.gnu import read_gnu
from lidar_engine.checking.output import Output
from lidar_engine.core.model import Diagnostic

_TSC = re.compile(
    r"(?:(?P<path>\S.{0,1023}?)"
    r"(?:\((?P<line>\d+),(?P<column>\d+)(?:,\d+,\d+)?\):|:(?P<row>\d+):(?P<col>\d+) -) )?"
    r"(?P<level>error|warning) (?P<code>[A-Za-z]+\(?\d+\)?): (?P<message>.*)"
)
# Below a line that holds only the file's name. Also as stylelint and `next lint` print it.
_STYLISH = re.compile(r"\s*+(\d++):(\d++)\s++(error|warning|info|[✖×⚠‼ℹ]):?\s++(.++)", re.IGNORECASE)
_RULE = re.compile(r"\s\s([\w@/.-]++)$")
# svelte-check puts the place on one line and the message on the next.
_BARE_PLACE = re.compile(r"\S.{0,1023}?:\d++:\d++")
_LABELLED = re.compile(r"(Error|Warn|Warning): (.++)")
# rustc and ruff put the message on one line, and an arrow to the place on the next.
_ARROW = re.compile(r"^\s*+--> (\S.{0,1023}?):(\d++):(\d++)")
_HEADLINE = re.compile(
    r"(?:(?P<level>error|warning)(?:\[(?P<rule>[^\]\s]++)\])?: "
    r"|(?P<code>[A-Z]++\d++|(?!note|help|info)[a-z-]++:) )"
    r"(?:\[\*\] )?(?P<message>.++)"
)
_MAVEN = re.compile(
    r"\[(ERROR|WARN(?:ING)?)\] (\S{1,1023}?):(?:\[(\d++)(?:,(\d++))?\]|(\d++)(?::(\d++))?:) (.++)"
)


def read_usual(output: Output) -> list[Diagnostic]:
    """Returns the findings of all of these forms that the output has."""
    # The empty line at the end lets each line look at the next.
    lines = [*output.text.split("\n"), ""]
    kinds = output.each(_read_line, lines)
    found: list[Diagnostic] = []
    # Findings that go on in indented lines, "stylish" rows with their headings, and what is left for gnu.
    continued: list[tuple[str, ...]] = []
    rows: list[tuple[str, str]] = []
    others: list[str] = []
    heading = ""
    index = 0
    while index < len(lines) - 1:
        line, kind = lines[index], kinds[index]
        index += 1
        if isinstance(kind, Diagnostic):
            start = index
            while lines[index].startswith("  "):
                index += 1
            if index == start:
                found.append(kind)
            else:
                continued.append((line, *lines[start:index]))
        elif kind == "row" and heading:
            rows.append((heading, line))
        elif kind == "place" and (said := _LABELLED.match(lines[index])):
            found.append(_below_place(output, line, said))
        elif kinds[index] == "arrow" and (said := _HEADLINE.match(line)):
            found.append(_above_arrow(output, said, lines[index]))
        elif kind != "arrow":
            line = line.rstrip()
            others.append(line)
            if kinds[index] == "row" and line[:1].strip() and output.is_file(line):
                heading = line
    found += output.each(_read_continued, continued)
    found += output.each(_read_row, rows)
    return found + read_gnu(output, others)


def _below_place(output: Output, place: str, labelled: re.Match[str]) -> Diagnostic:
    path, line, column = place.rstrip().rsplit(":", 2)
    level, message = labelled.groups()
    return output.diagnostic(path, line, column, None, message, level)


def _above_arrow(output: Output, headline: re.Match[str], arrow: str) -> Diagnostic:
    path, line, column = _ARROW.findall(arrow)[0]
    code = headline["rule"] or (headline["code"] or "").rstrip(":")
    return output.diagnostic(path, line, column, code, headline["message"], headline["level"])


def _read_line(output: Output, line: str) -> Diagnostic | Literal["row", "place", "arrow", ""]:
    """Returns the finding of a line that is one by itself, or else which part of one it may be."""
    line = line.rstrip()
    if tsc := _TSC.match(line):
        place = (tsc["path"], tsc["line"] or tsc["row"], tsc["column"] or tsc["col"])
        return output.diagnostic(*place, tsc["code"], tsc["message"], tsc["level"])
    if maven := _MAVEN.match(line):
        place = (maven[2], maven[3] or maven[5], maven[4] or maven[6])
        return output.diagnostic(*place, None, maven[7], maven[1])
    if _ARROW.fullmatch(line):
        return "arrow"
    if _STYLISH.match(line):
        return "row"
    if _BARE_PLACE.fullmatch(line):
        return "place"
    return ""


def _read_continued(output: Output, lines: tuple[str, ...]) -> Diagnostic:
    first = _read_line(output, lines[0])
    assert isinstance(first, Diagnostic)
    return replace(first, message="\n".join([first.message, *lines[1:]]))


def _read_row(output: Output, piece: tuple[str, str]) -> Diagnostic:
    heading, text = piece
    row = _STYLISH.match(text.rstrip())
    assert row is not None
    line, column, level, message = row.groups()
    code = None
    if rule := _RULE.search(message, max(0, len(message) - 200)):
        code, message = rule[1], message[: rule.start()]
    if level in "⚠‼ℹ":
        level = "warning"
    return output.diagnostic(heading, line, column, code, message, level)
