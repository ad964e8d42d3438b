"""Checkers that never worked in a session, in folders that it has left alone. They hold nothing back."""

from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.checking.trust import Condition, is_left_alone
from lidar_engine.delta.session import Session
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.sessions.unchecked import own_changes


class BrokenElsewhere:
    def __init__(self) -> None:
        # What git says that the session had changed when it was first asked, and the session's start then.
        self._earlier: tuple[int, set[str]] | None = None
        self._changed: tuple[object, set[str]] = None, set()

    async def excuse(
        self,
        conditions: Sequence[Condition],
        checkers: Sequence[WarmChecker],
        session: Session,
        index: FileIndex,
    ) -> tuple[Condition, ...]:
        """The conditions, with each such checker as not run."""
        result = list(conditions)
        has_working_one = any(condition.state not in ("failed", "not run") for condition in conditions)
        for at, (condition, checker) in enumerate(zip(conditions, checkers, strict=True)):
            if not (
                has_working_one and condition.state == "failed" and session.awaits_baseline(condition.name)
            ):
                continue
            since, start = checker.broken_since, max(session.began, index.scanned_at)
            failed_on_start = since is not None and since <= start and not session.implicit
            if is_left_alone(checker.spec, await self._changes(session, index), was_broken=failed_on_start):
                result[at] = replace(condition, state="not run")
        return tuple(result)

    async def _changes(self, session: Session, index: FileIndex) -> set[str]:
        if self._earlier is None or self._earlier[0] != session.began:
            self._earlier = session.began, await own_changes(index.root, session) or set()
        if self._changed[0] != (basis := (session.began, index.last_change)):
            self._changed = basis, self._earlier[1].union(index.touched_after(session.began))
        return self._changed[1]
