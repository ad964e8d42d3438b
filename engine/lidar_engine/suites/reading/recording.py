"""Enters tests' results in a run, in terms that are the same for any copy of the tree."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from lidar_engine.core.masking import mask
from lidar_engine.core.text import read_source
from lidar_engine.suites.model import Cause, Failure, SuiteJob, SuiteRun

_LONGEST_STATEMENT = 500
_LONGEST_TEXT = 100_000
_MOST_CAUSES = 200


class Recorder:
    def __init__(self, job: SuiteJob, run: SuiteRun) -> None:
        self.job, self.run = job, run
        self._lines: dict[str, list[str]] = {}

    def relative(self, path: str) -> str:
        return os.path.relpath(self.job.root / path, self.job.root)

    def without_root(self, text: str) -> str:
        return text.replace(f"{self.job.root}/", "").replace(str(self.job.root), ".")

    def statement_at(self, file: str, line: int) -> str:
        if file not in self._lines:
            self._lines[file] = (read_source(self.job.root / file) or "").split("\n")
        return "".join(self._lines[file][line - 1 : line]).strip()[:_LONGEST_STATEMENT]

    def files_named(self, ending: str) -> list[str]:
        """The project's files whose paths end so, without their extension."""
        named = self._by_stem.get(ending.rpartition("/")[2], ())
        return [path for path in named if f"/{path}".rpartition(".")[0].endswith(f"/{ending}")]

    def ended(self, outcome: str, holder: str, title: str, *, is_part: bool = False) -> None:
        """For a test that passed or was skipped. `holder` is its file or package."""
        name = self._new_id(holder, title, is_part)
        (self.run.passed if outcome == "passed" else self.run.skipped).add(name)

    def failed_by_its_parts(self, holder: str, title: str) -> None:
        self._new_id(holder, title, True)

    def failed(
        self, holder: str, title: str, file: str, causes: Sequence[Cause], *, is_load: bool = False
    ) -> None:
        placed = tuple(
            replace(cause, text=self._kept(cause.text), statement=mask(self.statement_at(file, cause.line)))
            for cause in causes[:_MOST_CAUSES] or [Cause("it failed")]
        )
        name = self._new_id(holder, title, False)
        self.run.failures[name] = Failure(name, file, self._kept(title or holder), placed, is_load)

    def _kept(self, text: str) -> str:
        """A run is stored, so it holds no secret."""
        return mask(self.without_root(text[:_LONGEST_TEXT]))

    def _new_id(self, holder: str, title: str, is_part: bool) -> str:
        name = self.run.new_id(self._kept(f"{holder} {title}".strip()))
        if is_part:
            self.run.uncounted.add(name)
        return name

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.job.files:
            found.setdefault(path.rpartition("/")[2].rpartition(".")[0], []).append(path)
        return found
