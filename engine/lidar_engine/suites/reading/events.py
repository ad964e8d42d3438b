"""Reads what our reporters write: a file for each call of a runner, with one JSON event a line.

begin    runner, call, folder     `runner` is empty for a worker, which reports only imports
plan     count
start, passed, skipped, failed    file, title, isLoad, isPart, causes: [{line, text}]
ended    file, title              a test that has no result of its own fails by its parts
go       said                     an event of `go test -json`
order    order, seed              what a repeat of this call needs
imports  modules                  each module's name -> its file
end      gap
"""

import json
from pathlib import Path
from typing import Any

from lidar_engine.suites.model import Cause
from lidar_engine.suites.reading.go import GoEvents
from lidar_engine.suites.reading.recording import Recorder


class EventReport:
    """Of one call of a runner."""

    def __init__(self, file: Path, recorder: Recorder) -> None:
        self._file, self._recorder, self._run = file, recorder, recorder.run
        self._read_to = 0
        self.runner = self._call = self._gap = ""
        self.modules: dict[str, str] = {}
        self._go = GoEvents(recorder)
        # The file and the title of each test that has begun and not ended -> its event.
        self._under_way: dict[tuple[str, str], dict[str, Any]] = {}
        self._has_ended = False

    @property
    def under_way(self) -> list[str]:
        return [f"{file} {title}".strip() for file, title in self._under_way]

    def catch_up(self) -> None:
        with self._file.open("rb") as file:
            file.seek(self._read_to)
            whole = b"".join(file.read().rpartition(b"\n")[:2])
        self._read_to += len(whole)
        for line in whole.splitlines():
            self._take(json.loads(line))

    def finish(self, ending: str) -> None:
        """`ending` says how the command ended."""
        if not self.runner:
            return
        self._run.reports += 1
        self._run.gap = self._run.gap or self._gap
        if not self._has_ended:
            self._run.gap = f"it was cut short ({ending})"
            for event in list(self._under_way.values()):
                cause = {"line": event.get("line"), "text": "the runner ended here"}
                self._take_test({**event, "event": "failed", "causes": [cause]})

    def _take(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "begin":
                self.runner, self._call = event["runner"], event["call"]
            case "plan":
                self._run.planned += event["count"]
            case "go":
                self._go.take(event["said"])
            case "order":
                order = self._run.orders.setdefault(self._call, {"order": []})
                order["order"] += event.get("order", ())
                order |= {"seed": event["seed"]} if "seed" in event else {}
            case "imports":
                self.modules |= event["modules"]
            case "end":
                self._has_ended, self._gap = True, self._recorder.without_root(event.get("gap") or "")
            case _:
                self._take_test(event)

    def _take_test(self, event: dict[str, Any]) -> None:
        kind, file, title = event["event"], self._recorder.relative(event["file"]), event["title"]
        if kind == "start":
            self._under_way[file, title] = event
            return
        had_no_result = self._under_way.pop((file, title), None) is not None
        if kind == "ended" and had_no_result:
            self._recorder.failed_by_its_parts(file, title)
        elif kind == "failed":
            causes = [Cause(each["text"], max(each.get("line") or 1, 1)) for each in event["causes"]]
            self._recorder.failed(file, title, file, causes, is_load=bool(event.get("isLoad")))
        elif kind != "ended" and not event.get("isLoad"):
            self._recorder.ended(kind, file, title, is_part=bool(event.get("isPart")))
