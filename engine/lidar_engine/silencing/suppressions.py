"""The comments, attributes and casts that tell a checker to look away, and the lines that each covers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ast_grep_py import SgNode

from lidar_engine.checking.leniency import SLASHES, Directive, Reach
from lidar_engine.core.model import Diagnostic
from lidar_engine.source.lines import squeeze
from lidar_engine.source.syntax import SCRIPTS, Tree, lines_of
from lidar_engine.tools import others, registry

Audience = Literal["types", "lint", "any"]

_TYPES_FIRST = sorted(registry.TOOLS, key=lambda tool: tool.kind != "types")
# Each directive, its language and whom it speaks to.
_DIRECTIVES: dict[Directive, tuple[str, Audience]] = {
    **{each: (tool.ecosystem.language, tool.kind) for tool in _TYPES_FIRST for each in tool.suppressions},
    **{each: (language, "any") for language, listed in others.SUPPRESSIONS.items() for each in listed},
}
# Each pattern as it shows in the whole file. Unanchored, a `.*` would take quadratic time.
_STARTS = (each.pattern.removeprefix(SLASHES).lstrip("^").partition(".*")[0] for each in _DIRECTIVES)
_IN_CODE_HINT = r"as\s+(?:any|unknown|never)\b|<any>|no_type_check|cast\(|allow\(|\[expect\(|SuppressWarn"
# Text without any of these holds no suppression, and need not be parsed.
HINT = re.compile("|".join([*_STARTS, _IN_CODE_HINT]).replace("?P<codes>", ""))
_RUST_GROUPS = re.compile(
    r"warnings|unused|nonstandard_style|rust_20\w+|future_incompatible|let_underscore"
    r"|clippy::(?:all|pedantic|style|complexity|perf|correctness|suspicious|nursery|restriction)"
)
_STATEMENT = re.compile(r"statement$|declaration$|definition$")
_END = 10**9


@dataclass(frozen=True, slots=True)
class Suppression:
    how: str
    line: int
    first: int  # the lines that it covers
    last: int
    audience: Audience
    codes: tuple[str, ...] = ()  # none: every code
    cuts: tuple[tuple[int, int], ...] = ()  # offsets of the text that it added to the code
    is_cast: bool = False
    variable: str = ""  # the name that a cast value is given: its uses go unchecked too
    hides: Callable[[Sequence[str], str], bool] | None = None  # as a Directive's

    def applies_to(self, error: Diagnostic) -> bool:
        if self.audience not in ("any", audience_of(error)):
            return False
        if not self.codes or error.code in self.codes:
            return True
        if self.hides:
            return self.hides(self.codes, error.code)
        return any(rule_name(code) in (rule_name(error.code), "lint", "all") for code in self.codes)


def suppressions_in(tree: Tree, text: str) -> list[Suppression]:
    family = "script" if tree.language in SCRIPTS else tree.language
    found = list(_comments(tree.root, family, text.split("\n")))
    if tree.language in ("typescript", "tsx"):
        found += _script_casts(tree)
    elif family in _IN_CODE:
        found += _IN_CODE[family](tree.root)
    return sorted(found, key=lambda suppression: suppression.line)


def audience_of(error: Diagnostic) -> Audience:
    if error.file.endswith((".py", ".pyi")):
        return "lint" if re.fullmatch(r"[A-Z]+\d+", error.code) else "types"
    return "types" if re.fullmatch(r"TS\d+", error.code) else "lint"


def rule_name(code: str) -> str:
    """Tools write one rule as `plugin/name`, `plugin(name)` or `plugin::name`."""
    return re.split(r"[/(:]", code.rstrip(")"))[-1].replace("-", "_")


def _split_codes(codes: str) -> tuple[str, ...]:
    return tuple(sorted(re.findall(r"[\w@][\w@/:.-]*", codes.split("--")[0])))


def _offsets(node: SgNode) -> tuple[int, int]:
    span = node.range()
    return span.start.index, span.end.index


def _comments(root: SgNode, family: str, lines: list[str]) -> Iterator[Suppression]:
    directives = [
        (each, audience) for each, (language, audience) in _DIRECTIVES.items() if language == family
    ]
    for comment in root.find_all(kind="comment") if directives else ():
        text = comment.text()
        if not HINT.search(text):
            continue
        places: set[int] = set()
        for (pattern, how, reach, hides), audience in directives:
            if (found := re.search(pattern, text)) and found.start() not in places:
                places.add(found.start())
                codes = _split_codes(found.groupdict().get("codes") or "")
                first, last = _covered(comment, reach, lines)
                yield Suppression(
                    how, lines_of(comment)[0], first, last, audience, codes, (_offsets(comment),), hides=hides
                )


def _covered(comment: SgNode, reach: Reach, lines: list[str]) -> tuple[int, int]:
    line, end = lines_of(comment)
    alone = not lines[line - 1][: comment.range().start.column].strip(" \t{")
    if reach == "file" or (reach.endswith("or file") and alone and _heads_the_file(lines, line)):
        return 1, _END
    if reach == "line or block":
        # After a block's first line, it covers the block.
        block = comment.parent()
        is_wide = block and (alone or (lines_of(block)[0] == line and block.kind() != "module"))
        return line, lines_of(block)[1] if block and is_wide else line
    if reach == "rest":
        ends = (
            n
            for n in range(end, len(lines))
            if re.search(r"lint-enable|NOLINTEND|ignore-end|: ?enable", lines[n])
        )
        return line, next(ends, _END)
    if reach in ("line", "line or file") or (reach == "line or next item" and not alone):
        return line, line
    code = (n + 1 for n in range(end, len(lines)) if lines[n].strip()[:2] not in ("", "//", "# "))
    following = next(code, end + 1)
    return following, following if reach == "next line" else max(following, _end_of_next_item(comment))


def _heads_the_file(lines: list[str], line: int) -> bool:
    return all(above.lstrip()[:1] in ("", "#") for above in lines[:line])


def _end_of_next_item(node: SgNode) -> int:
    item = node.next()
    while item and item.kind().endswith(("comment", "attribute_item")):
        item = item.next()
    if item and item.kind() == "package_clause":
        return _END
    return lines_of(item or node)[1]


def _cast(node: SgNode, value: SgNode, how: str) -> Suppression:
    """`value` is what `node` wraps; the rest of `node` is the cast."""
    statement = next((above for above in node.ancestors() if _STATEMENT.search(above.kind())), node)
    first, last = lines_of(statement)
    if body := statement.field("body") or statement.field("consequence"):
        last = max(lines_of(body)[0], lines_of(node)[1])
    parent = node.parent()
    holder = parent and parent.kind() in ("variable_declarator", "assignment")
    name = (parent.field("name") or parent.field("left")) if parent and holder else None
    (start, end), (inner_start, inner_end) = _offsets(node), _offsets(value)
    cuts = ((start, inner_start), (inner_end, end))
    line = lines_of(node)[1 if inner_start == start else 0]
    return Suppression(how, line, first, last, "types", (), cuts, True, name.text() if name else "")


def _script_casts(tree: Tree) -> Iterator[Suppression]:
    for node in tree.root.find_all(kind="as_expression"):
        value, target = node.children()[0], node.children()[-1].text()
        while value.kind() == "parenthesized_expression" and target not in ("any", "never"):
            value = value.children()[1]
        if target in ("any", "never"):
            yield _cast(node, value, f"as {target}")
        elif value.kind() == "as_expression" and value.children()[-1].text() == "unknown":
            yield _cast(node, value.children()[0], "as unknown as")
    if tree.language == "typescript":
        for node in tree.root.find_all(kind="type_assertion", regex="^<any>"):
            yield _cast(node, node.children()[-1], "as any")


def _python_code(root: SgNode) -> Iterator[Suppression]:
    for call in root.find_all(kind="call", regex=r"^(\w+\.)?cast\(\s*[\"']?(\w+\.)?Any[\"']?,"):
        function, arguments = call.field("function"), call.field("arguments")
        if function and arguments and function.text().endswith("cast"):
            yield _cast(call, arguments.named_children()[-1], "cast(Any)")
    for decorator in root.find_all(kind="decorator", regex=r"^@(\w+\.)?no_type_check\b"):
        first, last = lines_of(decorator.parent() or decorator)
        yield Suppression(
            "@no_type_check", lines_of(decorator)[0], first, last, "types", (), (_offsets(decorator),)
        )


def _rust_attributes(root: SgNode) -> Iterator[Suppression]:
    for node in root.find_all(any=[{"kind": "attribute_item"}, {"kind": "inner_attribute_item"}]):
        pattern = r"#!?\[\s*(?:cfg_attr\(.*,\s*)?(?:allow|expect)\((.*?)(?:reason\s*=|\))"
        if found := re.match(pattern, node.text(), re.DOTALL):
            line, parent = lines_of(node)[0], node.parent()
            inner = parent and node.kind() == "inner_attribute_item"
            first, last = lines_of(parent) if parent and inner else (line, _end_of_next_item(node))
            codes, cuts = _split_codes(found[1]), (_offsets(node),)
            yield Suppression("#[allow]", line, first, last, "any", codes, cuts, hides=_names_a_group)


def _names_a_group(codes: Sequence[str], code: str) -> bool:
    return any(map(_RUST_GROUPS.fullmatch, codes))


def _java_annotations(root: SgNode) -> Iterator[Suppression]:
    for node in root.find_all(kind="annotation", regex=r"^@(java\.lang\.)?SuppressWarnings\b"):
        first, last = lines_of(node.ancestors()[1])
        yield Suppression("@SuppressWarnings", lines_of(node)[0], first, last, "any", (), (_offsets(node),))


_IN_CODE = {"python": _python_code, "rust": _rust_attributes, "java": _java_annotations}


def bare_lines(text: str, suppressions: list[Suppression]) -> list[str]:
    """The lines of `text` without their suppressions and their layout."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(cut for suppression in suppressions for cut in suppression.cuts):
        if end > position:
            start = max(start, position)
            kept += [text[position:start], "\n" * text.count("\n", start, end)]
            position = end
    return squeeze("".join(kept) + text[position:]).split("\n")
