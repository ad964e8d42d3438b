"""A module's top-level statements, each with its function bodies set apart."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ast_grep_py import Config, Rule, SgNode, SgRoot

from lidar_engine.source.symbols import language_of
from lidar_engine.source.syntax import MAX_PARSED_CHARACTERS, SCRIPTS

WORD = re.compile(r"[\w$]+")
_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_WITH_OWN_THIS = (*_DECLARED_FUNCTIONS, "function_expression", "generator_function", "method_definition")
_NAMED = ("class", "abstract_class", "interface", "type_alias", "enum", "function", "generator_function")


def _any_of(*kinds: str) -> Rule:
    return Rule(any=[Rule(kind=kind) for kind in kinds])


_FUNCTIONS = Config(rule=_any_of(*_WITH_OWN_THIS, "arrow_function"))
# Each can narrow a type for the statements that follow it.
_EFFECTS = Config(
    rule=_any_of(
        *("sequence_expression", "assignment_expression", "augmented_assignment_expression"),
        *("update_expression", "statement_block"),
    )
)

# To tsc these end a comment, and to the grammar they do not.
_ODD_LINE_BREAK = re.compile("\r(?!\n)|[\u2028\u2029]")
# Two things that the grammar can't read: `in` and `out` on a type parameter, and a generic call signature
# that only a line break parts from the member before it. Mending them moves no character.
_VARIANCE = re.compile(r"([<,]\s*(?:/\*.{0,200}\*/\s*)?)((?:in out|in|out) )(?=[A-Z_])")
_MAY_LACK_SEPARATOR = re.compile(r"\n[ \t]+<")
_LACKS_SEPARATOR = re.compile(
    r"""([\w>\])}"'](?<!=>)\r?\n(?>\s*+(?:/\*(?s:(?!/\*).)*?\*/|//.*)){0,50}+\s*)[ \t](?=<\s*[A-Z_c])"""
)


@dataclass(frozen=True)
class Function:
    """One that lies in no other."""

    node: SgNode
    body: SgNode
    start: int  # of its body
    end: int

    @property
    def is_declared(self) -> bool:
        """False for an expression or an object's method, whose context shapes its type."""
        return self.node.kind() in _DECLARED_FUNCTIONS or _parent(self.node).kind() == "class_body"

    @property
    def takes_context(self) -> bool:
        """Whether it may be inferred as part of a call."""
        return not self.is_declared and _parent(self.node).kind() not in (
            "variable_declarator",
            "export_statement",
        )

    @property
    def is_constructor(self) -> bool:
        name = self.node.field("name")
        return self.is_declared and name is not None and name.text().strip("\"'") == "constructor"

    @property
    def has_written_type(self) -> bool:
        """Whether nothing at all is inferred from its body. Not for JavaScript."""
        if self.is_constructor:
            members = _parent(self.node).children()
            fields = (each for each in members if each.kind() == "public_field_definition")
            return all(field.field("type") or field.field("value") for field in fields)
        return bool(self.node.field("return_type")) or self.has_keyword("set")

    @property
    def returns_nothing(self) -> bool:
        """Whether its type is sure to be `void`; an expression's may be `never`."""
        returns = self.body.find_all(kind="return_statement")
        gives_value = any(child.is_named() for each in returns for child in each.children())
        return self.is_declared and not gives_value and not self.has_keyword("*")

    @property
    def uses_this(self) -> bool:
        def is_own(use: SgNode) -> bool:
            owners = (up for up in use.ancestors() if up.kind() in (*_WITH_OWN_THIS, "class_body"))
            return next(owners, self.node) == self.node

        return any(map(is_own, self.body.find_all(Config(rule=_any_of("this", "super")))))

    def has_keyword(self, word: str) -> bool:
        return any(child.kind() == word for child in self.node.children())


@dataclass(frozen=True)
class Statement:
    node: SgNode
    start: int
    text: str

    @cached_property
    def names(self) -> frozenset[str]:
        """What it declares, and perhaps some more words. Empty for a statement that runs."""
        node = self.node.field("declaration") or self.node
        if node.kind() == "ambient_declaration":
            node = node.children()[1]
        if node.kind() in ("lexical_declaration", "variable_declaration"):
            named = [each.field("name") for each in node.children() if each.kind() == "variable_declarator"]
        elif node.kind().removesuffix("_declaration").removesuffix("_signature") in _NAMED:
            named = [node.field("name")]
        else:
            named = []
        return frozenset(word for name in named if name for word in WORD.findall(name.text()))

    @property
    def is_local(self) -> bool:
        """Whether it matters only to the statements that mention one of its names."""
        return self.node.kind() != "export_statement" and bool(self.names)

    @cached_property
    def functions(self) -> list[Function]:
        """Without those that are called on the spot, since control flows through them."""
        functions, reached = [], 0
        for node in self.node.find_all(_FUNCTIONS):
            if (end := node.range().end.index) > reached:
                reached = end
                if (body := node.field("body")) and not _is_called_at_once(node):
                    functions.append(Function(node, body, body.range().start.index, end))
        return functions

    @property
    def has_effects(self) -> bool:
        places = (found.range().start.index for found in self.node.find_all(_EFFECTS))
        return any(all(not each.start <= at < each.end for each in self.functions) for at in places)

    def body_of(self, function: Function) -> str:
        return self.text[function.start - self.start : function.end - self.start]

    def without(self, functions: list[Function]) -> list[str]:
        """The text around the bodies of these."""
        starts = [0, *(function.end - self.start for function in functions)]
        ends = [*(function.start - self.start for function in functions), len(self.text)]
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]


@dataclass(frozen=True)
class Module:
    text: str
    is_javascript: bool
    # The comments before the first statement, which alone can hold directives.
    header: str
    # Imports, and all else. Comments count only as JSDoc in JavaScript.
    imports: list[Statement]
    statements: list[Statement]

    @classmethod
    def parse(cls, path: str, text: str) -> Self | None:
        """None for a script, for another language, and for whatever the grammar can't read."""
        grammar = language_of(path)
        if grammar not in SCRIPTS or len(text) > MAX_PARSED_CHARACTERS or _ODD_LINE_BREAK.search(text):
            return None
        root = SgRoot(_within_grammar(text) if grammar == "typescript" else text, grammar).root()
        if root.find(kind="ERROR"):
            return None
        imports, statements = list[Statement](), list[Statement]()
        code_starts, is_module = len(text), False
        for node in root.children():
            kind, span = node.kind(), node.range()
            statement = Statement(node, span.start.index, text[span.start.index : span.end.index])
            if kind not in ("comment", "hash_bang_line"):
                code_starts = min(code_starts, statement.start)
            elif grammar != "javascript" or not statement.text.startswith("/**"):
                continue
            is_module |= kind in ("import_statement", "export_statement")
            (imports if kind == "import_statement" else statements).append(statement)
        return (
            cls(text, grammar == "javascript", text[:code_starts], imports, statements) if is_module else None
        )


def _within_grammar(text: str) -> str:
    text = _VARIANCE.sub(lambda found: found[1] + " " * len(found[2]), text)
    return _LACKS_SEPARATOR.sub(r"\1;", text) if _MAY_LACK_SEPARATOR.search(text) else text


def _parent(node: SgNode) -> SgNode:
    return node.parent() or node


def _is_called_at_once(node: SgNode) -> bool:
    while (around := _parent(node)).kind() == "parenthesized_expression":
        node = around
    return around.kind() == "call_expression" and around.field("function") == node
