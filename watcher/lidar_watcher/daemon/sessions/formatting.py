"""The formatting of the files that one session changed."""

from collections.abc import Mapping
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.checking.project import Project
from lidar_engine.compare.unformatted import Change, find_unformatted
from lidar_engine.config import Config
from lidar_engine.delta.session import Session
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.sessions.unchecked import own_changes

# On top of the wait for the checkers, and so well short of a client's patience.
_SECONDS = 15


class FormattingWarnings:
    """Each version of a file is judged once, so a stop with no edits starts no process."""

    def __init__(self) -> None:
        self._judged_at: int | None = None
        self._left: set[str] = set()
        self._said: set[str] = set()

    async def fresh(
        self,
        index: FileIndex,
        session: Session,
        assigned: CheckerSet,
        config: Config,
        environ: Mapping[str, str],
        contents: Path,
    ) -> list[str]:
        if not assigned.formatting or session.start is None:
            return []
        # A session with no baseline starts from HEAD, which is older than itself.
        since = self._judged_at or (0 if session.implicit else session.began)
        now, touched = index.now(), {*index.touched_after(since), *self._left}
        if not touched or (own := await own_changes(index.root, session)) is None:
            return []
        self._judged_at, self._left = now, set()
        if not (paths := [path for path in own & touched if not config.is_excluded(path)]):
            return []
        files = set(index.files)
        project = await run_sync(Project, Path(index.root), files, config, environ)
        change = Change(session.start, contents, paths, sorted(own - files))
        verdicts = await find_unformatted(project, assigned.formatting, change, environ, _SECONDS)
        self._left = verdicts.left
        verdicts.unknown = {why: files for why, files in verdicts.unknown.items() if why not in self._said}
        self._said |= verdicts.lasting
        return verdicts.describe()
