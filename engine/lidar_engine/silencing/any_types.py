"""A declaration whose type was loosened to `any`, so that an error went without being fixed. Pure."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from lidar_engine.core.model import Sighting, Silenced
from lidar_engine.source.lines import LineMap, follow_line, squeeze
from lidar_engine.source.symbols import indent_of

HINT = re.compile(r"\b[aA]ny\b")
_TYPE = r"(?:[\w$.]+[<\[](?:[\w$.]+, ?)?)*(?:\w+\.)?(?:any|Any)\b(?![(\w])(?! +[a-z]+ [a-z])"
_DECLARED = re.compile(
    rf"(?<![\w$])(?P<name>[\w$]++)(?:[?!]? ?: ?| = (?=any;?$)){_TYPE}|\) ?(?::|->) ?{_TYPE}", re.MULTILINE
)
_CALLABLE = re.compile(r"(?<![\w$])([\w$]++)(?:<[^(]{0,200}>)?(?: = (?:async )?)?\(")
_COMMENT = re.compile(r"(?:^|\s)(?://|#\s|/?\*).*")
# These ask for a type where there was none, so `any` loosens nothing.
_UNTYPED = re.compile(r"TS70(?:0[568]|1[019]|31|34)|no-untyped-def|var-annotated|type-arg|reportMissing.*")
_SUFFIX = ": any"
_HEADER_REACH = 30  # lines


@dataclass(frozen=True, slots=True)
class _Loosened:
    line: int
    name: str
    # By which other code may use it: its own, and for a parameter its function's.
    names: frozenset[str]
    is_result: bool


def by_any(gone: Sighting, new_text: str, others: Iterable[tuple[str, str, str]]) -> Silenced | None:
    """`others` are the other edited files, each as its path, an earlier text and its present one."""
    error, old_lines = gone.diagnostic, gone.text.split("\n")
    if _UNTYPED.fullmatch(error.code) or not 0 < error.line <= len(old_lines):
        return None
    flagged, own = old_lines[error.line - 1], _loosened(gone.text, new_text)
    line = follow_line(gone.text, new_text, error.line)
    if line is None:
        lines = new_text.split("\n")
        same = (each for each in own if _same_but_for_type(flagged, lines[each.line - 1]))
        return next((Silenced(error, error.file, each.line, each.name + _SUFFIX) for each in same), None)
    words = set(re.findall(r"[\w$]+", f"{flagged} {error.message}"))
    around = _header_of(new_text.split("\n"), line, flagged)

    def every() -> Iterator[tuple[str, _Loosened]]:
        yield from ((error.file, each) for each in own)
        yield from ((path, each) for path, before, after in others for each in _loosened(before, after))

    for path, each in every():
        if not words.isdisjoint(each.names) or (
            each.is_result and path == error.file and each.name in around
        ):
            return Silenced(error, path, each.line, each.name + _SUFFIX)
    return None


def is_any(how: str) -> bool:
    return how.endswith(_SUFFIX)


def line_of_any(text: str, how: str, near: int) -> int | None:
    """Where the declaration that was worded as `how` is now, if it is still loose."""
    lines, name = text.split("\n"), how.removesuffix(_SUFFIX)
    found = [each.line for each in _declared(lines, range(len(lines))) if each.name == name]
    return min(found, key=lambda line: abs(line - near), default=None)


@lru_cache(maxsize=16)
def _loosened(before: str, after: str) -> list[_Loosened]:
    if before == after or not HINT.search(after):
        return []
    old, new, found = before.split("\n"), after.split("\n"), list[_Loosened]()
    blocks = LineMap(old, new).blocks
    for (a, b, size), (a_end, b_end, _) in pairwise(blocks):
        was_loose = {each.name for each in _declared(old, range(a + size, a_end))}
        stood = set(re.findall(r"[\w$]+", " ".join(old[a + size : a_end])))
        found += (
            each
            for each in _declared(new, range(b + size, b_end))
            if each.name not in was_loose and (each.name in stood or (each.is_result and stood))
        )
    return found


def _declared(lines: list[str], indexes: range) -> Iterator[_Loosened]:
    for index in (index for index in indexes if HINT.search(lines[index])):
        code = _COMMENT.sub("", lines[index][:1000])
        for found in _DECLARED.finditer(code):
            on_line = _CALLABLE.findall(code[: found.start() + 1])[:1]
            functions = on_line or _opening_above(lines, index)
            if name := found["name"] or "".join(functions):
                yield _Loosened(index + 1, name, frozenset([name, *functions]), not found["name"])


def _opening_above(lines: list[str], index: int) -> list[str]:
    """The function whose parameters, one to a line, reach down to this one."""
    for text in reversed(lines[max(index - _HEADER_REACH, 0) : index]):
        if not text.rstrip().endswith(","):
            return _CALLABLE.findall(text)[:1] if text.rstrip().endswith("(") else []
    return []


def _header_of(lines: list[str], line: int, flagged: str) -> set[str]:
    """For a `return`, the names of the functions that it stands in."""
    names: set[str] = set()
    depth = (indent_of(flagged) or 0) if "return" in flagged else 0
    for text in reversed(lines[: line - 1]) if depth else ():
        if (indent := indent_of(text)) is not None and indent < depth:
            depth = indent
            names.update(_CALLABLE.findall(text)[:1])
    return names


def _same_but_for_type(old: str, new: str) -> bool:
    def bare(line: str) -> str:
        return squeeze(re.sub(r"[?!]? ?(?::|->)(?:<[^=]{0,200}>|\[[^=]{0,200}\]|[^=,){])*", "", line))

    return bare(old) == bare(new)
