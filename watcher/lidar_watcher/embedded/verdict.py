"""What a check found, and whether that is the whole truth."""

from dataclasses import dataclass, field

from lidar_engine.checking.trust import Condition
from lidar_engine.core.notices import CheckNotRun
from lidar_engine.report.notices import describe
from lidar_watcher.protocol.answers import CheckerRow, ErrorRow

NO_CHECKER = "no checker was found in this project; `lidar-harness doctor` says how to add one"


@dataclass(slots=True)
class Verdict:
    errors: list[ErrorRow]
    checkers: list[CheckerRow]
    # Set by `--since`, which judges for itself what a partial run may hide.
    compared: bool = False
    older: int = 0
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The checkers whose partial runs are among the doubts.
    explained: set[str] = field(default_factory=set)

    def fails(self, fail_on: str) -> bool:
        """The warnings of a built-in checker, of a guess and of a CI check never do."""
        advising = {
            row["name"] for row in self.checkers if not {"builtIn", "guess", "origin"}.isdisjoint(row)
        }
        return any(
            row["severity"] == "error" or (fail_on == "warning" and row["checker"] not in advising)
            for row in self.errors
        )

    def all_doubts(self, failing: bool) -> list[str]:
        """Why we could not tell. Errors that fail the check anyway settle what a partial run leaves open."""
        if all(row["state"] == "not run" for row in self.checkers):
            return [NO_CHECKER]
        return [*map(_describe, self.unfinished(excuse_partial=failing or self.compared)), *self.doubts]

    def unfinished(self, *, excuse_partial: bool = False) -> list[CheckerRow]:
        """Every file is in question here, so a partial run has missed some."""
        return [
            row
            for row in self.checkers
            if not Condition("", row["state"], "", row["state"] == "partial" and not excuse_partial).finished
        ]

    def all_notes(self, failing: bool) -> list[str]:
        """With the partial runs that are no doubt."""
        doubted = {row["name"] for row in self.unfinished(excuse_partial=failing or self.compared)}
        partial = [row for row in self.checkers if row["state"] == "partial"]
        untold = [row for row in partial if row["name"] not in doubted | self.explained]
        not_run = [row for row in self.checkers if not row.get("guess") and _why_not_run(row)]
        named = (
            describe(CheckNotRun(row["name"], row.get("origin", "detected"), _why_not_run(row)))
            for row in not_run
        )
        return [*map(_describe, untold), *self.notes, *named]


def _why_not_run(row: CheckerRow) -> str:
    return Condition("", row["state"], row["message"], is_for_stop="origin" in row).why_not_run


def _describe(row: CheckerRow) -> str:
    what = {"partial": "stopped early", "running": "did not finish", "waiting": "did not finish"}.get(
        row["state"], "failed"
    )
    return f"{row['name']} {what}: {row['message']}".removesuffix(": ")
