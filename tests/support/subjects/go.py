"""Go, on a small published module."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.checking.runner import Runner
from lidar_engine.source.tree import list_files
from support.checking import plan_of
from support.differential import Subject
from support.published import go_module


def sources():
    files = go_module("golang.org/x/sync@v0.21.0")
    return {path: text.decode() for path, text in files.items() if path.endswith((".go", ".mod"))}


def rows(run, passes=None):
    if passes is None:
        passes = run.outcome == "complete" and not run.diagnostics
    found = [(each.file, each.line, each.column, each.code, each.message) for each in run.diagnostics]
    return [*found, (f"passes: {passes}",), (run.outcome, *sorted(run.unreached))]


@contextmanager
def cold(project):
    """vet gives one error of a broken package. So go gives the verdict, and a new checker the errors."""
    [spec] = (spec for spec in plan_of(project).specs if spec.name == "go")

    def passes(verb):
        # With its index, which it uses for files that are two seconds old, go also parses ignored files.
        environ = os.environ | {"GODEBUG": "goindex=0"}
        done = subprocess.run(["go", verb, "./..."], cwd=project.root, env=environ, capture_output=True)
        return done.returncode == 0

    def check():
        snapshot = dict.fromkeys(spec.inputs.select(list_files(str(project.root))), "")
        with tempfile.TemporaryDirectory() as caches, ThreadPoolExecutor() as threads:
            runner = Runner(spec, project.root, Path(caches))
            run = threads.submit(anyio.run, runner.run, Job(snapshot, None, True, os.environ)).result()
        return rows(run, passes("vet") and passes("build"))

    yield check


SUBJECTS = {"go": Subject("go", sources, lambda projects, files: projects.plain(files), cold, rows)}
