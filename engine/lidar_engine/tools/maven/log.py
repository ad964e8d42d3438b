"""Reads Maven's log."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems.jvm import javac
from lidar_engine.process import Finished, ProcessError
from lidar_engine.tools.maven.javac_options import JavacOptions

_STEP = re.compile(r"\[INFO\] --- ([^\s:]+):\S+:([^\s:]+) (?:\(.*\) )?@ (\S+) ---")
_COMPILERS = {
    "maven-compiler-plugin": ".java",
    "compiler": ".java",
    "kotlin-maven-plugin": ".kt",
    "kotlin": ".kt",
}
_SKIPPED = ("[INFO] Not compiling ", "[INFO] No sources to compile", "[INFO] Test compilation is skipped")
_OPTIONS = "[DEBUG] Command line options:"
_USES_JAVAC = "[DEBUG] Using compiler 'javac'."
_FORKED = re.compile(r"\[INFO\] (?:Toolchain in |Compiling .* \[forked)|\[DEBUG\] Exec?utable:")
_VERDICT = re.compile(r"\[INFO\] BUILD (SUCCESS|FAILURE)")
_FAILED_GOAL = re.compile(r"\[ERROR\] Failed to execute goal (?:\S+ \(.*?\) )?on project (\S+): ")
_LAST_WORDS = "[ERROR] To see the full stack trace"
_NOISE = re.compile(r"^(?:\[(?:ERROR|FATAL)\] *)+|-> \[Help \d+\]")


@dataclass(slots=True)
class CompilerStep:
    """One execution of a compiler plug-in."""

    artifact: str
    extension: str
    is_test: bool
    up_to_date: bool = False
    diagnostics: list[Diagnostic] = field(default_factory=list)
    skipped: bool = False
    # Only where it compiled Java.
    options: JavacOptions | None = None
    # With the javac of the JDK that Maven runs on.
    is_in_process: bool = False


def read_steps(done: Finished, relative: Callable[[str], str]) -> list[CompilerStep]:
    """Raises ProcessError unless the build ran to its end, and failed on nothing but errors in sources."""
    lines = javac.log_lines(done)
    end = next((n for n in reversed(range(len(lines))) if _VERDICT.fullmatch(lines[n])), None)
    if end is None or done.status != (0 if lines[end].endswith("SUCCESS") else 1):
        raise ProcessError(_complaint(lines) or done.describe())
    # What follows the verdict tells every error a second time.
    starts = [(n, head) for n, line in enumerate(lines[:end]) if (head := _STEP.fullmatch(line))]
    steps = []
    for (start, head), stop in zip(starts, [*(n for n, _ in starts[1:]), end], strict=False):
        plugin, goal, artifact = head.groups()
        if plugin in _COMPILERS:
            part = lines[start:stop]
            up_to_date = any(line.startswith("[INFO] Nothing to compile") for line in part)
            found = javac.read_diagnostics(part, relative)
            is_test, skipped = goal.startswith("test"), any(line.startswith(_SKIPPED) for line in part)
            steps.append(CompilerStep(artifact, _COMPILERS[plugin], is_test, up_to_date, found, skipped))
            _read_call(steps[-1], part)
    if done.status:
        explained = {step.artifact for step in steps if any(d.severity == "error" for d in step.diagnostics)}
        failures = [(n, goal[1]) for n in range(end, len(lines)) if (goal := _FAILED_GOAL.match(lines[n]))]
        unexplained = [n for n, artifact in failures if artifact not in explained]
        if unexplained or not failures:
            # javac's own words, where it could not start, come before Maven's.
            causes = [line for line in lines[:end] if line.startswith("error: ")]
            summary = _complaint(lines[unexplained[0] if unexplained else end :])
            raise ProcessError(one_line(causes[0], 280) if causes else summary or done.describe())
    return steps


def _read_call(step: CompilerStep, lines: list[str]) -> None:
    if _OPTIONS in lines[:-1]:
        step.options = JavacOptions.read(lines[lines.index(_OPTIONS) + 1].removeprefix("[DEBUG] "))
        step.is_in_process = _USES_JAVAC in lines and not any(map(_FORKED.match, lines))


def _complaint(lines: list[str]) -> str:
    said = []
    for line in lines:
        if line.startswith(_LAST_WORDS):
            break
        if line.startswith(("[ERROR]", "[FATAL]")):
            said.append(_NOISE.sub("", line))
    return one_line(" ".join(said), 280)
