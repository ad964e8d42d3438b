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
    """As one line of at most `limit` characters."""
    if len(line := one_line(message)) <= _SHORT_ENOUGH:
        return line
    short = {word for quoted in _QUOTED.findall(message) if _NAME.fullmatch(word := quoted[1:-1])}
    line = one_line(" ".join(_with_short_types(each, short) for each in message.split("\n")))
    return line if len(line) <= limit else f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def _with_short_types(line: str, named: set[str]) -> str:
    """`named` are the names that the message quotes by themselves, such as a property that is at fault."""
    long = [quoted for quoted in _QUOTED.findall(line) if len(quoted) > _LONG_TYPE]
    members = {quoted: [each for each in _MEMBER.findall(quoted) if each] for quoted in long}
    kept = {quoted: _naming(parts, named) for quoted, parts in members.items()}
    if len(members) > 1:
        first, *_, last = members
        blocks = align(*([each.strip() for each in members[quoted]] for quoted in (first, last)))
        for side, quoted in enumerate((first, last)):
            same = {block[side] + step for block in blocks for step in range(block[2])}
            # Of types that have little in common, no part is the one that differs.
            if 2 * len(same) >= len(members[quoted]):
                kept[quoted] |= set(range(len(members[quoted]))) - same
    for quoted, parts in members.items():
        line = line.replace(quoted, _elided(parts, kept[quoted]))
    return line


def _naming(members: list[str], names: set[str]) -> set[int]:
    heads = (_NAME.search(member) if ":" in member else None for member in members)
    return {index for index, head in enumerate(heads) if head and head[0] in names}


def _elided(members: list[str], kept: set[int]) -> str:
    shown = {index + step for index in kept for step in range(-_CONTEXT, _CONTEXT + 1)}
    for order in (range(len(members)), reversed(range(len(members)))):
        length = 0
        for index in order:
            shown.add(index)
            if (length := length + len(members[index])) >= _END:
                break
    pieces = (each if index in shown else " …" * (index - 1 in shown) for index, each in enumerate(members))
    return "".join(pieces)
