"""Whether an error that went away was silenced and not fixed. Pure."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lidar_engine.core.model import Diagnostic, Sighting, Silenced
from lidar_engine.silencing.any_types import by_any
from lidar_engine.silencing.loosening import loosenings
from lidar_engine.silencing.suppressions import HINT, Suppression, audience_of, bare_lines, suppressions_in
from lidar_engine.source.lines import LineMap
from lidar_engine.source.syntax import parse_comments

# A suppression that covers no more lines than this is listed under each of them.
_NARROW = 60


class Suppressed:
    """One text of a file: its suppressions, and its code without them."""

    def __init__(self, text: str, suppressions: list[Suppression]) -> None:
        self.suppressions = suppressions
        self.bare = bare_lines(text, suppressions)
        self._narrow: dict[int, list[Suppression]] = defaultdict(list)
        self._wide = [found for found in suppressions if found.last - found.first > _NARROW]
        self.at: dict[int, list[Suppression]] = defaultdict(list)
        for found in suppressions:
            self.at[found.line].append(found)
            for line in range(found.first, found.last + 1) if found.last - found.first <= _NARROW else ():
                self._narrow[line].append(found)

    def covering(self, line: int) -> list[Suppression]:
        """The nearest first."""
        wide = [found for found in self._wide if found.first <= line <= found.last]
        return sorted([*self._narrow.get(line, ()), *wide], key=lambda found: abs(found.line - line))

    @cached_property
    def lines_by_anchor(self) -> dict[tuple[str, int], list[int]]:
        """(how, anchor) -> the lines of such suppressions. Under the anchor 0 are all of a kind."""
        lines = defaultdict(list)
        for found in self.suppressions:
            for anchor in (0, self.anchor(found)):
                lines[found.how, anchor].append(found.line)
        return lines

    def anchor(self, suppression: Suppression) -> int:
        if suppression.first == 1 and suppression.last >= len(self.bare):
            return 1  # the whole file, whatever it holds
        code = next(filter(None, self.bare[suppression.first - 1 : suppression.first + _NARROW]), "")
        return zlib.crc32(code.encode(errors="replace")) or 1


@lru_cache(maxsize=4)
def suppressed(path: str, text: str) -> Suppressed:
    tree = parse_comments(path, text) if HINT.search(text) else None
    return Suppressed(text, suppressions_in(tree, text) if tree else [])


def how_silenced(
    gone: Sighting,
    new_text: str,
    before: Mapping[str, str],
    after: Mapping[str, str],
    others: Iterable[tuple[str, str, str]] = (),
) -> Silenced | None:
    """None if it was fixed. `before` and `after` are its checker's config files, as path -> text.

    `others` is as for `by_any`, and is read only where nothing else explains the loss.
    """
    found = by_suppression(gone, new_text) or by_settings(gone.diagnostic, before, after)
    return found or (by_any(gone, new_text, others) if audience_of(gone.diagnostic) == "types" else None)


def by_suppression(gone: Sighting, new_text: str) -> Silenced | None:
    """Silenced if the flagged code stands as it did, under a new suppression that speaks to its checker."""
    error = gone.diagnostic
    compared = _compare(error.file, gone.text, new_text) if gone.text != new_text else None
    if compared is None:
        return None
    old, new, lines, written = compared
    if not 0 < error.line <= len(old.bare):
        return None
    line = lines.follow(error.line) or lines.moved(error.line) or _reflowed(old, new, lines, error.line)
    if line is None:
        return None
    had = [(found.how, found.codes) for found in old.covering(error.line)]
    for found in (*new.covering(line), *_casts_of_its_variables(new, line)):
        if (found.how, found.codes) in had:
            had.remove((found.how, found.codes))
        elif found.applies_to(error) and (not found.is_cast or _is_all_that_changed(found, written)):
            return Silenced(error, error.file, found.line, found.how, new.anchor(found))
    return None


def by_settings(gone: Diagnostic, before: Mapping[str, str], after: Mapping[str, str]) -> Silenced | None:
    """Silenced if one of its checker's config files, given as path -> text, now hides such errors."""
    for path, text in after.items():
        if text != before.get(path):
            for loosening in loosenings(path, before.get(path, ""), text):
                if loosening.hides(gone):
                    return Silenced(gone, path, loosening.line, loosening.how)
    return None


@dataclass(frozen=True, slots=True)
class _Written:
    """What an edit did, in lines of the new text."""

    code: frozenset[int]  # lines whose code is new, layout and suppressions aside
    untouched: frozenset[int]  # lines that are as they were, suppressions and all


@lru_cache(maxsize=4)
def _compare(
    path: str, old_text: str, new_text: str
) -> tuple[Suppressed, Suppressed, LineMap, _Written] | None:
    if not HINT.search(new_text) or not (new := suppressed(path, new_text)).suppressions:
        return None
    old = suppressed(path, old_text)
    lines = LineMap(old.bare, new.bare)
    code: set[int] = set()
    for (a, b, size), (a_end, b_end, _) in zip(lines.blocks, lines.blocks[1:], strict=False):
        if "".join(old.bare[a + size : a_end]) != "".join(new.bare[b + size : b_end]):
            code.update(range(b + size + 1, b_end + 1))
    exact = LineMap(old_text.split("\n"), new_text.split("\n")).blocks
    untouched = frozenset(line + 1 for _, start, size in exact for line in range(start, start + size))
    return old, new, lines, _Written(frozenset(code), untouched)


def _reflowed(old: Suppressed, new: Suppressed, lines: LineMap, line: int) -> int | None:
    """Where a line starts after a formatter broke it up, as it does when a cast makes it too long."""
    before, after = lines.hunk(line)
    if len(after) > _NARROW or "".join(old.bare[n] for n in before) != "".join(new.bare[n] for n in after):
        return None
    ahead = sum(len(old.bare[n]) for n in range(before.start, line - 1))
    for index in after:
        if (ahead := ahead - len(new.bare[index])) < 0:
            return index + 1
    return None


def _casts_of_its_variables(new: Suppressed, line: int) -> list[Suppression]:
    # Squeezed code has no spaces, so a keyword may be glued to the front of a name.
    words = re.findall(r"[\w$]+", new.bare[line - 1])
    above = range(line - 1, line - _NARROW, -1)
    near = (found for number in above for found in new.at.get(number, ()) if found.variable)
    return [found for found in near if any(_is_use(word, found.variable) for word in words)]


def _is_use(word: str, name: str) -> bool:
    return (
        word == name or (word.endswith(name) and len(name) > 2) or word in (f"return{name}", f"await{name}")
    )


def _is_all_that_changed(cast: Suppression, written: _Written) -> bool:
    """A cast beside other edits to its statement may be idle: those may be the fix."""
    return cast.line not in written.untouched and written.code.isdisjoint(range(cast.first, cast.last + 1))
