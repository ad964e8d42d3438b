"""The mistakes that several tools flag, each under a code of its own."""

import re
from collections.abc import Hashable

from lidar_engine.core.model import Diagnostic

_CODES = {
    "undefined name": """F821 name-defined unresolved-reference unknown-name reportUndefinedVariable E0602
        undefined-variable TS2304 TS2552 no-undef noUndeclaredVariables""",
    "unused": """F401 F841 reportUnusedImport reportUnusedVariable W0611 W0612 unused-import unused-variable
        TS6133 TS6196 no-unused-vars no-unused-imports noUnusedVariables noUnusedImports""",
    "redefined": """F811 no-redef reportRedeclaration E0102 function-redefined TS2451 TS2300 no-redeclare
        noRedeclare""",
    "constant assigned": "TS2588 no-const-assign noConstAssign",
    "duplicate key": "TS1117 no-dupe-keys noDuplicateObjectKeys",
    "unreachable": "TS7027 no-unreachable noUnreachable",
    "used too early": "TS2448 no-use-before-define noInvalidUseBeforeDeclaration",
    "missing module": """import-not-found reportMissingImports unresolved-import missing-import E0401
        import-error TS2307 no-unresolved""",
    "missing attribute": """attr-defined reportAttributeAccessIssue unresolved-attribute missing-attribute
        E1101 no-member""",
    "argument type": "arg-type reportArgumentType invalid-argument-type bad-argument-type",
    "arguments": "call-arg reportCallIssue missing-argument unknown-argument too-many-positional-arguments",
    "assignment": "assignment reportAssignmentType invalid-assignment bad-assignment",
    "return type": "return-value reportReturnType invalid-return-type bad-return",
}
_MISTAKES = {code: mistake for mistake, codes in _CODES.items() for code in codes.split()}
# One line may have several of these, and tools differ in the column, so the name tells them apart.
_ABOUT_A_NAME = ("undefined name", "unused", "redefined")
_QUOTED_NAME = re.compile(r"""[`'"](?:[\w$]*\.)*([\w$]+)[`'"]""")


def mistake_of(found: Diagnostic) -> Hashable:
    """Equal for two tools' errors that one edit mends."""
    code = re.split(r"[/(]", found.code.rstrip(")"))[-1]
    if found.early:
        return found.file, found.line, "syntax"
    if (mistake := _MISTAKES.get(code)) is None:
        return found.file, found.line, found.column, code
    name = _QUOTED_NAME.search(found.message) if mistake in _ABOUT_A_NAME else None
    return found.file, found.line, mistake, name and name[1]
