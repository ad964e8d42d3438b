"""The rules for lines that moved into another definition, while their own stayed or was dissolved."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial

from lidar_engine.matching.definitions import Defined, by_definition
from lidar_engine.matching.in_file import compare_definitions
from lidar_engine.matching.pairing import Pairing
from lidar_engine.matching.renames import words_of
from lidar_engine.matching.revision import Revision
from lidar_engine.matching.rewording import Rewording
from lidar_engine.matching.sites import Site, Source

_TRIVIAL = 7  # characters, as in `}else{`
_MAX_PAIRS_TO_TRY = 1024


def pair_extracted(
    pairing: Pairing,
    old: Sequence[Site],
    new: Sequence[Site],
    revision_of: Callable[[Source], Revision | None],
    histories: Mapping[Source, Sequence[Revision]],
    rewording: Rewording,
) -> None:
    """`histories` has the revisions that led to each present text."""

    def has_left(site: Site, line: int) -> bool:
        revision = revision_of(site.source)
        return revision is None or (revision.readable and revision.has_lost(line))

    def has_come(site: Site, line: int) -> bool:
        return all(each.readable and each.reverse.has_lost(line) for each in histories.get(site.source, ()))

    def is_no_copy(was: Site, now: Site, step: int) -> bool:
        """A definition that was renamed has lost its lines too, but its file has not."""
        revision, text = revision_of(was.source), was.source.content(was.source.neighbour(was.line, step))
        left_behind = len(revision.new.lines_like(text)) if revision else 0
        is_same_file = revision is not None and revision.new.path == now.source.path
        return left_behind - is_same_file < len(was.source.lines_like(text))

    # The call that replaces a line often has enough of its words to pass for that line, mended.
    with pairing.doubting(old):
        old, new = pairing.contenders(old, new)
        left = [site for site in old if site.source.has_line(site.line) and has_left(site, site.line)]
        arrived = [s for s in new if left and s.source.has_line(s.line) and has_come(s, s.line)]
        _into_what_it_calls(pairing, left, arrived, revision_of, rewording)
    for step in (-1, 1):
        for olds, news in pairing.groups(left, arrived, partial(_company, step=step)):
            olds = [site for site in olds if has_left(site, site.source.neighbour(site.line, step))]
            news = [site for site in news if has_come(site, site.source.neighbour(site.line, step))]
            if len(news) <= len(olds):
                pairing.in_order(olds, news, partial(is_no_copy, step=step))


def _into_what_it_calls(
    pairing: Pairing,
    left: list[Site],
    arrived: list[Site],
    revision_of: Callable[[Source], Revision | None],
    rewording: Rewording,
) -> None:
    """The definition that lost the lines has begun to call the one that has them."""

    @cache
    def new_words(was: Defined) -> set[str]:
        if (revision := revision_of(was.source)) is None:
            return set()
        symbol, lines = was.definition.symbol, revision.new.lines
        followed = (revision.follow(line) for line in was.definition.lines)
        homes = (revision.new.definition_at(revision.outlines[1], line, 1) for line in followed if line)
        home = next((each for each in homes if each.symbol == symbol), None)
        now = words_of("\n".join(lines[line - 1] for line in home.lines)) if home else []
        return set(now).difference(words_of(was.source.excerpt(was.definition.lines).text))

    donors, takers = by_definition(left), by_definition(arrived)
    for was in donors if len(donors) * len(takers) <= _MAX_PAIRS_TO_TRY else ():
        for now in takers:
            if now.definition.symbol and now.definition.symbol[-1] in new_words(was):
                for olds, news in pairing.groups(was.sites, now.sites, lambda site: site.kind):
                    pairing.by_text(olds, news)
                compare_definitions(pairing, was, now, rewording, is_part=True)


def _company(site: Site, step: int) -> Hashable:
    text = site.source.content(site.source.neighbour(site.line, step))
    return (site.kind, site.flagged, text) if len(text) > _TRIVIAL else None
