"""The source files that one session changed and that no checker read."""

from typing import NamedTuple

from lidar_engine.checking.coverage import LastRun, unchecked
from lidar_engine.config import Config
from lidar_engine.delta.session import Session
from lidar_engine.git.command import GitError
from lidar_engine.git.history import mark
from lidar_engine.git.movement import movement_between
from lidar_engine.source.languages import source_language
from lidar_engine.tree.saved import changed_since
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex

# Past this many, as after a pull, it is quicker to ask git first and the checkers second.
_MANY = 100


class _Version(NamedTuple):
    """A file as it was when git was last asked."""

    touched_at: int
    is_own_work: bool


class UncheckedFiles:
    """Finds one session's unchecked files. Git is asked only about a file that no checker read."""

    def __init__(self) -> None:
        self._versions: dict[str, _Version] = {}
        self._changed_before: set[str] | None = None
        # The last answer, what it rests on, and the index's last change by then.
        self._found: list[str] = []
        self._basis: object = None
        self._last_change = 0

    async def find(
        self, index: FileIndex, session: Session, assigned: CheckerSet, config: Config
    ) -> list[str]:
        """While the checkers cover the same files, only those touched since the last call are looked at."""
        last_runs = list(map(_last_run, assigned.checkers))
        basis = session.began, config.exclude, last_runs
        last_change = index.last_change
        if basis != self._basis:
            paths = [*await self._older_changes(index.root, session), *index.touched_after(session.began)]
            self._versions = {path: self._versions[path] for path in paths if path in self._versions}
        elif last_change != self._last_change:
            paths = [*index.touched_after(self._last_change), *self._found]
        else:
            return self._found

        touched = {}
        for path in paths:
            if path in index.files and source_language(path) and not config.is_excluded(path):
                touched[path] = index.touched_at(path)
        found = await self._unchecked_among(touched, last_runs, index.root, session)
        self._found = found
        self._basis = basis
        self._last_change = last_change
        return found

    async def _unchecked_among(
        self, touched: dict[str, int], last_runs: list[LastRun], root: str, session: Session
    ) -> list[str]:
        unknown = set()
        for path, touched_at in touched.items():
            if path not in self._versions or self._versions[path].touched_at != touched_at:
                unknown.add(path)
        if len(unknown) > _MANY:
            await self._ask_git(touched, root, session)
            unknown.clear()
        candidates = [path for path in touched if path in unknown or self._is_own_work(path)]
        found = unchecked(candidates, last_runs)
        if not unknown.isdisjoint(found):
            await self._ask_git(touched, root, session)
        return list(filter(self._is_own_work, found))

    def _is_own_work(self, path: str) -> bool:
        return self._versions[path].is_own_work

    async def _older_changes(self, root: str, session: Session) -> set[str]:
        """A session with no baseline starts from HEAD, which is older than the session itself."""
        if self._changed_before is None:
            changed = None
            if session.implicit:
                changed = await own_changes(root, session)
            self._changed_before = changed or set()
        return self._changed_before

    async def _ask_git(self, touched: dict[str, int], root: str, session: Session) -> None:
        own = await own_changes(root, session)
        for path, touched_at in touched.items():
            self._versions[path] = _Version(touched_at, own is None or path in own)


async def own_changes(root: str, session: Session) -> set[str] | None:
    """Returns the files changed since the start, but not by commits from elsewhere. None if git can't say."""
    if session.start is None:
        return None
    try:
        moved = await movement_between(root, session.began_mark, session.began_mark, await mark(root))
        changed = await changed_since(root, session.start)
    except GitError:
        return None
    if moved:
        return changed - (moved.arrived - moved.local)
    return changed


def _last_run(checker: WarmChecker) -> LastRun:
    if checker.result is None:
        return LastRun(checker.spec, None, checker.current)
    return LastRun(checker.spec, checker.result.run, checker.current)
