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
    """Returns each file's report, and reuses the `earlier` object where that is equal. Blocks."""
    reports: dict[str, FileReport] = {}
    for path, found in groupby(run.diagnostics, key=attrgetter("file")):
        if is_excluded(path):
            continue
        errors = tuple(found)
        known = earlier.get(path)
        text = known.text if known and is_unchanged(path) else read_source(root / path) or ""
        if known and known.text == text and known.diagnostics == errors:
            reports[path] = known
        else:
            reports[path] = FileReport(text, errors)
    return reports
