"""Builds a one-to-one pairing, one kind of evidence at a time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager

from lidar_engine.matching.sites import Site
from lidar_engine.source.lines import common_start

# None leaves a site out.
Key = Callable[[Site], Hashable]
Test = Callable[[Site, Site], bool]

# How much text before and after an error tells twins apart, most first.
_REACH = 400
_CONTEXTS = ((_REACH, _REACH), (100, 100), (0, 200), (200, 0), (40, 40))
# Keeps a group of thousands from being compared each with each.
_MAX_TRIES = 32


class Pairing:
    def __init__(self) -> None:
        self.pairs: dict[int, int] = {}  # new index -> old index
        self._taken: set[int] = set()
        self.ruled_out: set[int] = set()

    def add(self, old: int, new: int) -> None:
        self.pairs[new] = old
        self._taken.add(old)

    def add_all(self, old: list[int], new: list[int]) -> None:
        self.pairs.update(zip(new, old, strict=True))
        self._taken.update(old)

    def undo(self, new: int) -> None:
        self._taken.remove(self.pairs.pop(new))

    def rule_out(self, old: Iterable[Site]) -> None:
        """These errors were fixed, so nothing that stands now is one of them."""
        fixed = {site.index for site in old} - self._taken
        self._taken |= fixed
        self.ruled_out |= fixed

    @contextmanager
    def doubting(self, old: Iterable[Site]) -> Iterator[None]:
        """Within the block, those of these that were ruled out may pair after all."""
        doubted = self.ruled_out.intersection(site.index for site in old)
        self._taken -= doubted
        yield
        self.ruled_out -= doubted & self._taken
        self._taken |= doubted

    def has_old(self, index: int) -> bool:
        return index in self._taken

    def free_old(self, sites: Iterable[Site]) -> list[Site]:
        return [site for site in sites if site.index not in self._taken]

    def free_new(self, sites: Iterable[Site]) -> list[Site]:
        return [site for site in sites if site.index not in self.pairs]

    def contenders(self, old: Iterable[Site], new: Iterable[Site]) -> tuple[list[Site], list[Site]]:
        """The free sites whose code also occurs on the other side, in the order given."""
        old, new = self.free_old(old), self.free_new(new)
        shared = {site.kind[0] for site in old} & {site.kind[0] for site in new}
        return [s for s in old if s.kind[0] in shared], [s for s in new if s.kind[0] in shared]

    def groups(
        self, old: Iterable[Site], new: Iterable[Site], old_key: Key, new_key: Key | None = None
    ) -> Iterator[tuple[list[Site], list[Site]]]:
        """The free sites that share a key, where both sides have some."""
        old, new = self.free_old(old), self.free_new(new)
        if not old or not new:
            return
        found: defaultdict[Hashable, tuple[list[Site], list[Site]]] = defaultdict(lambda: ([], []))
        for site in old:
            if (key := old_key(site)) is not None:
                found[key][0].append(site)
        for site in new if found else ():
            if (key := (new_key or old_key)(site)) in found:
                found[key][1].append(site)
        yield from (group for group in found.values() if group[1])

    def in_order(self, old: list[Site], new: list[Site], accept: Test | None = None) -> None:
        waiting = self.free_new(new)[::-1]
        for site in self.free_old(old):
            for back in range(1, min(len(waiting), _MAX_TRIES) + 1):
                if accept is None or accept(site, waiting[-back]):
                    self.add(site.index, waiting.pop(-back).index)
                    break

    def by_text(self, old: list[Site], new: list[Site], *, sole: bool = False) -> None:
        """Pairs sites that flag the same text. With `sole`, only those that no twin competes for."""
        if len(old) > 1 or len(new) > 1:
            for before, after in _CONTEXTS:
                for olds, news in self.groups(old, new, _context(before, after)):
                    if len(olds) == len(news) and (len(olds) == 1 or not sole):
                        self.in_order(olds, news, Site.reads_like)
        if not sole:
            self._by_surroundings(self.free_old(old), self.free_new(new))
        for olds, news in self.groups(old, new, lambda site: site.flagged):
            if not sole or len(olds) == len(news) == 1:
                self.in_order(olds, news)
        # What is left was broken into lines differently, or is other text.
        for olds, news in self.groups(old, new, lambda site: site.flagged[1][:1]):
            if not sole or len(olds) == len(news) == 1:
                self.in_order(olds, news, Site.reads_like)

    def _by_surroundings(self, old: list[Site], new: list[Site]) -> None:
        """Of unequal numbers of twins, those whose surroundings agree furthest are the same."""
        if len(old) == len(new) or len(old) * len(new) > _MAX_TRIES**2:
            return
        ranked = [(-_agreement(a, b), a.index, b.index) for a in old for b in new if a.reads_like(b)]
        for _, was, now in sorted(ranked):
            if was not in self._taken and now not in self.pairs:
                self.add(was, now)


def _agreement(old: Site, new: Site) -> int:
    (before, after), (other_before, other_after) = old.around(_REACH, _REACH), new.around(_REACH, _REACH)
    return common_start(before[::-1], other_before[::-1]) + common_start(after, other_after)


def _context(before: int, after: int) -> Key:
    return lambda site: site.around(before, after)
