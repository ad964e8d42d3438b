"""One hook event, and what is known of the agent that sent it."""

import os
from collections.abc import Callable, Sequence

import anyio

from lidar_engine.config import Config
from lidar_engine.core.paths import relative_within
from lidar_engine.core.stamps import CLOCK_SLACK
from lidar_engine.delta.ownership import Turn, is_own
from lidar_engine.delta.telling import mark_untold
from lidar_engine.delta.tracks import Tracked
from lidar_engine.source.tree import is_installed
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.turns import after_event, shell_call_start
from lidar_watcher.protocol.requests import Hook


class HookCall:
    """A hook's request, together with its session and the daemon's parts."""

    def __init__(self, service: Service, request: Hook, channel: Channel, live: LiveSession) -> None:
        self.service = service
        self.request = request
        self.channel = channel
        self.live = live
        self.sessions = service.sessions
        self.index = service.index
        self.reader = request.agent
        # The files that the tool calls wrote, relative to the project where they lie in it.
        self._named = []
        for file in request.files:
            path = os.path.normpath(os.path.join(self.index.root, file))
            self._named.append(relative_within(path, self.index.root) or path)

    @property
    def config(self) -> Config:
        return self.service.config

    async def record_event(self) -> Turn:
        """Puts the event on record in the session. Returns the turn as it was before."""
        request, live = self.request, self.live
        # An installed file's edit is dated by its own time plus this slack, and the event must come after it.
        if any(map(is_installed, self._named)):
            await anyio.sleep(CLOCK_SLACK / 1e9)
        async with live.lock:
            session, before = live.session, live.session.turn
            if request.event == "start" and request.source == "compact":
                session = mark_untold(session, self.reader)
            turn = after_event(before, request, self._named, self.index.now(), self.index.last_change)
            if since := shell_call_start(before, request):
                self.sessions.work_log.note_shell_call(live.id, since, turn.last_event)
            self.sessions.keep(live, session.with_turn(turn))
        return before

    def has_written(self, turn_before: Turn) -> bool:
        """Whether a file may have changed since the agent's last event."""
        # A session that this event began can't tell the call's writes from older ones.
        if turn_before.last_event == self.live.session.began and (self._named or self.request.shell):
            return True
        own = turn_before.of(self.reader)
        since = own.last_event
        # Another event may have come between a write and the event that names it.
        for path in self._named:
            since = min(since, own.named.get(path, own.began))
        return self.index.last_change > since

    def other_subagents_at_work(self, whole: Turn) -> list[Turn]:
        at_work = []
        for name, subagent in whole.subagents.items():
            if name != self.reader and not subagent.has_stopped:
                at_work.append(subagent)
        return at_work

    def ownership_test(self, whole: Turn, turns: Sequence[Turn]) -> Callable[[Tracked], bool]:
        """Returns a test for the errors that `turns` made. They are a part of the session's `whole` turn."""
        if not turns:
            return lambda error: False
        others = self.sessions.turns_of_others(self.live)
        own_ids = set(map(id, turns))
        for turn in whole.with_subagents():
            if id(turn) not in own_ids:
                others.append(turn)
        return lambda error: is_own(error.diagnostic.file, error.cause, turns, others)
