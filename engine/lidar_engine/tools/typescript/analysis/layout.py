"""Tells when two versions of a statement differ only in what a formatter changes."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from lidar_engine.tools.typescript.analysis.statements import Statement

_LAYOUT = re.compile(r"[\s|,;]+")
_READ_AS_TEXT = ("string", "template_string", "template_literal_type", "regex", "jsx_text")
_MEMBER_LISTS = ("object_type", "interface_body", "class_body")
_CLOSERS = (")", "]", "}", ">")
# To tsc, a line break after one of these makes it a name. The grammar does not always agree.
_BROKEN_MODIFIER = re.compile(
    r"\b(?:abstract|accessor|asserts|async|declare|get|set|override|private|protected|public|readonly|static)\n"
)


def differ_only_in_layout(old: Statement, new: Statement) -> bool:
    """Whether the two have the same syntax tree around their holes."""
    if new.is_javascript or old.is_opaque or new.is_opaque:
        return False
    was, now = "\0".join(old.around(old.holes)), "\0".join(new.around(new.holes))
    if _LAYOUT.sub("", was) != _LAYOUT.sub("", now) or _BROKEN_MODIFIER.search(was + now):
        return False
    return list(_tokens(old)) == list(_tokens(new))


def _tokens(statement: Statement) -> Iterator[str]:
    """Yields the tree in order: a leaf as its text, and any other node as its kind and its size."""
    holes = {(hole.start, hole.end) for hole in statement.holes}
    waiting = [statement.node]
    while waiting:
        node = waiting.pop()
        span = node.range()
        if (span.start.index, span.end.index) in holes:
            yield "(hole)"
        elif node.is_leaf() or node.kind() in _READ_AS_TEXT:
            yield statement.code(span.start.index, span.end.index)
        else:
            children = _children_that_matter(node)
            yield f"({node.kind()} {len(children)})"
            waiting += reversed(children)


def _children_that_matter(node: SgNode) -> list[SgNode]:
    children = _without_comments(node)
    if node.kind() in _MEMBER_LISTS:
        return [child for child in children if child.kind() not in (",", ";")]
    if node.kind() == "union_type" and children[0].kind() == "union_type":
        # The grammar reads the `| A` of `| A | B` as a union of its own.
        first = _without_comments(children[0])
        if len(first) == 2:
            children[0] = first[1]
    if children and children[-1].kind() == ";":
        children.pop()
    elif _has_trailing_comma(children):
        del children[-2]
    return children


def _has_trailing_comma(children: list[SgNode]) -> bool:
    """A comma that follows no element stands for a missing one."""
    if len(children) < 3:
        return False
    element, comma, closer = children[-3:]
    return element.is_named() and comma.kind() == "," and closer.kind() in _CLOSERS


def _without_comments(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.kind() != "comment"]
