"""The mistakes that several tools flag, each under a code of its own, and those that a CI check repeats."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from lidar_engine.core.model import CI_TOOL, Diagnostic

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
_QUOTED_CHARACTERS = 30
_QUOTED_NAME = re.compile(r"""[`'"](?:[\w$]*\.)*([\w$]+)[`'"]""")


def mistake_of(found: Diagnostic) -> Hashable:
    """Returns a value that is equal for two tools' errors which one edit mends."""
    if found.is_first_stage:
        return found.file, found.line, "syntax"
    code = re.split(r"[/(]", found.code.rstrip(")"))[-1]
    mistake = _MISTAKES.get(code)
    if mistake is None:
        return found.file, found.line, found.column, code
    if mistake in _ABOUT_A_NAME and (name := _QUOTED_NAME.search(found.message)):
        return found.file, found.line, mistake, name[1]
    return found.file, found.line, mistake, None


class CheckerError(NamedTuple):
    checker: str
    tool: str
    found: Diagnostic


def repeats(errors: Sequence[CheckerError]) -> dict[int, int]:
    """Maps the index of each error that a CI check shares with another checker to the index that counts.

    An error counts before a warning, and a tool's own checker before a CI check.
    """

    def rank(index: int) -> tuple[str, bool, bool]:
        found = errors[index].found
        return found.severity, found.is_advice, errors[index].tool == CI_TOOL

    originals_by_line: dict[tuple[str, int], list[int]] = {}
    # A checker repeats each original at most once.
    taken: set[tuple[int, str]] = set()
    pairs = {}
    for index in sorted(range(len(errors)), key=rank):
        error = errors[index]
        originals = originals_by_line.setdefault((error.found.file, error.found.line), [])
        for original in originals:
            if (original, error.checker) not in taken and _is_repeat(error, errors[original]):
                pairs[index] = original
                taken.add((original, error.checker))
                break
        else:
            originals.append(index)
    return pairs


def _is_repeat(one: CheckerError, other: CheckerError) -> bool:
    if one.checker == other.checker or CI_TOOL not in (one.tool, other.tool) or one.found.output:
        return False
    return _quotes(one.found, other.found) or _quotes(other.found, one.found)


def _quotes(one: Diagnostic, other: Diagnostic) -> bool:
    """Whether one error holds the start of the other's message. Two formats may split code and text apart."""
    start = " ".join(other.message.split())[:_QUOTED_CHARACTERS]
    return start in " ".join(f"{one.code} {one.message}".split())
