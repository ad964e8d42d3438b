"""Finds the failures and gaps that no reported test shows, from a command's exit status and output."""

import re
from collections.abc import Sequence

from lidar_engine.checking.by_status.obstacles import find_obstacle
from lidar_engine.core.text import one_line
from lidar_engine.matching.outputs import summary
from lidar_engine.suites.model import COMMAND, Cause, Failure, Job, Suite, SuiteRun

# Each fails a command by itself, so a failed test beside it does not explain it.
_OWN_FAILURE = re.compile(
    r"""(?:coverage|threshold).{0,80}(?:not\ met|does\ not\ meet|not\ reached)|^Coverage\ failure
    |^\[ERROR\]\ Failed\ to\ execute\ goal(?!.*There\ (?:are|was\ a)\ test\ failure)
    |^\[ERROR\].{0,200}(?:timeout\ (?:or\ other\ error\ )?in\ the\ fork|forked\ VM\ terminated)
    |^Execution\ failed\ for\ task\ (?!'\S*[tT]est')
    |^error:\ could\ not\ compile""",
    re.VERBOSE | re.IGNORECASE,
)
# Each shows that some tests did not run.
_GAPS = {
    re.compile(r"^ok\s+\S+\s+\(cached\)"): "Go answered from its cache; add `-count=1` to the command",
    re.compile(r"^> Task \S*:test (?:UP-TO-DATE|FROM-CACHE)"): "Gradle did not run them; add `--rerun-tasks`",
    re.compile(r"^\[INFO\] .{0,100} SKIPPED$"): "Maven skipped the modules after one that failed",
    re.compile(r"in the fork$|forked VM terminated"): "the tests' JVM ended before they had all run",
    re.compile(r"^error: could not compile"): "some tests did not compile",
}
_TOTALS = re.compile(
    r"\b\d+ (?:\w+ )?(?:pass|fail|tests?\b|specs?\b|examples?\b)|^# (?:pass|fail)", re.IGNORECASE
)
_NO_TESTS = re.compile(r"^\s*+(?:0 passing|No (?:tests|test files|specs) found)")
_PASSED_TEST = re.compile(r"\s*+(?:[✓✔√]|ok\b|PASS\b|--- PASS|=== RUN|# Subtest|test .* \.\.\. ok$)")
_LONGEST_SEARCHED = 2000


def judge_status(suite: Suite, job: Job, run: SuiteRun, output: Sequence[str]) -> None:
    """`output` has the lines that the command printed."""
    starts = [line[:_LONGEST_SEARCHED] for line in output]
    has_failed_tests = bool(run.failures)
    if run.status == 0:
        run.passed.add(COMMAND)
        run.uncounted.add(COMMAND)
    elif own := [line for line in starts if _OWN_FAILURE.search(line)]:
        is_build_error = not run.ids
        _fail(suite, run, output if is_build_error else own)
    elif has_failed_tests:
        pass
    elif not run.reports and (obstacle := find_obstacle("\n".join(output), job.root / suite.command.folder)):
        run.gap = obstacle.why
    elif run.ids or run.gap or not run.reports:
        _fail(suite, run, output)

    said = (gap for sign, gap in _GAPS.items() if any(map(sign.search, starts)))
    run.gap = run.gap or next(said, "") or _why_not_whole(suite, run, starts, has_failed_tests)


def telling_lines(output: Sequence[str]) -> list[str]:
    """Without the tests that passed, and the headings over them: a new one is no new failure."""
    kept: list[str] = []
    for line in output:
        if not _PASSED_TEST.match(line):
            kept.append(line)
            continue
        while kept and 0 < _indent(kept[-1]) < _indent(line) and not re.match(r"\s*\d+\)", kept[-1]):
            line = kept.pop()
    return kept


def _fail(suite: Suite, run: SuiteRun, output: Sequence[str]) -> None:
    command = suite.command
    lines = telling_lines(output) or [f"exit status {run.status}, with no output"]
    file, title = command.file or command.folder or ".", f"`{one_line(command.label, 80)}` fails:"
    run.failures[COMMAND] = Failure(
        COMMAND, file, title, (Cause(summary(lines), command.line),), output=tuple(lines)
    )


def _why_not_whole(suite: Suite, run: SuiteRun, output: Sequence[str], has_failed_tests: bool) -> str:
    command = suite.command
    if run.status is not None and not 0 <= run.status < 128:
        return f"it was cut short (exit status {run.status})"
    if run.reports and not (has_failed_tests or run.passed - {COMMAND} or run.unnamed):
        return "no test ran"
    if not run.status:
        return "no test ran" if not run.reports and any(map(_NO_TESTS.match, output)) else ""

    # A command most often stops at its first failure.
    parts, ran = command.test_programs, run.reports
    if not has_failed_tests and len(parts) > ran:
        is_alone = len(command.programs) == 1 and not any(runner.is_reported for runner in command.runners)
        is_unreported = parts[ran].runner is None or not any(
            runner.is_reported for runner in command.runners[ran:][:1]
        )
        ran += is_alone or (is_unreported and any(map(_TOTALS.search, output)))
    if ran < len(parts):
        return f"it failed before `{one_line(parts[ran].text, 60)}` had run its tests"
    return ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
