"""Tells the errors that commits brought from those that exist only where they meet the work here."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from lidar_engine.core.model import SavedTree
from lidar_engine.delta.evidence import Incoming, Update
from lidar_engine.delta.session import Session
from lidar_engine.git.command import GitError
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.sessions.starts import StartChecks, Starts

# After more moves than this between two answers, all that came in is taken at its word.
_MOST_COMMITS = 4


class Merges:
    """One session's runs on the commits that came in."""

    def __init__(self) -> None:
        self._checks: dict[str, StartChecks] = {}

    def hold_up(self, checkers: Collection[WarmChecker]) -> bool:
        return any(checks.hold_up(checkers) for checks in self._checks.values())

    async def explain(
        self, update: Update, session: Session, checker: WarmChecker, assigned: CheckerSet, starts: Starts
    ) -> Update | None:
        """The update, with the errors of the commits that came in. None while a run on one of them is due."""
        moved = update.movement
        if moved is None or not 0 < len(moved.incoming) <= _MOST_COMMITS or not _may_forgive(update, session):
            return update
        self._checks = {commit: self._checks.get(commit) or StartChecks() for commit in moved.incoming}

        errors = []
        is_waiting = False
        for commit, checks in self._checks.items():
            try:
                found = await starts.on_commit(
                    replace(session, start=SavedTree(commit)), checks, checker, assigned
                )
            except GitError:
                return update
            if found is None:
                is_waiting = True
            elif found.run is None or found.run.outcome != "complete":
                return update  # it is this very tree, or can't be told from it
            else:
                errors += [each.diagnostic for each in found.errors]
        return None if is_waiting else replace(update, incoming=Incoming.of(errors))


def _may_forgive(update: Update, session: Session) -> bool:
    """Whether the result has an error that is new to the session, in a file with no local change."""
    assert update.result is not None and update.movement is not None
    track = session.tracks.get(update.name)
    if track is None or not track.settled:
        return False
    for path, report in update.result.files.items():
        record = track.records.get(path)
        known = [error.diagnostic.message for error in record.errors] if record else []
        if path not in update.movement.local and Counter(
            each.message for each in report.diagnostics
        ) - Counter(known):
            return True
    return False
