"""Whether two errors at one place are one mistake, though their messages differ."""

import re
from collections.abc import Collection

from rapidfuzz.distance import Indel

from lidar_engine.matching.names import EditedTexts, Names
from lidar_engine.matching.sites import Site
from lidar_engine.matching.wording import says_the_same, steady
from lidar_engine.source.lines import squeeze

_TOKEN = re.compile(r"[\w$]+|[^\w\s]")
_QUOTED = re.compile(r"""(?<!\w)('[^\n]*?'|"[^\n]*?"|`[^`]*`)(?!\w)""")
_INNERMOST = re.compile(r"\{[^{}]*\}|(?<=Literal)\[[^\[\]]*\]")
_MEMBER = re.compile(r"""(?<![\w$])([\w$]++)["']?\??(?:[:(]|["'][,\]])""")
_LONGEST_MESSAGE = 4000
_MOST_RENAMES = 3
# Fewer words than these are a name or a type, and no excerpt of code.
_EXCERPT_WORDS = 4
_ALIKE = 0.6
_REACH = 600


class Rewording:
    def __init__(self, renamed_words: Collection[tuple[str, str]], edited: EditedTexts) -> None:
        # How the names of files and folders changed.
        self.renamed_words = renamed_words
        self._names = Names(edited)

    def same_words(self, old: Site, new: Site) -> bool:
        if old.kind == new.kind and old.flagged[1] == new.flagged[1] and old.flagged[0]:
            return True  # only what precedes the flagged text was edited, such as the module in an import
        moved = old.source.path != new.source.path
        return says_the_same(old.diagnostic.message, new.diagnostic.message, self.renamed_words, moved=moved)

    def same_mistake(self, old: Site, new: Site) -> bool:
        if self.same_words(old, new):
            return True
        before, after = steady(old.diagnostic.message), steady(new.diagnostic.message)
        if max(len(before), len(after)) > _LONGEST_MESSAGE:
            return False
        return (
            _differ_in_members(before, after)
            or _lists_fewer(before, after)
            or _differ_in_excerpts(before, after, old, new)
            or self._differ_in_names(before, after, old, new)
        )

    def _differ_in_names(self, before: str, after: str, old: Site, new: Site) -> bool:
        was, now = _TOKEN.findall(before), _TOKEN.findall(after)
        if len(was) != len(now):
            return False
        changes = {pair for pair in zip(was, now, strict=True) if pair[0] != pair[1]}
        return 0 < len(changes) <= _MOST_RENAMES and all(
            self._names.was_renamed(*pair, old, new) for pair in changes
        )


def _differ_in_members(before: str, after: str) -> bool:
    """A printed object type or union has gained members, or lost some."""
    (old, old_members), (new, new_members) = _without_members(before), _without_members(after)
    if old_members == new_members and " | " not in old:
        return False
    is_cut = " more ..." in before + after
    if not (is_cut or old_members <= new_members or new_members <= old_members):
        return False
    differences = _differing_quotes(old, new)
    if differences is None or not (differences or is_cut or old_members != new_members):
        return False
    unions = ([set(quoted[1:-1].split(" | ")) for quoted in pair] for pair in differences)
    return all(min(len(a), len(b)) > 1 and (a <= b or b <= a or is_cut) for a, b in unions)


def _lists_fewer(before: str, after: str) -> bool:
    """Some of the names that it listed at its end, such as missing properties, were dealt with."""
    (old, _, was), (new, _, now) = before.rpartition(": "), after.rpartition(": ")
    names = [set(each.rstrip(".").split(", ")) for each in (was, now)]
    is_list = all(re.fullmatch(r"[`'\"]?[\w$*]+[`'\"]?", name) for name in names[0])
    return is_list and names[1] < names[0] and _without_plurals(old) == _without_plurals(new)


def _without_plurals(words: str) -> str:
    return re.sub(r"s\b", "", words)


def _without_members(message: str) -> tuple[str, set[str]]:
    members: set[str] = set()
    while bodies := _INNERMOST.findall(message):
        members.update(name for body in bodies for name in _MEMBER.findall(body))
        message = _INNERMOST.sub("…", message)
    return message, members


def _differ_in_excerpts(before: str, after: str, old: Site, new: Site) -> bool:
    """The message quotes the flagged code, which was edited."""

    def is_excerpt(quoted: str, site: Site) -> bool:
        is_long = len(re.findall(r"\w+", quoted)) >= _EXCERPT_WORDS and "{" not in quoted
        return is_long and site.around(0, _REACH)[1].startswith(squeeze(quoted).replace("\n", ""))

    differences = _differing_quotes(before, after)
    return bool(differences) and all(
        is_excerpt(was, old) and is_excerpt(now, new) and Indel.normalized_similarity(was, now) >= _ALIKE
        for was, now in differences or ()
    )


def _differing_quotes(before: str, after: str) -> list[tuple[str, str]] | None:
    """None if they differ outside quotes too."""
    old, new = _QUOTED.split(before), _QUOTED.split(after)
    if old[::2] != new[::2]:
        return None
    return [(was, now) for was, now in zip(old[1::2], new[1::2], strict=True) if was != now]
