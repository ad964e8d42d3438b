"""Checkers and errors as the protocol's rows: printable, with secrets masked."""

from collections.abc import Iterable

from lidar_engine.checking.spec import Spec
from lidar_engine.checking.trust import Condition
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.core.text import one_line
from lidar_engine.delta.mistakes import CheckerError, repeats
from lidar_engine.report.entries import safe_message
from lidar_watcher.protocol.answers import CheckerRow, ErrorRow


def checker_row(spec: Spec, condition: Condition) -> CheckerRow:
    row: CheckerRow = {
        "name": one_line(condition.name),
        "kind": spec.kind,
        "state": condition.state,
        "message": one_line(mask(condition.message)),
    }
    if spec.origin.is_built_in:
        row["builtIn"] = True
    if spec.origin.is_guess:
        row["guess"] = True
    if spec.when == "stop":
        row["origin"] = one_line(spec.origin.reason)
    return row


def error_row(checker: str, found: Diagnostic, text: str) -> ErrorRow:
    return {
        "file": found.file,
        "line": found.line,
        "column": found.column,
        "code": one_line(found.code),
        "severity": found.severity,
        "message": safe_message(found, text, limit=None),
        "checker": one_line(checker),
    }


def error_rows(found: Iterable[tuple[Spec, Sighting]]) -> list[ErrorRow]:
    """An error in a file that two packages share is listed once, and so is one that a CI check repeats."""
    distinct: dict[tuple[str, Diagnostic], tuple[Spec, Sighting]] = {}
    for spec, each in found:
        distinct.setdefault((spec.tool, each.diagnostic), (spec, each))
    listed = list(distinct.values())
    repeated: dict[int, int] = {}
    if any(spec.is_ci for spec, _ in listed):
        repeated = repeats([CheckerError(spec.name, spec.tool, each.diagnostic) for spec, each in listed])
    rows = []
    for index, (spec, each) in enumerate(listed):
        if index not in repeated:
            rows.append(error_row(spec.name, each.diagnostic, each.text))
    return rows
