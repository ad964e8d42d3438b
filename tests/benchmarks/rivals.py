"""The other ways to learn of an error after a save. Each is a context that gives a `check()`."""

import re
import subprocess
import tempfile
from contextlib import contextmanager

import psutil

from support.node_projects import run_tool


@contextmanager
def command(project, program, *arguments):
    """`check()` returns all that the command printed."""
    yield lambda expect=None: run_tool(project, program, *arguments).stdout


@contextmanager
def command_with_cache(project, program, *arguments):
    """The last argument is the flag that takes the cache file."""
    with (
        tempfile.TemporaryDirectory() as cache,
        command(project, program, *arguments, f"{cache}/state") as check,
    ):
        check()
        yield check


@contextmanager
def tsc_watch(project):
    argv = [project.root / "node_modules/.bin/tsc", "--noEmit", "--watch", "--pretty", "false"]
    watcher = subprocess.Popen(argv, cwd=project.root, stdout=subprocess.PIPE, encoding="utf-8")

    def check(expect=lambda report: True):
        """A report does not say which edit it covers, so this waits for one that is as expected."""
        report = ""
        for line in watcher.stdout:
            report += line
            if re.search(r"Found \d+ errors?\.", line):
                if expect(report):
                    return report
                report = ""
        raise AssertionError("tsc --watch ended")

    try:
        check()
        yield check
    finally:
        for process in (*psutil.Process(watcher.pid).children(recursive=True), watcher):
            process.kill()
        watcher.communicate()
