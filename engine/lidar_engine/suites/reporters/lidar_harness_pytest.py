"""A pytest plug-in that reports each test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import atexit
import os
from typing import Any

import lidar_harness_events
import pytest
from lidar_harness_events import Events, restore_variables

_LONGEST_TEXT = 100_000
# pytest-xdist's own variable may be inherited from whatever started the command.
_IN_WORKER = "LIDAR_HARNESS_PYTEST_WORKER"


def pytest_addhooks(pluginmanager: Any) -> None:
    if lidar_harness_events.is_claimed:
        return
    if os.environ.pop(_IN_WORKER, None):
        pluginmanager.register(Worker(Events("")), "lidar-harness")
    else:
        os.environ[_IN_WORKER] = "1"
        pluginmanager.register(Reporter(Events("pytest")), "lidar-harness")


class Worker:
    """In a process of pytest-xdist. The tests' results reach the main process anyway."""

    def __init__(self, events: Events) -> None:
        self._events = events
        restore_variables()

    def pytest_sessionfinish(self) -> None:
        self._events.send_imports()


class Reporter:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._root = ""
        self._order: list[str] = []
        self._outcomes: dict[str, str] = {}
        self._gap = "it ended before it collected any test"
        self._was_interrupted = False
        atexit.register(lambda: events.send("end", gap=self._gap))

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        # With these, an old failure would keep other tests from running.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.option.lf = config.option.stepwise = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # No earlier, since workers need them.
        restore_variables()
        os.environ.pop(_IN_WORKER, None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Any:
        yield
        ranks = {name: rank for rank, name in enumerate(self._events.first_run.get("order", ()))}
        items.sort(key=lambda item: ranks.get(item.nodeid, len(ranks)))

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.File):
            self._send("start", collector.nodeid, isLoad=True)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._send("failed", report.nodeid, isLoad=True, causes=[self._cause(report)])
        elif report.skipped:
            self._send("skipped", report.nodeid)
        elif "::" not in report.nodeid:
            self._send("passed", report.nodeid, isLoad=True)

    def pytest_collection_finish(self, session: Any) -> None:
        self._events.send("plan", count=len(session.items))

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        self._order.append(nodeid)
        self._send("start", nodeid, line=(location[1] or 0) + 1)

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid
        # pytest 9's own subtests, and those of the plug-in before it.
        describe = getattr(report, "_sub_test_description", None) or getattr(
            report, "sub_test_description", None
        )
        if describe:
            self._report_subtest(report, f"{name} {describe()}")
        elif report.failed and self._outcomes.get(name) == "failed":
            self._send("failed", f"{name} ({report.when})", causes=[self._cause(report)])
        elif report.failed:
            self._outcomes[name] = "failed"
            # Its failed subtests have been reported.
            is_sum = isinstance(report.longrepr, str) and report.longrepr.startswith("contains ")
            self._send("ended" if is_sum else "failed", name, causes=[self._cause(report)])
        elif report.when == "call" and report.passed:
            self._outcomes.setdefault(name, "passed")
        elif report.when == "teardown" and report.outcome != "rerun":
            outcome = self._outcomes.pop(name, "skipped")
            if outcome != "failed":
                self._send(outcome, name)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if not self._was_interrupted:
            has_stopped = session.shouldstop or session.shouldfail or exitstatus not in (0, 1, 5)
            self._gap = f"it stopped early (exit status {int(exitstatus)})" if has_stopped else ""
        self._events.send("order", order=self._order)
        self._events.send_imports()
        self._events.send("end", gap=self._gap)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """`pytest.exit` may give any status, 0 too."""
        self._was_interrupted = True
        self._gap = f"it stopped early ({excinfo.exconly()})"

    def _report_subtest(self, report: Any, name: str) -> None:
        causes = [self._cause(report)] if report.failed else []
        self._send(report.outcome, name, isPart=True, causes=causes)

    def _send(self, event: str, nodeid: str, **fields: Any) -> None:
        path, _, name = nodeid.partition("::")
        self._events.send(event, title=name, file=os.path.join(self._root, path), **fields)

    def _cause(self, report: Any) -> dict[str, Any]:
        path, problem = os.path.join(self._root, report.nodeid.split("::")[0]), report.longrepr
        entries = getattr(getattr(problem, "reprtraceback", None), "reprentries", ())
        places = [getattr(entry, "reprfileloc", None) for entry in entries]
        lines = [each.lineno for each in places if each and os.path.abspath(each.path) == path]
        crash = getattr(problem, "reprcrash", None)
        if crash and not lines and crash.path == path:
            lines = [crash.lineno]  # `--tb=line` and `--tb=no` keep no entries
        own_line = (getattr(report, "location", None) or (None, 0))[1] or 0
        text = crash.message if crash and report.when != "collect" else _explanation(str(problem))
        return {"line": lines[-1] if lines else own_line + 1, "text": text[:_LONGEST_TEXT]}


def _explanation(printed: str) -> str:
    """Of a failure that pytest has only as text: the last error in it, and then where that was raised."""
    lines = printed.strip().splitlines() or [""]
    explained = [line[1:].strip() for line in lines if line.startswith("E ")]
    errors = [
        at for at, line in enumerate(explained) if line.partition(":")[0].endswith(("Error", "Exception"))
    ]
    if not errors:
        return "\n".join(explained or lines[-12:])
    places = [line for line in explained[: errors[-1]] if line.startswith("File ")]
    return "\n".join([*explained[errors[-1] :], *places[-1:]])
