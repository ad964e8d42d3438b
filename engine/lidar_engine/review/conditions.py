"""The tests that a rule's `when` can ask of the string that it captured. Each gives the hole at fault."""

import re
from collections.abc import Callable, Iterator

from lidar_engine.review.values import Hole, Part

_STATEMENT = re.compile(
    r"\s*(?:select\s.*?\sfrom\s|insert\s+(?:or \w+ |ignore )?into\s|update\s+\S+\s+set\s|delete\s+from\s"
    r"|(?:drop|alter|create|truncate)\s+(?:table|database|user|schema)\s|with\s+\S+\s+as\s*\()",
    re.IGNORECASE | re.DOTALL,
)
_VALUE_EXPECTED = re.compile(
    r"\s(?:where|set|having)\s.{0,1000}(?:[=<>]|\slike|\sin\s*\(|\sbetween)\s*(?:['\"]%?)?$|\svalues\s*\([^)]*$",
    re.IGNORECASE | re.DOTALL,
)
# Names for a piece of SQL, or for a list of `?`, and not for data.
_FRAGMENT = re.compile(
    r"placeholders?|q?marks|binds?|bindings?|clauses?|sql|where|conditions?|cols|columns|fields|params|subquery"
    r"|parameteri[sz]e|parameter|values"
)
_OWN_STATE = re.compile(r"(?:self|this|cls)\b")
_MADE_SAFE = re.compile(r"(?i)(?<!un)(?:safe|sanitiz|sanitis|escaped|quoted|clean|trusted)")
_TAG = re.compile(r"</?[a-zA-Z][\w-]*[\s>/]")
_LOOK_BACK = 600


def _holes(parts: list[Part]) -> Iterator[tuple[str, Hole]]:
    """Each hole, with the text before it."""
    text = ""
    for part in parts:
        if isinstance(part, Hole) and not _MADE_SAFE.search(part.code.partition("(")[0]):
            yield text[-_LOOK_BACK:], part
        text += part if isinstance(part, str) else "\0"


def _text(parts: list[Part]) -> str:
    return "".join(part if isinstance(part, str) else "\0" for part in parts)[:4000]


def _is_fragment(hole: Hole) -> bool:
    """By its last word: `where_clause` and `columns.join(", ")` are SQL, and `params["id"]` is data."""
    named = re.sub(r"^['\"].*['\"]\.join\(|\.join\(.*|(?<!\.get)\(.*", "", hole.code, flags=re.DOTALL)
    words = re.findall(r"[A-Z]?[a-z]+", named)
    return bool(words and _FRAGMENT.fullmatch(words[-1].lower()))


def _variable(parts: list[Part]) -> Hole | None:
    return next((hole for _, hole in _holes(parts)), None)


def _built(parts: list[Part]) -> Hole | None:
    return _variable(parts) if _text(parts).strip("\0 ") else None


def _markup(parts: list[Part]) -> Hole | None:
    return _variable(parts) if _TAG.search(_text(parts)) else None


def _sql_value(parts: list[Part]) -> Hole | None:
    """A variable where a parameter belongs."""
    holes = _holes(parts) if _STATEMENT.match(_text(parts)) else iter(())
    at_fault = (
        hole
        for before, hole in holes
        if _VALUE_EXPECTED.search(before) and (before.endswith(("'", "%")) or not _is_fragment(hole))
    )
    return next(at_fault, None)


def _sql_condition(parts: list[Part]) -> Hole | None:
    """For the query builders' methods that take only what follows WHERE."""
    return _sql_value(["select * from t where ", *parts])


def _sql(parts: list[Part]) -> Hole | None:
    """Also a variable for a table or an ordering, unless it is the object's own."""
    holes = (hole for _, hole in _holes(parts)) if _STATEMENT.match(_text(parts)) else iter(())
    foreign = (hole for hole in holes if not _OWN_STATE.match(hole.code) and not _is_fragment(hole))
    return _sql_value(parts) or next(foreign, None)


CONDITIONS: dict[str, Callable[[list[Part]], Hole | None]] = {
    "variable": _variable,
    "built": _built,
    "markup": _markup,
    "sql": _sql,
    "sql value": _sql_value,
    "sql condition": _sql_condition,
}
