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
    lines = [*output.text.split("\n"), ""]
    kinds, heading, index = output.each(_read_line, lines), "", 0
    found: list[Diagnostic] = []
    continued: list[tuple[str, ...]] = []
    rows: list[tuple[str, str]] = []
    others: list[str] = []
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
            path, number, column = line.rstrip().rsplit(":", 2)
            found.append(output.diagnostic(path, number, column, None, said[2], said[1]))
        elif kinds[index] == "arrow" and (said := _HEADLINE.match(line)):
            path, number, column = _ARROW.findall(lines[index])[0]
            code = said["rule"] or (said["code"] or "").rstrip(":")
            found.append(output.diagnostic(path, number, column, code, said["message"], said["level"]))
        elif kind != "arrow":
            others.append(line := line.rstrip())
            if kinds[index] == "row" and line[:1].strip() and output.is_file(line):
                heading = line
    found += output.each(_read_continued, continued) + output.each(_read_row, rows)
    return found + read_gnu(output, others)


def _read_line(output: Output, line: str) -> Diagnostic | Literal["row", "place", "arrow", ""]:
    line = line.rstrip()
    if tsc := _TSC.match(line):
        place = (tsc["path"], tsc["line"] or tsc["row"], tsc["column"] or tsc["col"])
        return output.diagnostic(*place, tsc["code"], tsc["message"], tsc["level"])
    if maven := _MAVEN.match(line):
        place = (maven[2], maven[3] or maven[5], maven[4] or maven[6])
        return output.diagnostic(*place, None, maven[7], maven[1])
    if _ARROW.fullmatch(line):
        return "arrow"
    return "row" if _STYLISH.match(line) else "place" if _BARE_PLACE.fullmatch(line) else ""


def _read_continued(output: Output, lines: tuple[str, ...]) -> Diagnostic:
    first = _read_line(output, lines[0])
    assert isinstance(first, Diagnostic)
    return replace(first, message="\n".join([first.message, *lines[1:]]))


def _read_row(output: Output, piece: tuple[str, str]) -> Diagnostic:
    heading, row = piece[0], _STYLISH.match(piece[1].rstrip())
    assert row is not None
    rule = _RULE.search(row[4], max(0, len(row[4]) - 200))
    message = row[4][: rule.start()] if rule else row[4]
    level = "warning" if row[3] in "⚠‼ℹ" else row[3]
    return output.diagnostic(heading, row[1], row[2], rule[1] if rule else None, message, level)
