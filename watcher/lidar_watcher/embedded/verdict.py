"""What a check found, and whether that is the whole truth."""

from dataclasses import dataclass, field

from lidar_engine.checking.trust import Condition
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
        """A built-in checker's warnings never do."""
        built_in = {row["name"] for row in self.checkers if row.get("builtIn")}
        return any(
            row["severity"] == "error" or (fail_on == "warning" and row["checker"] not in built_in)
            for row in self.errors
        )

    def all_doubts(self, failing: bool) -> list[str]:
        """Why we could not tell. Errors that fail the check anyway settle what a partial run leaves open."""
        if not self.checkers:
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
        return [*map(_describe, untold), *self.notes]


def _describe(row: CheckerRow) -> str:
    what = {"partial": "stopped early", "running": "did not finish"}.get(row["state"], "failed")
    return f"{row['name']} {what}: {row['message']}".removesuffix(": ")
