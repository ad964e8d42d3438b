"""Output whose form nobody has named: tsc's, ESLint's "stylish", or gnu."""

import re
from collections.abc import Iterator
from dataclasses import replace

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
_BARE_PLACE = re.compile(r"(\S.{0,1023}?):(\d++):(\d++)")
_LABELLED = re.compile(r"(Error|Warn|Warning): (.++)")


def read_usual(output: Output) -> list[Diagnostic]:
    others: list[str] = []
    found = list(_read_blocks(output.text.split("\n"), output, others))
    return found + read_gnu(output, others)


def _read_blocks(lines: list[str], output: Output, others: list[str]) -> Iterator[Diagnostic]:
    heading = ""
    index = 0
    while index < len(lines):
        line = lines[index].rstrip()
        index += 1
        following = lines[index] if index < len(lines) else ""
        if tsc := _TSC.match(line):
            place = (tsc["path"], tsc["line"] or tsc["row"], tsc["column"] or tsc["col"])
            first, start = output.diagnostic(*place, tsc["code"], tsc["message"], tsc["level"]), index
            while index < len(lines) and lines[index].startswith("  "):
                index += 1
            yield replace(first, message="\n".join([first.message, *lines[start:index]]))
        elif (row := _STYLISH.match(line)) and heading:
            rule = _RULE.search(row[4], max(0, len(row[4]) - 200))
            message = row[4][: rule.start()] if rule else row[4]
            level = "warning" if row[3] in "⚠‼ℹ" else row[3]
            yield output.diagnostic(heading, row[1], row[2], rule[1] if rule else None, message, level)
        elif (bare := _BARE_PLACE.fullmatch(line)) and (said := _LABELLED.match(following)):
            yield output.diagnostic(bare[1], bare[2], bare[3], None, said[2], said[1])
        else:
            others.append(line)
            if line[:1].strip() and _STYLISH.match(following) and output.is_file(line):
                heading = line
