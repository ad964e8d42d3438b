"""The rules that find an error again within its own file."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from functools import partial

from rapidfuzz.distance import Indel

from lidar_engine.matching.definitions import Defined, by_definition, look_alikes, namesakes
from lidar_engine.matching.measures import measures_its_file
from lidar_engine.matching.pairing import Key, Pairing, Test
from lidar_engine.matching.revision import Hunk, Revision
from lidar_engine.matching.rewording import Rewording
from lidar_engine.matching.sites import Site
from lidar_engine.source.symbols import Outline

_ALIKE, _MUCH_ALIKE = 0.6, 0.75
_IMPORT = re.compile(r"^(?:import|from|use) ", re.MULTILINE)
_MAX_PAIRS_TO_TRY = 10_000


class InFile:
    """An old and a new version of one file. `old` and `new` are in the order of their lines."""

    def __init__(
        self,
        pairing: Pairing,
        revision: Revision,
        old: list[Site],
        new: list[Site],
        rewording: Rewording,
    ) -> None:
        self._pairing, self._revision, self._old, self._new = pairing, revision, old, new
        self._rewording = rewording

    def same_line(self) -> None:
        """The diff finds the line again, though its layout or a position in the message has changed."""
        revision = self._revision
        if not revision.unchanged and not revision.readable:
            return

        def accept(old: Site, new: Site) -> bool:
            if revision.unchanged or old.source.lines[old.line - 1] == new.source.lines[new.line - 1]:
                return old.column == new.column and self._one_symbol(old, new)
            return self._one_symbol(old, new)

        for olds, news in self._pairing.groups(
            self._old,
            self._new,
            lambda s: (s.kind, revision.follow(s.line) or -1),
            lambda s: (s.kind, s.line),
        ):
            if len(olds) > 1 or len(news) > 1:
                for same in self._pairing.groups(olds, news, lambda site: site.flagged):
                    self._pairing.in_order(*same, accept)
            self._pairing.in_order(olds, news, accept)

    def rewrapped(self) -> None:
        """A formatter broke or joined the lines, and the flagged word is where it was."""
        for olds, news in self._slots(lambda site: site.kind):
            self._pairing.in_order(
                olds, news, lambda old, new: old.reads_like(new) and self._one_symbol(old, new)
            )

    def opening_quotes(self) -> None:
        """A docstring's quotes have a line of their own on one side only."""

        def first_words(site: Site) -> int:
            return site.line if site.source.content(site.line) else site.source.neighbour(site.line, 1)

        def accept(old: Site, new: Site) -> bool:
            return not (any(old.flagged) and any(new.flagged)) and self._one_symbol(old, new)

        if self._revision.readable and not self._revision.unchanged:
            for olds, news in self._pairing.groups(
                self._old,
                self._new,
                lambda site: (site.kind, self._revision.follow(first_words(site)) or -1, site.flagged[0]),
                lambda site: (site.kind, first_words(site), site.flagged[0]),
            ):
                self._pairing.in_order(olds, news, accept)

    def edited(self) -> None:
        """The line was edited, and still has the same error at the same spot."""
        revision = self._revision

        def accept(old: Site, new: Site) -> bool:
            hunk = revision.hunk(old.line)
            return (
                bool(hunk and hunk.successor(old))
                and old.resembles(new)
                and self._rewording.same_words(old, new)
                and self._one_symbol(old, new)
            )

        for olds, news in self._slots(lambda site: site.kind[:2]):
            self._pairing.in_order(olds, news, accept)
        if self._rewording.renamed_words:  # an unchanged line whose message names a renamed module
            for olds, news in self._pairing.groups(
                self._old,
                self._new,
                lambda site: (site.kind[:2], revision.follow(site.line), site.flagged),
                lambda site: (site.kind[:2], site.line, site.flagged),
            ):
                self._pairing.in_order(
                    olds,
                    news,
                    lambda old, new: self._rewording.same_words(old, new) and self._one_symbol(old, new),
                )

    def reworded(self) -> None:
        """The error is at the same spot, and its message has followed a rename or a change to a type."""
        revision = self._revision
        if not revision.unchanged and not revision.readable:
            return

        def accept(old: Site, new: Site) -> bool:
            return self._rewording.same_mistake(old, new) and self._one_symbol(old, new)

        def old_place(site: Site) -> Hashable:
            return (site.kind[:2], revision.follow(site.line), site.flagged) if any(site.flagged) else None

        for olds, news in self._pairing.groups(
            self._old, self._new, old_place, lambda site: (site.kind[:2], site.line, site.flagged)
        ):
            self._pairing.in_order(olds, news, lambda old, new: old.kind != new.kind and accept(old, new))
        for olds, news in self._slots(lambda site: site.kind[:2]):
            self._pairing.in_order(olds, news, lambda old, new: old.kind != new.kind and accept(old, new))

    def most_alike(self) -> None:
        """Beside a deleted look-alike, the diff may take an edited line's words from the wrong one."""
        for hunk, olds, news in self._hunks(lambda site: site.kind[:2]):
            if len(olds) * len(hunk.new_lines) > _MAX_PAIRS_TO_TRY:
                continue
            ranked: list[tuple[float, int, int, Site, Site]] = []
            for old in olds:
                text, content = old.source.content(old.line), self._revision.new.content
                scores = {n: Indel.normalized_similarity(text, content(n)) for n in hunk.new_lines}
                best = max(scores.values())
                is_clear = (
                    text and _ALIKE <= best < 1 and sum(score == best for score in scores.values()) == 1
                )
                alike = (
                    new for new in news if is_clear and scores[new.line] == best and _same_spot(old, new)
                )
                ranked += [(-best, old.index, new.index, old, new) for new in alike]
            for *_, old, new in sorted(ranked):
                self._pairing.in_order(
                    [old], [new], lambda a, b: self._rewording.same_mistake(a, b) and self._one_symbol(a, b)
                )

    def same_head(self) -> None:
        """An error about a definition stays with its name, whatever else on that line was edited."""
        if self._revision.unchanged or not self._revision.readable:
            return
        olds, news = self._pairing.contenders(self._old, self._new)
        if not olds:
            return
        before, after = self._revision.outlines
        for same in self._pairing.groups(
            olds, news, partial(head_of, outline=before), partial(head_of, outline=after)
        ):
            if len(same[0]) == len(same[1]) == 1:
                self._pairing.in_order(
                    *same, lambda old, new: self._is_same_definition(old, new) and _same_spot(old, new)
                )

    def moved_and_edited(self) -> None:
        """Within one definition, a line that went is much like a line that came, and like no other."""
        revision = self._revision
        if revision.unchanged or not revision.readable:
            return
        for olds, news in self._pairing.groups(self._old, self._new, lambda site: site.kind):
            went = [site for site in olds if site.source.has_line(site.line) and revision.has_lost(site.line)]
            came = [
                s for s in news if went and s.source.has_line(s.line) and revision.reverse.has_lost(s.line)
            ]
            pair_most_alike(self._pairing, went, came, self._one_symbol)

    def rule_out_fixed(self) -> None:
        """A line that was corrected where it stood did not move, whatever looks like it now."""
        if self._revision.readable and not self._revision.unchanged:
            for olds, _ in self._pairing.groups(self._old, self._new, lambda site: site.kind):
                in_place = (site for site in olds if not measures_its_file(site.diagnostic))
                self._pairing.rule_out(filter(self._revision.rewritten, in_place))

    def same_symbol(self) -> None:
        """The same text elsewhere in the same definition, which may itself have moved within the file."""
        revision = self._revision
        if revision.unchanged or not revision.readable:
            return
        for olds, news in self._pairing.groups(self._old, self._new, lambda site: site.kind):
            before, after = revision.outlines
            displaced = (site for site in olds if not revision.kept(site.line))
            for same in self._pairing.groups(
                displaced,
                news,
                partial(Site.symbol_in, outline=before),
                partial(Site.symbol_in, outline=after),
            ):
                self._pairing.by_text(*same)

    def same_definition(self) -> None:
        """Each definition gets a diff of its own, which no move and no look-alike elsewhere can mislead."""
        for olds, news in namesakes(*self._definitions()):
            compare_definitions(self._pairing, olds, news, self._rewording)

    def renamed_definition(self) -> None:
        """A definition that was both renamed and moved is out of the diff's sight."""
        was, now = self._definitions()
        vanished = [each for each in was if self._revision.is_gone(each.sites[0])]
        appeared = [each for each in now if self._revision.reverse.is_gone(each.sites[0])]
        for olds, news in look_alikes(vanished, appeared):
            compare_definitions(self._pairing, olds, news, self._rewording)

    def import_block(self) -> None:
        """An error about all the imports stands on the first, whichever that is."""

        def place(site: Site) -> Hashable:
            is_about_all = site.column <= 1 and "import block" in site.diagnostic.message.lower()
            first = _IMPORT.search(site.source.text) if is_about_all else None
            return (
                site.kind
                if first and site.source.text.count("\n", 0, first.start()) + 1 == site.line
                else None
            )

        for olds, news in self._pairing.groups(self._old, self._new, place):
            self._pairing.in_order(olds, news)

    def whole_file(self) -> None:
        """Errors about the file as such stay at its start or its end, or have no text to go by."""

        def place(site: Site) -> Hashable:
            if not self._revision.readable or not site.source.has_line(site.line):
                return site.kind, "nowhere"
            if measures_its_file(site.diagnostic):
                return site.kind, "anywhere"
            if site.line == 1 and site.column <= 1:
                return site.kind, "start"
            lines = site.source.lines
            last = site.line == len(lines) or (site.line == len(lines) - 1 and not lines[-1])
            return (site.kind, "end") if last and site.column > len(lines[site.line - 1]) else None

        for olds, news in self._pairing.groups(self._old, self._new, place):
            for same in self._pairing.groups(olds, news, lambda site: site.diagnostic.message):
                self._pairing.in_order(*same)
            self._pairing.in_order(olds, news, self._rewording.same_words)

    def _definitions(self) -> tuple[list[Defined], list[Defined]]:
        old, new = self._pairing.contenders(self._old, self._new)
        if not old or self._revision.unchanged or not self._revision.readable:
            return [], []
        before, after = self._revision.outlines
        return by_definition(old, before), by_definition(new, after)

    def _slots(self, kind: Key) -> list[tuple[list[Site], list[Site]]]:
        """The free errors of one kind that sit on the same token, or in the same gap, of a changed hunk."""
        return [
            group
            for hunk, olds, news in self._hunks(kind)
            for group in self._pairing.groups(olds, news, hunk.old_slot, hunk.new_slot)
        ]

    def _hunks(self, kind: Key) -> list[tuple[Hunk, list[Site], list[Site]]]:
        """The free errors of one kind on the two sides of each changed hunk."""
        groups = []
        for olds, news in self._pairing.groups(self._old, self._new, kind):
            by_hunk: defaultdict[Hunk, list[Site]] = defaultdict(list)
            for site in olds:
                if hunk := self._revision.hunk(site.line):
                    by_hunk[hunk].append(site)
            lines = [site.line for site in news]
            for hunk, inside in by_hunk.items():
                start, stop = (bisect_left(lines, n) for n in (hunk.new_lines.start, hunk.new_lines.stop))
                if start < stop:
                    groups.append((hunk, inside, news[start:stop]))
        return groups

    def _is_same_definition(self, old: Site, new: Site) -> bool:
        """Of two with one name. What holds them may have been renamed."""
        before, after = self._revision.outlines
        is_same = old.symbol_in(before) == new.symbol_in(after)
        return is_same or (self._revision.is_gone(old) and self._revision.reverse.is_gone(new))

    def _one_symbol(self, old: Site, new: Site) -> bool:
        return self._revision.same_symbol((old.line, old.column), (new.line, new.column))


def head_of(site: Site, outline: Outline) -> Hashable:
    """For an error on the line that names its definition."""
    symbol = site.symbol_in(outline)
    is_head = (
        symbol
        and site.line == site.definition_in(outline).lines.start
        and symbol[-1] in site.source.content(site.line)
    )
    return (site.kind, symbol[-1]) if is_head else None


def pair_most_alike(pairing: Pairing, old: list[Site], new: list[Site], accept: Test) -> None:
    """Sites whose lines are much alike, and more so than either is to a third."""
    if len(old) * len(new) > _MAX_PAIRS_TO_TRY:
        return
    scores = {
        (was, now): score
        for was in old
        for now in new
        if (score := Indel.normalized_similarity("".join(was.flagged), "".join(now.flagged))) >= _MUCH_ALIKE
        and _same_spot(was, now)
        and accept(was, now)
    }
    rivals = defaultdict(list)
    for pair, score in scores.items():
        for site in pair:
            rivals[site].append(score)
    for pair, score in scores.items():
        if all(sum(other >= score for other in rivals[site]) == 1 for site in pair):
            pairing.in_order([pair[0]], [pair[1]])


def _same_spot(old: Site, new: Site) -> bool:
    """Of two lines that are alike: so is what precedes the column, or all the more what follows it."""
    before, after = map(Indel.normalized_similarity, old.flagged, new.flagged)
    return (before >= 0.5 and after >= 0.5) or before == 1 or after >= _MUCH_ALIKE


def compare_definitions(
    pairing: Pairing, old: Defined, new: Defined, rewording: Rewording, *, is_part: bool = False
) -> None:
    """Applies the rules that need a diff to two versions of one definition, wherever they stand.

    `is_part`: the new one has only some lines of the old one, so the others may well be elsewhere.
    """
    (before, olds), (after, news) = old.alone(), new.alone()
    inside = InFile(pairing, Revision(before, after, is_one_definition=True), olds, news, rewording)
    for rule in _BY_DIFF if is_part else (*_BY_DIFF, InFile.rule_out_fixed):
        rule(inside)


# Strongest evidence first.
_BY_DIFF = (
    InFile.same_line,
    InFile.rewrapped,
    InFile.opening_quotes,
    InFile.edited,
    InFile.reworded,
    InFile.most_alike,
)
RULES = (
    InFile.same_head,
    InFile.same_definition,
    *_BY_DIFF,
    InFile.renamed_definition,
    InFile.import_block,
    InFile.rule_out_fixed,
    InFile.same_symbol,
    InFile.moved_and_edited,
    InFile.whole_file,
)
