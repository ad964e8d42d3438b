"""The rules that find an error again after its code has moved: to another file, or under another name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from lidar_engine.matching.definitions import by_definition, look_alikes, namesakes
from lidar_engine.matching.extractions import pair_extracted
from lidar_engine.matching.in_file import compare_definitions, head_of, pair_most_alike
from lidar_engine.matching.pairing import Pairing
from lidar_engine.matching.revision import Revision
from lidar_engine.matching.rewording import Rewording
from lidar_engine.matching.sites import Site, Source


def pair_moved(
    pairing: Pairing,
    old: Iterable[Site],
    new: Iterable[Site],
    revision_of: Callable[[Source], Revision | None],
    revisions: Iterable[Revision],
    rewording: Rewording,
) -> None:
    """`revision_of` leads from an old text to the present one, or gives None if the file is gone."""
    histories = defaultdict(list)
    for revision in revisions:
        histories[revision.new].append(revision)

    def has_left(site: Site) -> bool:
        revision = revision_of(site.source)
        if revision is None:
            return True
        return (
            revision.readable
            and not revision.unchanged
            and revision.is_gone(site)
            and not revision.stayed(site)
        )

    def is_loose(site: Site) -> bool:
        """Outside any definition, and no longer in its place."""
        revision = revision_of(site.source)
        if site.symbol or not site.source.has_line(site.line):
            return False
        return revision is None or (revision.readable and not revision.kept(site.line))

    def has_arrived(site: Site) -> bool:
        """A line that stood here before, as it is or nearly so, did not come from elsewhere."""
        stood = any(revision.reverse.stayed(site) for revision in histories[site.source])
        return site.source.has_line(site.line) and not stood

    def could_be_renamed(site: Site) -> bool:
        """A definition that was there all along is not the vanished one under another name."""
        return not site.symbol or all(revision.reverse.is_gone(site) for revision in histories[site.source])

    def stays_under_another_name(site: Site) -> bool:
        revision = revision_of(site.source)
        return revision is not None and (revision.descends(site) or revision.keeps_body(site))

    def home(site: Site) -> str | None:
        revision = revision_of(site.source)
        return revision.new.path if revision else None

    every_old, every_new = list(old), list(new)
    old, new = pairing.contenders(every_old, every_new)
    found_again: set[Site] = set()
    if departed := by_definition(site for site in old if site.source.has_line(site.line) and has_left(site)):
        entered = by_definition(filter(has_arrived, new))
        named = list(namesakes(departed, entered))
        found_again.update(site for was, _ in named for site in was.sites)
        claimed = {each for pair in named for each in pair}
        strangers = [each for each in entered if each not in claimed and could_be_renamed(each.sites[0])]
        missing = [d for d in departed if d not in claimed and not stays_under_another_name(d.sites[0])]
        for was, now in (*named, *look_alikes(missing, strangers)):
            compare_definitions(pairing, was, now, rewording)
    for olds, news in pairing.groups(old, new, lambda site: site.kind):
        left = [site for site in olds if site.source.has_line(site.line) and has_left(site)]
        loose = [site for site in olds if is_loose(site)]
        if not left and not loose:
            continue
        arrived = [site for site in news if has_arrived(site)]
        for same in pairing.groups(left, arrived, lambda site: site.symbol or None):
            pairing.by_text(*same)
        # An error that its definition did not take to its new home was fixed, and is nobody else's.
        left = [site for site in left if site not in found_again]
        unknown = [
            site
            for site in pairing.free_new(arrived)
            if could_be_renamed(site) and not any(r.reverse.descends(site) for r in histories[site.source])
        ]
        for same in pairing.groups(left, unknown, home, lambda site: site.source.path):
            pairing.by_text(*same, sole=True)
        pairing.by_text([site for site in left if not stays_under_another_name(site)], unknown, sole=True)
        # A short definition that was edited as it moved has little but its line to be known by.
        missing_heads = [s for s in pairing.free_old(left) if _is_head(s) and not stays_under_another_name(s)]
        pair_most_alike(
            pairing, missing_heads, list(filter(_is_head, pairing.free_new(unknown))), _has_related_name
        )
        for neighbour in (-1, 1):
            _pair_with_neighbour(pairing, loose, arrived, neighbour, revision_of)
    pair_extracted(pairing, every_old, every_new, revision_of, histories, rewording)


def _is_head(site: Site) -> bool:
    return head_of(site, site.source.outline) is not None


def _has_related_name(old: Site, new: Site) -> bool:
    """The same, or with a word put before or after it."""
    was, now = old.symbol[-1].lower(), new.symbol[-1].lower()
    return was == now or (min(len(was), len(now)) > 3 and (was in now or now in was))


def _pair_with_neighbour(
    pairing: Pairing,
    loose: list[Site],
    arrived: list[Site],
    step: int,
    revision_of: Callable[[Source], Revision | None],
) -> None:
    """With no definition to go by, a line has moved only if the line above or below it moved with it."""

    def company(site: Site) -> Hashable:
        line = site.source.neighbour(site.line, step)
        return (site.flagged, site.source.content(line)) if line else None

    def took_along(site: Site) -> bool:
        revision, line = revision_of(site.source), site.source.neighbour(site.line, step)
        return revision is None or not line or not revision.kept(line)

    for olds, news in pairing.groups(filter(took_along, loose), arrived, company):
        pairing.in_order(olds, news)
