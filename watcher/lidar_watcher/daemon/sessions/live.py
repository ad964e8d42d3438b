"""The sessions in use, and bringing one up to date with its checkers."""

import math
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import anyio

from lidar_engine.checking.trust import Condition
from lidar_engine.config import Config
from lidar_engine.core.model import Mark, Movement, SavedTree
from lidar_engine.core.notices import BaselineLost
from lidar_engine.core.text import one_line, read_source
from lidar_engine.delta.absorb import absorb, has_news
from lidar_engine.delta.evidence import Surroundings, Update
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import News, Session, Tracked
from lidar_engine.git import history
from lidar_engine.git.movement import movement_between
from lidar_engine.report.entries import CHARACTERS_PER_TOKEN
from lidar_engine.report.fixes import fix_commands
from lidar_watcher.daemon.checks.approvals import Approvals
from lidar_watcher.daemon.checks.assignments import Assignments, Awaited, CheckerSet, Demand, runs_after_edits
from lidar_watcher.daemon.checks.planner import PROGRESS_SECONDS, Progress, no_progress
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.broken import BrokenElsewhere
from lidar_watcher.daemon.sessions.merges import Merges
from lidar_watcher.daemon.sessions.silencing import Silencing
from lidar_watcher.daemon.sessions.starts import StartChecks, Starts
from lidar_watcher.daemon.sessions.store import SessionStore
from lidar_watcher.daemon.sessions.unchecked import UncheckedFiles
from lidar_watcher.daemon.sessions.view import Finish, SessionView, with_notices
from lidar_watcher.daemon.sessions.work_log import WorkLog
from lidar_watcher.protocol.answers import LastTold
from lidar_watcher.protocol.requests import Attach, Hook, Reset, SessionRequest, Watch

_ON_THE_START = "on the session's start, to tell old errors from new"
_ON_WHAT_CAME_IN = "on the commits that came in, to tell their errors from those of the merge"
# How long a question waits, in all, for the CI checks that are not known to be slow.
_QUICK_CHECKS_SECONDS = 3.0


@dataclass(eq=False)
class LiveSession:
    """A session in memory, and who is using it."""

    id: str
    session: Session
    environ: Mapping[str, str]
    label: str = ""
    # The exemptions from the sandbox that counted for it at its last question.
    approved: frozenset[str] = frozenset()
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    start_checks: StartChecks = field(default_factory=StartChecks)
    merges: Merges = field(default_factory=Merges)
    # Up to here, the commits that were made in this tree are in the work log.
    logged_to: Mark | None = None
    unchecked: UncheckedFiles = field(default_factory=UncheckedFiles)
    broken: BrokenElsewhere = field(default_factory=BrokenElsewhere)
    # The last change to a file at the time of its last `harness_pgo`.
    last_asked_about: int = 0
    is_watching: bool = False
    # Since when it has had a task that may change code, on the monotonic clock.
    tasked_at: float = math.inf
    connections: int = 0
    questions: int = 0
    last_seen: float = 0.0
    # For a session of hooks, which have no lasting connection.
    hooked: bool = False
    # With tests enabled: the tree at the last prompt, and the failures that hooks have told or refused for.
    turn_start: SavedTree | None = None
    told_tests: set[str] = field(default_factory=set)
    told_stopped_tests: str = ""
    refused_tests: set[frozenset[str]] = field(default_factory=set)
    answers: int = 0
    cached: int = 0
    tokens_saved: int = 0
    last_told: LastTold | None = None
    # For a dashboard's session: the open count after each round.
    open_history: deque[int] = field(default_factory=lambda: deque(maxlen=120))

    @property
    def demand(self) -> Demand:
        commands = (self.session.commands, *self.session.earlier_commands)
        return Demand(self.id, self.environ, commands, self.approved)

    def awaits_earlier_tree(self, checkers: Collection[WarmChecker]) -> bool:
        return self.start_checks.hold_up(checkers) or self.merges.hold_up(checkers)


class Sessions:
    def __init__(
        self,
        index: FileIndex,
        assignments: Assignments,
        store: SessionStore,
        starts: Starts,
        approvals: Approvals,
        work_log: WorkLog,
        changed: Notifier,
    ) -> None:
        self._index, self._assignments, self._changed = index, assignments, changed
        self.store, self.starts, self.approvals = store, starts, approvals
        self.work_log = work_log
        self.live: dict[str, LiveSession] = {}
        self._mark: tuple[object, Mark] | None = None

    async def open(self, request: SessionRequest[Any], *, implicit: bool) -> LiveSession:
        """Syncs with the disk and finds the request's session; one that is new begins now."""
        await self._assignments.sync()
        if request.session not in self.live:
            session = self.store.load(request.session) or await self._begin(request, implicit)
            seen = (track.seen_at for track in session.tracks.values())
            self._index.catch_up(max(session.began, session.turn.last_event, *seen))
            live = self.live.setdefault(
                request.session, LiveSession(request.session, session, request.environ)
            )
            self.store.save(live.id, live.session)
        live = self.live[request.session]
        live.hooked, live.last_seen = live.hooked or isinstance(request, Hook), time.monotonic()
        live.approved = await self.approvals.given(live.session.first_commit)
        if not isinstance(request, Watch):
            await self._log_commits_of(live)
        # Some clients give their hooks the user's environment, and their MCP servers only a part of it.
        if isinstance(request, Hook) or not live.hooked:
            live.environ = request.environ
        if request.label and not (live.label and isinstance(request, Attach)):
            live.label = one_line(request.label, 40)
        return live

    def close(self, live: LiveSession) -> None:
        del self.live[live.id]
        self.store.unload(live.id)
        self._assignments.release(live.id)
        self._changed.fire()

    @asynccontextmanager
    async def consult(
        self, live: LiveSession, seconds: float, progress: Progress, finish: Finish | None = None
    ) -> AsyncIterator[SessionView]:
        """Waits for the checkers, then holds the session. Nothing changes unless the caller `keep`s it."""
        live.questions += 1
        try:
            deadline = time.monotonic() + seconds
            if finish is not None and finish.is_thorough:
                await (self._assignments.of(live.demand) or CheckerSet()).doubt_edited_packages()
            waited = await self._settle(live, deadline, progress, runs_after_edits)
            if finish is not None:
                waited |= await self._confirm_warm_results(live, deadline, progress, finish)
                waited |= await self._settle_ci_checks(live, deadline, progress, finish)
            async with live.lock:
                demand = live.demand
                assigned = self._assignments.of(demand) or await self._assignments.assign(demand, progress)
                yield replace(await self.view(live, assigned), waited=waited)
                if self._assignments.of(live.demand) is None:  # it let go of earlier commands
                    await self._assignments.assign(live.demand, no_progress)
        finally:
            live.questions -= 1
            live.last_seen = time.monotonic()

    async def view(self, live: LiveSession, assigned: CheckerSet) -> SessionView:
        mark = await self.mark()
        updates, conditions = await self._latest(live, assigned, mark)
        session = await self._absorb(live.session, updates, mark)
        if any(condition.state == "failed" for condition in conditions):
            conditions = await live.broken.excuse(conditions, assigned.checkers, session, self._index)
        view = with_notices(SessionView(session, assigned, conditions))
        if not session.earlier_commands:
            return view
        # Checkers that later `commands` left out go on until nothing of theirs is open.
        still_open = {error.checker for error in session.beyond_baseline()}
        left_out = (condition for condition in conditions if condition.name not in assigned.wanted)
        is_needed = any(each.name in still_open or each.state in ("running", "waiting") for each in left_out)
        return view if is_needed else view.without_earlier_commands()

    async def unchecked(self, live: LiveSession, view: SessionView, config: Config) -> list[str]:
        """The source files that the session changed and that no checker read."""
        return await live.unchecked.find(self._index, view.session, view.assigned, config)

    def fix_commands(self, errors: Iterable[Tracked], view: SessionView) -> list[str]:
        return fix_commands(errors, [checker.spec for checker in view.assigned.checkers], self._index.root)

    def outdated_test(self, view: SessionView) -> Callable[[Tracked], bool]:
        """For an error whose file has changed since its checker saw it. For a CI check, any file counts."""
        behind = {condition.name: condition for condition in view.conditions if condition.state != "ok"}
        read = cache(lambda path: read_source(os.path.join(self._index.root, path)) or "")

        def is_outdated(error: Tracked) -> bool:
            condition = behind.get(error.checker)
            return condition is not None and (
                condition.is_for_stop or read(error.diagnostic.file) != error.text
            )

        return is_outdated

    def keep(self, live: LiveSession, session: Session) -> None:
        if session is not live.session:
            live.session = session
            self.store.save(live.id, session)
            self._changed.fire()

    def count_answer(self, live: LiveSession, view: SessionView, characters: int) -> None:
        pasted = sum(track.characters for track in view.session.tracks.values())
        live.answers += 1
        live.cached += not view.waited
        live.tokens_saved += (pasted - characters) // CHARACTERS_PER_TOKEN
        self._changed.fire()

    async def warm_up(self, live: LiveSession, progress: Progress) -> None:
        for checker in (await self._assignments.assign(live.demand, progress)).checkers:
            if runs_after_edits(checker):
                await checker.hurry(retry=False)
        await self.take_baselines(live)

    async def take_baselines(self, live: LiveSession) -> None:
        """A checker's first good run gives it a baseline, whether or not anyone is asking then."""
        async with live.lock:
            if self.live.get(live.id) is live and (assigned := self._assignments.of(live.demand)):
                session, mark = live.session, await self.mark()
                updates, _ = await self._latest(live, assigned, mark)
                due = {update.name: update for update in updates if session.awaits_baseline(update.name)}
                names = {update.name for update in updates} | session.tracks.keys()
                rest = [Update(name, "", None, current=False) for name in names - due.keys()]
                self.keep(live, await self._absorb(session, [*due.values(), *rest], mark))

    async def follow_approvals(self) -> None:
        """For a session that asks no further question, such as a dashboard's."""
        for live in list(self.live.values()):
            approved = await self.approvals.given(live.session.first_commit)
            if approved != live.approved:
                live.approved = approved
                if self._assignments.of(live.demand) is not None:
                    await self._assignments.assign(live.demand, no_progress)

    async def log_commits(self) -> None:
        """For a session that commits and asks nothing more before its worktree goes."""
        for live in list(self.live.values()):
            if live.logged_to is not None:
                await self._log_commits_of(live)

    async def _log_commits_of(self, live: LiveSession) -> None:
        before, live.logged_to = live.logged_to or live.session.mark, await self.mark()
        if before != live.logged_to and not live.is_watching:
            await self.work_log.note_commits(live.id, before, live.logged_to)

    async def mark(self) -> Mark:
        stamp = history.history_stamp(self._index.root)
        if self._mark is None or self._mark[0] != stamp:
            self._mark = stamp, await history.mark(self._index.root)
        return self._mark[1]

    async def _confirm_warm_results(
        self, live: LiveSession, deadline: float, progress: Progress, finish: Finish
    ) -> bool:
        """A cold run holds up the next edit, so a slow one starts only if the asker insists. Says whether."""
        assigned = self._assignments.of(live.demand) or CheckerSet()
        due = [checker for checker in assigned.checkers if checker.needs_cold_run]
        if not finish.waits_for_slow_checks:
            due = [checker for checker in due if checker.cold_duration < _QUICK_CHECKS_SECONDS]
        if not due:
            return False
        async with live.lock:
            view = await self.view(live, assigned)
        if finish.is_too_early(view):
            # An error that only the warm result has can't be fixed. It stands in a file that was not edited.
            errors = view.session.beyond_baseline() if finish.waits_for_slow_checks else ()
            doubted = {error.checker for error in errors if error.diagnostic.file not in dict(error.cause)}
            due = [checker for checker in due if checker.spec.name in doubted]
        for checker in due:
            checker.confirm()
        return bool(due) and await self._settle(live, deadline, progress, runs_after_edits)

    async def _settle_ci_checks(
        self, live: LiveSession, deadline: float, progress: Progress, finish: Finish
    ) -> bool:
        """Says whether it had to wait."""
        assigned = self._assignments.of(live.demand) or CheckerSet()
        checks = [checker for checker in assigned.checkers if not runs_after_edits(checker)]
        if not any(_is_due(checker, live.session) for checker in checks):
            return False
        async with live.lock:
            is_too_early = finish.is_too_early(await self.view(live, assigned))
        if finish.waits_for_slow_checks and not is_too_early:
            return await self._settle(live, deadline, progress, lambda checker: True)
        soon = min(deadline, time.monotonic() + _QUICK_CHECKS_SECONDS)
        waited = await self._settle(live, soon, progress, lambda checker: not checker.is_slow)
        for checker in () if is_too_early else checks:
            await checker.hurry(retry=True)
            checker.release()
        return waited

    async def _settle(
        self, live: LiveSession, deadline: float, progress: Progress, is_awaited: Awaited
    ) -> bool:
        """Waits for those checkers, and for their runs on the session's start. Says whether it had to."""
        waited = False
        while True:
            assigned, was_behind = await self._assignments.settle(
                lambda: live.demand, deadline - time.monotonic(), progress, is_awaited
            )
            awaited = list(filter(is_awaited, assigned.checkers))
            lacks_baseline = any(
                each.result and live.session.awaits_baseline(each.spec.name) for each in awaited
            )
            if lacks_baseline or await self._has_moved(live.session, awaited):
                await self.take_baselines(live)  # which begins the runs on earlier trees
            if not live.awaits_earlier_tree(awaited) or time.monotonic() >= deadline:
                return waited or was_behind
            waited = True
            while live.awaits_earlier_tree(awaited) and (left := deadline - time.monotonic()) > 0:
                await progress("checking the session's start")
                await self._changed.wait(min(left, PROGRESS_SECONDS))

    async def _has_moved(self, session: Session, checkers: Iterable[WarmChecker]) -> bool:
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

    async def _explain(
        self, live: LiveSession, update: Update, checker: WarmChecker, assigned: CheckerSet
    ) -> Update | None:
        """The update with what earlier trees had. None while a run on one of those is due."""
        session = live.session
        if session.awaits_baseline(update.name):
            if (start := await self.starts.of(update, session, live.start_checks, checker, assigned)) is None:
                return None
            update = replace(update, start=start)
        return await live.merges.explain(update, session, checker, assigned, self.starts)

    async def _movement(self, live: LiveSession, since: Mark, now: Mark) -> Movement | None:
        session = live.session
        work = await anyio.to_thread.run_sync(
            lambda: self.work_log.of(live.id, session.began, has_hooks=live.hooked)
        )
        return await movement_between(self._index.root, session.began_mark, since, now, work)

    async def _begin(self, request: SessionRequest[Any], implicit: bool) -> Session:
        # A client that had to start the daemon began when it asked, not when we got to it.
        began = request.asked_at if request.asked_at < self._index.scanned_at else self._index.now()
        mark = await self.mark()
        lost = request.resumed or (implicit and self.store.was_lost)
        news = News(notices=(BaselineLost(),) if lost else ())
        implicit = implicit or (lost and not isinstance(request, Reset))
        # With no baseline from before its edits, the session starts from HEAD, and so does its turn.
        start = (
            (SavedTree(mark.head) if mark.head else None) if implicit else await self.starts.save(mark, began)
        )
        turn = Turn(0 if implicit else began, last_event=began)
        return Session(began, mark, mark, implicit, news=news, turn=turn, start=start, first_commit=mark.head)

    async def _absorb(self, session: Session, updates: Sequence[Update], mark: Mark) -> Session:
        """`mark` was taken before the updates were explained."""
        root = self._index.root
        around = Surroundings(lambda path: read_source(f"{root}/{path}"), Silencing(root, mark).how, mark)
        if not any(has_news(session, update) for update in updates):
            return absorb(session, updates, around)
        # After a formatter run matching takes seconds, and other clients must not wait for that.
        return await anyio.to_thread.run_sync(absorb, session, updates, around, abandon_on_cancel=True)


def _is_due(check: WarmChecker, session: Session) -> bool:
    if check.obstacle:
        return not check.schedule.at_rest
    return not check.current or bool(check.doubts.paths) or session.awaits_baseline(check.spec.name)
