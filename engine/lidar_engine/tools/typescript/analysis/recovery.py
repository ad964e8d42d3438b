"""Decides whether a syntax tree with errors still shows where each top-level statement begins and ends.

The grammar lacks some valid TypeScript. If it recovers within the statement, only that one is lost.
"""

import re

from ast_grep_py import SgNode

# In formatted code, only a top-level statement begins a line with a letter.
_UNINDENTED_WORD = re.compile(r"\n[A-Za-z_$@]")


def keeps_its_statements(root: SgNode) -> bool:
    for statement in root.children():
        if statement.kind() == "comment":
            continue
        if statement.range().start.column != 0:
            return False
        errors = statement.find_all(kind="ERROR")
        if errors and _UNINDENTED_WORD.search(statement.text()):
            return False
        if not all(_follows_the_name(error, statement) or _lies_in_braces(error) for error in errors):
            return False
    return True


def _follows_the_name(error: SgNode, statement: SgNode) -> bool:
    """For a statement that declares just one name."""
    name = (statement.field("declaration") or statement).field("name")
    return name is not None and name.range().end.index <= error.range().start.index


def _lies_in_braces(error: SgNode) -> bool:
    for outer in error.ancestors():
        children = outer.children()
        # A token that the grammar has made up has no text.
        if children[0].kind() == "{" and children[-1].text() == "}":
            return True
    return False
