"""Finds where a module's code, and not its import statements, loads other modules."""

import re

from ast_grep_py import Config, Rule

from lidar_engine.tools.typescript.analysis.modules import MASKED_IMPORT, Module
from lidar_engine.tools.typescript.analysis.statements import Statement

_LOADING_WORD = re.compile(r"\b(?:import(?!\.meta)|require)\b")
_LOADS = Config(rule=Rule(any=[Rule(kind="import"), Rule(kind="identifier", regex=MASKED_IMPORT)]))


def may_load_a_module(code: str) -> bool:
    return bool(_LOADING_WORD.search(code))


def loads_in(module: Module) -> list[object]:
    """Returns a value for each load, which is equal only where tsc resolves the same name in the same way."""
    loads: list[object] = []
    for statement in module.statements:
        if not may_load_a_module(statement.text):
            continue
        # In JavaScript, `require` and comments load too. `export import a = require("a")` has no names.
        is_alias = not statement.names and statement.text.startswith(("import", "export"))
        if statement.is_javascript or statement.is_opaque or statement.is_ambient or is_alias:
            loads.append(statement.text)
        else:
            loads += _import_calls(statement)
    return loads


def _import_calls(statement: Statement) -> list[object]:
    """What lies around an `import()` tells whether it is a type, which is resolved in another mode."""
    calls: list[object] = []
    for node in statement.node.find_all(_LOADS):
        around = node.ancestors()
        span = (around[0] if node.kind() == "import" else node).range()
        code = statement.code(span.start.index, span.end.index)
        if not code.startswith("import.meta"):
            calls.append((code, [each.kind() for each in around]))
    return calls
