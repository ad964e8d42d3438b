"""Shortens a long message in its middle: its end has the cause, and two long types differ in few places."""

import re

from lidar_engine.core.text import one_line
from lidar_engine.source.lines import align

_SHORT_ENOUGH = 240
_LONG_TYPE = 80
_END = 30  # the characters that stay at each end of a type
_CONTEXT = 1  # the members that stay beside one that differs
_QUOTED = re.compile(r"""(?<![\w'"`])(?:'[^']*'|"[^"]*"|`[^`]*`)(?!\w)""")
_MEMBER = re.compile(r"[^;,|{}<>\[\]()]*[;,|{}<>\[\]()]?")
_NAME = re.compile(r"[\w$]+")


def shortened(message: str, limit: int) -> str:
    """Returns the message as one line of at most `limit` characters."""
    line = one_line(message)
    if len(line) <= _SHORT_ENOUGH:
        return line
    named = set()
    for quoted in _QUOTED.findall(message):
        if _NAME.fullmatch(quoted[1:-1]):
            named.add(quoted[1:-1])
    line = one_line(" ".join(_with_short_types(each, named) for each in message.split("\n")))
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def _with_short_types(line: str, named: set[str]) -> str:
    """`named` are the names that the message quotes by themselves, such as a property that is at fault."""
    members: dict[str, list[str]] = {}
    kept: dict[str, set[int]] = {}
    for quoted in _QUOTED.findall(line):
        if len(quoted) > _LONG_TYPE:
            members[quoted] = list(filter(None, _MEMBER.findall(quoted)))
            kept[quoted] = _members_named(members[quoted], named)
    if len(members) > 1:
        first, *_, last = members
        blocks = align(list(map(str.strip, members[first])), list(map(str.strip, members[last])))
        for side, quoted in enumerate((first, last)):
            same: set[int] = set()
            for block in blocks:
                same.update(range(block[side], block[side] + block[2]))
            # Of types that have little in common, no part is the one that differs.
            if 2 * len(same) >= len(members[quoted]):
                kept[quoted] |= set(range(len(members[quoted]))) - same
    for quoted, parts in members.items():
        line = line.replace(quoted, _elided(parts, kept[quoted]))
    return line


def _members_named(members: list[str], names: set[str]) -> set[int]:
    indexes = set()
    for index, member in enumerate(members):
        if ":" in member and (name := _NAME.search(member)) and name[0] in names:
            indexes.add(index)
    return indexes


def _elided(members: list[str], kept: set[int]) -> str:
    """Returns a type with only its two ends, the kept members and their neighbours."""
    shown: set[int] = set()
    for index in kept:
        shown.update(range(index - _CONTEXT, index + _CONTEXT + 1))
    for from_one_end in (range(len(members)), reversed(range(len(members)))):
        length = 0
        for index in from_one_end:
            shown.add(index)
            length += len(members[index])
            if length >= _END:
                break
    pieces = []
    for index, member in enumerate(members):
        if index in shown:
            pieces.append(member)
        elif index - 1 in shown:
            pieces.append(" …")
    return "".join(pieces)
