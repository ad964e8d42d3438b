"""Turns a run into what is kept of it: each file's errors, with the text that they were found in."""

from collections.abc import Callable, Mapping
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from lidar_engine.core.model import Run
from lidar_engine.core.text import read_source
from lidar_engine.delta.evidence import FileReport


def file_reports(
    run: Run,
    root: Path,
    is_excluded: Callable[[str], object],
    earlier: Mapping[str, FileReport] = {},
    is_unchanged: Callable[[str], bool] = lambda path: False,
) -> dict[str, FileReport]:
    """It reads the files, so it blocks. A report that equals its `earlier` one is that very object."""
    reports: dict[str, FileReport] = {}
    for path, found in groupby(run.diagnostics, key=attrgetter("file")):
        if not is_excluded(path):
            known, errors = earlier.get(path), tuple(found)
            text = known.text if known and is_unchanged(path) else read_source(root / path) or ""
            is_same = known is not None and known.text == text and known.diagnostics == errors
            reports[path] = known if known and is_same else FileReport(text, errors)
    return reports
