"""Checkers, suites, errors and test failures as a frame's rows."""

from lidar_engine.checking.spec import Spec
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.evidence import Result
from lidar_engine.delta.tracks import Tracked
from lidar_engine.planning.not_run import NotRun
from lidar_engine.report.entries import source_line
from lidar_engine.report.fixes import fix_command
from lidar_engine.suites.model import Failure
from lidar_engine.suites.verdict import SuiteVerdict
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.rows import checker_row, error_row
from lidar_watcher.daemon.sessions.suites import TestRun
from lidar_watcher.protocol.answers import CheckerDetail, ErrorDetail, NotRunRow
from lidar_watcher.protocol.formats import shown_source


def checker_detail(checker: WarmChecker) -> CheckerDetail:
    reason = checker.reason
    if checker.spec.when == "stop":
        reason = one_line(checker.spec.origin.reason)
    return {
        **checker_row(checker.spec, checker.condition()),
        "count": _error_count(checker.result),
        "duration": checker.duration,
        "reason": reason,
        "startedAt": checker.running_since,
    }


def _error_count(result: Result | None) -> int | None:
    if result is None:
        return None
    count = 0
    for report in result.files.values():
        count += len(report.diagnostics)
    # Beside its findings, a failing command has one entry for the rest of its output.
    if declaration := result.files.get(result.run.declared_in):
        count -= sum(found.is_suppressed for found in declaration.diagnostics)
    return count


def idle_tests_detail() -> CheckerDetail:
    """Returns the row for tests that are enabled and have not run yet."""
    return {
        "name": "tests",
        "kind": "tests",
        "state": "ok",
        "message": "",
        "count": None,
        "duration": None,
        "reason": "runs when asked, and at a stop",
        "startedAt": None,
    }


def suite_detail(run: TestRun, suite: SuiteVerdict, is_outdated: bool) -> CheckerDetail:
    row = idle_tests_detail()
    row["duration"] = suite.seconds or None
    if suite.suite.name != "tests":
        row["name"] = one_line(f"tests: {suite.suite.name}")
    if is_outdated:
        return row | {"reason": "files changed since"}
    if not suite.is_done:
        return row | {"state": "running", "count": 0, "startedAt": run.began if suite.execution else None}
    why, known = one_line(mask(suite.why_incomplete)), suite.known_count
    return row | {
        "state": "partial" if why else "ok",
        "message": why,
        "count": len(suite.new),
        "reason": f"{known} known",
    }


def error_detail(error: Tracked, spec: Spec | None, root: str) -> ErrorDetail:
    found = error.diagnostic
    return {
        **error_row(error.checker, found, error.text),
        "id": str(error.id),
        "source": shown_source(source_line(error.text, found.line)),
        "cause": [printable(path) for path, _ in error.cause[:3]],
        "hidden": error.hidden,
        "related": found.related,
        "fix": fix_command(found, spec, root) if spec else "",
        "agents": [],
    }


def failure_detail(failure: Failure, is_outdated: bool) -> ErrorDetail:
    return {
        "id": f"test {failure.file} {hash(failure.id)}",
        "file": failure.file,
        "line": failure.line,
        "column": 0,
        "code": one_line(mask(failure.title), 200),
        "severity": "error",
        "message": failure.reason,
        "checker": "tests",
        "source": "",
        "cause": [],
        "hidden": is_outdated,
        "related": "",
        "fix": "",
        "agents": [],
    }


def not_run_row(check: NotRun) -> NotRunRow:
    return {
        "name": one_line(mask(check.name), 600),
        "origin": one_line(mask(check.origin), 600),
        "advice": one_line(mask(check.advice), 600),
    }
