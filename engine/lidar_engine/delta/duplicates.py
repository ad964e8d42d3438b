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


class Report(NamedTuple):
    checker: str
    tool: str
    found: Diagnostic


def repeats(reports: Sequence[Report]) -> dict[int, int]:
    """The index of each finding that a CI check shares with another checker -> the index that counts.

    An error counts before a warning, and a tool's own checker before a CI check.
    """

    def rank(index: int) -> tuple[str, bool, bool]:
        found = reports[index].found
        return found.severity, found.is_advice, reports[index].tool == CI_TOOL

    counted: dict[tuple[str, int], list[int]] = {}
    taken: set[tuple[int, str]] = set()
    pairs = {}
    for index in sorted(range(len(reports)), key=rank):
        report = reports[index]
        on_its_line = counted.setdefault((report.found.file, report.found.line), [])
        free = (other for other in on_its_line if (other, report.checker) not in taken)
        first = next((other for other in free if _is_repeat(report, reports[other])), None)
        if first is None:
            on_its_line.append(index)
        else:
            pairs[index] = first
            taken.add((first, report.checker))
    return pairs


def _is_repeat(one: Report, other: Report) -> bool:
    if one.checker == other.checker or CI_TOOL not in (one.tool, other.tool) or one.found.output:
        return False
    said, other_said = (" ".join(f"{each.code} {each.message}".split()) for each in (one.found, other.found))
    start, other_start = (" ".join(each.message.split())[:30] for each in (one.found, other.found))
    return start in other_said or other_start in said
