"""A pytest plug-in: orders and selects the tests, and reports each one."""

from __future__ import annotations

import os
from typing import Any

import pytest
from lidar_harness_events import VARIABLE, Events


def pytest_configure(config: Any) -> None:
    in_worker = getattr(config, "workerinput", None)
    if path := in_worker[VARIABLE] if in_worker else os.environ.pop(VARIABLE, ""):
        config.pluginmanager.register(Sorter(events := Events(path)))
        if not in_worker:
            config.pluginmanager.register(Reporter(events, str(config.rootpath)))


class Sorter:
    def __init__(self, events: Events) -> None:
        self._events = events

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[VARIABLE] = self._events.path

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        if only := self._events.only:
            items[:] = [item for item in items if item.nodeid in only or item.nodeid.split("::")[0] in only]
        # A plug-in may have put them in an order that they need.
        elif not any(
            item.get_closest_marker(name) for item in items for name in ("order", "run", "dependency")
        ):
            root = str(config.rootpath)
            items.sort(key=lambda item: self._events.rank(os.path.join(root, item.nodeid.split("::")[0])))


class Reporter:
    def __init__(self, events: Events, root: str) -> None:
        self._events, self._root = events, root
        self._outcomes: dict[str, str] = {}
        self._exited = ""

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.File):
            self._send("start", collector.nodeid, isLoad=True)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._send("failed", report.nodeid, isLoad=True, **self._cause(report))
        elif "::" not in report.nodeid:
            self._send("passed", report.nodeid, isLoad=True)

    def pytest_collection_finish(self, session: Any) -> None:
        self._events.send("plan", count=len(session.items))

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        self._send("start", nodeid, line=(location[1] or 0) + 1)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._outcomes[report.nodeid] = "failed"
            self._send("failed", report.nodeid, **self._cause(report))
        elif report.when == "call" and report.passed:
            self._outcomes.setdefault(report.nodeid, "passed")
        elif (
            report.when == "teardown"
            and (outcome := self._outcomes.pop(report.nodeid, "skipped")) != "failed"
        ):
            self._send(outcome, report.nodeid)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        stopped = session.shouldstop or session.shouldfail or exitstatus not in (0, 1, 5)
        self._events.end(
            self._exited or (f"it stopped early (exit status {int(exitstatus)})" if stopped else "")
        )

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """`pytest.exit` may give any status, 0 too."""
        self._exited = f"it stopped early ({excinfo.exconly()})"

    def _send(self, event: str, nodeid: str, **fields: Any) -> None:
        path, _, name = nodeid.partition("::")
        self._events.send(event, id=nodeid, title=name or path, file=os.path.join(self._root, path), **fields)

    def _cause(self, report: Any) -> dict[str, Any]:
        path, problem = os.path.join(self._root, report.nodeid.split("::")[0]), report.longrepr
        entries = getattr(getattr(problem, "reprtraceback", None), "reprentries", ())
        places = [getattr(entry, "reprfileloc", None) for entry in entries]
        lines = [each.lineno for each in places if each and os.path.abspath(each.path) == path]
        crash, text = getattr(problem, "reprcrash", None), str(problem).strip().splitlines() or [""]
        explained = [line[1:].strip() for line in text if line.startswith("E ")]
        reason = crash.message.strip().split("\n")[0] if crash else (explained or text)[-1]
        own_line = (getattr(report, "location", None) or (None, 0))[1] or 0
        return {"line": lines[-1] if lines else own_line + 1, "reason": reason}
