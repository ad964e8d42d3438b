"""Dotted names, such as `core.util.clone`, and the test of whether code mentions one."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

WORD = re.compile(r"[\w$]+")
# Stands for every name of a module.
EVERYTHING = ""

# A longer name is cut to this many parts, so that modules which export each other come to an end.
_MOST_PARTS = 3
# A word after a single dot is a member, and no name of the module.
_MENTION = re.compile(r"(?<![\w$])(?<![^.]\.)[\w$]+(?:\.[\w$]+){0,2}")


@dataclass(frozen=True, slots=True)
class NameSet:
    full: Collection[str]
    # What the full names are members of: `core` and `core.util` for `core.util.clone`.
    owners: Collection[str]

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        full = set(names)
        return cls(full, _owners(full))

    @classmethod
    def compact(cls, names: set[str]) -> Self:
        """For names that are kept, and only ever passed to `are_in`."""
        return cls(tuple(map(sys.intern, names)), tuple(map(sys.intern, _owners(names))))

    def are_in(self, mentions: "NameSet") -> bool:
        """Whether the code mentions one of these names, a member of one, or the whole of an owner."""
        assert isinstance(self.full, set) and isinstance(self.owners, set)
        return not (
            self.full.isdisjoint(mentions.full)
            and self.full.isdisjoint(mentions.owners)
            and self.owners.isdisjoint(mentions.full)
        )


def mentioned_in(code: str) -> set[str]:
    """Returns every dotted name that may refer to a declaration."""
    return set(_MENTION.findall(code))


def by_first_part(names: Iterable[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for name in names:
        grouped[name.partition(".")[0]].append(name)
    return grouped


def shortened(name: str) -> str:
    if name.count(".") < _MOST_PARTS:
        return name
    return ".".join(name.split(".")[:_MOST_PARTS])


def _owners(names: Iterable[str]) -> set[str]:
    owners = set()
    for name in names:
        while "." in name:
            name = name.rpartition(".")[0]
            owners.add(name)
    return owners
