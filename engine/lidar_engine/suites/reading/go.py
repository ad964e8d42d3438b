"""Reads the events of `go test -json`."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from lidar_engine.core.text import read_source
from lidar_engine.suites.model import Cause
from lidar_engine.suites.reading.recording import Recorder

_PLACE = re.compile(r"\s*+(?:[^\s/]*+/)*+(?P<file>[^\s:/]+\.go):(?P<line>\d+)(?::\d+)?: ?(?P<text>.*)")
_FRAME = re.compile(r"\t\S*/(?P<file>[^\s/]+_test\.go):(?P<line>\d+)")
_NOISE = re.compile(r"\s*+(?:=== |--- [A-Z]+:|FAIL\b|PASS$|ok |# |coverage: |Error Trace:|Test: |$)")
_LOGGING = re.compile(r"\.Logf?\(")
_PANIC = ("panic: ", "fatal error: ")
_LINES_KEPT = 2000


class GoEvents:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._run = recorder, recorder.run
        # Each key is a package and a test; the test is empty for the package itself.
        self._output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._under_way: dict[tuple[str, str], None] = {}
        self._has_failed_part: set[tuple[str, str]] = set()

    def take(self, event: dict[str, Any]) -> None:
        package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
        key, action = (package, event.get("Test", "")), event["Action"]
        if action in ("output", "build-output"):
            text = event["Output"].rstrip("\n")
            if not _NOISE.match(text) and len(self._output[key]) < _LINES_KEPT:
                self._output[key].append(text)
        elif action == "run":
            self._under_way[key] = None
        elif action in ("pass", "skip", "fail"):
            if built := event.get("FailedBuild"):
                self._output[key] = list(self._output[built.partition(" ")[0], ""])
            self._end(key, action)

    def _end(self, key: tuple[str, str], action: str) -> None:
        package, test = key
        self._under_way.pop(key, None)
        for unfinished in [] if test else [each for each in reversed(self._under_way) if each[0] == package]:
            self._run.gap = self._run.gap or f"{package} ended before all of its tests had run"
            self._end(unfinished, "fail")
        if action == "fail":
            self._failed(package, test)
        elif test:
            self._recorder.ended("passed" if action == "pass" else "skipped", package, test)
        if test:
            self._output.pop(key, None)

    def _failed(self, package: str, test: str) -> None:
        lines, folder = self._output[package, test], self._folder_of(package)
        file, causes = self._causes(folder, lines)
        if panic := self._panic(folder, lines):
            self._run.gap = f"a panic in {package} kept its other tests from running"
            file, causes = panic
        # A test fails with its subtests, and a package with its tests.
        if (package, test) not in self._has_failed_part or (causes and test):
            if not causes:
                file, line = self._declaration(folder, test.partition("/")[0])
                causes = [Cause("\n".join(lines[-6:]) or "it failed", line)]
            self._recorder.failed(package, test, file, causes, is_load=not test)
        elif test:
            self._recorder.failed_by_its_parts(package, test)
        parts = test.split("/")
        self._has_failed_part.update((package, "/".join(parts[:count])) for count in range(len(parts)))

    def _causes(self, folder: str, lines: list[str]) -> tuple[str, list[Cause]]:
        """Each message that is no mere log, and the file of the first."""
        messages: list[tuple[str, int, list[str]]] = []
        for line in lines:
            if placed := _PLACE.fullmatch(line):
                messages.append(
                    (self._file_in(folder, placed["file"]), int(placed["line"]), [placed["text"]])
                )
            elif messages and line.startswith((" ", "\t")):
                messages[-1][2].append(line.strip())
        errors = [each for each in messages if not _LOGGING.search(self._recorder.statement_at(*each[:2]))]
        causes = [Cause("\n".join(text).strip(), line) for _, line, text in errors]
        return errors[0][0] if errors else folder, causes

    def _panic(self, folder: str, lines: list[str]) -> tuple[str, list[Cause]] | None:
        """A test may print the word itself, but only Go follows it with a stack."""
        opening = next((line for line in lines if line.startswith(_PANIC)), None)
        if opening is None or not any(line.startswith("goroutine ") for line in lines):
            return None
        frame = next(filter(None, map(_FRAME.match, lines)), None)
        if frame is None:
            return folder, [Cause(opening)]
        return self._file_in(folder, frame["file"]), [Cause(opening, int(frame["line"]))]

    def _file_in(self, folder: str, name: str) -> str:
        own = posixpath.normpath(f"{folder}/{name}")
        named = self._recorder.files_named(name.removesuffix(".go"))
        return own if own in named or len(named) != 1 else named[0]

    def _declaration(self, folder: str, test: str) -> tuple[str, int]:
        job = self._recorder.job
        for path in job.files if test else ():
            if path.endswith("_test.go") and (posixpath.dirname(path) or ".") == folder:
                before, found, _ = (read_source(job.root / path) or "").partition(f"func {test}(")
                if found:
                    return path, before.count("\n") + 1
        return folder, 1

    def _folder_of(self, package: str) -> str:
        owners = [module for module in self._modules if f"{package}/".startswith(f"{module}/")]
        module = max(owners, key=len, default="")
        return posixpath.normpath(f"{self._modules[module]}{package.removeprefix(module)}") if module else "."

    @cached_property
    def _modules(self) -> dict[str, str]:
        """Each module's path -> its folder."""
        job, found = self._recorder.job, {}
        for path in job.files:
            text = read_source(job.root / path) if posixpath.basename(path) == "go.mod" else ""
            if named := re.search(r'^module\s+"?([^\s"]+)', text or "", re.MULTILINE):
                found[named[1]] = posixpath.dirname(path) or "."
        return found
