"""A function in a syntax tree, and how much of its type comes from its body."""

from dataclasses import dataclass, replace
from typing import Self

from ast_grep_py import Config, Rule, SgNode

DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_WITH_OWN_THIS = (*DECLARED_FUNCTIONS, "function_expression", "generator_function", "method_definition")
FUNCTIONS = (*_WITH_OWN_THIS, "arrow_function")
_ANCHORS = ("function", "=>", "property_identifier", "private_property_identifier")


def any_of(*kinds: str) -> Rule:
    return Rule(any=[Rule(kind=kind) for kind in kinds])


@dataclass(frozen=True, slots=True)
class FunctionPlace:
    """What it takes to ask the compiler about a function."""

    # Those of its body.
    start: int
    end: int
    # Where tsc gives the function's own symbol.
    anchor: int | None
    takes_context: bool

    def moved(self, distance: int) -> Self:
        anchor = None if self.anchor is None else self.anchor + distance
        return replace(self, start=self.start + distance, end=self.end + distance, anchor=anchor)


@dataclass(frozen=True)
class Function:
    """A function that lies in no other. `start` and `end` are those of its body."""

    node: SgNode
    body: SgNode
    start: int
    end: int

    @property
    def place(self) -> FunctionPlace:
        anchors = (child.range().start.index for child in self.node.children() if child.kind() in _ANCHORS)
        return FunctionPlace(self.start, self.end, next(anchors, None), self.takes_context)

    @property
    def is_declared(self) -> bool:
        """False for an expression or an object's method, whose context shapes its type."""
        return self.node.kind() in DECLARED_FUNCTIONS or _parent(self.node).kind() == "class_body"

    @property
    def takes_context(self) -> bool:
        """Whether the function may be inferred as part of a call."""
        is_named_value = _parent(self.node).kind() in ("variable_declarator", "export_statement")
        return not self.is_declared and not is_named_value

    @property
    def is_constructor(self) -> bool:
        name = self.node.field("name")
        return self.is_declared and name is not None and name.text().strip("\"'") == "constructor"

    @property
    def has_written_type(self) -> bool:
        """Whether nothing at all is inferred from the body. This does not hold for JavaScript."""
        if self.is_constructor:
            return not _has_bare_field(_parent(self.node))
        if self.takes_context and self._has_keyword("*"):
            return False  # what it yields decides when the call around it infers it
        return bool(self.node.field("return_type")) or self._has_keyword("set")

    @property
    def returns_nothing(self) -> bool:
        """Whether the return type is sure to be `void`. An expression's may be `never`."""
        if not self.is_declared or self.is_constructor or self._has_keyword("*"):
            return False
        for statement in self.body.find_all(kind="return_statement"):
            if any(child.is_named() for child in statement.children()):
                return False
        return True

    @property
    def uses_this(self) -> bool:
        for use in self.body.find_all(Config(rule=any_of("this", "super"))):
            owners = (up for up in use.ancestors() if up.kind() in (*_WITH_OWN_THIS, "class_body"))
            if next(owners, self.node) == self.node:
                return True
        return False

    def _has_keyword(self, word: str) -> bool:
        return any(child.kind() == word for child in self.node.children())


def is_called_at_once(function: SgNode) -> bool:
    callee = function
    while _parent(callee).kind() == "parenthesized_expression":
        callee = _parent(callee)
    call = _parent(callee)
    return call.kind() == "call_expression" and call.field("function") == callee


def _has_bare_field(class_body: SgNode) -> bool:
    """A field with neither a type nor a value gets its type from the constructor."""
    for member in class_body.children():
        if member.kind() == "public_field_definition" and not (member.field("type") or member.field("value")):
            return True
    return False


def _parent(node: SgNode) -> SgNode:
    return node.parent() or node
