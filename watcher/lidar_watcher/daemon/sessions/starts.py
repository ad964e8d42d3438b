"""The tree at each session's start: saved then, and checked if edits beat a checker's first run."""

import logging
import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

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
from lidar_engine.delta.evidence import AtStart, Result, Update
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
_CACHE_FOLDERS = {"edit": "start", "stop": "stop-start"}


@dataclass(frozen=True, slots=True)
class _Outcome:
    """What came of one checker's runs on an earlier tree."""

    results: Sequence[BaseResult] = ()
    # Why the tree could not be checked at all.
    failure: str = ""


@dataclass(eq=False)
class StartChecks:
    """One session's runs on its start."""

    waiting: dict[Spec, WarmChecker] = field(default_factory=dict)
    done: dict[Spec, _Outcome] = field(default_factory=dict)

    def hold_up(self, checkers: Collection[WarmChecker]) -> bool:
        return any(checker in checkers for checker in self.waiting.values())


class Starts:
    """Saves and checks the starts of all sessions. `finished` announces each run on a start."""

    def __init__(self, pool: CheckerPool, config: LiveConfig, contents: Path, tasks: TaskGroup) -> None:
        self._pool = pool
        self._index = pool.index
        self._config = config
        self._tasks = tasks
        self.contents = contents
        self._send, self.finished = anyio.create_memory_object_stream[StartChecks](math.inf)
        # The tree that was saved last, and the state of the index and of git at that time.
        self._saved: SavedTree | None = None
        self._saved_state: tuple[int, Mark] | None = None
        # A slow CI check must not hold up a warm checker, so each kind has a mirror of its own.
        self._mirror_locks = {"edit": anyio.Lock(), "stop": anyio.Lock()}

    async def save(self, mark: Mark, moment: int) -> SavedTree | None:
        """Saves the tree as it was at a moment that has just passed. Returns None outside git."""
        if not mark.head:
            return None
        state = self._index.last_change, mark
        is_present = moment > self._index.last_change
        if is_present and self._saved_state == state:
            return self._saved
        try:
            files = list(self._index.files)
            saved = await save_tree(self._index.root, mark.head, files, self.contents, moment)
        except (GitError, OSError) as error:
            _log.warning("uncommitted work could not be saved, so the session starts from HEAD: %s", error)
            return SavedTree(mark.head)
        if is_present:
            self._saved = saved
            self._saved_state = state
        return saved

    async def of(
        self,
        update: Update,
        session: Session,
        checks: StartChecks,
        checker: WarmChecker,
        assigned: CheckerSet,
    ) -> AtStart | None:
        """Returns the start for a checker's first result in a session, or None while its run there is due."""
        result = update.result
        assert result is not None
        if checker.spec in checks.waiting:
            return None
        is_of_the_start = update.current and result.started < session.began
        if not session.implicit and (is_of_the_start or self._index.last_change <= session.began):
            return AtStart()

        edits = self._edits_after(session.began, result)
        if not result.found_errors:
            return AtStart(edits)
        if session.start is None:
            return AtStart(edits, why_unknown="the start was not saved, which takes a git commit")
        try:
            changed_in_git = await changed_since(self._index.root, session.start)
        except GitError as error:
            return AtStart(edits, why_unknown=f"git can't tell what changed ({_short(error)})", failed=True)

        # Git knows nothing of these, and the mirror takes them as they are now.
        unversioned = await run_sync(ignored_among, self._index.root, edits.keys() - changed_in_git)
        paths = changed_in_git | unversioned
        if not update.current:
            paths |= edits.keys()  # the result may be of a version that has been undone since
        changed = await self._changed_inputs(checker, paths)
        if not changed:
            return AtStart()
        if checker.spec not in checks.done:
            self._begin(session, checks, checker, assigned, changed_in_git)
            return None
        return _start_from(checks.done[checker.spec], changed, unversioned)

    async def on_commit(
        self, session: Session, checks: StartChecks, checker: WarmChecker, assigned: CheckerSet
    ) -> AtStart | None:
        """Like `of`, for a session whose start has been replaced by any commit. Raises GitError."""
        assert session.start is not None
        if checker.spec in checks.waiting:
            return None
        if checker.spec in checks.done:
            return _start_from(checks.done[checker.spec], {}, set())
        changed = await changed_since(self._index.root, session.start)
        if not self._inputs_among(checker, changed):
            return AtStart()
        self._begin(session, checks, checker, assigned, changed)
        return None

    def _edits_after(self, moment: int, result: Result) -> dict[str, int]:
        """Returns the edits to the project's files, with those made during the run."""
        edits = {path: self._index.touched_at(path) for path in result.dirty}
        edits |= result.edits.after(moment)
        for path in list(filter(os.path.isabs, edits)):
            del edits[path]
        return edits

    async def _changed_inputs(self, checker: WarmChecker, paths: Collection[str]) -> dict[str, int]:
        """Returns when each of the checker's inputs among `paths` last changed, the latest first."""
        inputs = await run_sync(self._inputs_among, checker, paths)
        inputs.sort(key=self._index.touched_at, reverse=True)
        return {path: self._index.touched_at(path) for path in inputs}

    def _inputs_among(self, checker: WarmChecker, paths: Collection[str]) -> list[str]:
        inputs = []
        for path in paths:
            # Whether the checker read a file that has gone, or lies beyond the project, is not on record.
            is_unknown = path.startswith("../") or not os.path.lexists(f"{self._index.root}/{path}")
            if (is_unknown and source_language(path)) or checker.inputs.depends_on(path):
                inputs.append(path)
        return inputs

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

    async def _check(
        self, session: Session, checks: StartChecks, assigned: CheckerSet, changed: Collection[str], when: str
    ) -> None:
        """Runs all of a session's checkers that are waiting by the time that the mirror is free."""
        async with self._mirror_locks[when]:
            due = [checker for checker in checks.waiting.values() if checker.spec.when == when]
            if not due:
                return
            results: dict[str, list[BaseResult]] = {}
            failure = ""
            try:
                results = await self._run(session, due, assigned, changed)
            except Exception as error:
                _log.warning("the start could not be checked", exc_info=not isinstance(error, UserError))
                failure = _short(first_cause(error))
        for checker in due:
            del checks.waiting[checker.spec]
            checks.done[checker.spec] = _Outcome(results.get(checker.spec.name, ()), failure)
        self._send.send_nowait(checks)

    async def _run(
        self, session: Session, due: list[WarmChecker], assigned: CheckerSet, changed: Collection[str]
    ) -> dict[str, list[BaseResult]]:
        assert session.start is not None
        results = await self._stored(session.start, due, changed)
        if len(results) == len(due):
            return results
        base = await EarlierTree.of(Path(self._index.root), session.start, changed, self.contents)
        how = self._how_to_check(due[0], assigned)
        for commands in (session.commands, *session.earlier_commands):
            missing = []
            for checker in due:
                if not results.get(checker.spec.name):
                    present_run = Run.complete((), reads=checker.inputs.dependencies)
                    missing.append(Checked(checker.spec, present_run, (), checker.inputs.snapshot()))
            results |= await errors_of(base, missing, replace(how, commands=commands))
        return results

    def _how_to_check(self, checker: WarmChecker, assigned: CheckerSet) -> Checking:
        names = []
        approved = set()
        for spec in assigned.specs.values():
            names.append(spec.name)
            approved.add(spec.access.exemption)
        caches = self._pool.caches / _CACHE_FOLDERS[checker.spec.when]
        how = Checking(only_approved(self._config.value, approved), caches, checker.environ, names)
        return replace(how, core=partial(self._pool.cores.for_earlier_tree, checker.spec))

    async def _stored(
        self, tree: SavedTree, due: list[WarmChecker], changed: Collection[str]
    ) -> dict[str, list[BaseResult]]:
        """Returns what some worktree's checkers have found on the very same files."""
        if len(changed) > _MOST_LOOKED_UP or self._lacks_contents(tree, changed):
            return {}
        contents = {}
        for path in changed:
            contents[path] = await content_at(self._index.root, tree, self.contents, path)
        results = {}
        for checker in due:
            result = await self._pool.stored.on_earlier_tree(
                checker, tree.commit, contents, self._config.value
            )
            if result:
                results[checker.spec.name] = [result]
        return results

    def _lacks_contents(self, tree: SavedTree, changed: Collection[str]) -> bool:
        """Whether a changed file was a link in the saved tree, or was too large to be saved."""
        root = self._index.root
        for path, saved_as in tree.files.items():
            if not saved_as.startswith(("link:", "stamp:")):
                continue
            if os.path.relpath(f"{work_tree_of(root)}/{path}", root) in changed:
                return True
        return False


def _start_from(outcome: _Outcome, changed: dict[str, int], unversioned: set[str]) -> AtStart:
    runs: dict[str, Run] = {}
    errors = {}
    for result in outcome.results:
        runs.setdefault(result.run.outcome, result.run)
        for sighting in result.sightings:
            if sighting.diagnostic.file not in unversioned:
                errors[sighting.diagnostic] = sighting

    failure = outcome.failure
    if "failed" in runs:
        failure = _short(runs["failed"].message)
    if failure:
        why = f"a copy of the start could not be checked ({failure})"
        return AtStart(changed, why_unknown=why, failed=True)
    if not runs:
        return AtStart(changed, why_unknown="the start did not have this checker")
    return AtStart(changed, runs.get("partial") or runs["complete"], list(errors.values()))


def _short(cause: object) -> str:
    return one_line(mask(str(cause)), 160) or type(cause).__name__
