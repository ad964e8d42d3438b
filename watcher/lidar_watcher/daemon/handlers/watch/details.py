"""Checkers, suites, errors and test failures as a frame's rows."""

from lidar_engine.checking.spec import Spec
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.session import Tracked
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
    files = checker.result.files.values() if checker.result else None
    # Beside its findings, a failing command has one entry for the rest of its output.
    declaration = checker.result.files.get(checker.result.run.declared_in) if checker.result else None
    explained = sum(found.is_suppressed for found in declaration.diagnostics) if declaration else 0
    return {
        **checker_row(checker.spec, checker.condition()),
        "count": None if files is None else sum(len(report.diagnostics) for report in files) - explained,
        "duration": checker.duration,
        "reason": one_line(checker.spec.origin.reason) if checker.spec.when == "stop" else checker.reason,
        "startedAt": checker.running_since,
    }


def suite_detail(run: TestRun | None, suite: SuiteVerdict | None, is_outdated: bool) -> CheckerDetail:
    row: CheckerDetail = {
        "name": one_line(f"tests: {suite.suite.name}") if suite and suite.suite.name != "tests" else "tests",
        "kind": "tests",
        "state": "ok",
        "message": "",
        "count": None,
        "duration": suite.seconds or None if suite else None,
        "reason": "files changed since" if is_outdated else "runs when asked, and at a stop",
        "startedAt": None,
    }
    if run is None or suite is None or is_outdated:
        return row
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
    name, origin, advice = (one_line(mask(part), 600) for part in (check.name, check.origin, check.advice))
    return {"name": name, "origin": origin, "advice": advice}
