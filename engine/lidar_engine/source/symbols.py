"""Which function, class or other definition a place in a source file belongs to."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ast_grep_py import Rule, SgNode, SgRoot

# Names from the outermost definition inward; empty outside any definition.
Symbol = tuple[str, ...]
_Point = tuple[int, int]  # line and column, both from 0
_Span = tuple[_Point, _Point, str]

# Only these reach ast-grep: a language that it does not know raises past `except Exception`.
_LANGUAGES = {
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    "tsx": "tsx",
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), "javascript"),
    **dict.fromkeys(("py", "pyi"), "python"),
    "go": "go",
    "rs": "rust",
    "java": "java",
}
_JAVASCRIPT = (
    "function_declaration generator_function_declaration class_declaration method_definition "
    "variable_declarator pair"
)
_TYPESCRIPT = (
    f"{_JAVASCRIPT} abstract_class_declaration interface_declaration type_alias_declaration "
    "enum_declaration internal_module module function_signature public_field_definition"
)
_DEFINITIONS = {
    "javascript": f"{_JAVASCRIPT} field_definition call_expression",
    "typescript": f"{_TYPESCRIPT} call_expression",
    "tsx": f"{_TYPESCRIPT} call_expression",
    "python": "function_definition class_definition assignment",
    "go": "function_declaration method_declaration type_spec var_spec const_spec",
    "rust": "function_item struct_item enum_item union_item trait_item impl_item mod_item const_item "
    "static_item type_item macro_definition",
    "java": "class_declaration interface_declaration enum_declaration record_declaration "
    "annotation_type_declaration method_declaration constructor_declaration field_declaration",
}
_FUNCTIONS = frozenset(["arrow_function", "function_expression", "generator_function", "class"])
_VARIABLES = frozenset(["variable_declarator", "assignment", "var_spec", "const_spec"])
_FILES = frozenset(["program", "module", "source_file"])
# They add `export`, `const` or decorators to a definition, and errors there belong to it.
_WRAPPERS = frozenset(
    """export_statement lexical_declaration variable_declaration ambient_declaration decorated_definition
    expression_statement type_declaration var_declaration var_spec_list const_declaration""".split()  # noqa: SIM905
)
_MAX_PARSED_CHARACTERS = 4_000_000

_WORD = re.compile(r"[\w$]+")
_KEYWORD_HEADER = re.compile(
    r"(?:[\w@()]+\s+){0,5}?"
    r"(?:def|class|function\*?|func(?:\s*\([^()]*\))?|fun|fn|sub|proc|interface|trait|struct|enum|impl"
    r"|object|record|module|mod|namespace)\s+([\w$]+)"
)
_VARIABLE_HEADER = re.compile(r"(?:export\s+)?(?:const|let|var|val|type)\s+([\w$]+)")
_CALLABLE_HEADER = re.compile(r"(?:[\w$<>\[\],.*&:?]+\s+){0,6}[*&]?([\w$:~]+)\s*(?:<[^()]*>)?\(")
_CONTROL = re.compile(
    r"(?:if|else|elif|for|foreach|while|do|switch|match|when|case|try|catch|except|with|return|await|throw"
    r"|new|yield|assert|raise|synchronized|using|async\s+(?:for|with))\b"
)


def language_of(path: str) -> str | None:
    """The name that ast-grep has for this file's language; None if we don't parse it."""
    name = path.rpartition("/")[2]
    return _LANGUAGES.get(name.rpartition(".")[2]) if "." in name else None


@dataclass(frozen=True, slots=True)
class Definition:
    symbol: Symbol
    lines: range  # from 1


OUTSIDE = Definition((), range(0))


@dataclass(frozen=True, slots=True)
class Outline:
    """The definitions of one text."""

    # With how often each is defined: overloads share a name.
    symbols: Counter[Symbol]
    _starts: list[_Point]
    _owners: list[Definition]

    def at(self, line: int, column: int) -> Definition:
        """The innermost definition around this place. Lines and columns start at 1."""
        index = bisect_right(self._starts, (line - 1, column - 1))
        return self._owners[index - 1] if index else OUTSIDE


def parsed_outline(path: str, text: str) -> Outline | None:
    """From the syntax tree. None for other languages, and for broken syntax, whose nesting is a guess."""
    language = language_of(path)
    if language is None or len(text) > _MAX_PARSED_CHARACTERS:
        return None
    root = SgRoot(text.encode(errors="replace").decode(), language).root()
    nodes = root.find_all(any=[_rule(kind) for kind in ("ERROR", *_DEFINITIONS[language].split())])
    if any(node.kind() == "ERROR" for node in nodes) or _ends_unclosed(root):
        return None
    return _nested(_span(node, name) for node in nodes if (name := _name(node)))


def indented_outline(text: str) -> Outline:
    """From indentation and lines that look like the head of a definition. Works on any text."""
    return _nested(_indented_spans(text.split("\n")))


def indent_of(line: str) -> int | None:
    """None for a line that says nothing about nesting: blank, a comment, or the rest of a long header."""
    content = line.lstrip()
    if not content or content[0] in ")]{>#*" or content.startswith(("//", "/*", "}:", "})", "}>")):
        return None
    return len(line) - len(content)


def _rule(kind: str) -> Rule:
    if kind == "call_expression":  # most calls pass no function, and the parser sifts faster than we do
        functions: list[Rule] = [{"kind": "arrow_function"}, {"kind": "function_expression"}]
        return {"kind": kind, "has": {"field": "arguments", "has": {"any": functions}}}
    return {"kind": kind}


def _nested(spans: Iterable[_Span]) -> Outline:
    starts: list[_Point] = []
    owners: list[Definition] = []
    symbols: Counter[Symbol] = Counter()
    around: list[tuple[_Point, Definition]] = []

    def close(until: _Point | None) -> None:
        while around and (until is None or around[-1][0] <= until):
            starts.append(max(around.pop()[0], starts[-1]))
            owners.append(around[-1][1] if around else OUTSIDE)

    for start, end, name in sorted(spans, key=lambda span: span[0]):
        close(start)
        symbol = (*(around[-1][1].symbol if around else ()), name)
        around.append((end, Definition(symbol, range(start[0] + 1, end[0] + (2 if end[1] else 1)))))
        starts.append(start)
        owners.append(around[-1][1])
        symbols[symbol] += 1
    close(None)
    return Outline(symbols, starts, owners)


def _ends_unclosed(root: SgNode) -> bool:
    """The parser makes up a missing last brace, and reports no error node for it."""
    node = root
    while children := node.children():
        node = children[-1]
    return node is not root and not node.text()


def _span(node: SgNode, name: str) -> _Span:
    start, end = node.range().start, node.range().end
    above = node
    while (before := above.prev()) and before.kind() in ("decorator", "attribute_item"):
        above, start = before, before.range().start
    # Of `const a = 1, b = 2`, only the first takes the keyword.
    while (parent := node.parent()) and parent.kind() in _WRAPPERS:
        before = node.prev()
        if before and before.is_named() and before.kind() != "decorator":
            break
        if before and before.kind() in (",", "("):
            break
        node, start = parent, parent.range().start
    return (start.line, start.column), (end.line, end.column), name


def _name(node: SgNode) -> str | None:
    """None if this node is no definition worth a name, as a local variable is not."""
    kind = node.kind()
    if kind == "call_expression":
        return _title(node)
    if kind == "pair" or kind in _VARIABLES:
        value = node.field("value")
        if not (value and value.kind() in _FUNCTIONS) and (kind == "pair" or not _is_global(node)):
            return None
    if kind == "field_declaration":
        node = node.field("declarator") or node
    if kind == "impl_item":
        return _words(node.field("trait"), node.field("type"))
    if receiver := node.field("receiver"):
        return _words(receiver.find(kind="type_identifier"), node.field("name"))
    return _words(node.field("name") or node.field("key") or node.field("left") or node.field("property"))


def _title(call: SgNode) -> str | None:
    """`test("adds up", () => ...)` and its like are named by their first argument."""
    arguments = call.field("arguments")
    given = arguments.named_children() if arguments else []
    if len(given) >= 2 and given[0].kind() == "string" and any(a.kind() in _FUNCTIONS for a in given[1:]):
        return _words(given[0])
    return None


def _is_global(node: SgNode) -> bool:
    parent = node.parent()
    while parent and parent.kind() in _WRAPPERS:
        parent = parent.parent()
    return parent is not None and parent.kind() in _FILES


def _words(*nodes: SgNode | None) -> str:
    return " ".join(word for node in nodes if node for word in _WORD.findall(node.text()))


def _indented_spans(lines: list[str]) -> Iterator[_Span]:
    around: list[tuple[int, int, str]] = []
    for number, line in enumerate(lines):
        indent = indent_of(line)
        if indent is None:
            continue
        while around and around[-1][0] >= indent:
            _, start, name = around.pop()
            yield (start, 0), (number, 0), name
        if header := _header_name(line.strip()[:200], indent):
            around.append((indent, number, header))
    for _, start, name in around:
        yield (start, 0), (len(lines), 0), name


def _header_name(line: str, indent: int) -> str | None:
    if _CONTROL.match(line):
        return None
    found = _KEYWORD_HEADER.match(line)
    if not found and (indent == 0 or line.endswith("=> {")):
        found = _VARIABLE_HEADER.match(line)
    if not found and line.endswith("{") and "=>" not in line and not line.endswith(("({", ", {")):
        found = _CALLABLE_HEADER.match(line)
    return found[1] if found else None
