"""The comments, attributes and casts that tell a checker to look away, and the lines that each covers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ast_grep_py import SgNode

from lidar_engine.core.model import Diagnostic
from lidar_engine.source.lines import squeeze
from lidar_engine.source.syntax import SCRIPTS, Tree, lines_of

# Text without any of these holds no suppression, and need not be parsed.
HINT = re.compile(
    r"@ts-|lint-disable|/\* *eslint |biome-ignore|as\s+(?:any|unknown|never)\b|<any>|: ?ignore|noqa|NOQA"
    r"|: ?disable|# ?(?:mypy|pyright):|no_type_check|cast\(|nolint|build ignore|allow\(|\[expect\("
    r"|SuppressWarn"
)

Reach = Literal["line", "next line", "line or next item", "next item", "rest", "file"]
Checker = Literal["types", "lint", "any"]

_CODES = r"(?P<codes>[\w@/:,. \t-]*)"
_BRACKETED = r"(?:\s*\[(?P<codes>[^\]]*)\])?"
_SLASHES = r"^/[/*][/*\s]*"
_NOQA = r"(?i:noqa)\b(?::\s*(?P<codes>[A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*))?"
# language -> (pattern in a comment, name, whom it speaks to, reach). The first match at a place wins.
_DIRECTIVES: dict[str, list[tuple[str, str, Checker, Reach]]] = {
    "script": [
        (rf"{_SLASHES}@ts-ignore\b", "@ts-ignore", "types", "next line"),
        (rf"{_SLASHES}@ts-expect-error\b", "@ts-expect-error", "types", "next line"),
        (rf"{_SLASHES}@ts-nocheck\b", "@ts-nocheck", "types", "file"),
        (rf"{_SLASHES}(?:es|ox)lint-disable-next-line{_CODES}", "eslint-disable", "lint", "next line"),
        (rf"{_SLASHES}(?:es|ox)lint-disable-line{_CODES}", "eslint-disable", "lint", "line"),
        (rf"{_SLASHES}(?:es|ox)lint-disable(?![\w-]){_CODES}", "eslint-disable", "lint", "rest"),
        (r"^/\*\s*eslint\s+\"?(?P<codes>[\w@/-]+)\"?:\s*[\"']?(?:off|0)\b", "eslint off", "lint", "file"),
        (rf"{_SLASHES}biome-ignore-(?:all|start) (?P<codes>lint[\w/]*)", "biome-ignore", "lint", "rest"),
        (rf"{_SLASHES}biome-ignore (?P<codes>lint[\w/]*)", "biome-ignore", "lint", "next item"),
    ],
    "python": [
        (rf"#\s*type:\s*ignore\b{_BRACKETED}", "# type: ignore", "types", "line"),
        (r"#\s*pyright:\s*ignore\b" + _BRACKETED, "# pyright: ignore", "types", "line"),
        (r"#\s*ty:\s*ignore\b" + _BRACKETED, "# ty: ignore", "types", "line"),
        (r"#\s*pyrefly:\s*ignore-errors", "# pyrefly: ignore-errors", "types", "file"),
        (r"#\s*pyrefly:\s*ignore\b" + _BRACKETED, "# pyrefly: ignore", "types", "line or next item"),
        (r"^#\s*mypy:.*\bignore[-_]errors", "# mypy: ignore-errors", "types", "file"),
        (rf"^#\s*mypy:.*disable[-_]error[-_]code\s*=\s*\"?{_CODES}", "# mypy: disable", "types", "file"),
        (r"^#\s*pyright:.*?(?P<codes>report\w+)\s*=\s*(?:false|none)", "# pyright: off", "types", "file"),
        (rf"^#\s*(?:ruff|flake8):\s*{_NOQA}", "# ruff: noqa", "lint", "file"),
        (rf"^#\s*ruff:\s*disable{_BRACKETED}", "# ruff: disable", "lint", "rest"),
        (rf"^#\s*ruff:\s*file-ignore{_BRACKETED}", "# ruff: file-ignore", "lint", "file"),
        (rf"#\s*ruff:\s*ignore{_BRACKETED}", "# ruff: ignore", "lint", "line or next item"),
        (rf"#\s*{_NOQA}", "# noqa", "lint", "line"),
        (r"#\s*pylint:\s*disable(?:-next)?\s*=" + _CODES, "# pylint: disable", "any", "line or next item"),
    ],
    "go": [
        (r"//\s?nolint\b", "//nolint", "any", "line or next item"),
        (r"^//lint:ignore\b", "//lint:ignore", "any", "line or next item"),
        (r"^//lint:file-ignore\b", "//lint:file-ignore", "any", "file"),
        (r"^//go:build ignore\b", "//go:build ignore", "any", "file"),
    ],
}
_COMPILED = {
    language: [(re.compile(pattern), how, checker, reach) for pattern, how, checker, reach in directives]
    for language, directives in _DIRECTIVES.items()
}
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
    checker: Checker
    codes: tuple[str, ...] = ()  # none: every code
    cuts: tuple[tuple[int, int], ...] = ()  # offsets of the text that it added to the code
    is_cast: bool = False
    variable: str = ""  # the name that a cast value is given: its uses go unchecked too

    def applies_to(self, error: Diagnostic) -> bool:
        if self.checker not in ("any", _checker_of(error)):
            return False
        if not self.codes or error.code in self.codes:
            return True
        if self.how == "#[allow]":
            return any(_RUST_GROUPS.fullmatch(code) for code in self.codes)
        # Only mypy minds the codes after `type: ignore`, and they have subcodes.
        if self.how == "# type: ignore":
            return error.code.startswith("report") or (error.code, *self.codes) in _SUBCODES
        return any(rule_name(code) in (rule_name(error.code), "lint", "all") for code in self.codes)


_SUBCODES = {("import-untyped", "import"), ("import-not-found", "import"), ("method-assign", "assignment")}


def suppressions_in(tree: Tree, text: str) -> list[Suppression]:
    family = "script" if tree.language in SCRIPTS else tree.language
    found = list(_comments(tree.root, family, text.split("\n"))) if family in _COMPILED else []
    if tree.language in ("typescript", "tsx"):
        found += _script_casts(tree)
    elif family in _IN_CODE:
        found += _IN_CODE[family](tree.root)
    return sorted(found, key=lambda suppression: suppression.line)


def _checker_of(error: Diagnostic) -> Checker:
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
    for comment in root.find_all(kind="comment"):
        text = comment.text()
        if not HINT.search(text):
            continue
        places: set[int] = set()
        for pattern, how, checker, reach in _COMPILED[family]:
            if (found := pattern.search(text)) and found.start() not in places:
                places.add(found.start())
                codes = _split_codes(found.groupdict().get("codes") or "")
                first, last = _covered(comment, reach, how, lines)
                yield Suppression(
                    how, lines_of(comment)[0], first, last, checker, codes, (_offsets(comment),)
                )


def _covered(comment: SgNode, reach: Reach, how: str, lines: list[str]) -> tuple[int, int]:
    line, end = lines_of(comment)
    alone = not lines[line - 1][: comment.range().start.column].strip(" \t{")
    if reach == "file" or (how == "# type: ignore" and alone and _heads_the_file(lines, line)):
        return 1, _END
    if reach == "rest":
        ends = (n for n in range(end, len(lines)) if re.search(r"lint-enable|ignore-end|: ?enable", lines[n]))
        return line, next(ends, _END)
    if reach == "line" or (reach == "line or next item" and not alone):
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
            yield Suppression("#[allow]", line, first, last, "any", _split_codes(found[1]), (_offsets(node),))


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
