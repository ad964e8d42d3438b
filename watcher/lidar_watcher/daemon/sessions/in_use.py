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
from lidar_engine.delta.session import News, Session
from lidar_engine.delta.tracks import Tracked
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
    """The sessions in the daemon's memory."""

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
        self._index = index
        self._assignments = assignments
        self._changed = changed
        self.store = store
        self.starts = starts
        self.approvals = approvals
        self.work_log = work_log
        self.live: dict[str, LiveSession] = {}
        self.updates = Updates(index, starts, work_log)
        self._waiting = Waiting(assignments, self.updates, self.take_awaited_results, changed)

    async def open(self, request: SessionRequest[Any], *, implicit: bool) -> LiveSession:
        """Syncs with the disk and finds the request's session. A new session begins now."""
        await self._assignments.sync()
        if request.session not in self.live:
            session = self.store.load(request.session) or await self._begin(request, implicit)
            self._index.catch_up(_latest_moment(session))
            # Another request may have opened the session meanwhile.
            live = self.live.setdefault(
                request.session, LiveSession(request.session, session, request.environ)
            )
            self.store.save(live.id, live.session)
        live = self.live[request.session]
        live.last_seen = time.monotonic()
        if isinstance(request, Hook):
            live.hooked = True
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
                if self._assignments.of(live.demand) is None:  # the answer let go of earlier commands
                    await self._assignments.assign(live.demand, no_progress)
        finally:
            live.questions -= 1
            live.last_seen = time.monotonic()

    async def unchecked(self, live: LiveSession, view: SessionView, config: Config) -> list[str]:
        """Returns the source files that the session changed and that no checker read."""
        return await live.unchecked.find(self._index, view.session, view.assigned, config)

    def fix_commands(self, errors: Iterable[Tracked], view: SessionView) -> list[str]:
        return fix_commands(errors, view.assigned.specs, self._index.root)

    def outdated_test(self, view: SessionView) -> Callable[[Tracked], bool]:
        """Returns a test for errors whose file has changed since their checker saw it."""
        behind = {condition.name: condition for condition in view.conditions if condition.state != "ok"}

        @cache
        def text_of(path: str) -> str:
            return read_source(os.path.join(self._index.root, path)) or ""

        def is_outdated(error: Tracked) -> bool:
            if error.checker not in behind:
                return False
            # For a CI check, a change to any file counts.
            return behind[error.checker].is_for_stop or text_of(error.diagnostic.file) != error.text

        return is_outdated

    def turns_of_others(self, live: LiveSession) -> list[Turn]:
        """Returns the turns of all agents and sub-agents in the other sessions."""
        turns = []
        for other in self.live.values():
            if other is not live:
                turns += other.session.turn.with_subagents()
        return turns

    def keep(self, live: LiveSession, session: Session) -> None:
        """Makes a new value the session's own, in memory and in the store."""
        if session is not live.session:
            live.session = session
            self.store.save(live.id, session)
            self._changed.fire()

    def count_answer(self, live: LiveSession, view: SessionView, characters: int) -> None:
        whole_output = sum(track.characters for track in view.session.tracks.values())
        live.answers += 1
        if not view.waited:
            live.cached += 1
        live.tokens_saved += (whole_output - characters) // CHARACTERS_PER_TOKEN
        self._changed.fire()

    async def warm_up(self, live: LiveSession, progress: Progress) -> None:
        for checker in (await self._assignments.assign(live.demand, progress)).checkers:
            if runs_after_edits(checker):
                await checker.hurry(retry=False)
        await self.take_awaited_results(live)

    async def take_awaited_results(self, live: LiveSession) -> None:
        """Takes in first results and those that decide on early errors, whether or not anyone is asking."""
        async with live.lock:
            if self.live.get(live.id) is live and (assigned := self._assignments.of(live.demand)):
                self.keep(live, await self.updates.with_awaited_results(live, assigned))

    async def follow_approvals(self) -> None:
        """Applies a new approval to sessions that ask no further question, such as a dashboard's."""
        for live in list(self.live.values()):
            approved = await self.approvals.given(live.session.first_commit)
            if approved != live.approved:
                live.approved = approved
                if self._assignments.of(live.demand) is not None:
                    await self._assignments.assign(live.demand, no_progress)

    async def log_commits(self) -> None:
        """Logs new commits, since a session may commit and ask nothing more before its worktree goes."""
        for live in list(self.live.values()):
            if live.logged_to is not None:
                await self._log_commits_of(live)

    async def _log_commits_of(self, live: LiveSession) -> None:
        before = live.logged_to or live.session.mark
        live.logged_to = await self.updates.mark()
        if before != live.logged_to and not live.is_watching:
            await self.work_log.note_commits(live.id, before, live.logged_to)

    async def _begin(self, request: SessionRequest[Any], implicit: bool) -> Session:
        began = self._index.now()
        if request.asked_at < self._index.scanned_at:
            began = request.asked_at  # this client had to start the daemon first
        mark = await self.updates.mark()

        news = News()
        if request.resumed or (implicit and self.store.was_lost):
            news = News(notices=(BaselineLost(),))
            implicit = implicit or not isinstance(request, Reset)

        start = None
        if implicit:
            # With no baseline from before its edits, the session starts from HEAD, and so does its turn.
            turn = Turn(0, last_event=began)
            if mark.head:
                start = SavedTree(mark.head)
        else:
            turn = Turn(began, last_event=began)
            start = await self.starts.save(mark, began)
        return Session(began, mark, mark, implicit, news=news, turn=turn, start=start, first_commit=mark.head)


def _latest_moment(session: Session) -> int:
    latest = max(session.began, session.turn.last_event)
    for track in session.tracks.values():
        latest = max(latest, track.seen_at)
    return latest
