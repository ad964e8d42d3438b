"""Reads Gradle's plain console, with both of its streams in one."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import takewhile

from lidar_engine.core.text import one_line
from lidar_engine.ecosystems.jvm import javac
from lidar_engine.ecosystems.jvm.coverage import Compilation
from lidar_engine.process import Finished, ProcessError

_TASK = re.compile(r"> Task (:.+?)(?: (UP-TO-DATE|FAILED|NO-SOURCE|SKIPPED|FROM-CACHE))?")
_VERDICT = re.compile(r"BUILD (SUCCESSFUL|FAILED)\b")
_FAILED_TASK = re.compile(r"Execution failed for task '(:.+?)'")


def read_compilations(
    done: Finished, sources: Mapping[str, Collection[str]], relative: Callable[[str], str]
) -> list[Compilation]:
    """`sources` has the files of each compile task that the build got to.

    Raises ProcessError unless the build ran to its end, and failed on nothing but errors in sources.
    """
    lines = javac.log_lines(done)
    verdict = next((found[1] for line in reversed(lines) if (found := _VERDICT.match(line))), None)
    # What follows this line tells every error a second time.
    end = next((n for n, line in enumerate(lines) if line.startswith("FAILURE: ")), len(lines))
    failures = _failures(lines[end:])
    if (verdict, done.status, bool(failures)) not in (("SUCCESSFUL", 0, False), ("FAILED", 1, True)):
        raise ProcessError(failures[0] if failures else done.describe())

    printed: defaultdict[str, list[str]] = defaultdict(list)
    outcomes: dict[str, str | None] = {}
    task = ""
    for line in lines[:end]:
        if head := _TASK.fullmatch(line):
            task, outcomes[head[1]] = head.groups()
        elif line:
            printed[task].append(line)
    compilations = {
        task: Compilation(
            sources.get(task, ()),
            javac.read_diagnostics(printed[task], relative),
            up_to_date=outcome in ("UP-TO-DATE", "FROM-CACHE"),
        )
        for task, outcome in outcomes.items()
        if outcome != "SKIPPED"
    }
    for failure in failures:
        failed = _FAILED_TASK.match(failure)
        if not failed or failed[1] not in compilations or not compilations[failed[1]].errors:
            raise ProcessError(failure)
    return list(compilations.values())


def _failures(lines: list[str]) -> list[str]:
    failures = []
    place = ""
    for number, line in enumerate(lines):
        if line == "* Where:":
            place = "".join(lines[number + 1 : number + 2])
        elif line == "* What went wrong:":
            said = " ".join(takewhile(lambda text: not text.startswith("* "), lines[number + 1 :]))
            failures.append(one_line(f"{one_line(said, 200)} {place and f'({place})'}", 300) or "it failed")
            place = ""
    return failures
