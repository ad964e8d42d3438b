"""Whether a name that two messages differ in was renamed, or another thing is meant now."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from ast_grep_py import SgNode

from lidar_engine.matching.renames import similarity, words_of
from lidar_engine.matching.sites import Site, Source
from lidar_engine.source.syntax import parse

EditedTexts = Callable[[], Mapping[str, str]]

# The kinds of node that bind a name, in any of our grammars, and the fields in which they hold it.
_BINDER = re.compile(
    r"(?:definition|declaration|declarator|signature|_item|_spec)$|parameter|pattern|^assignment$"
    r"|^for_(?:in_)?(?:statement|clause)$|^(?:arrow_function|catch_clause|named_expression)$"
)
_NAME_FIELDS = ("name", "pattern", "left", "parameter")
_OTHER_FIELDS = ("value", "right", "type", "body")
_TOKEN = re.compile(r"[\w$]+|\S")
_UNRESOLVED = re.compile(
    r"cannot find|not (?:be )?(?:defined|found|resolved)|undefined(?::| name| var)|undeclared"
    r"|unresolved|does not exist|has no |no such|unknown (?:attr|import|prop)"
    r"|unexpected keyword|never (?:used|read)|unused",
    re.IGNORECASE,
)
_MIN_SIMILARITY = 0.5


class Names:
    def __init__(self, edited: EditedTexts) -> None:
        self._read_edited = edited
        self._declarations: dict[tuple[Source, str], int] = {}

    def was_renamed(self, was: str, now: str, old: Site, new: Site) -> bool:
        before, after = old.file, new.file
        if self._declared(before, was) or self._declared(after, now):
            return self._in_its_file(was, now, old.in_file, new.in_file)
        if _mentions(after.text, was) or _mentions(before.text, now):
            return False
        if _mentions(old.source.lines[old.line - 1], was):
            # One name that does not resolve, or one idle import, has taken another's place.
            if _UNRESOLVED.search(old.diagnostic.message):
                return False
        elif not (was[0].isupper() and now[0].isupper()):
            return False  # `string` may have become `Label`, and was never declared
        holders = [source for source in self._edited if _mentions(source.text, now)]
        return any(self._declared(source, now) for source in holders) and not any(
            _mentions(source.text, was) for source in self._edited
        )

    def _in_its_file(self, was: str, now: str, old: Site, new: Site) -> bool:
        before, after = old.source, new.source
        went = self._declared(before, was) > self._declared(after, was) * (before.path == after.path)
        came = self._declared(after, now) > self._declared(before, now) * (before.path == after.path)
        if not (went and came):
            return False
        was_in, is_in = (site.definition_in(site.source.outline) for site in (old, new))
        texts = [
            site.source.excerpt(each.lines).text if len(each.lines) > 1 else site.source.text
            for site, each in ((old, was_in), (new, is_in))
        ]
        if was in was_in.symbol:
            renamed = [now if word == was else word for word in words_of(texts[0])]
            return similarity(renamed, words_of(texts[1])) >= _MIN_SIMILARITY
        # Where it had uses, one of them must have been renamed with it.
        uses = _uses(texts[0], was)
        return len(uses) < 2 or not set(uses[1:]).isdisjoint(_uses(texts[1], now)[1:])

    def _declared(self, source: Source, name: str) -> int:
        if (source, name) not in self._declarations:
            tree = parse(source.path, source.text) if _mentions(source.text, name) else None
            nodes = tree.root.find_all(regex=f"^{re.escape(name)}$") if tree else []
            self._declarations[source, name] = sum(node.is_leaf() and _binds(node) for node in nodes)
        return self._declarations[source, name]

    @cached_property
    def _edited(self) -> list[Source]:
        return [Source(path, text) for path, text in self._read_edited().items()]


def _binds(node: SgNode) -> bool:
    parent = node.parent()
    if parent and parent.kind() == "expression_list":  # Go's `a, b := ...`
        node, parent = parent, parent.parent()
    if parent is None or not (_BINDER.search(parent.kind()) or "pattern" in node.kind()):
        return False
    if any("import" in above.kind() or above.kind() == "use_declaration" for above in node.ancestors()[:3]):
        return False

    def is_in(fields: tuple[str, ...]) -> bool:
        return any(each.range() == node.range() for name in fields for each in parent.field_children(name))

    return is_in(_NAME_FIELDS) or not is_in(_OTHER_FIELDS)


def _mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text))


def _uses(text: str, name: str) -> list[tuple[str, ...]]:
    """Each mention, as the token before it and the two after it."""
    tokens = ["", *_TOKEN.findall(text)]
    return [(tokens[at - 1], *tokens[at + 1 : at + 3]) for at, token in enumerate(tokens) if token == name]
