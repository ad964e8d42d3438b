"""Tells a use of a whole `import * as checks` from a string, a key or a local variable with the same name.

A statement that uses the whole import depends on every export of that module, so a false use is costly.
"""

import re

from ast_grep_py import Config, Rule, SgNode

from lidar_engine.tools.typescript.analysis.functions import FUNCTIONS, any_of
from lidar_engine.tools.typescript.analysis.statements import Statement

REFERENCES = any_of("identifier", "type_identifier", "shorthand_property_identifier")
_PARAMETERS = ("required_parameter", "optional_parameter")
_MEMBER = re.compile(r"\.[\w$]")
# What follows may be a member too, by way of a line break or a comment.
_PERHAPS_A_MEMBER = re.compile(r"\s*[./]")


def uses_whole(statement: Statement, name: str) -> bool:
    """Whether the statement refers to the module's `name` other than as `name.member`."""
    if statement.is_opaque:
        return True
    named = Rule(all=[REFERENCES, Rule(regex=f"^{re.escape(name)}$")])
    for node in statement.node.find_all(Config(rule=named)):
        end = node.range().end.index - statement.start
        if _MEMBER.match(statement.text, end):
            continue
        # A local variable hides a value, but not the namespace in a type's name.
        if _PERHAPS_A_MEMBER.match(statement.text, end) or not _is_local_variable(node, name):
            return True
    return False


def _is_local_variable(node: SgNode, name: str) -> bool:
    """Knows only a plain name that is a parameter, or a `let` or `const` in a function's block."""
    is_declared, inner = False, node
    for scope in node.ancestors():
        kind = scope.kind()
        if kind in _PARAMETERS and _name_of(scope) == node:
            return True
        if kind == "statement_block":
            is_declared |= _declares(scope, name)
        elif kind in FUNCTIONS and (is_declared or (inner == scope.field("body") and _takes(scope, name))):
            return True
        inner = scope
    return False


def _takes(function: SgNode, name: str) -> bool:
    parameters = function.field("parameters")
    for parameter in parameters.children() if parameters else ():
        if (declared := _name_of(parameter)) and declared.text() == name:
            return True
    return False


def _name_of(parameter: SgNode) -> SgNode | None:
    pattern = parameter.field("pattern")
    if pattern and pattern.kind() == "rest_pattern":
        return pattern.children()[-1]
    return pattern


def _declares(block: SgNode, name: str) -> bool:
    for child in block.children():
        if child.kind() != "lexical_declaration":
            continue
        for declarator in child.children():
            declared = declarator.field("name")
            if declared and declared.text() == name:
                return True
    return False
