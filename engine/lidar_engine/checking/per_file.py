"""Results of a linter that judges each file by itself, so that after an edit it need lint only that file."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence, Set
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from lidar_engine.checking.checker import Job, run_of
from lidar_engine.core.model import Diagnostic, Run, Snapshot

# More files than this are not named on a command line.
MOST_NAMED = 200


class PerFileResults:
    """The last run over all files, kept up to date by runs over a few."""

    def __init__(self, cache: Path, why_partial: str) -> None:
        """`why_partial` is the message of a run with a syntax error, with {} for the first such file."""
        self._cache, self._why_partial = cache, why_partial
        self._last: Run | None = None
        self._snapshot: Snapshot = {}

    def keep(self, job: Job, whole: Run) -> None:
        self._last, self._snapshot = whole, job.snapshot
        # The self-audit looks at a checker only if its cache folder is not empty.
        (self._cache / "keeps-results").touch()

    def edited_files(self, job: Job) -> frozenset[str]:
        """The files to lint if the job has nothing but edits to files that were linted. Else empty.

        A file that the linter passed over must not be named, since that may override its ignore rules.
        """
        if self._last is None or self._last.checked is None:
            return frozenset()
        if job.changed is None or job.environment_changed or job.follows_dirty_run:
            return frozenset()
        for path in job.changed:
            if path not in self._last.checked or path not in self._snapshot or path not in job.snapshot:
                return frozenset()
        return job.changed

    def amend(self, part: Run, files: Set[str]) -> Run | None:
        """The whole result, with `files` as `part` has them. None if `part` is no report on just those."""
        assert self._last is not None
        if part.outcome == "failed" or any(found.file not in files for found in part.diagnostics):
            return None
        diagnostics = list(self._last.diagnostics)
        for file in files:
            diagnostics[_span(diagnostics, file)] = part.diagnostics[_span(part.diagnostics, file)]
        unreached = (self._last.unreached - files) | part.unreached
        run = run_of([], self._last.reads, self._why_partial, unreached)
        self._last = replace(run, diagnostics=tuple(diagnostics), checked=self._last.checked)
        return self._last


def _span(diagnostics: Sequence[Diagnostic], file: str) -> slice:
    """Where a file's diagnostics stand in a sorted list. It takes no look at each of the others."""
    by_file = attrgetter("file")
    return slice(bisect_left(diagnostics, file, key=by_file), bisect_right(diagnostics, file, key=by_file))
