"""Reads JUnit XML: Maven's, Gradle's, and what a command of the config's writes."""

import glob
import posixpath
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from lidar_engine.core.stamps import CLOCK_SLACK
from lidar_engine.source.tree import list_files
from lidar_engine.suites.model import Cause, Suite
from lidar_engine.suites.reading.recording import Recorder
from lidar_engine.suites.reporting import REPORT_VARIABLE, report_file

_REPORTS_BESIDE = {
    "pom.xml": "target/*-reports/TEST-*.xml",
    "build.gradle": "build/test-results/**/TEST-*.xml",
    "build.gradle.kts": "build/test-results/**/TEST-*.xml",
}
# A fault in what sets a class up comes as a test with no name of its own.
_LOAD_TITLES = ("", "initializationError", "classMethod")


class JUnitReports:
    def __init__(self, suite: Suite, recorder: Recorder) -> None:
        self._suite, self._recorder, self._run, self._job = suite, recorder, recorder.run, recorder.job
        self._folder = self._job.root / suite.command.folder
        self._began = time.time_ns() - CLOCK_SLACK

    def finish(self, output: Sequence[str], ending: str) -> None:
        """A command's own XML is passed over if our reporters have told of the same tests."""
        reports = [path.read_bytes() for path in self._of_build_tools()]
        if self._suite.command.is_configured and not reports:
            own = [path.read_bytes() for path in self._of_command()] or _printed(output)
            is_promised = self._suite.report or any("{report}" in word for word in self._suite.command.argv)
            if not self._run.reports:
                reports = own
            if is_promised and not own and not self._run.reports:
                self._run.gap = f"it wrote no JUnit XML to ${REPORT_VARIABLE} or in the project ({ending})"
        self._run.reports += bool(reports)
        for report in reports:
            try:
                cases = ElementTree.fromstring(report).iter("testcase")
            except ElementTree.ParseError as error:
                self._run.gap = f"a report is cut short or is no XML ({error})"
            else:
                for case in cases:
                    self._take(case)

    def _of_build_tools(self) -> list[Path]:
        places = (posixpath.split(path) for path in self._job.files)
        patterns = {(folder, _REPORTS_BESIDE[name]) for folder, name in places if name in _REPORTS_BESIDE}
        return self._fresh(
            path for folder, pattern in patterns for path in (self._job.root / folder).glob(pattern)
        )

    def _of_command(self) -> list[Path]:
        given, root = report_file(self._job), self._job.root
        if given.exists() and not self._suite.report:
            return sorted(given.glob("**/*.xml")) if given.is_dir() else [given]
        if self._suite.report:
            names = glob.glob(self._suite.report, root_dir=self._folder, recursive=True, include_hidden=True)
            written = self._fresh(self._folder / name for name in names)
        else:
            every = self._fresh(root / path for path in list_files(str(root)) if path.endswith(".xml"))
            written = list(filter(_is_report, every))
        self._run.wrote.update(self._recorder.relative(str(path)) for path in written)
        return written

    def _fresh(self, paths: Iterable[Path]) -> list[Path]:
        """Those that this run wrote."""
        return sorted(path for path in paths if path.is_file() and path.stat().st_ctime_ns >= self._began)

    def _take(self, case: ElementTree.Element) -> None:
        holder, name = case.get("classname", ""), case.get("name", "")
        package, _, own_class = holder.rpartition(".")
        title = f"{own_class}.{name}".strip(".")
        fault = next((each for each in case if each.tag in ("failure", "error")), None)
        if fault is None:
            self._recorder.ended("passed" if case.find("skipped") is None else "skipped", package, title)
            return
        trace = (fault.text or "").strip()
        given = case.get("file")
        file = self._recorder.relative(str(self._folder / given)) if given else self._file_of(holder)
        line = re.search(rf"{re.escape(Path(file).name)}(?::|\", line )(\d+)", trace)
        message, kind = (
            fault.get("message") or trace.partition("\n")[0],
            fault.get("type", "").rpartition(".")[2],
        )
        text = message if kind in message else f"{kind}: {message}"
        is_load = name in (*_LOAD_TITLES, holder) or message == "collection failure"
        cause = Cause(text or "it failed", int(line[1] if line else case.get("line") or 1))
        self._recorder.failed(package, title, file, [cause], is_load=is_load)

    def _file_of(self, holder: str) -> str:
        parts, folder = holder.partition("$")[0].split("."), self._suite.command.folder
        for stem in ("/".join(parts), "/".join(parts[:-1])):
            if found := self._recorder.files_named(stem):
                return min(found, key=lambda path: not path.startswith(folder))
        return holder if holder in self._job.files else folder or "."


def _printed(output: Sequence[str]) -> list[bytes]:
    text = "\n".join(output)
    start, end = text.find("<testsuite"), text.rfind("</testsuite")
    return [text[start : text.find(">", end) + 1].encode()] if 0 <= start < end else []


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<testsuite" in file.read(1000)
