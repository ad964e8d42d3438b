"""Which of the errors that stand now are errors that stood before.

One to one, strongest evidence first; what stays ambiguous is new.
docs/contributing/architecture.md has the rules.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter

from lidar_engine.core.model import Sighting
from lidar_engine.matching.in_file import RULES, InFile
from lidar_engine.matching.moves import pair_moved
from lidar_engine.matching.names import EditedTexts
from lidar_engine.matching.notebooks import as_scripts, script_texts
from lidar_engine.matching.pairing import Pairing
from lidar_engine.matching.renames import find_renames, renamed_words
from lidar_engine.matching.revision import Revision
from lidar_engine.matching.rewording import Rewording
from lidar_engine.matching.sites import Site, Source
from lidar_engine.matching.wording import gist
from lidar_engine.source.symbols import Symbol

_EXACTLY = attrgetter("line", "column", "code", "message", "severity")

_Versions = dict[str, dict[Source, list[int]]]


def match(
    old: Sequence[Sighting], new: Sequence[Sighting], texts: Mapping[str, str], edited: EditedTexts = dict
) -> dict[int, int]:
    """Pairs one checker's errors one to one: index in `new` -> index in `old`. What is left is new.

    Callers pass only the files whose text or errors changed. `texts` has the present text of each file
    of `old` that still exists. Sightings of one file in `old` may come from several versions of it.
    `edited` gives the present text of every edited file, and is asked only about a possible rename.
    An error whose measure has grown is paired too: see `measures`.
    """
    if not old or not new:
        return {}
    return _Matcher(as_scripts(old), as_scripts(new), script_texts(texts), edited).run()


class _Matcher:
    def __init__(
        self, old: Sequence[Sighting], new: Sequence[Sighting], texts: Mapping[str, str], edited: EditedTexts
    ) -> None:
        self._old, self._new, self._texts, self._edited = old, new, texts, edited
        self._was, self._now = _versions(old), _versions(new)
        self._renames = find_renames(
            {p: next(iter(v)).text for p, v in self._was.items() if p not in texts and p not in self._now},
            {p: next(iter(v)).text for p, v in self._now.items() if p not in self._was},
        )
        self._pairing = Pairing()
        self._gist = cache(gist)
        self._revisions: dict[Source, Revision | None] = {}

    def run(self) -> dict[int, int]:
        pairing = self._pairing
        revisions = [
            Revision(source, successor)
            for path, sources in self._was.items()
            for source in sources
            for successor in self._now.get(self._renames.get(path, path), ())
        ]
        revisions.sort(key=lambda revision: not revision.unchanged)
        for revision in revisions:
            self._untouched(revision)
        if len(pairing.pairs) == min(len(self._old), len(self._new)):
            return pairing.pairs
        for revision in revisions:
            self._reconsider(revision)

        old = self._sites(self._old, self._was, set(pairing.pairs.values()))
        new = self._sites(self._new, self._now, set(pairing.pairs))
        rewording = Rewording(renamed_words(self._renames), self._edited)
        files = [
            InFile(pairing, r, old[r.old], new[r.new], rewording)
            for r in revisions
            if r.old in old and r.new in new
        ]
        for rule in RULES:
            for file in files:
                rule(file)
        self._revisions.update((revision.old, revision) for revision in revisions)
        pair_moved(
            pairing, chain(*old.values()), chain(*new.values()), self._revision_of, revisions, rewording
        )
        return pairing.pairs

    def _sites(
        self, sightings: Sequence[Sighting], versions: _Versions, paired: set[int]
    ) -> dict[Source, list[Site]]:
        sites = {}
        for sources in versions.values():
            for source, indexes in sources.items():
                if paired.issuperset(indexes):
                    continue
                left = sorted(
                    (sightings[index].diagnostic, index) for index in indexes if index not in paired
                )
                sites[source] = [
                    Site(index, found, source, self._gist(found.message)) for found, index in left
                ]
        return sites

    def _untouched(self, revision: Revision) -> None:
        """The usual case, kept cheap: the same words at the same column of a line that only shifted."""
        pairing, old, new, unchanged = self._pairing, revision.old, revision.new, revision.unchanged
        if not unchanged and not revision.readable:
            return
        olds, news = self._was[old.path][old], self._now[new.path][new]
        before = [_EXACTLY(self._old[index].diagnostic) for index in olds]
        after = [_EXACTLY(self._new[index].diagnostic) for index in news]
        if unchanged and before == after:  # no other version comes before an unchanged one
            pairing.add_all(olds, news)
            return
        old.flagged = [line for line, *_ in before]
        waiting = dict(zip(after, news, strict=True))
        for index, (was, column, *words) in zip(olds, before, strict=True):
            line = was if unchanged else revision.lines.follow(was) or -1
            twin = waiting.get((line, column, *words))
            if twin is None or twin in pairing.pairs or pairing.has_old(index):
                continue
            if unchanged or (
                old.lines[was - 1] == new.lines[line - 1]
                and revision.same_symbol((was, column), (line, column))
            ):
                pairing.add(index, twin)

    def _reconsider(self, revision: Revision) -> None:
        """Where an old error is left over, the plain diff may have given its partner to a twin."""
        pairs, old = self._pairing.pairs, revision.old
        olds, news = self._was[old.path][old], self._now[revision.new.path][revision.new]
        left = [index for index in olds if not self._pairing.has_old(index)]
        if revision.unchanged or not left or all(index in pairs for index in news):
            return

        def place(index: int) -> tuple[str, Symbol]:
            found = self._old[index].diagnostic
            return found.code, old.definition_at(revision.outlines[0], found.line, found.column).symbol

        doubted = {(code, symbol) for code, symbol in map(place, left) if symbol}
        twins = {index for index in olds if place(index) in doubted}
        for index in news:
            if pairs.get(index) in twins:
                self._pairing.undo(index)

    def _revision_of(self, source: Source) -> Revision | None:
        if source not in self._revisions:  # its file has no errors now, or is gone or empty
            text = self._texts.get(source.path)
            self._revisions[source] = Revision(source, Source(source.path, text)) if text else None
        return self._revisions[source]


def _versions(sightings: Sequence[Sighting]) -> _Versions:
    """Path -> each version of that file -> the indexes of its sightings."""
    by_identity: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    path, text = "", None
    indexes: list[int] = []
    for index, sighting in enumerate(sightings):
        if sighting.text is not text or sighting.diagnostic.file != path:
            path, text = sighting.diagnostic.file, sighting.text
            indexes = by_identity[path, id(text)]
        indexes.append(index)
    versions: _Versions = {}
    for (path, _), indexes in by_identity.items():
        text, known = sightings[indexes[0]].text, versions.setdefault(path, {})
        source = next((source for source in known if source.text == text), None) or Source(path, text)
        known.setdefault(source, []).extend(indexes)
    return versions
