"""A top-level statement, with the parts that other files can't see set apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ast_grep_py import Config, Relation, Rule, SgNode

from lidar_engine.tools.typescript.analysis.functions import FUNCTIONS, Function, any_of, is_called_at_once
from lidar_engine.tools.typescript.analysis.names import WORD

# The local name of `export default <something without a name>`. No code can mention it.
UNNAMED_DEFAULT = "(default)"

VARIABLES = ("lexical_declaration", "variable_declaration")
NAMESPACES = ("internal_module", "module")
TYPE_DECLARATIONS = ("interface_declaration", "type_alias_declaration")
_NAMED = (
    *("class_declaration", "abstract_class_declaration", "enum_declaration"),
    *TYPE_DECLARATIONS,
    *("function_declaration", "function_signature", "generator_function_declaration"),
    *NAMESPACES,
)
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression", "update_expression")
_ASSIGNING = Config(rule=any_of(*_ASSIGNMENTS, "for_in_statement"))
# Each can narrow a type for the statements that follow it.
_EFFECTS = (*_ASSIGNMENTS, "sequence_expression", "statement_block")
_LITERALS = ("string", "template_string", "template_literal_type")
_KINDS_IN_ANY_SCRIPT = (*FUNCTIONS, *_EFFECTS, "comment")
_SCAN_JAVASCRIPT = Config(rule=any_of(*_KINDS_IN_ANY_SCRIPT))
_SCAN_TYPESCRIPT = Config(
    rule=Rule(
        any=[
            any_of(*_KINDS_IN_ANY_SCRIPT, "public_field_definition"),
            Rule(all=[any_of(*_LITERALS), Rule(regex="\n")]),
        ]
    )
)
_NO_REFERENCES = Config(
    rule=Rule(
        any=[
            any_of("comment", "predefined_type"),
            Rule(kind="property_identifier", inside=Relation(any=[Rule(kind="property_signature")])),
        ]
    )
)


@dataclass(frozen=True)
class Value:
    """The initial value of a variable or a field whose type is written."""

    start: int
    end: int
    # A variable's value still narrows its type for the statements that follow.
    narrows: bool


# A part of a statement that may change while its declared type stays the same.
Hole = Function | Value


@dataclass(slots=True)
class _Scan:
    holes: list[Hole] = field(default_factory=list)
    comments: list[tuple[int, int]] = field(default_factory=list)
    has_effects: bool = False
    has_multiline_literal: bool = False


@dataclass(frozen=True)
class Statement:
    node: SgNode
    start: int
    text: str
    is_javascript: bool
    # The grammar can't read its inside. So it has no holes, and each of its words may refer to a declaration.
    is_opaque: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def declaration(self) -> SgNode:
        """The statement's node, without `export` and `declare`."""
        node = self.node.field("declaration") or self.node
        if node.kind() == "ambient_declaration":
            return node.children()[1]
        if node.kind() == "expression_statement" and node.children()[0].kind() in NAMESPACES:
            return node.children()[0]
        return node

    @cached_property
    def names(self) -> frozenset[str]:
        """What the statement declares, and perhaps some more words. Empty for a statement that only runs."""
        kind = self.declaration.kind()
        if self.is_ambient:
            return frozenset()
        if kind == "export_statement":
            return frozenset([UNNAMED_DEFAULT] if self.node.field("value") else [])
        declared = self.declarators
        if kind in _NAMED:
            declared = [self.declaration]
        names: set[str] = set()
        for node in declared:
            if name := node.field("name"):
                names.update(WORD.findall(name.text()))
        return frozenset(names)

    @property
    def declarators(self) -> list[SgNode]:
        if self.declaration.kind() not in VARIABLES:
            return []
        return [child for child in self.declaration.children() if child.kind() == "variable_declarator"]

    @property
    def is_ambient(self) -> bool:
        """Whether the statement declares globals, or adds to another module."""
        if self.node.kind() == "ambient_declaration" and self.declaration.kind() == "global":
            return True
        name = self.declaration.field("name")
        return self.is_namespace and name is not None and name.kind() == "string"

    @property
    def is_namespace(self) -> bool:
        return self.declaration.kind() in NAMESPACES

    @property
    def is_assignable(self) -> bool:
        return self.declaration.kind() in VARIABLES and self.declaration.children()[0].kind() != "const"

    @property
    def has_effects(self) -> bool:
        """Whether running the statement can narrow a type for those that follow."""
        if self.is_namespace or self.is_ambient:
            return False
        return self._scan.has_effects or not self.names

    @property
    def holes(self) -> list[Hole]:
        """In their order. None lies in another."""
        return self._scan.holes

    def is_sealed(self, hole: Hole) -> bool:
        """Whether no declared type is inferred from the hole."""
        if self.is_javascript:
            return False
        return isinstance(hole, Value) or hole.has_written_type or hole.returns_nothing

    def around(self, holes: Sequence[Hole]) -> list[str]:
        """Returns the code before, between and after these holes."""
        pieces, start = [], self.start
        for hole in holes:
            pieces.append(self._tidy(self.code(start, hole.start)))
            start = hole.end
        pieces.append(self._tidy(self.code(start, self.end)))
        return pieces

    def code(self, start: int, end: int) -> str:
        """Returns the text between two places in the file, without its comments."""
        kept = []
        for comment_start, comment_end in self._scan.comments:
            if start <= comment_start < end:
                kept.append(self._text(start, comment_start))
                # A line break in a comment can end a statement.
                kept.append("\n" if "\n" in self._text(comment_start, comment_end) else " ")
                start = comment_end
        kept.append(self._text(start, end))
        return "".join(kept)

    def words_assigned_in(self, start: int, end: int) -> set[str]:
        """Returns each word in the targets of the assignments between two places in the file."""
        if self.is_opaque:
            return set(WORD.findall(self.text))
        words: set[str] = set()
        for node in self.node.find_all(_ASSIGNING):
            target = node.field("left") or node
            if start <= node.range().start.index < end:
                words.update(WORD.findall(target.text()))
        return words

    def without_member_names(self) -> str:
        """Returns a type's code without the words that can't refer to a declaration, such as `id: string`."""
        spans = [node.range() for node in self.node.find_all(_NO_REFERENCES)]
        kept, start = [], self.start
        for span in spans:
            if span.start.index >= start:
                kept.append(self._text(start, span.start.index))
                start = span.end.index
        kept.append(self._text(start, self.end))
        return " ".join(kept)

    def _text(self, start: int, end: int) -> str:
        return self.text[start - self.start : end - self.start]

    def _tidy(self, code: str) -> str:
        """Drops indentation and empty lines, such as those that a comment leaves."""
        if self.is_javascript or self._scan.has_multiline_literal:
            return code
        return "\n".join(filter(None, map(str.strip, code.split("\n"))))

    @cached_property
    def _scan(self) -> _Scan:
        if self.is_opaque:
            may_run = self.declaration.kind() not in TYPE_DECLARATIONS
            return _Scan(has_effects=may_run, has_multiline_literal=True)
        scan, function_end = _Scan(), 0
        holes: list[Hole] = []
        for declarator in self.declarators:
            holes += _typed_value(declarator, narrows=True)
        for node in self.node.find_all(_SCAN_JAVASCRIPT if self.is_javascript else _SCAN_TYPESCRIPT):
            kind, span = node.kind(), node.range()
            if kind == "comment":
                if not self.is_javascript:  # there, comments hold types
                    scan.comments.append((span.start.index, span.end.index))
            elif kind in _LITERALS:
                scan.has_multiline_literal = True
            elif span.start.index < function_end:
                continue
            elif kind == "public_field_definition":
                holes += _typed_value(node, narrows=False)
            elif kind in _EFFECTS or is_called_at_once(node):
                scan.has_effects = True
            elif body := node.field("body"):
                function_end = span.end.index
                holes.append(Function(node, body, body.range().start.index, function_end))
        for hole in sorted(holes, key=lambda each: each.start):
            if not scan.holes or hole.start >= scan.holes[-1].end:
                scan.holes.append(hole)
        return scan


def _typed_value(declared: SgNode, *, narrows: bool) -> list[Value]:
    """Returns the value of a variable or a field, if it has one and its type is written."""
    name, value = declared.field("name"), declared.field("value")
    if name is None or value is None or not declared.field("type") or name.kind().endswith("_pattern"):
        return []
    return [Value(value.range().start.index, value.range().end.index, narrows)]
