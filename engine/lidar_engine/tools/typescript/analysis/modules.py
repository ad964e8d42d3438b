"""Parses a module into its header, its imports and exports, and its other statements."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ast_grep_py import SgNode, SgRoot

from lidar_engine.source.symbols import language_of
from lidar_engine.source.syntax import MAX_PARSED_CHARACTERS, SCRIPTS
from lidar_engine.tools.typescript.analysis.recovery import keeps_its_statements
from lidar_engine.tools.typescript.analysis.statements import Statement

_DIRECTIVE = re.compile(r"///.*|@jsx\w*.*", re.IGNORECASE)
_DECLARATION_FILE = re.compile(r"\.d(\.[^./]+)?\.[cm]?ts$")
# Line breaks that end a comment to tsc and not to the grammar, and halves of characters.
_ODD_CHARACTER = re.compile("\r(?!\n)|[\u2028\u2029\ud800-\udfff]")
# Things that the grammar can't read. Mending them moves no character, so code is taken from the real text.
# `export type * from`, and `import("./a").Generic<T>`.
_TYPE_STAR = re.compile(r"(?<=\bexport )type(?= \*)")
_IMPORT_TYPE = re.compile(r"""\bimport\((["'])[\w@./~#:-]{1,200}\1\)(?=\.)""")
# What the tree has in the place of such an `import("./a")`.
MASKED_IMPORT = "^_{11,}$"
# `in` and `out` on a type parameter.
_VARIANCE = re.compile(r"([<,]\s*(?:/\*.{0,200}\*/\s*)?)((?:in out|in|out) )(?=[A-Z_])")
# A generic call signature that only a line break parts from the member before it.
_MAY_LACK_SEPARATOR = re.compile(r"\n[ \t]+<")
_LACKS_SEPARATOR = re.compile(
    r"""([\w>\])}"'](?<!=>)\r?\n(?>\s*+(?:/\*(?s:(?!/\*).)*?\*/|//.*)){0,50}+\s*)[ \t](?=<\s*[A-Z_c])"""
)


@dataclass(frozen=True)
class Module:
    path: str
    text: str
    is_javascript: bool
    # The `///` and `@jsx` comments before the first statement.
    directives: list[str]
    # The imports, and the exports that only list names.
    links: list[Statement]
    # All other statements. Comments count only as JSDoc in JavaScript.
    statements: list[Statement]

    @property
    def is_declaration_file(self) -> bool:
        return is_declaration_file(self.path)

    @property
    def takes_jsx(self) -> bool:
        return not self.path.endswith((".ts", ".mts", ".cts"))


def is_declaration_file(path: str) -> bool:
    return bool(_DECLARATION_FILE.search(path))


def parse(path: str, text: str) -> Module | None:
    """Returns None for a script, for another language, and where the grammar can't find the statements."""
    grammar = language_of(path)
    if grammar not in SCRIPTS or len(text) > MAX_PARSED_CHARACTERS or _ODD_CHARACTER.search(text):
        return None
    is_javascript = grammar == "javascript"
    root = SgRoot(_within_grammar(text, grammar), grammar).root()
    has_errors = root.find(kind="ERROR") is not None
    if has_errors and not keeps_its_statements(root):
        return None
    links: list[Statement] = []
    statements: list[Statement] = []
    header_end, is_module = len(text), False
    for node in root.children():
        kind, span = node.kind(), node.range()
        is_opaque = has_errors and node.find(kind="ERROR") is not None
        code = text[span.start.index : span.end.index]
        statement = Statement(node, span.start.index, code, is_javascript, is_opaque)
        if is_opaque and (_is_link(node) or statement.is_ambient):
            return None
        if kind not in ("comment", "hash_bang_line"):
            header_end = min(header_end, statement.start)
        elif not (is_javascript and statement.text.startswith("/**")):
            continue
        is_module |= kind in ("import_statement", "export_statement")
        if _is_link(node):
            links.append(statement)
        elif kind != "empty_statement":
            statements.append(statement)
    if not is_module:
        return None
    return Module(path, text, is_javascript, _DIRECTIVE.findall(text[:header_end]), links, statements)


# The new text of one edit is the old text of the next.
parse_edited = lru_cache(maxsize=4)(parse)


def _is_link(node: SgNode) -> bool:
    if node.kind() != "export_statement":
        return node.kind() == "import_statement"
    return bool(node.field("source")) or any(child.kind() == "export_clause" for child in node.children())


def _within_grammar(text: str, grammar: str) -> str:
    if grammar == "javascript":
        return text
    if "export type *" in text:
        text = _TYPE_STAR.sub("    ", text)
    if "import(" in text:
        text = _IMPORT_TYPE.sub(lambda found: "_" * len(found[0]), text)
    if grammar == "tsx":  # there, a line may well begin with `<`
        return text
    text = _VARIANCE.sub(lambda found: found[1] + " " * len(found[2]), text)
    if _MAY_LACK_SEPARATOR.search(text):
        text = _LACKS_SEPARATOR.sub(r"\1;", text)
    return text
