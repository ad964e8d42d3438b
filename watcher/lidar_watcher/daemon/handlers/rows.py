"""Checkers and errors as the protocol's rows: printable, with secrets masked."""

from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line
from lidar_engine.report.entries import safe_message
from lidar_watcher.daemon.checks.warm import Slot
from lidar_watcher.protocol.answers import CheckerRow, ErrorRow


def checker_row(slot: Slot) -> CheckerRow:
    condition = slot.condition
    return {
        "name": one_line(condition.name),
        "kind": slot.spec.kind,
        "state": condition.state,
        "message": one_line(mask(condition.message)),
    }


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
