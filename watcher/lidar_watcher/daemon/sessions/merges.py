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
        """Adds the errors of the commits that came in. Returns None while a run on such a commit is due."""
        moved = update.movement
        if moved is None or not 0 < len(moved.incoming) <= _MOST_COMMITS or not _may_forgive(update, session):
            return update
        self._checks = {commit: self._checks.get(commit) or StartChecks() for commit in moved.incoming}

        errors = []
        is_waiting = False
        for commit, checks in self._checks.items():
            from_commit = replace(session, start=SavedTree(commit))
            try:
                found = await starts.on_commit(from_commit, checks, checker, assigned)
            except GitError:
                return update
            if found is None:
                is_waiting = True
                continue
            if found.run is None or found.run.outcome != "complete":
                return update  # the commit is this very tree, or can't be told from it
            for sighting in found.errors:
                errors.append(sighting.diagnostic)
        if is_waiting:
            return None
        return replace(update, incoming=Incoming.of(errors))


def _may_forgive(update: Update, session: Session) -> bool:
    """Whether the result has an error that is new to the session, in a file with no local change."""
    assert update.result is not None and update.movement is not None
    if session.awaits_baseline(update.name):
        return False
    track = session.tracks[update.name]
    for path, report in update.result.files.items():
        if path in update.movement.local:
            continue
        known = Counter(error.diagnostic.message for error in track.errors_in(path))
        for found in report.diagnostics:
            known[found.message] -= 1
            if known[found.message] < 0:
                return True
    return False
