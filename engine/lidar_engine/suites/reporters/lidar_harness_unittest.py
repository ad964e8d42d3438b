"""Reports each test of unittest's own runner, which Django's and most others build on."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import lidar_harness_events
from lidar_harness_events import Events, restore_variables

_LONGEST_TEXT = 100_000


def attach(runner_module: Any) -> None:
    plain_run = runner_module.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        # It may be called by a test, or for a second suite once the first has ended.
        if lidar_harness_events.is_claimed:
            return plain_run(runner, suite)
        events = Events("unittest")
        restore_variables()
        make_result = runner._makeResult
        runner._makeResult = lambda: _reporting(make_result(), events)
        runner.failfast = False  # an old failure would keep other tests from running
        events.send("plan", count=suite.countTestCases())
        result = plain_run(runner, suite)
        events.send_imports()
        events.send("end", gap="it stopped early" if result.shouldStop else "")
        lidar_harness_events.is_claimed = False
        return result

    runner_module.TextTestRunner.run = run


def _reporting(result: Any, events: Events) -> Any:
    def follow(method: str, send: Callable[..., None]) -> None:
        plain = getattr(result, method)

        def both(test: Any, *rest: Any) -> Any:
            send(test, *rest)
            return plain(test, *rest)

        setattr(result, method, both)

    def failed(test: Any, error: Any = None) -> None:
        fields = _described(test)
        events.send("failed", causes=[_cause(error, fields)], **fields)

    def subtest_ended(_: Any, subtest: Any, error: Any) -> None:
        if error:
            failed(subtest, error)
        else:
            events.send("passed", **_described(subtest))

    follow("startTest", lambda test: events.send("start", **_described(test)))
    follow("stopTest", lambda test: events.send("ended", **_described(test)))
    follow("addSuccess", lambda test: events.send("passed", **_described(test)))
    follow("addSubTest", subtest_ended)
    for method in ("addSkip", "addExpectedFailure"):
        follow(method, lambda test, _: events.send("skipped", **_described(test)))
    for method in ("addError", "addFailure", "addUnexpectedSuccess"):
        follow(method, failed)
    return result


def _described(test: Any) -> dict[str, Any]:
    name, owner = test.id(), getattr(test, "test_case", test)
    module, is_load = type(owner).__module__, type(test).__name__ == "_FailedTest"
    if is_load:
        name = module = test._testMethodName
    elif type(test).__name__ == "_ErrorHolder":  # "setUpClass (module.Class)"
        name = name.partition("(")[2].rstrip(")")
        module, is_load = name if name in sys.modules else name.rpartition(".")[0], True
    elif module == "doctest":
        module = test._dt_test.globs.get("__name__", "")
    file = getattr(sys.modules.get(module), "__file__", None) or _source_of(module)
    title = name[len(module) + 1 :] if name.startswith(module) else name
    return {"title": title, "file": os.path.abspath(file), "isLoad": is_load, "isPart": owner is not test}


def _source_of(module: str) -> str:
    paths = (os.path.join(folder, *module.split(".")) + ".py" for folder in sys.path)
    return next(filter(os.path.exists, paths), module)


def _cause(error: Any, test: dict[str, Any]) -> dict[str, Any]:
    if not error:
        return {"text": "it passed unexpectedly"}
    frames = traceback.extract_tb(error[2])
    lines = [frame.lineno for frame in frames if os.path.abspath(frame.filename) == test["file"]]
    text = "".join(traceback.format_exception_only(*error[:2])).strip()
    if "Failed to import test module" in text:
        text = text.rpartition("\n")[2]
    return {"line": lines[-1] if lines else 1, "text": text[:_LONGEST_TEXT]}
