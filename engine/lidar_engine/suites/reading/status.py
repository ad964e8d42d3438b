"""Finds the failures and gaps that no reported test shows, from a command's exit status and output."""

import re
from collections.abc import Sequence

from lidar_engine.checking.by_status.obstacles import find_obstacle
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line
from lidar_engine.matching.outputs import summary
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.testing.commands import CalledProgram, TestCommand
from lidar_engine.suites.model import COMMAND, Cause, Failure, Suite, SuiteJob, SuiteRun

# Each fails a command by itself, so a failed test beside it does not explain it.
_OWN_FAILURE = re.compile(
    r"""(?:coverage|threshold).{0,80}(?:not\ met|does\ not\ meet|not\ reached)|^Coverage\ failure
    |^\[ERROR\]\ Failed\ to\ execute\ goal(?!.{0,80}(?:surefire|failsafe))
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
_MOST_LINES_KEPT = 10_000
# A shell gives 129 to 159 for a program that a signal ended.
_SIGNAL_STATUSES = range(129, 160)


def judge_status(suite: Suite, job: SuiteJob, run: SuiteRun, output: Sequence[str]) -> None:
    """`output` has the lines that the command printed."""
    starts = [line[:_LONGEST_SEARCHED] for line in output]
    own_failures = [line for line in starts if _OWN_FAILURE.search(line)] if run.status else []
    is_explained = bool(run.failures or own_failures)
    has_no_tests = _has_no_tests(run, starts)

    if run.status == 0:
        run.passed.add(COMMAND)
        run.uncounted.add(COMMAND)
    elif own_failures:
        _fail(suite, run, own_failures if run.ids else output)  # with no test, it is a build's error
    elif not run.reports and (obstacle := find_obstacle("\n".join(output), job.root / suite.command.folder)):
        run.gap = obstacle.why
    elif not is_explained and (run.gap or not has_no_tests):
        _fail(suite, run, output)

    gaps = [run.gap, *(gap for sign, gap in _GAPS.items() if any(map(sign.search, starts)))]
    if run.status is not None and (run.status < 0 or run.status in _SIGNAL_STATUSES):
        gaps.append(f"it was cut short (exit status {run.status})")
    if has_no_tests:
        gaps.append("no test ran")
    if run.failures and (hidden := _hidden_program(suite.command, run.reports, starts, is_explained)):
        where = f" in {hidden.folder}" if hidden.folder else ""
        gaps.append(f"it failed before `{one_line(hidden.text, 60)}`{where} had run its tests")
    run.gap = next(filter(None, gaps), "")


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
    kept = [line[:_LONGEST_SEARCHED] for line in telling_lines(output)[-_MOST_LINES_KEPT:]]
    lines = list(map(mask, kept)) or [f"exit status {run.status}, with no output"]
    file, title = command.file or command.folder or ".", f"`{one_line(command.label, 80)}` fails:"
    run.failures[COMMAND] = Failure(
        COMMAND, file, title, (Cause(summary(lines), command.line),), output=tuple(lines)
    )


def _has_no_tests(run: SuiteRun, output: Sequence[str]) -> bool:
    if run.reports:
        return not (run.failures or run.passed or run.unnamed)
    return any(map(_NO_TESTS.match, output))


def _hidden_program(
    command: TestCommand, reports: int, output: Sequence[str], is_explained: bool
) -> CalledProgram | None:
    """A command most often stops at its first failure. This is the first runner that may not have run."""
    parts = command.test_programs
    if reports >= len(parts):
        return None
    following = parts[reports]
    if is_explained and reports:
        return following

    places = [at for at, each in enumerate(command.programs) if any(each is part for part in parts)]
    between = command.programs[places[reports - 1] + 1 if reports else 0 : places[reports]]
    can_only_be_it = all(each.purpose in (Purpose.IDLES, Purpose.ARRANGES) for each in between)
    would_report = following.runner is not None and following.runner.is_reported
    has_summed_up = not reports and any(map(_TOTALS.search, output))
    if has_summed_up or (can_only_be_it and not would_report):
        return next(iter(parts[reports + 1 :]), None)
    return following


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
