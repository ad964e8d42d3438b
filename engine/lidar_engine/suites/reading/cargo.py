"""Reads the plain output of `cargo test`: stable Rust has no other."""

import re
from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile

from lidar_engine.suites.model import Cause
from lidar_engine.suites.reading.recording import Recorder

_BINARY = re.compile(
    r" ++(?:Running (?:unittests )?(?P<file>\S+) \(\S*/(?P<crate>[\w-]+?)(?:-\w{16})?\)"
    r"|Doc-tests (?P<docs>\S+)"
    r"|Running `[^` ]*/deps/(?P<verbose>\w+)-\w{16}\b(?s:.*))"
)
_RESULT = re.compile(r"test (?P<name>.+?) \.\.\. (?P<outcome>ok|ignored)\b(?s:.*)")
_KIND = re.compile(r" - (?:should panic|compile(?: fail)?)$")
_TOTALS = re.compile(r"test result: \w+\. (?P<passed>\d+) passed")
_IN_DOCS = re.compile(r"(?P<file>\S+) - (?P<item>.*?) ?\(line (?P<line>\d+)\)")
_PANIC = re.compile(
    r"thread '(?P<thread>[^']*)'(?: \(\d+\))? panicked at "
    r"(?:'(?P<text>.*)', )?(?P<file>\S+?):(?P<line>\d+):\d+:?"
)
_FAILED_BINARY = re.compile(r"error: (?:doc)?test failed, to rerun pass `(?P<target>.*)`")
_END_OF_MESSAGE = ("note: run with", "stack backtrace:", "test ")
_LINES_KEPT = 200
_LONGEST_MATCHED = 2000


@dataclass(slots=True)
class _Explanation:
    lines: list[str] = field(default_factory=list)
    file: str = ""
    line: int = 1


@dataclass(slots=True)
class _Binary:
    """One test program, and what it has printed."""

    name: str = ""
    file: str = ""
    crate: str = ""
    # None for a program with a harness of its own.
    is_finished: bool | None = None
    results: dict[str, str] = field(default_factory=dict)
    explanations: dict[str, _Explanation] = field(default_factory=dict)
    last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=_LINES_KEPT))
    has_failed_test: bool = False


class CargoOutput:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._run = recorder, recorder.run
        self._binary = _Binary()
        self._explaining: _Explanation | None = None
        self._is_listing = False
        self._builds = 0
        self._has_reported = False

    def read_line(self, line: str) -> None:
        start, binary = line[:_LONGEST_MATCHED], self._binary
        if found := _BINARY.fullmatch(start):
            crate = found["crate"] or found["docs"] or found["verbose"]
            self._begin(_Binary(f"{crate} {found['file'] or ''}".strip(), found["file"] or "", crate))
        elif re.fullmatch(r"running \d+ tests?", start) and not binary.explanations:
            self._begin_tests()
        elif re.match(r" +Finished `?\w+`? (?:profile )?\[", start):
            self._builds += 1
        elif failed := _FAILED_BINARY.fullmatch(start):
            self._binary_failed(failed["target"])
        elif binary.is_finished is False:
            self._read_test_output(line)
        elif line.strip():
            binary.last_lines.append(start)

    def finish(self) -> None:
        self._begin(_Binary())
        if self._has_reported:
            self._run.reports += max(self._builds, 1)

    def _begin(self, binary: _Binary) -> None:
        if self._binary.is_finished is False:
            self._run.gap = "a test program ended before all of its tests had run"
        elif self._binary.is_finished is None and self._binary.file and not self._binary.has_failed_test:
            self._recorder.ended("passed", self._binary.name, "")  # it has a harness of its own
            self._has_reported = True
        self._binary, self._explaining, self._is_listing = binary, None, False

    def _begin_tests(self) -> None:
        if self._binary.is_finished is not None:  # `--quiet` names no program, and rustdoc may run two
            self._begin(_Binary(self._binary.name, self._binary.file, self._binary.crate))
        self._binary.is_finished, self._has_reported = False, True

    def _read_test_output(self, line: str) -> None:
        start, binary = line[:_LONGEST_MATCHED], self._binary
        if totals := _TOTALS.match(start):
            self._end_tests(int(totals["passed"]))
        elif line == "failures:":
            self._explaining, self._is_listing = None, True
        elif heading := re.fullmatch(r"---- (.+) stdout ----", start):
            self._explaining = binary.explanations.setdefault(heading[1], _Explanation())
            self._is_listing = False
        elif self._is_listing and line.startswith("    "):
            binary.results[_KIND.sub("", line.strip())] = "failed"
        elif panic := _PANIC.fullmatch(start):
            self._read_panic(panic)
        elif (result := _RESULT.fullmatch(start)) and not self._is_listing:
            binary.results[_KIND.sub("", result["name"])] = (
                "passed" if result["outcome"] == "ok" else "skipped"
            )
        elif line.startswith(_END_OF_MESSAGE) and self._explaining and self._explaining.file:
            self._explaining = None
        elif self._explaining and line.strip() and len(self._explaining.lines) < _LINES_KEPT:
            self._explaining.lines.append(line.strip())

    def _read_panic(self, panic: re.Match[str]) -> None:
        """With `--nocapture` it comes under no heading, but its thread has the test's name."""
        explanations = self._binary.explanations
        if self._explaining is None or (panic["thread"] not in explanations and panic["thread"] != "main"):
            self._explaining = explanations.setdefault(panic["thread"], _Explanation())
        self._explaining.lines = [panic["text"]] if panic["text"] else []
        self._explaining.file, self._explaining.line = panic["file"], int(panic["line"])

    def _end_tests(self, passed: int) -> None:
        binary = self._binary
        binary.is_finished = True
        self._run.unnamed += max(passed - list(binary.results.values()).count("passed"), 0)
        # An example's line changes with every edit above it, so those of one item go by their order.
        for printed in sorted(binary.results, key=_line_in_docs):
            docs = _IN_DOCS.fullmatch(printed)
            title = f"{docs['file']} {docs['item']}".strip() if docs else printed
            if binary.results[printed] != "failed":
                self._recorder.ended(binary.results[printed], binary.name, title)
                continue
            binary.has_failed_test = True
            said = binary.explanations.get(printed, _Explanation())
            file, line = (docs["file"], int(docs["line"])) if docs else (said.file, said.line)
            if not file or file.startswith("/"):
                file, line = binary.file, 1
            cause = Cause("\n".join(said.lines) or "it failed", line)
            self._recorder.failed(binary.name, title, self._locate(file), [cause])
        binary.explanations = {}

    def _binary_failed(self, target: str) -> None:
        """With no failed test to show for it, it has a harness of its own, or it crashed."""
        binary = self._binary
        if binary.has_failed_test:
            return
        binary.has_failed_test = self._has_reported = True
        lines, file, line = list(binary.last_lines), binary.file, 1
        if panic := next(filter(None, map(_PANIC.fullmatch, lines)), None):
            following = lines[lines.index(panic[0]) + 1 :]
            lines = list(takewhile(lambda each: not each.startswith(_END_OF_MESSAGE), following))
            file, line = panic["file"], int(panic["line"])
        cause = Cause("\n".join(lines[-6:]) or f"`cargo test {target}` failed", line)
        self._recorder.failed(binary.name or target, "", self._locate(file), [cause])

    def _locate(self, file: str) -> str:
        """Cargo names a file from its package or from its workspace."""
        named = self._recorder.files_named(file.removesuffix(".rs"))
        crate = self._binary.crate.replace("-", "_")
        own = [path for path in named if f"/{crate}/" in f"/{path.replace('-', '_')}"]
        return min(own or named, key=len, default=file or ".")


def _line_in_docs(printed: str) -> int:
    docs = _IN_DOCS.fullmatch(printed)
    return int(docs["line"]) if docs else 0
