"""The sessions in use: opening one, consulting it, and keeping what an answer has made of it."""

import os
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from lidar_engine.config import Config
from lidar_engine.core.model import SavedTree
from lidar_engine.core.notices import BaselineLost
from lidar_engine.core.text import one_line, read_source
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import News, Session, Tracked
from lidar_engine.report.entries import CHARACTERS_PER_TOKEN
from lidar_engine.report.fixes import fix_commands
from lidar_watcher.daemon.checks.approvals import Approvals
from lidar_watcher.daemon.checks.assignments import Assignments, runs_after_edits
from lidar_watcher.daemon.checks.planner import Progress, no_progress
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.starts import Starts
from lidar_watcher.daemon.sessions.store import SessionStore
from lidar_watcher.daemon.sessions.updates import Updates
from lidar_watcher.daemon.sessions.view import Finish, SessionView
from lidar_watcher.daemon.sessions.waiting import EarlyNews, Waiting
from lidar_watcher.daemon.sessions.work_log import WorkLog
from lidar_watcher.protocol.requests import Attach, Hook, Reset, SessionRequest, Watch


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
        self.updates = Updates(index, starts, work_log)
        self._waiting = Waiting(assignments, self.updates, self.take_baselines, changed)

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
        self,
        live: LiveSession,
        seconds: float,
        progress: Progress,
        finish: Finish | None = None,
        early_news: EarlyNews | None = None,
    ) -> AsyncIterator[SessionView]:
        """Waits for the checkers, then holds the session. Nothing changes unless the caller `keep`s it."""
        live.questions += 1
        try:
            if early_news is None:
                waited = await self._waiting.until_checked(live, seconds, progress, finish)
            else:
                waited = await self._waiting.until_checked_or_early(live, seconds, progress, early_news)
            async with live.lock:
                demand = live.demand
                assigned = self._assignments.of(demand) or await self._assignments.assign(demand, progress)
                yield replace(await self.updates.view(live, assigned), waited=waited)
                if self._assignments.of(live.demand) is None:  # it let go of earlier commands
                    await self._assignments.assign(live.demand, no_progress)
        finally:
            live.questions -= 1
            live.last_seen = time.monotonic()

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
                self.keep(live, await self.updates.with_baselines(live, assigned))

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
        before, live.logged_to = live.logged_to or live.session.mark, await self.updates.mark()
        if before != live.logged_to and not live.is_watching:
            await self.work_log.note_commits(live.id, before, live.logged_to)

    async def _begin(self, request: SessionRequest[Any], implicit: bool) -> Session:
        # A client that had to start the daemon began when it asked, not when we got to it.
        began = request.asked_at if request.asked_at < self._index.scanned_at else self._index.now()
        mark = await self.updates.mark()
        lost = request.resumed or (implicit and self.store.was_lost)
        news = News(notices=(BaselineLost(),) if lost else ())
        implicit = implicit or (lost and not isinstance(request, Reset))
        # With no baseline from before its edits, the session starts from HEAD, and so does its turn.
        start = (
            (SavedTree(mark.head) if mark.head else None) if implicit else await self.starts.save(mark, began)
        )
        turn = Turn(0 if implicit else began, last_event=began)
        return Session(began, mark, mark, implicit, news=news, turn=turn, start=start, first_commit=mark.head)
