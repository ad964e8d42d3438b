"""Checkers that never worked in a session, in folders that the session left alone. They hold nothing back."""

from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.checking.trust import Condition, is_left_alone
from lidar_engine.delta.session import Session
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.sessions.unchecked import own_changes


class BrokenElsewhere:
    """Finds such checkers for one session. Git is asked only once what the session has changed."""

    def __init__(self) -> None:
        # What git said, and when the session had begun at that time. A reset moves that moment.
        self._changed_by_git: set[str] = set()
        self._began: int | None = None
        # The same together with the files touched since, and the index's last change by then.
        self._changed: set[str] = set()
        self._last_change: int | None = None

    async def excuse(
        self,
        conditions: Sequence[Condition],
        checkers: Sequence[WarmChecker],
        session: Session,
        index: FileIndex,
    ) -> tuple[Condition, ...]:
        """Returns the conditions, with each such checker as not run. Some other checker must work."""
        if all(condition.state in ("failed", "not run") for condition in conditions):
            return tuple(conditions)
        excused = []
        for condition, checker in zip(conditions, checkers, strict=True):
            if condition.state == "failed" and session.awaits_baseline(condition.name):
                was_broken = _failed_on_start(checker, session, index)
                if is_left_alone(checker.spec, await self._changes(session, index), was_broken=was_broken):
                    condition = replace(condition, state="not run")
            excused.append(condition)
        return tuple(excused)

    async def _changes(self, session: Session, index: FileIndex) -> set[str]:
        if self._began != session.began:
            self._changed_by_git = await own_changes(index.root, session) or set()
            self._began = session.began
            self._last_change = None
        if self._last_change != index.last_change:
            self._changed = self._changed_by_git.union(index.touched_after(session.began))
            self._last_change = index.last_change
        return self._changed


def _failed_on_start(checker: WarmChecker, session: Session, index: FileIndex) -> bool:
    if checker.broken_since is None or session.implicit:
        return False
    return checker.broken_since <= max(session.began, index.scanned_at)
