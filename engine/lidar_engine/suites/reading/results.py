"""Gathers a run's results from all that a test command reports and prints."""

import os
from collections import deque

from lidar_engine.process import Finished
from lidar_engine.suites.model import Suite, SuiteJob, SuiteRun
from lidar_engine.suites.reading.cargo import CargoOutput
from lidar_engine.suites.reading.events import EventReport
from lidar_engine.suites.reading.foreign import why_foreign
from lidar_engine.suites.reading.junit import JUnitReports
from lidar_engine.suites.reading.recording import Recorder
from lidar_engine.suites.reading.status import judge_status

_KEPT_CHARACTERS = 16 * 1024 * 1024


class Results:
    def __init__(self, suite: Suite, job: SuiteJob, run: SuiteRun) -> None:
        self._suite, self._job, self._run = suite, job, run
        self._recorder = Recorder(job, run)
        self._reports: dict[str, EventReport] = {}
        self._junit = JUnitReports(suite, self._recorder)
        has_rust = any(path.endswith("Cargo.toml") for path in job.files)
        self._cargo = CargoOutput(self._recorder) if has_rust else None
        # The end of the output, where runners sum up.
        self._output, self._size = deque[str](), 0

    def read_line(self, line: str) -> None:
        """Of the output, both streams together."""
        if self._cargo:
            self._cargo.read_line(line)
        if line.strip():
            self._output.append(self._recorder.without_root(line))
            self._size += len(self._output[-1])
        while self._size > _KEPT_CHARACTERS:
            self._size -= len(self._output.popleft())

    def catch_up(self) -> None:
        folder = self._job.scratch / "events"
        for name in sorted(os.listdir(folder)):
            if name not in self._reports:
                self._reports[name] = EventReport(folder / name, self._recorder)
            self._reports[name].catch_up()

    def under_way(self) -> list[str]:
        """The tests that have begun and not ended."""
        return [name for report in self._reports.values() for name in report.under_way]

    def finish(self) -> None:
        """The command has ended by itself. It blocks."""
        run, output = self._run, list(self._output)
        ending = Finished(run.status or 0, "\n".join(output[-3:]).encode(errors="replace"), b"").describe()
        self.catch_up()
        for report in self._reports.values():
            report.finish(ending)
        if self._cargo:
            self._cargo.finish()
        self._junit.finish(output, ending)
        judge_status(self._suite, self._job, run, output)

        modules = {name: file for report in self._reports.values() for name, file in report.modules.items()}
        if why := why_foreign(self._job, modules):
            run.gap, run.is_foreign = why, True
