"""The source files that one session changed and that no checker read."""

from contextlib import suppress

from lidar_engine.checking.coverage import LastRun, unchecked
from lidar_engine.config import Config
from lidar_engine.delta.session import Session
from lidar_engine.git.command import GitError
from lidar_engine.git.history import mark
from lidar_engine.git.movement import movement_between
from lidar_engine.source.languages import source_language
from lidar_engine.tree.saved import changed_since
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.files.index import FileIndex

# Past this many, as after a pull, it is quicker to ask git first and the checkers second.
_MANY = 100


class UncheckedFiles:
    """Git is asked only about a file that no checker read, so a usual edit starts no process here."""

    def __init__(self) -> None:
        # Path -> when it was last touched, and whether that version is the session's own work.
        self._is_own: dict[str, tuple[int, bool]] = {}
        self._changed_before: set[str] | None = None
        # What the last answer rests on, the index's last change by then, and that answer.
        self._last: tuple[object, int, list[str]] = None, 0, []

    async def find(
        self, index: FileIndex, session: Session, assigned: CheckerSet, config: Config
    ) -> list[str]:
        """While the checkers cover the same, it looks only at the files touched since the last call."""
        checkers = [LastRun(c.spec, c.result.run if c.result else None, c.current) for c in assigned.checkers]
        basis, last_change = (session.began, config.exclude, checkers), index.last_change
        if (basis, last_change) == self._last[:2]:
            return self._last[2]
        if basis == self._last[0]:
            paths = [*index.touched_after(self._last[1]), *self._last[2]]
        else:
            paths = [*await self._older_changes(index.root, session), *index.touched_after(session.began)]
            self._is_own = {path: self._is_own[path] for path in paths if path in self._is_own}
        touched = {
            path: index.touched_at(path)
            for path in paths
            if path in index.files and source_language(path) and not config.is_excluded(path)
        }
        unknown = {path for path, at in touched.items() if self._is_own.get(path, (0, True))[0] != at}
        if len(unknown) > _MANY:
            await self._ask_git(touched, index.root, session)
            unknown.clear()
        found = unchecked((path for path in touched if path in unknown or self._is_own[path][1]), checkers)
        if not unknown.isdisjoint(found):
            await self._ask_git(touched, index.root, session)
        self._last = basis, last_change, [path for path in found if self._is_own[path][1]]
        return self._last[2]

    async def _older_changes(self, root: str, session: Session) -> set[str]:
        if self._changed_before is None:
            # A session with no baseline starts from HEAD, which is older than itself.
            own = await own_changes(root, session) if session.implicit else None
            self._changed_before = own or set()
        return self._changed_before

    async def _ask_git(self, touched: dict[str, int], root: str, session: Session) -> None:
        own = await own_changes(root, session)
        self._is_own |= {path: (at, own is None or path in own) for path, at in touched.items()}


async def own_changes(root: str, session: Session) -> set[str] | None:
    """Without what came with commits made elsewhere. None where git can't say."""
    if session.start is not None:
        with suppress(GitError):
            moved = await movement_between(root, session.began_mark, session.began_mark, await mark(root))
            return await changed_since(root, session.start) - (
                moved.arrived - moved.local if moved else set()
            )
    return None
