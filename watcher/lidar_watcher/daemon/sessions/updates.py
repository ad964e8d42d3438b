"""Takes the checkers' latest results into a session, together with what git has done meanwhile."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import anyio

from lidar_engine.checking.trust import Condition
from lidar_engine.core.model import Mark, Movement
from lidar_engine.core.text import read_source
from lidar_engine.delta.absorb import absorb, has_news
from lidar_engine.delta.early import Preview, preview
from lidar_engine.delta.evidence import Surroundings, Update
from lidar_engine.delta.session import Session
from lidar_engine.delta.tracks import Track
from lidar_engine.git import history
from lidar_engine.git.movement import movement_between
from lidar_watcher.daemon.checks.assignments import CheckerSet, runs_after_edits
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.silencing import Silencing
from lidar_watcher.daemon.sessions.starts import Starts
from lidar_watcher.daemon.sessions.view import SessionView, with_notices
from lidar_watcher.daemon.sessions.work_log import WorkLog

_ON_THE_START = "on the session's start, to tell old errors from new"
_ON_WHAT_CAME_IN = "on the commits that came in, to tell their errors from those of the merge"


class Updates:
    """Makes up-to-date values of sessions. It is for the caller to keep such a value."""

    def __init__(self, index: FileIndex, starts: Starts, work_log: WorkLog) -> None:
        self._index = index
        self._starts = starts
        self._work_log = work_log
        self._mark = Mark()
        self._history_stamp: object = object()

    async def mark(self) -> Mark:
        """Returns the present moment in git's history. Git is asked only after its files have changed."""
        stamp = history.history_stamp(self._index.root)
        if stamp != self._history_stamp:
            self._mark = await history.mark(self._index.root)
            self._history_stamp = stamp
        return self._mark

    async def view(self, live: LiveSession, assigned: CheckerSet) -> SessionView:
        mark = await self.mark()
        updates, conditions = await self._latest(live, assigned, mark)
        session = await self._absorb(live.session, updates, mark)
        if any(condition.state == "failed" for condition in conditions):
            conditions = await live.broken.excuse(conditions, assigned.checkers, session, self._index)
        early = await self._preview(live, session, assigned, mark)
        view = with_notices(SessionView(session, assigned, conditions, preview=early))
        if session.earlier_commands and not _needs_earlier_commands(view):
            return view.without_earlier_commands()
        return view

    async def with_awaited_results(self, live: LiveSession, assigned: CheckerSet) -> Session:
        """Takes in only the results that the session awaits, and begins any runs on earlier trees."""
        session, mark = live.session, await self.mark()
        latest, _ = await self._latest(live, assigned, mark)
        updates = {}
        for update in latest:
            if not session.awaits_result_of(update.name):
                update = replace(update, result=None, current=False)
            updates[update.name] = update
        # Only a question finds that a checker no longer runs.
        for name, track in session.tracks.items():
            updates.setdefault(name, Update(name, track.tool, None, current=False))
        return await self._absorb(session, list(updates.values()), mark)

    async def has_moved(self, session: Session, checkers: Iterable[WarmChecker]) -> bool:
        """Whether git has moved since the session took in a result of these checkers."""
        mark = await self.mark()
        for checker in checkers:
            track = session.tracks.get(checker.spec.name)
            if checker.current and track is not None and track.mark != mark:
                return True
        return False

    async def _latest(
        self, live: LiveSession, assigned: CheckerSet, mark: Mark
    ) -> tuple[list[Update], tuple[Condition, ...]]:
        """Returns each checker's result and condition, of one moment: a run may end at any await."""
        session = live.session
        updates = []
        conditions = []
        movements: dict[Mark, Movement | None] = {mark: None}
        for checker in assigned.checkers:
            update = Update(checker.spec.name, checker.spec.tool, checker.result, checker.current)
            condition = checker.condition(session.began)
            if has_news(session, update):
                since = session.tracks.get(update.name, session).mark
                if since not in movements:
                    movements[since] = await self._movement(live, since, mark)
                update = replace(update, movement=movements[since])
                if explained := await self._explain(live, update, checker, assigned):
                    update = explained
                else:
                    update = Update(update.name, update.tool, None, current=False)
                    condition = _running_on_earlier_tree(condition, session)
            updates.append(update)
            conditions.append(condition)
        return updates, tuple(conditions)

    async def _preview(
        self, live: LiveSession, session: Session, assigned: CheckerSet, mark: Mark
    ) -> Preview:
        """Finds the new errors in early results. `session` has taken in the exact results."""
        updates = []
        for checker in assigned.checkers:
            name, result = checker.spec.name, checker.early_result
            if result is None or session.awaits_baseline(name):
                continue
            # Only exact runs can tell the errors that git brought from the session's own.
            since = session.tracks[name].mark
            if since == mark or await self._movement(live, since, mark) is None:
                updates.append(Update(name, checker.spec.tool, result, current=False))
        if not updates or self._may_have_changed_package(live.session, assigned):
            return Preview()
        around = self._surroundings(mark)
        return await anyio.to_thread.run_sync(preview, session, updates, around, abandon_on_cancel=True)

    def _may_have_changed_package(self, session: Session, assigned: CheckerSet) -> bool:
        """Whether a known error may have moved between two checkers. Only both results at once show that."""
        behind: dict[str, list[Track]] = {}
        for checker in assigned.checkers:
            track = session.tracks.get(checker.spec.name)
            if track is None or checker.result is None or not runs_after_edits(checker):
                continue
            if not checker.current or checker.result.started > track.seen_at:
                behind.setdefault(track.tool, []).append(track)
        for tracks in behind.values():
            if len(tracks) > 1 and any(map(self._has_errors_in_edited_file, tracks)):
                return True
        return False

    def _has_errors_in_edited_file(self, track: Track) -> bool:
        return any(self._index.touched_at(path) > track.seen_at for path in track.files)

    def _surroundings(self, mark: Mark) -> Surroundings:
        root = self._index.root
        return Surroundings(lambda path: read_source(f"{root}/{path}"), Silencing(root, mark).how, mark)

    async def _explain(
        self, live: LiveSession, update: Update, checker: WarmChecker, assigned: CheckerSet
    ) -> Update | None:
        """Adds what earlier trees had to an update. Returns None while a run on such a tree is due."""
        session = live.session
        if session.awaits_baseline(update.name):
            start = await self._starts.of(update, session, live.start_checks, checker, assigned)
            if start is None:
                return None
            update = replace(update, start=start)
        return await live.merges.explain(update, session, checker, assigned, self._starts)

    async def _movement(self, live: LiveSession, since: Mark, now: Mark) -> Movement | None:
        session = live.session
        work = await anyio.to_thread.run_sync(
            lambda: self._work_log.of(live.id, session.began, has_hooks=live.hooked)
        )
        return await movement_between(self._index.root, session.began_mark, since, now, work)

    async def _absorb(self, session: Session, updates: Sequence[Update], mark: Mark) -> Session:
        """Takes the updates in. `mark` must be from before they were explained."""
        around = self._surroundings(mark)
        if not any(has_news(session, update) for update in updates):
            return absorb(session, updates, around)
        # After a formatter run matching takes seconds, and other clients must not wait for that.
        return await anyio.to_thread.run_sync(absorb, session, updates, around, abandon_on_cancel=True)


def _needs_earlier_commands(view: SessionView) -> bool:
    """Checkers that later `commands` left out go on until none of their errors is open."""
    with_errors = {error.checker for error in view.session.beyond_baseline()}
    for condition in view.conditions:
        is_needed = condition.name in with_errors or condition.state in ("running", "waiting")
        if is_needed and condition.name not in view.assigned.wanted:
            return True
    return False


def _running_on_earlier_tree(condition: Condition, session: Session) -> Condition:
    why = _ON_THE_START if session.awaits_baseline(condition.name) else _ON_WHAT_CAME_IN
    return Condition(condition.name, "running", why, is_for_stop=condition.is_for_stop)
