"""What other files can see of a Java source: its declarations, without the bodies of its methods."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

_TOKEN = re.compile(
    r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
    r'|"""(?:\\.|[^\\])*?(?:"""|\\?\Z)|"(?:\\.|[^"\\\r\n])*+"?'
    r"|'(?:\\.|[^'\\\r\n])*+'?|[\w$]++|\S",
    re.DOTALL,
)
# javac decodes escapes first, so these can begin or end a comment, a literal or a block unseen.
_ESCAPED_SYNTAX = re.compile(r"\\u++00(?:0[ad]|2[27af]|5c|7[bd])", re.IGNORECASE)
_NO_METHOD = frozenset({"=", "class", "enum", "interface", "import", "package", "module"})
_NO_FIELD = frozenset({",", "throws", "default", "requires"})
_MODIFIERS = frozenset({"private", "protected", "public", "static", "final"})
_DECLARES_A_TYPE = frozenset({"class", "enum", "interface", "record"})

Tokens = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Member:
    """A method with a body, or a field. `head` has all but that body."""

    name: str
    head: Tokens
    # How many other declarations precede it, which says in which class it stands.
    place: int


@dataclass(frozen=True, slots=True)
class JavaOutline:
    imports: frozenset[Tokens]
    members: frozenset[Member]
    # All else, in order.
    others: tuple[Tokens, ...]


def outline_of(text: str) -> JavaOutline | None:
    """None if it can't be told."""
    if _ESCAPED_SYNTAX.search(text):
        return None
    imports: set[Tokens] = set()
    members: set[Member] = set()
    others: list[Tokens] = []
    pending: list[str] = []
    tokens, open_parentheses = _tokens(text), 0
    reads_fields = "lombok" not in text  # it makes methods from them
    for token in tokens:
        if token == "{" and open_parentheses == 0 and (name := _method_name(pending)):
            if not _skip_block(tokens):
                return None
            members.add(Member(name, tuple(pending), len(others)))
            pending = []
            continue
        pending.append(token)
        if token == "(":
            open_parentheses += 1
        elif token == ")":
            open_parentheses -= 1
        elif token in ("{", "}", ";") and open_parentheses == 0:
            if pending[0] == "import":
                imports.add(tuple(pending))
            elif reads_fields and (name := _field_name(pending)):
                members.add(Member(name, tuple(pending), len(others)))
            else:
                others.append(tuple(pending))
            pending = []
    return None if pending else JavaOutline(frozenset(imports), frozenset(members), tuple(others))


def changed_members(old: JavaOutline, new: JavaOutline) -> set[str] | None:
    """The names of the visible members that came, went or changed their head. None if more has changed."""
    if old.others != new.others:
        return None
    kept = {token for member in old.members & new.members for token in member.head}.union(*new.others)
    for statement in old.imports ^ new.imports:
        name = statement[-2]
        if name == "*" or name in kept:  # a declaration may mean something else now
            return None
    changed = old.members ^ new.members
    # A constant's value may be part of another constant, or of an annotation.
    if any("=" in member.head and member.name in kept for member in changed):
        return None
    return {member.name for member in changed if "private" not in member.head}


def declared_types(outline: JavaOutline) -> set[str]:
    """The names of a source's types, and perhaps some more words."""
    names: set[str] = set()
    for statement in outline.others:
        names.update(name for word, name in pairwise(statement) if word in _DECLARES_A_TYPE)
    return names


def _tokens(text: str) -> Iterator[str]:
    for token in _TOKEN.findall(text):
        if not token.startswith(("//", "/*")):
            yield token
        elif "@deprecated" in token:  # the one comment that its users are warned of
            yield "deprecated"


def _skip_block(tokens: Iterator[str]) -> bool:
    """Takes the tokens up to the brace that closes an open block. Says whether there is one."""
    depth = 1
    for token in tokens:
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
            if depth == 0:
                return True
    return False


def _method_name(head: list[str]) -> str | None:
    """The name that these tokens declare, if they are the head of a method or a constructor."""
    outside = _outside_brackets(head)
    if "throws" in outside:
        del outside[outside.index("throws") :]
    if len(outside) < 2 or outside[-1] != "(" or not _NO_METHOD.isdisjoint(outside):
        return None
    is_record = "record" in outside[:-2]
    are_enum_constants = "," in outside
    return None if is_record or are_enum_constants else outside[-2]


def _field_name(statement: list[str]) -> str | None:
    """The name that these tokens declare, if they are a single field. An enum's constant has no modifier."""
    value_at = statement.index("=") if "=" in statement else len(statement) - 1
    outside = _outside_brackets(statement[:value_at])
    if statement[-1] != ";" or "," in statement[value_at:]:
        return None
    if _MODIFIERS.isdisjoint(outside) or not _NO_FIELD.isdisjoint(outside):
        return None
    return outside[-1] if outside[-1].isidentifier() else None


def _outside_brackets(tokens: list[str]) -> list[str]:
    """Each group in parentheses becomes "(", and each in angle brackets goes."""
    outside: list[str] = []
    parentheses = angles = 0
    for token in tokens:
        if token == "(":
            if parentheses == angles == 0:
                outside.append(token)
            parentheses += 1
        elif token == ")":
            parentheses -= 1
        elif parentheses:
            continue
        elif token == "<":
            angles += 1
        elif token == ">" and angles:
            angles -= 1
        elif not angles:
            outside.append(token)
    return outside
