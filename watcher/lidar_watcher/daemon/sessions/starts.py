"""The tree at each session's start: saved then, and checked if edits beat a checker's first run."""

import logging
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine.checking.spec import Spec
from lidar_engine.compare.earlier import Checking, errors_of
from lidar_engine.compare.results import BaseResult
from lidar_engine.compare.scan import Checked
from lidar_engine.config.exemptions import only_approved
from lidar_engine.core.errors import UserError, first_cause
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Mark, Run, SavedTree
from lidar_engine.core.places import work_tree_of
from lidar_engine.core.text import one_line
from lidar_engine.delta.evidence import Result, Start, Update
from lidar_engine.delta.session import Session
from lidar_engine.git.command import GitError
from lidar_engine.git.ignored import ignored_among
from lidar_engine.source.languages import source_language
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.saved import changed_since, content_at, save_tree
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.pool import CheckerPool
from lidar_watcher.daemon.checks.warm import WarmChecker

_log = logging.getLogger(__name__)
# Each changed file is asked of git.
_MOST_LOOKED_UP = 100


@dataclass(eq=False)
class StartChecks:
    """One session's runs on its start."""

    waiting: dict[Spec, WarmChecker] = field(default_factory=dict)
    # A checker's results there, or why there are none.
    done: dict[Spec, list[BaseResult] | str] = field(default_factory=dict)

    def hold_up(self, checkers: Collection[WarmChecker]) -> bool:
        return any(checker in checkers for checker in self.waiting.values())


class Starts:
    def __init__(self, pool: CheckerPool, config: LiveConfig, contents: Path, tasks: TaskGroup) -> None:
        self._pool, self._index, self._config, self._tasks = pool, pool.index, config, tasks
        self.contents = contents
        self._send, self.finished = anyio.create_memory_object_stream[StartChecks](float("inf"))
        # The last one saved, and the state of the index and of git that it is of.
        self._saved: tuple[tuple[int, Mark], SavedTree] | None = None
        # A slow CI check must not hold up a warm checker, so each kind has a mirror of its own.
        self._mirror_locks = {"edit": anyio.Lock(), "stop": anyio.Lock()}

    async def save(self, mark: Mark, moment: int) -> SavedTree | None:
        """The tree as it was at that moment, which has just passed. None outside git."""
        state, is_present = (self._index.last_change, mark), moment > self._index.last_change
        if not mark.head:
            return None
        if is_present and self._saved and self._saved[0] == state:
            return self._saved[1]
        try:
            saved = await save_tree(
                self._index.root, mark.head, list(self._index.files), self.contents, moment
            )
        except (GitError, OSError) as error:
            _log.warning("uncommitted work could not be saved, so the session starts from HEAD: %s", error)
            return SavedTree(mark.head)
        self._saved = (state, saved) if is_present else self._saved
        return saved

    async def of(
        self,
        update: Update,
        session: Session,
        checks: StartChecks,
        checker: WarmChecker,
        assigned: CheckerSet,
    ) -> Start | None:
        """For a checker's first result in this session. None while its run on the start is due."""
        result, spec, is_current = update.result, checker.spec, update.current
        assert result is not None
        if spec in checks.waiting:
            return None
        edits = self._edits_after(session.began, result)
        unchanged = self._index.last_change <= session.began or (
            is_current and result.started < session.began
        )
        if unchanged and not session.implicit:
            return Start()
        if not result.found_errors:
            return Start(edits)
        try:
            if session.start is None:
                return Start(edits, why_unknown="the start was not saved, which takes a git commit")
            every = await changed_since(self._index.root, session.start)
        except GitError as error:
            return Start(edits, why_unknown=f"git can't tell what changed ({_short(error)})", failed=True)
        # Git knows nothing of these, and the mirror takes them as they are now.
        unversioned = await anyio.to_thread.run_sync(ignored_among, self._index.root, edits.keys() - every)
        # A result that is not current may be of a version that has been undone since.
        paths = every | (unversioned if is_current else edits.keys())
        concerning = await anyio.to_thread.run_sync(lambda: [p for p in paths if self._concerns(checker, p)])
        times = ((path, self._index.touched_at(path)) for path in concerning)
        changed = dict(sorted(times, key=itemgetter(1), reverse=True))
        if not changed:
            return Start()
        if spec not in checks.done:
            self._begin(session, checks, checker, assigned, every)
            return None
        return _start_from(checks.done[spec], changed, unversioned)

    async def on_commit(
        self, session: Session, checks: StartChecks, checker: WarmChecker, assigned: CheckerSet
    ) -> Start | None:
        """For a session whose start is any commit. None while the run on it is due. Raises GitError."""
        assert session.start is not None
        if checker.spec in checks.waiting:
            return None
        if checker.spec in checks.done:
            return _start_from(checks.done[checker.spec], {}, set())
        changed = await changed_since(self._index.root, session.start)
        if not any(self._concerns(checker, path) for path in changed):
            return Start()
        self._begin(session, checks, checker, assigned, changed)
        return None

    def _begin(
        self,
        session: Session,
        checks: StartChecks,
        checker: WarmChecker,
        assigned: CheckerSet,
        changed: Collection[str],
    ) -> None:
        checks.waiting[checker.spec] = checker
        self._tasks.start_soon(self._check, session, checks, assigned, changed, checker.spec.when)

    def _edits_after(self, moment: int, result: Result) -> dict[str, int]:
        torn = {path: self._index.touched_at(path) for path in result.torn}
        edits = torn | result.edits.after(moment)
        return {path: at for path, at in edits.items() if not os.path.isabs(path)}

    def _concerns(self, checker: WarmChecker, path: str) -> bool:
        # What the checker read of a file that has gone, or lies beyond the project, is not on record.
        unknown = path.startswith("../") or not os.path.lexists(f"{self._index.root}/{path}")
        return bool(unknown and source_language(path)) or checker.inputs.depends_on(path)

    async def _check(
        self, session: Session, checks: StartChecks, assigned: CheckerSet, changed: Collection[str], when: str
    ) -> None:
        """All of a session's checkers that wait by the time that the mirror is free share it."""
        async with self._mirror_locks[when]:
            if not (due := [each for each in checks.waiting.values() if each.spec.when == when]):
                return
            found: Mapping[str, list[BaseResult] | str]
            try:
                found = await self._run(session, due, assigned, changed)
            except Exception as error:
                _log.warning("the start could not be checked", exc_info=not isinstance(error, UserError))
                found = {each.spec.name: _short(first_cause(error)) for each in due}
        for checker in due:
            checks.done[checker.spec] = found[checks.waiting.pop(checker.spec).spec.name]
        self._send.send_nowait(checks)

    async def _run(
        self, session: Session, due: list[WarmChecker], assigned: CheckerSet, changed: Collection[str]
    ) -> dict[str, list[BaseResult]]:
        assert session.start is not None
        found = await self._stored(session.start, due, changed)
        if len(found) == len(due):
            return found
        base = await EarlierTree.of(Path(self._index.root), session.start, changed, self.contents)
        names = [each.spec.name for each in assigned.checkers]
        caches = self._pool.caches / ("start" if due[0].spec.when == "edit" else "stop-start")
        approved = {each.spec.access.exemption for each in assigned.checkers}
        how = Checking(only_approved(self._config.value, approved), caches, due[0].environ, names)
        how = replace(how, core=partial(self._pool.cores.for_earlier_tree, due[0].spec))
        for commands in (session.commands, *session.earlier_commands):
            now = [
                Checked(each.spec, Run.complete((), reads=each.inputs.reads), (), each.inputs.snapshot())
                for each in due
                if not found.get(each.spec.name)
            ]
            found |= await errors_of(base, now, replace(how, commands=commands))
        return found

    async def _stored(
        self, tree: SavedTree, due: list[WarmChecker], changed: Collection[str]
    ) -> dict[str, list[BaseResult]]:
        """What some worktree's checkers have found on the very same files."""
        root = self._index.root
        unkept = (path for path, was in tree.files.items() if was.startswith(("link:", "stamp:")))
        if len(changed) > _MOST_LOOKED_UP or any(
            os.path.relpath(f"{work_tree_of(root)}/{p}", root) in changed for p in unkept
        ):
            return {}
        contents = {path: await content_at(root, tree, self.contents, path) for path in changed}
        found = {}
        for checker in due:
            if result := await self._pool.stored.on_earlier_tree(
                checker, tree.commit, contents, self._config.value
            ):
                found[checker.spec.name] = [result]
        return found


def _start_from(found: list[BaseResult] | str, changed: dict[str, int], unversioned: set[str]) -> Start:
    if not found:
        return Start(changed, why_unknown="the start did not have this checker")
    if isinstance(found, str) or (failed := [each for each in found if each.run.outcome == "failed"]):
        why = found if isinstance(found, str) else _short(failed[0].run.message)
        return Start(changed, why_unknown=f"a copy of the start could not be checked ({why})", failed=True)
    run = next((each.run for each in found if each.run.outcome == "partial"), found[0].run)
    errors = {each.diagnostic: each for result in found for each in result.sightings}
    return Start(changed, run, [each for each in errors.values() if each.diagnostic.file not in unversioned])


def _short(cause: object) -> str:
    return one_line(mask(str(cause)), 160) or type(cause).__name__
