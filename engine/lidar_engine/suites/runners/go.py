"""`go test -json`. Go's own cache is exact, so a package that it answers for counts as run."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import belongs_to, inside
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems import go
from lidar_engine.suites.model import Failure, Job, Runner, Suite

_PLACE = re.compile(r"\s*(?:\S*/)?(?P<file>[^\s:/]+\.go):(?P<line>\d+)(?::\d+)?: ?(?P<text>.*)")
_NOISE = re.compile(r"\s*(?:=== |--- |FAIL\b|PASS$|ok |# |exit status|$)")
_LINES_KEPT = 40


class GoTest(Runner):
    name = "go"

    def __init__(self, suite: Suite, job: Job) -> None:
        super().__init__(suite, job)
        self._output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._under_way: dict[tuple[str, str], None] = {}
        self._failing: set[tuple[str, str]] = set()  # packages, and tests, with a failure inside them
        module = re.search(r'^module\s+"?([^\s"]+)', read_source(self.cwd / "go.mod") or "", re.MULTILINE)
        self._module = module[1] if module else ""

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        argv, only = [*self.suite.argv, "-json"], self.job.only
        if not only:
            own = (path for path in self.job.order if belongs_to(path, self.suite.folder, self.suite.nested))
            folders = (
                posixpath.relpath(posixpath.dirname(path) or ".", self.suite.folder or ".") for path in own
            )
            # It starts packages in this order. A pattern, unlike a name, passes by one that is left out.
            first = [f"./{each}/..." for each in dict.fromkeys(folders) if not each.startswith(".")]
            return [*argv, *first[:50], "./..."], {}
        packages, tests = zip(*(failure.id.partition(" ")[::2] for failure in only), strict=True)
        names = "|".join(sorted({test.partition("/")[0] for test in tests}))
        return [*argv, "-count=1", *[f"-run=^({names})$"] * all(tests), *sorted(set(packages))], {}

    def read_line(self, line: str) -> None:
        event = json.loads(line) if line.startswith('{"') and line.endswith("}") else {}
        package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
        key, action = (package, event.get("Test", "")), event.get("Action", "output")
        if action in ("output", "build-output"):
            text = event.get("Output", line).rstrip("\n")
            if text.startswith(("panic: ", "fatal error: ")):
                self.run.gap = f"a panic in {package} kept its other tests from running"
            if not _NOISE.match(text) and len(self._output[key]) < _LINES_KEPT:
                self._output[key].append(text)
        elif action == "run":
            self._under_way[key] = None
        elif action in ("pass", "skip", "fail"):
            self._end(key, action)

    def finish(self, status: int, ending: str) -> None:
        if status and not self.run.failures:
            self.run.gap = f"no test failed, but go did ({' '.join(self._output['', ''][-2:]) or ending})"
        elif status not in (0, 1) or self._under_way:
            self.run.gap = f"it was cut short (exit status {status})"

    def _end(self, key: tuple[str, str], action: str) -> None:
        package, test = key
        self._under_way.pop(key, None)
        for unfinished in [] if test else [each for each in reversed(self._under_way) if each[0] == package]:
            self.run.gap = self.run.gap or f"{package} ended before all of its tests had run"
            self._end(unfinished, "fail")
        name = f"{package} {test}".strip()
        if action != "fail":
            (self.run.passed if action == "pass" else self.run.skipped).update([name] * bool(test))
        elif key not in self._failing:
            self.run.failures[name] = self._failure(name, package, test)
        if action == "fail":
            parts = test.split("/")
            self._failing.update((package, "/".join(parts[:count])) for count in range(len(parts)))
        self._output.pop(key, None)

    def _failure(self, name: str, package: str, test: str) -> Failure:
        folder = self.relative(f".{package.removeprefix(self._module)}")
        # Before Go 1.24 a build's errors come as plain lines.
        lines = self._output[package, test] or ([] if test else self._output["", ""])
        placed = next(filter(None, map(_PLACE.fullmatch, lines)), None)
        if placed is None:
            file, line = self._declaration(folder, test.partition("/")[0])
            return Failure(name, file, line, test or package, " ".join(lines[:1]) or "it failed", not test)
        following = [
            text.strip() for text in lines[lines.index(placed[0]) + 1 :] if "Error Trace" not in text
        ]
        reason = placed["text"].strip() or " ".join(following[:3])
        file = posixpath.normpath(f"{folder}/{placed['file']}")
        return Failure(name, file, int(placed["line"]), test or package, reason, not test)

    def _declaration(self, folder: str, test: str) -> tuple[str, int]:
        for path in self.job.files if test else ():
            if path.endswith("_test.go") and (posixpath.dirname(path) or ".") == folder:
                before, found, _ = (read_source(self.job.root / path) or "").partition(f"func {test}(")
                if found:
                    return path, before.count("\n") + 1
        return folder, 1


def detect(project: Project) -> Iterator[Suite]:
    modules = list(go.find_modules(project))
    for folder in modules:
        if any(belongs_to(path, folder, modules) for path in project.find_below(folder, "*_test.go")):
            program = go.GO.find_program(project, folder, "go")
            problem = "" if program else f"go is not on PATH; {go.GO.install_advice(project, folder, 'go')}"
            nested = tuple(inside(folder, modules))
            yield Suite(GoTest, folder, (program or "go", "test"), nested=nested, problem=problem)


def from_command(project: Project, folder: str, words: Sequence[str]) -> Suite | None:
    """`go test FLAGS ./...`. The runner names the packages itself, so no other pattern will do."""
    flags = words[2:-1]
    is_plain = "-args" not in flags and not any(flag.startswith(".") or "..." in flag for flag in flags)
    if [*words[:2], words[-1]] != ["go", "test", "./..."] or not is_plain:
        return None
    suites = (suite for suite in detect(project) if suite.folder == folder)
    return next((replace(suite, argv=(*suite.argv, *flags)) for suite in suites), None)
