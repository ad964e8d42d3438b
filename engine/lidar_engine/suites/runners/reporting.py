"""For the runners that load a reporter of ours. It reads an order, and appends one JSON event a line.

{"event": "plan", "count"}
{"event": "start" | "passed" | "skipped" | "failed", "id", "title", "file", "line", "reason", "isLoad"}
{"event": "end", "gap", "readThePresent"}
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lidar_engine.suites.model import Failure, Job, Runner, Suite

REPORTERS = Path(__file__).parent.with_name("reporters")


class ReportingRunner(Runner):
    def __init__(self, suite: Suite, job: Job) -> None:
        super().__init__(suite, job)
        self._events, self._read_to = self.scratch / "events", 0
        self._under_way: dict[str, Failure] = {}
        self._has_ended = False

    def reporter_variables(self) -> dict[str, str]:
        job, path = self.job, self.scratch / "order.json"
        order = {
            "events": str(self._events),
            "root": str(job.root),
            "original": str(job.original or ""),
            "ranks": {str(job.root / file): rank for rank, file in enumerate(job.order)},
            "only": [failure.id for failure in job.only],
        }
        path.write_text(json.dumps(order))
        return {"LIDAR_HARNESS_TEST_ORDER": str(path)}

    def wanted_files(self) -> list[str]:
        return sorted({str(self.job.root / failure.file) for failure in self.job.only})

    def catch_up(self) -> None:
        with suppress(FileNotFoundError), self._events.open("rb") as file:
            file.seek(self._read_to)
            whole = b"".join(file.read().rpartition(b"\n")[:2])
            self._read_to += len(whole)
            for line in whole.splitlines():
                self._take(json.loads(line))

    def finish(self, status: int, ending: str) -> None:
        self.catch_up()
        run = self.run
        if not self._has_ended:
            run.gap = f"it was cut short ({ending})"
            # Of several that ran side by side, a second try shows which one it was.
            for test in self._under_way.values():
                run.failures[test.id] = replace(test, reason=f"the runner ended here ({ending})")
        elif status and not run.failures and run.passed:
            run.gap = run.gap or f"no test failed, but the runner did ({ending})"

    def _take(self, event: dict[str, object]) -> None:
        kind, run = event["event"], self.run
        if kind == "plan":
            run.planned = int(str(event["count"]))
        elif kind == "end":
            self._has_ended, run.gap = True, str(event.get("gap") or "")
            run.read_the_present = bool(event.get("readThePresent"))
        elif kind in ("start", "failed"):
            test = Failure(
                name := str(event["id"]),
                self.relative(str(event.get("file") or ".")),
                max(int(str(event.get("line") or 1)), 1),
                str(event.get("title") or name),
                str(event.get("reason") or ""),
                bool(event.get("isLoad")),
            )
            if kind == "start":
                self._under_way[name] = test
            else:
                self._under_way.pop(name, None)
                run.failures.setdefault(name, test)
        else:
            self._under_way.pop(name := str(event["id"]), None)
            if not event.get("isLoad"):
                (run.passed if kind == "passed" else run.skipped).add(name)
