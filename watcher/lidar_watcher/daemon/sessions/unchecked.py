"""The source files that one session changed and that no checker read."""

from contextlib import suppress

from lidar_engine.checking.coverage import LastRun, unchecked
from lidar_engine.config import Config
from lidar_engine.delta.session import Session
from lidar_engine.git.command import GitError
from lidar_engine.git.history import mark
from lidar_engine.git.movement import movement_between
from lidar_engine.since.saved import changed_since
from lidar_engine.source.languages import source_language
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
        self._last: tuple[object, list[str]] = None, []

    async def find(
        self, index: FileIndex, session: Session, assigned: CheckerSet, config: Config
    ) -> list[str]:
        state = (index.last_change, [(each, each.result, each.current) for each in assigned.checkers])
        if state != self._last[0]:
            checkers = [
                LastRun(c.spec, c.result.run if c.result else None, c.current) for c in assigned.checkers
            ]
            touched = await self._touched(index, session, config)
            if sum(path not in self._is_own for path in touched) > _MANY:
                await self._ask_git(touched, index.root, session)
            found = unchecked((path for path in touched if self._is_own.get(path, (0, True))[1]), checkers)
            if any(path not in self._is_own for path in found):
                await self._ask_git(touched, index.root, session)
            self._last = state, [path for path in found if self._is_own[path][1]]
        return self._last[1]

    async def _touched(self, index: FileIndex, session: Session, config: Config) -> dict[str, int]:
        if self._changed_before is None:
            # A session with no baseline starts from HEAD, which is older than itself.
            own = await own_changes(index.root, session) if session.implicit else None
            self._changed_before = own or set()
        paths = (*index.touched_after(session.began), *(self._changed_before & index.files.keys()))
        is_excluded = config.is_excluded
        touched = {
            path: index.touched_at(path) for path in paths if source_language(path) and not is_excluded(path)
        }
        self._is_own = {path: known for path, known in self._is_own.items() if touched.get(path) == known[0]}
        return touched

    async def _ask_git(self, touched: dict[str, int], root: str, session: Session) -> None:
        own = await own_changes(root, session)
        self._is_own = {path: (at, own is None or path in own) for path, at in touched.items()}


async def own_changes(root: str, session: Session) -> set[str] | None:
    """Without what came with commits made elsewhere. None where git can't say."""
    if session.start is not None:
        with suppress(GitError):
            moved = await movement_between(root, session.began_mark, session.began_mark, await mark(root))
            return await changed_since(root, session.start) - (
                moved.arrived - moved.local if moved else set()
            )
    return None
