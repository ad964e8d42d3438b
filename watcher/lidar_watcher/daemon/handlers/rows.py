"""Checkers and errors as the protocol's rows: printable, with secrets masked."""

from collections.abc import Iterable

from lidar_engine.checking.spec import Spec
from lidar_engine.checking.trust import Condition
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.core.text import one_line
from lidar_engine.report.entries import safe_message
from lidar_watcher.protocol.answers import CheckerRow, ErrorRow


def checker_row(spec: Spec, condition: Condition) -> CheckerRow:
    row: CheckerRow = {
        "name": one_line(condition.name),
        "kind": spec.kind,
        "state": condition.state,
        "message": one_line(mask(condition.message)),
    }
    if spec.is_built_in:
        row["builtIn"] = True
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
    """An error in a file that two packages share is listed once."""
    rows: dict[tuple[str, Diagnostic], ErrorRow] = {}
    for spec, each in found:
        rows.setdefault((spec.tool, each.diagnostic), error_row(spec.name, each.diagnostic, each.text))
    return list(rows.values())
