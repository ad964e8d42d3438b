"""The rules that find an error again within its own file."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable
from functools import partial

from lidar_engine.matching.definitions import Defined, by_definition, look_alikes, namesakes
from lidar_engine.matching.pairing import Key, Pairing
from lidar_engine.matching.revision import Hunk, Revision
from lidar_engine.matching.sites import Site
from lidar_engine.matching.wording import says_the_same


class InFile:
    """An old and a new version of one file. `old` and `new` are in the order of their lines."""

    def __init__(
        self,
        pairing: Pairing,
        revision: Revision,
        old: list[Site],
        new: list[Site],
        renamed_words: Collection[tuple[str, str]],
    ) -> None:
        self._pairing, self._revision, self._old, self._new = pairing, revision, old, new
        self._renamed_words = renamed_words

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

    def edited(self) -> None:
        """The line was edited, and still has the same error at the same spot."""
        revision = self._revision

        def accept(old: Site, new: Site) -> bool:
            hunk = revision.hunk(old.line)
            return (
                bool(hunk and hunk.successor(old))
                and self._same_words(old, new)
                and self._one_symbol(old, new)
            )

        for olds, news in self._slots(lambda site: site.kind[:2]):
            self._pairing.in_order(olds, news, accept)
        if self._renamed_words:  # an unchanged line whose message names a renamed module
            for olds, news in self._pairing.groups(
                self._old,
                self._new,
                lambda site: (site.kind[:2], revision.follow(site.line), site.flagged),
                lambda site: (site.kind[:2], site.line, site.flagged),
            ):
                self._pairing.in_order(
                    olds, news, lambda old, new: self._same_words(old, new) and self._one_symbol(old, new)
                )

    def rule_out_fixed(self) -> None:
        """A line that was corrected where it stood did not move, whatever looks like it now."""
        if self._revision.readable and not self._revision.unchanged:
            for olds, _ in self._pairing.groups(self._old, self._new, lambda site: site.kind):
                self._pairing.rule_out(filter(self._revision.rewritten, olds))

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
            compare_definitions(self._pairing, olds, news, self._renamed_words)

    def renamed_definition(self) -> None:
        """A definition that was both renamed and moved is out of the diff's sight."""
        was, now = self._definitions()
        vanished = [each for each in was if self._revision.is_gone(each.sites[0])]
        appeared = [each for each in now if self._revision.reverse.is_gone(each.sites[0])]
        for olds, news in look_alikes(vanished, appeared):
            compare_definitions(self._pairing, olds, news, self._renamed_words)

    def whole_file(self) -> None:
        """Errors about the file as such stay at its start or its end, or have no text to go by."""

        def place(site: Site) -> Hashable:
            if not self._revision.readable or not site.source.has_line(site.line):
                return site.kind, "nowhere"
            if site.line == 1 and site.column <= 1:
                return site.kind, "start"
            lines = site.source.lines
            last = site.line == len(lines) or (site.line == len(lines) - 1 and not lines[-1])
            return (site.kind, "end") if last and site.column > len(lines[site.line - 1]) else None

        for olds, news in self._pairing.groups(self._old, self._new, place):
            for same in self._pairing.groups(olds, news, lambda site: site.diagnostic.message):
                self._pairing.in_order(*same)
            self._pairing.in_order(olds, news, self._same_words)

    def _definitions(self) -> tuple[list[Defined], list[Defined]]:
        old, new = self._pairing.contenders(self._old, self._new)
        if not old or self._revision.unchanged or not self._revision.readable:
            return [], []
        before, after = self._revision.outlines
        return by_definition(old, before), by_definition(new, after)

    def _slots(self, kind: Key) -> list[tuple[list[Site], list[Site]]]:
        """The free errors of one kind that sit on the same token, or in the same gap, of a changed hunk."""
        groups: list[tuple[list[Site], list[Site]]] = []
        for olds, news in self._pairing.groups(self._old, self._new, kind):
            by_hunk: defaultdict[Hunk, list[Site]] = defaultdict(list)
            for site in olds:
                if hunk := self._revision.hunk(site.line):
                    by_hunk[hunk].append(site)
            lines = [site.line for site in news]
            for hunk, inside in by_hunk.items():
                arrived = news[
                    bisect_left(lines, hunk.new_lines.start) : bisect_left(lines, hunk.new_lines.stop)
                ]
                groups += self._pairing.groups(inside, arrived, hunk.old_slot, hunk.new_slot)
        return groups

    def _one_symbol(self, old: Site, new: Site) -> bool:
        return self._revision.same_symbol((old.line, old.column), (new.line, new.column))

    def _same_words(self, old: Site, new: Site) -> bool:
        if old.kind == new.kind and old.flagged[1] == new.flagged[1] and old.flagged[0]:
            return True  # only what precedes the flagged text was edited, such as the module in an import
        moved = old.source.path != new.source.path
        return says_the_same(old.diagnostic.message, new.diagnostic.message, self._renamed_words, moved=moved)


def compare_definitions(
    pairing: Pairing, old: Defined, new: Defined, renamed_words: Collection[tuple[str, str]]
) -> None:
    """Applies the rules that need a diff to two versions of one definition, wherever they stand."""
    (before, olds), (after, news) = old.alone(), new.alone()
    inside = InFile(pairing, Revision(before, after, is_one_definition=True), olds, news, renamed_words)
    for rule in (*_BY_DIFF, InFile.rule_out_fixed):
        rule(inside)


# Strongest evidence first.
_BY_DIFF = (InFile.same_line, InFile.rewrapped, InFile.edited)
RULES = (
    InFile.same_definition,
    *_BY_DIFF,
    InFile.renamed_definition,
    InFile.rule_out_fixed,
    InFile.same_symbol,
    InFile.whole_file,
)
