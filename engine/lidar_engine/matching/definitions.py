"""Finds the two versions of a definition that has moved or been renamed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from lidar_engine.matching.renames import similarity, words_of
from lidar_engine.matching.sites import Site, Source
from lidar_engine.source.symbols import Definition, Outline, Symbol

_MIN_SIMILARITY = 0.6
_MAX_PAIRS_TO_TRY = 1024


@dataclass(frozen=True, slots=True, eq=False)
class Defined:
    """A definition, with the errors in it that are still unpaired."""

    source: Source
    definition: Definition
    sites: list[Site]

    def alone(self) -> tuple[Source, list[Site]]:
        """As if it were a file of its own."""
        excerpt = self.source.excerpt(self.definition.lines)
        sites = [site.within(excerpt, self.definition.lines.start) for site in self.sites]
        excerpt.flagged = [site.line for site in sites]
        return excerpt, sites


def by_definition(sites: Iterable[Site], outline: Outline | None = None) -> list[Defined]:
    """Leaves out sites outside any definition, and definitions that share their line, as in minified code."""
    groups = defaultdict(list)
    for site in sites:
        definition = site.definition_in(outline or site.source.outline)
        if len(definition.lines) > 1:
            groups[site.source, definition].append(site)
    return [Defined(source, definition, inside) for (source, definition), inside in groups.items()]


def namesakes(old: list[Defined], new: list[Defined]) -> Iterator[tuple[Defined, Defined]]:
    for olds, news in _by_name(old, new, slice(None)):
        # Overloads, and functions of one name in several files, are told apart by their text.
        yield from zip(olds, news, strict=True) if len(olds) == len(news) == 1 else _most_alike(olds, news)


def look_alikes(old: list[Defined], new: list[Defined]) -> list[tuple[Defined, Defined]]:
    """First those that kept their own name, as the methods of a renamed class do."""
    pairs = [pair for same in _by_name(old, new, slice(-1, None)) for pair in _most_alike(*same)]
    paired = set(chain(*pairs))
    return [*pairs, *_most_alike(*([each for each in side if each not in paired] for side in (old, new)))]


def _by_name(
    old: list[Defined], new: list[Defined], part: slice
) -> Iterable[tuple[list[Defined], list[Defined]]]:
    named: defaultdict[Symbol, tuple[list[Defined], list[Defined]]] = defaultdict(lambda: ([], []))
    for side, definitions in enumerate((old, new)):
        for each in definitions:
            named[each.definition.symbol[part]][side].append(each)
    return named.values()


def _most_alike(old: list[Defined], new: list[Defined]) -> Iterator[tuple[Defined, Defined]]:
    """Pairs in which each is much like the other, and more so than like any third."""
    if not 0 < len(old) * len(new) <= _MAX_PAIRS_TO_TRY:
        return
    words = {each: words_of(each.source.excerpt(each.definition.lines).text) for each in (*old, *new)}
    scores = {(was, now): similarity(words[was], words[now]) for was in old for now in new}
    for (was, now), score in scores.items():
        rivals = chain(((was, n) for n in new if n is not now), ((o, now) for o in old if o is not was))
        if score >= _MIN_SIMILARITY and all(scores[rival] < score for rival in rivals):
            yield was, now
