"""An error in its source text. Everything is worked out on first use, and once for each text."""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from rapidfuzz.distance import Indel

from lidar_engine.core.model import Diagnostic
from lidar_engine.matching.measures import measures_its_line
from lidar_engine.matching.wording import usual_code
from lidar_engine.source.lines import squeeze
from lidar_engine.source.symbols import (
    OUTSIDE,
    Definition,
    Outline,
    Symbol,
    indent_of,
    indented_outline,
    parsed_outline,
)

# Bounds the work for each error on a minified line.
_MAX_FLAGGED = 200
_MAX_BLANK_LINES = 5


class Source:
    """One version of one file."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.flagged: list[int] = []  # the lines that have errors
        self._headers: dict[int, tuple[str, ...]] = {}
        self._columns: dict[int, list[int]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def parsed(self) -> Outline | None:
        return parsed_outline(self.path, self.text)

    @cached_property
    def indented(self) -> Outline:
        return indented_outline(self.text)

    @property
    def outline(self) -> Outline:
        return self.parsed or self.indented

    @cached_property
    def stream(self) -> str:
        """The text without layout or line breaks: the same before and after a formatter."""
        return "".join(self._squeezed)

    @cached_property
    def _squeezed(self) -> list[str]:
        return squeeze(self.text).split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._squeezed))]

    def has_line(self, line: int) -> bool:
        return bool(self.text) and 1 <= line <= len(self.lines)

    def excerpt(self, lines: range) -> "Source":
        return Source(self.path, "\n".join(self.lines[lines.start - 1 : lines.stop - 1]))

    def content(self, line: int) -> str:
        """The line without layout; empty if there is no such line."""
        return self._squeezed[line - 1] if self.has_line(line) else ""

    def neighbour(self, line: int, step: int) -> int:
        """The next line up or down that is not blank; 0 if there is none nearby."""
        lines = range(line + step, line + step * _MAX_BLANK_LINES, step)
        return next((each for each in lines if self.content(each)), 0)

    def lines_like(self, content: str) -> list[int]:
        return self._lines_by_content.get(content, [])

    @cached_property
    def _lines_by_content(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        for number, content in enumerate(self._squeezed, 1):
            lines.setdefault(content, []).append(number)
        return lines

    def locate(self, line: int, column: int) -> tuple[int, int, int]:
        """Where the line starts, where the column is and where the line ends, in `stream`."""
        if not self.has_line(line):
            return 0, 0, 0
        start, end = self._line_starts[line - 1 : line + 1]
        text, column = self.lines[line - 1], max(column - 1, 0)
        if len(text) <= _MAX_FLAGGED:
            return start, start + len(squeeze(text[:column])), end
        if line not in self._columns:
            self._columns[line] = [0, *accumulate(len(squeeze(char)) for char in text)]
        point = start + self._columns[line][min(column, len(text))]
        return max(start, point - _MAX_FLAGGED), point, min(end, point + _MAX_FLAGGED)

    def definition_at(self, outline: Outline, line: int, column: int) -> Definition:
        if not self.has_line(line):
            return OUTSIDE
        text = self.lines[line - 1][:_MAX_FLAGGED]
        # Tools with no columns point at the indentation, which lies before the line's definition.
        return outline.at(line, max(column, len(text) - len(text.lstrip()) + 1))

    def decorates(self, line: int) -> bool:
        """Whether the line belongs to a definition whose name comes further down."""
        return any(text.lstrip().startswith("@") for text in (self.lines[line - 1], *self.headers(line)))

    def headers(self, line: int) -> tuple[str, ...]:
        """The lines under which this one is indented, outermost first."""
        index = line - 1
        # Back to a line whose headers are known or that has none, then forward, noting each line's.
        start = index
        while start > 0 and indent_of(self.lines[start]) != 0 and start not in self._headers:
            start -= 1
        around = self._headers.get(start, ())
        for number in range(start, index + 1):
            text = self.lines[number]
            indent = indent_of(text)
            while indent is not None and around and (indent_of(around[-1]) or 0) >= indent:
                around = around[:-1]
            self._headers[number] = around
            if indent is not None:
                around = (*around, text)
        return self._headers[index]


class Site:
    """One sighting, by its index in the caller's list."""

    def __init__(self, index: int, diagnostic: Diagnostic, source: Source, gist: str) -> None:
        self.index = index
        self.diagnostic = diagnostic
        self.source = source
        self.line, self.column = diagnostic.line, 1 if measures_its_line(diagnostic) else diagnostic.column
        self.kind = (usual_code(diagnostic.code), diagnostic.own_severity, gist)
        self._whole: Site | None = None

    @property
    def in_file(self) -> "Site":
        """Itself, unless it is seen in a part of its file."""
        return self._whole or self

    @property
    def file(self) -> Source:
        return self.in_file.source

    @cached_property
    def _span(self) -> tuple[int, int, int]:
        return self.source.locate(self.line, self.column)

    @cached_property
    def flagged(self) -> tuple[str, str]:
        """Its line without layout: up to the column, and from there on."""
        start, point, end = self._span
        return self.source.stream[start:point], self.source.stream[point:end]

    @property
    def symbol(self) -> Symbol:
        return self.symbol_in(self.source.outline)

    def symbol_in(self, outline: Outline) -> Symbol:
        return self.definition_in(outline).symbol

    def definition_in(self, outline: Outline) -> Definition:
        return self.source.definition_at(outline, self.line, self.column)

    def within(self, excerpt: Source, first_line: int) -> "Site":
        """The same error, as seen in a part of its file."""
        shifted = replace(self.diagnostic, line=self.line - first_line + 1)
        site = Site(self.index, shifted, excerpt, self.kind[2])
        site._whole = self.in_file
        return site

    def reads_like(self, other: "Site") -> bool:
        """Whether both flag the same source text, however it is broken into lines."""
        if not any(self.flagged) or not any(other.flagged):
            return self.flagged == other.flagged
        return self._stands_at(other) and other._stands_at(self)

    def resembles(self, other: "Site") -> bool:
        """Whether the text about the other's column is half like this line, wherever its lines break."""
        around = other.around(*map(len, self.flagged))
        return any(
            Indel.normalized_similarity("".join(self.flagged), "".join(each)) >= 0.5
            for each in (around, other.flagged)
        )

    def _stands_at(self, other: "Site") -> bool:
        return other.around(*map(len, self.flagged)) == self.flagged

    def around(self, before: int, after: int) -> tuple[str, str]:
        """So many squeezed characters on each side of the column, across line breaks."""
        point, stream = self._span[1], self.source.stream
        return stream[max(point - before, 0) : point], stream[point : point + after]
