"""Runs `-m unittest ...` or `manage.py test ...`, and reports each test.

It changes unittest's own classes, so that a project's or Django's subclasses report too.
"""

from __future__ import annotations

import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

from lidar_harness_events import VARIABLE, Events

events = Events(os.environ.pop(VARIABLE))
is_django = sys.argv[1] != "-m"
plain_run = unittest.TextTestRunner.run


def flattened(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from flattened(test) if isinstance(test, unittest.TestSuite) else [test]


def described(test: Any) -> dict[str, Any]:
    name, is_load = test.id(), type(test).__name__ in ("_FailedTest", "ModuleImportFailure")
    module = type(test).__module__
    if is_load:
        name = module = test._testMethodName
    elif not isinstance(test, unittest.TestCase):  # "setUpClass (module.Class)"
        name = name.partition("(")[2].rstrip(")")
        module, is_load = name if name in sys.modules else name.rpartition(".")[0], True
    file = getattr(sys.modules.get(module), "__file__", None) or source_of(module)
    return {"id": name, "title": name[len(module) + 1 :] or name, "file": file, "isLoad": is_load}


def source_of(module: str) -> str:
    paths = (os.path.join(folder, *module.split(".")) + ".py" for folder in sys.path)
    return next(filter(os.path.exists, paths), ".")


def is_wanted(test: Any) -> bool:
    name = described(test)["id"]
    return not events.only or any(name == each or name.startswith(f"{each}.") for each in events.only)


def report_on(result: Any) -> None:
    def follow(method: str, send: Any) -> None:
        plain = getattr(result, method)

        def both(test: Any, *rest: Any) -> Any:
            send(test, *rest)
            return plain(test, *rest)

        setattr(result, method, both)

    def failed(test: Any, error: Any = None) -> None:
        fields = described(test)
        frames = traceback.extract_tb(error[2]) if error else []
        lines = [frame.lineno for frame in frames if frame.filename == fields["file"]]
        words = "".join(traceback.format_exception_only(*error[:2])) if error else "it passed unexpectedly"
        reason = words.strip().split("\n")[-1 if type(test).__name__ == "_FailedTest" else 0]
        events.send("failed", line=lines[-1] if lines else 1, reason=reason, **fields)

    follow("startTest", lambda test: events.send("start", **described(test)))
    follow("addSuccess", lambda test: events.send("passed", **described(test)))
    follow("addSubTest", lambda test, _, error: failed(test, error) if error else None)
    for method in ("addSkip", "addExpectedFailure"):
        follow(method, lambda test, _: events.send("skipped", id=test.id()))
    for method in ("addError", "addFailure", "addUnexpectedSuccess"):
        follow(method, failed)


def run(self: Any, suite: Any) -> Any:
    unittest.TextTestRunner.run = plain_run  # type: ignore[method-assign]  # a test may run a suite of its own
    tests = list(filter(is_wanted, flattened(suite)))
    if not is_django:  # whose order keeps tests that empty the database last
        tests.sort(key=lambda test: events.rank(described(test)["file"]))
    # A suite of another class may do more than run its tests.
    is_plain = type(suite) is unittest.TestSuite and all(
        type(each) is unittest.TestSuite or isinstance(each, unittest.TestCase) for each in suite
    )
    make_result = self._makeResult

    def reporting_result() -> Any:
        report_on(result := make_result())
        return result

    self._makeResult, self.failfast = reporting_result, False
    events.send("plan", count=len(tests))
    result = plain_run(self, unittest.TestSuite(tests) if is_plain else suite)
    events.end("it stopped early" if result.shouldStop else "")
    return result


unittest.TextTestRunner.run = run  # type: ignore[method-assign, assignment]
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[1])) if is_django else os.getcwd()
if is_django:
    sys.argv = sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    sys.argv = sys.argv[2:]
    runpy.run_module("unittest", run_name="__main__", alter_sys=True)
