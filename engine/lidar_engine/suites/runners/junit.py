"""JUnit XML, and any command that writes it."""

import glob
import re
import time
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from lidar_engine.source.tree import list_files
from lidar_engine.suites.model import Failure, Job, Runner, Suite

REPORT_VARIABLE = "LIDAR_HARNESS_JUNIT"
_LONGEST_OUTPUT = 200_000  # lines
# File times lag behind the clock by up to a tick.
_TICK_NS = 20_000_000


class JUnitRunner(Runner):
    def __init__(self, suite: Suite, job: Job) -> None:
        super().__init__(suite, job)
        self.began = time.time_ns() - _TICK_NS
        self._names: Counter[str] = Counter()

    def fresh(self, paths: Iterable[Path]) -> list[Path]:
        """Those that this run wrote."""
        return sorted(path for path in paths if path.is_file() and path.stat().st_ctime_ns >= self.began)

    def read_reports(self, reports: Iterable[bytes]) -> None:
        for report in reports:
            try:
                cases = ElementTree.fromstring(report).iter("testcase")
            except ElementTree.ParseError as error:
                self.run.gap = f"a report is cut short or is no XML ({error})"
            else:
                for case in cases:
                    self._take(case)

    def _take(self, case: ElementTree.Element) -> None:
        holder, title = case.get("classname", ""), case.get("name", "")
        self._names[name := f"{holder}#{title}"] += 1
        name += f" #{self._names[name]}" * (self._names[name] > 1)
        fault = next((each for each in case if each.tag in ("failure", "error")), None)
        if fault is None:
            (self.run.passed if case.find("skipped") is None else self.run.skipped).add(name)
            return
        trace = (fault.text or "").strip()
        file = self.relative(given) if (given := case.get("file")) else self._file_of(holder)
        line = re.search(rf"{re.escape(Path(file).name)}(?::|\", line )(\d+)", trace)
        reason = fault.get("message") or trace or fault.get("type") or "it failed"
        # A fault in what sets a class up comes as a test with no name of its own.
        is_load = (
            title in ("", holder, "initializationError", "classMethod") or reason == "collection failure"
        )
        title = f"{holder.rpartition('.')[2]}.{title}".strip(".")
        number = int(line[1] if line else case.get("line") or 1)
        self.run.failures[name] = Failure(name, file, number, title, reason.split("\n")[0], is_load)

    def _file_of(self, holder: str) -> str:
        parts = holder.partition("$")[0].split(".")
        for stem in ("/".join(parts), "/".join(parts[:-1])):
            named = self._by_stem.get(stem.rpartition("/")[2], ())
            if found := [path for path in named if f"/{path}".rpartition(".")[0].endswith(f"/{stem}")]:
                return min(found, key=lambda path: not path.startswith(self.suite.folder))
        return holder if holder in self.job.files else self.suite.folder or "."

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.job.files:
            found.setdefault(path.rpartition("/")[2].rpartition(".")[0], []).append(path)
        return found


class Command(JUnitRunner):
    """It can't be told which tests are wanted, so it always runs them all."""

    name = "tests"

    def __init__(self, suite: Suite, job: Job) -> None:
        super().__init__(suite, job)
        self._report, self._output = self.scratch / "junit.xml", list[str]()

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        argv = [word.replace("{report}", str(self._report)) for word in self.suite.argv]
        # It may be Python, and must meet no stale bytecode either.
        return argv, {
            REPORT_VARIABLE: str(self._report),
            "PYTHONPYCACHEPREFIX": str(self.scratch / "bytecode"),
        }

    def read_line(self, line: str) -> None:
        if len(self._output) < _LONGEST_OUTPUT and (self._output or "<testsuite" in line):
            self._output.append(line)

    def finish(self, status: int, ending: str) -> None:
        reports = [path.read_bytes() for path in self._report_files()]
        printed = re.search(r"<testsuite.*</testsuites?>", "\n".join(self._output), re.DOTALL)
        self.read_reports(reports or ([printed[0].encode()] if printed else []))
        if not reports and not printed:
            self.run.gap = f"it wrote no JUnit XML to ${REPORT_VARIABLE} or in the project ({ending})"
        elif status < 0 or (status and not self.run.failures):
            self.run.gap = self.run.gap or f"its report does not explain how it ended ({ending})"

    def _report_files(self) -> list[Path]:
        if self.suite.report:
            names = glob.glob(self.suite.report, root_dir=self.cwd, recursive=True, include_hidden=True)
            return self.fresh(self.cwd / name for name in names)
        if self._report.exists():
            return sorted(self._report.glob("**/*.xml")) if self._report.is_dir() else [self._report]
        written = self.fresh(self.job.root / p for p in list_files(str(self.job.root)) if p.endswith(".xml"))
        self.run.wrote.update(self.relative(str(path)) for path in written if _is_report(path))
        return list(filter(_is_report, written))


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<testsuite" in file.read(1000)
