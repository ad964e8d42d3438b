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
from lidar_engine.delta.session import Session, Track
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
    """It changes no session. Each method gives a value that its caller may keep."""

    def __init__(self, index: FileIndex, starts: Starts, work_log: WorkLog) -> None:
        self._index, self._starts, self._work_log = index, starts, work_log
        self._mark: tuple[object, Mark] | None = None

    async def mark(self) -> Mark:
        stamp = history.history_stamp(self._index.root)
        if self._mark is None or self._mark[0] != stamp:
            self._mark = stamp, await history.mark(self._index.root)
        return self._mark[1]

    async def view(self, live: LiveSession, assigned: CheckerSet) -> SessionView:
        mark = await self.mark()
        updates, conditions = await self._latest(live, assigned, mark)
        session = await self._absorb(live.session, updates, mark)
        if any(condition.state == "failed" for condition in conditions):
            conditions = await live.broken.excuse(conditions, assigned.checkers, session, self._index)
        early = await self._preview(live, session, assigned, mark)
        view = with_notices(SessionView(session, assigned, conditions, preview=early))
        if not session.earlier_commands:
            return view
        # Checkers that later `commands` left out go on until nothing of theirs is open.
        still_open = {error.checker for error in session.beyond_baseline()}
        left_out = (condition for condition in conditions if condition.name not in assigned.wanted)
        is_needed = any(each.name in still_open or each.state in ("running", "waiting") for each in left_out)
        return view if is_needed else view.without_earlier_commands()

    async def with_baselines(self, live: LiveSession, assigned: CheckerSet) -> Session:
        """Takes in only the results that the session awaits, and begins any runs on earlier trees."""
        session, mark = live.session, await self.mark()
        updates, _ = await self._latest(live, assigned, mark)
        due = {update.name: update for update in updates if session.awaits_result_of(update.name)}
        names = {update.name for update in updates} | session.tracks.keys()
        rest = [Update(name, "", None, current=False) for name in names - due.keys()]
        return await self._absorb(session, [*due.values(), *rest], mark)

    async def has_moved(self, session: Session, checkers: Iterable[WarmChecker]) -> bool:
        mark = await self.mark()
        tracks = (session.tracks.get(each.spec.name) for each in checkers if each.current)
        return any(track is not None and track.mark != mark for track in tracks)

    async def _latest(
        self, live: LiveSession, assigned: CheckerSet, mark: Mark
    ) -> tuple[list[Update], tuple[Condition, ...]]:
        """Each checker's result and condition, of one moment: a run may end at any await."""
        session, updates, conditions = live.session, [], []
        movements: dict[Mark, Movement | None] = {mark: None}
        for checker in assigned.checkers:
            update = Update(checker.spec.name, checker.spec.tool, checker.result, checker.current)
            condition = checker.condition(session.began)
            if has_news(session, update):
                track = session.tracks.get(update.name)
                if (since := track.mark if track else session.mark) not in movements:
                    movements[since] = await self._movement(live, since, mark)
                explained = await self._explain(
                    live, replace(update, movement=movements[since]), checker, assigned
                )
                if explained is None:
                    why = _ON_THE_START if session.awaits_baseline(update.name) else _ON_WHAT_CAME_IN
                    condition = Condition(update.name, "running", why, is_for_stop=condition.is_for_stop)
                update = explained or replace(update, result=None, current=False)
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
        return any(self._index.touched_at(path) > track.seen_at for path in track.records)

    def _surroundings(self, mark: Mark) -> Surroundings:
        root = self._index.root
        return Surroundings(lambda path: read_source(f"{root}/{path}"), Silencing(root, mark).how, mark)

    async def _explain(
        self, live: LiveSession, update: Update, checker: WarmChecker, assigned: CheckerSet
    ) -> Update | None:
        """The update with what earlier trees had. None while a run on one of those is due."""
        session = live.session
        if session.awaits_baseline(update.name):
            if (
                start := await self._starts.of(update, session, live.start_checks, checker, assigned)
            ) is None:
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
        """`mark` was taken before the updates were explained."""
        around = self._surroundings(mark)
        if not any(has_news(session, update) for update in updates):
            return absorb(session, updates, around)
        # After a formatter run matching takes seconds, and other clients must not wait for that.
        return await anyio.to_thread.run_sync(absorb, session, updates, around, abandon_on_cancel=True)
