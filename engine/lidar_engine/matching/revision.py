"""How one version of a file became another: its lines, its words and its definitions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable
from functools import cached_property

from lidar_engine.matching.sites import Site, Source
from lidar_engine.source.lines import LineMap, align
from lidar_engine.source.symbols import Definition, Outline

# Quotes and semicolons are left out: they are a formatter's to choose.
_TOKEN = re.compile(r"\w+|[^\w\s'\"`;]")
_CHEAP_TO_PARSE = 200  # lines
_MAX_LINE_TOKENS = 60
_TRIVIAL = 7  # characters, as in `}else{`
_MAX_LINES_TO_FOLLOW = 50


class Revision:
    def __init__(self, old: Source, new: Source, *, is_one_definition: bool = False) -> None:
        self.old, self.new = old, new
        self.is_one_definition = is_one_definition
        self.unchanged = old.text == new.text
        self.readable = bool(old.text and new.text)
        self._hunks: dict[tuple[range, range], Hunk] = {}
        self._renames: dict[tuple[Definition, Definition], bool] = {}

    @cached_property
    def lines(self) -> LineMap:
        return LineMap(self.old.lines, self.new.lines, self.old.flagged)

    @cached_property
    def reverse(self) -> "Revision":
        return Revision(self.new, self.old)

    @cached_property
    def outlines(self) -> tuple[Outline, Outline]:
        """Both of one sort, since a half-written file can't be parsed."""
        if self.old.parsed and self.new.parsed:
            return self.old.parsed, self.new.parsed
        return self.old.indented, self.new.indented

    def follow(self, line: int) -> int | None:
        return line if self.unchanged else self.lines.follow(line)

    def same_symbol(self, old: tuple[int, int], new: tuple[int, int], *, or_renamed: bool = True) -> bool:
        """Whether these places, as line and column, lie in one definition."""
        if self.unchanged or self.is_one_definition:
            return True
        if self.old.lines[old[0] - 1] == self.new.lines[new[0] - 1] and not self.old.decorates(old[0]):
            if old[0] <= self.lines.blocks[0][2]:  # above the first change
                return True
            # Equal lines under equal headers need no parse. Without headers, only a parse can be sure.
            headers = self.old.headers(old[0])
            if headers == self.new.headers(new[0]) and (headers or len(self.old.lines) > _CHEAP_TO_PARSE):
                return True
        before, after = self.outlines
        was, now = self.old.definition_at(before, *old), self.new.definition_at(after, *new)
        return was.symbol == now.symbol or (or_renamed and self._was_renamed(was, now))

    def is_gone(self, site: Site) -> bool:
        """Whether the definition around an old error has left the file, or one of its overloads has."""
        before, after = self.outlines
        symbol = site.symbol_in(before)
        return bool(symbol) and after.symbols[symbol] < before.symbols[symbol]

    def hunk(self, line: int) -> "Hunk | None":
        """The change that holds this old line, if new text took its place."""
        if not self.old.has_line(line) or not self.new.text or self.follow(line):
            return None
        ranges = self.lines.hunk(line)
        if ranges[1] and ranges not in self._hunks:
            self._hunks[ranges] = Hunk(_Tokens(self.old, ranges[0]), _Tokens(self.new, ranges[1]))
        return self._hunks.get(ranges)

    def rewritten(self, site: Site, *, or_renamed: bool = True) -> bool:
        """Whether an old error's line is still in its place, but edited."""
        hunk = self.hunk(site.line)
        place = hunk.successor(site) if hunk else None
        return (
            place is not None
            and self.lines.is_written(place[0])
            and "".join(site.flagged) not in self._near(place, site)
            and self.same_symbol((site.line, site.column), place, or_renamed=or_renamed)
        )

    def stayed(self, site: Site) -> bool:
        """Whether an old error's line is still in its place, edited or not."""
        return self.kept(site.line) or self.rewritten(site, or_renamed=False)

    def descends(self, site: Site) -> bool:
        """Whether the definition around an old error is still in its place, under whatever name."""
        lines = site.definition_in(self.outlines[0]).lines[:_MAX_LINES_TO_FOLLOW]
        telling = (line for line in lines if len(self.old.content(line)) > _TRIVIAL)
        return any(self.kept(line, or_renamed=True) for line in telling)

    def keeps_body(self, site: Site) -> bool:
        """Whether the file still has every line below the head of an old error's definition, anywhere."""
        lines = site.definition_in(self.outlines[0]).lines[1:_MAX_LINES_TO_FOLLOW]
        telling = [text for text in map(self.old.content, lines) if len(text) > _TRIVIAL]
        return bool(telling) and all(self.new.stream.count(t) >= self.old.stream.count(t) for t in telling)

    def kept(self, line: int, *, or_renamed: bool = False) -> bool:
        """Whether an old line is still in its place and in its definition."""
        now = self.follow(line) if self.old.has_line(line) else None
        return now is not None and self.same_symbol((line, 1), (now, 1), or_renamed=or_renamed)

    def has_lost(self, line: int) -> bool:
        """Whether an old line's definition now has fewer lines like it, whatever the diff says."""
        text, (before, after) = self.old.content(line), self.outlines
        symbol = self.old.definition_at(before, line, 1).symbol
        was, now = (
            sum(source.definition_at(outline, each, 1).symbol == symbol for each in source.lines_like(text))
            for source, outline in ((self.old, before), (self.new, after))
        )
        return now < was

    def _near(self, place: tuple[int, int], site: Site) -> str:
        reach = sum(map(len, site.flagged))
        point = self.new.locate(*place)[1]
        return self.new.stream[max(point - reach, 0) : point + reach]

    def _was_renamed(self, was: Definition, now: Definition) -> bool:
        before, after = self.outlines
        if not was.symbol or was.symbol in after.symbols or now.symbol in before.symbols:
            return False
        if (was, now) not in self._renames:
            # One shared line is not enough if the rest comes from another definition that is gone too.
            telling = (line for line in now.lines if len(self.new.content(line)) > _TRIVIAL)
            origins = [origin for line in telling if (origin := self.reverse.follow(line))]
            self._renames[was, now] = 2 * sum(line in was.lines for line in origins) >= len(origins)
        return self._renames[was, now]


class _Tokens:
    """The words and marks of some lines."""

    def __init__(self, source: Source, indexes: range) -> None:
        self.lines = range(indexes.start + 1, indexes.stop + 1)
        self.texts: list[str] = []
        self.places: list[tuple[int, int]] = []
        for line in self.lines:
            for found in _TOKEN.finditer(source.lines[line - 1]):
                self.texts.append(found[0])
                self.places.append((line, found.start() + 1))

    def on_line(self, line: int) -> range:
        return range(bisect_left(self.places, (line, 0)), bisect_left(self.places, (line + 1, 0)))

    def flagged(self, site: Site) -> int | None:
        """The token at the error's column, past any brackets that a formatter may have put there."""
        tokens = self.on_line(site.line)
        if not tokens:
            return None
        index = bisect_right(self.places, (site.line, site.column)) - 1
        if index < tokens.start or self.places[index][1] + len(self.texts[index]) <= site.column:
            index += 1
        while index < tokens[-1] and self.texts[index] in "(|":
            index += 1
        return min(index, tokens[-1])


class Hunk:
    """Changed lines, compared token by token. A slot is a token that stayed, or the gap between two."""

    def __init__(self, old: _Tokens, new: _Tokens) -> None:
        self._old, self._new = old, new
        self.new_lines = new.lines
        blocks = align(old.texts, new.texts)
        self._kept_old = [index for start, _, size in blocks for index in range(start, start + size)]
        self._kept_new = [index for _, start, size in blocks for index in range(start, start + size)]

    def old_slot(self, site: Site) -> Hashable:
        if site.column <= 1 and (place := self.successor(site)):
            return "line", place[0]
        return _slot(self._old.flagged(site), self._kept_old)

    def new_slot(self, site: Site) -> Hashable:
        return ("line", site.line) if site.column <= 1 else _slot(self._new.flagged(site), self._kept_new)

    def successor(self, site: Site) -> tuple[int, int] | None:
        """The new place of an old error's line, if at least half of that line is still there."""
        flagged = self._old.flagged(site)
        if flagged is None:
            return None
        line = self._old.on_line(site.line)
        start, stop = max(line.start, flagged - _MAX_LINE_TOKENS), min(line.stop, flagged + _MAX_LINE_TOKENS)
        first, last = bisect_left(self._kept_old, start), bisect_left(self._kept_old, stop)
        kept = (self._old.texts[index] for index in self._kept_old[first:last])
        if 2 * (last - first) < stop - start or not any(text[0].isalnum() or text[0] == "_" for text in kept):
            return None
        nearest = min(bisect_left(self._kept_old, flagged), last - 1)
        return self._new.places[self._kept_new[nearest]]


def _slot(token: int | None, kept: list[int]) -> Hashable:
    if token is None:
        return None
    rank = bisect_left(kept, token)
    return rank, kept[rank : rank + 1] == [token]
