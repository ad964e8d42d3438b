"""The sessions in use, and bringing one up to date with the workspace."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.core.model import Mark, Movement
from lidar_engine.core.text import one_line, read_source
from lidar_engine.delta.absorb import absorb, has_news
from lidar_engine.delta.evidence import Surroundings, Update
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import News, Session
from lidar_engine.git.command import GitError
from lidar_engine.git.history import uncommitted_files
from lidar_engine.git.movement import movement_between
from lidar_engine.report.sentences import BASELINE_LOST, Condition
from lidar_engine.silencing.silenced import how_silenced
from lidar_watcher.daemon.checks.pool import Lineup, Progress, Workspace
from lidar_watcher.daemon.checks.warm import Slot
from lidar_watcher.daemon.handlers.channel import Request
from lidar_watcher.daemon.sessions.store import Store

_CHARACTERS_PER_TOKEN = 4


@dataclass(eq=False)
class Seat:
    """A session in memory, and who is using it."""

    id: str
    session: Session
    environ: Mapping[str, str]
    label: str = ""
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    connections: int = 0
    questions: int = 0
    last_seen: float = 0.0
    # For a session of hooks, which have no lasting connection.
    hooked: bool = False
    answers: int = 0
    cached: int = 0
    tokens_saved: int = 0


@dataclass(frozen=True, slots=True)
class View:
    """A session as it would be with the latest results taken in."""

    session: Session
    lineup: Lineup
    conditions: tuple[Condition, ...]
    waited: bool = False

    @property
    def baseline_is_whole(self) -> bool:
        tracks = self.session.tracks
        return all(c.name in tracks and tracks[c.name].settled for c in self.conditions)


class Desk:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self.workspace, self.store = workspace, store
        self.seats: dict[str, Seat] = {}

    async def seat(self, request: Request, *, implicit: bool) -> Seat:
        """Syncs with the disk and finds the request's session; one that is new begins now."""
        self.workspace.sync_all()
        session_id = request["session"]
        if session_id not in self.seats:
            session = self.store.load(session_id) or await self._begin(request, implicit)
            seat = self.seats.setdefault(session_id, Seat(session_id, session, request["environ"]))
            self.store.save(session_id, seat.session)
        seat = self.seats[session_id]
        seat.environ, seat.last_seen = request["environ"], time.monotonic()
        if request.get("label") and not (seat.label and request["op"] == "attach"):
            seat.label = one_line(request["label"], 40)
        return seat

    def lineup(self, seat: Seat) -> Lineup:
        commands = (seat.session.commands, *seat.session.earlier_commands)
        return self.workspace.lineup(seat.id, seat.environ, commands)

    @asynccontextmanager
    async def consult(self, seat: Seat, seconds: float, progress: Progress) -> AsyncIterator[View]:
        """Waits for the checkers, then holds the session. Nothing changes unless the caller `keep`s it."""
        seat.questions += 1
        try:
            _, waited = await self.workspace.settle(lambda: self.lineup(seat), seconds, progress)
            async with seat.lock:
                yield replace(await self.view(seat), waited=waited)
        finally:
            seat.questions -= 1
            seat.last_seen = time.monotonic()

    async def view(self, seat: Seat) -> View:
        session, lineup = seat.session, self.lineup(seat)
        conditions = tuple(_condition(slot, session) for slot in lineup.slots)
        session = await self._absorb(session, [_update(slot) for slot in lineup.slots])
        view = View(session, lineup, conditions)
        return self._without_spent_commands(seat, view) if session.earlier_commands else view

    def keep(self, seat: Seat, session: Session) -> None:
        if session is not seat.session:
            seat.session = session
            self.store.save(seat.id, session)
            self.workspace.changed.fire()

    def count_answer(self, seat: Seat, view: View, characters: int) -> None:
        pasted = sum(track.characters for track in view.session.tracks.values())
        seat.answers += 1
        seat.cached += not view.waited
        seat.tokens_saved += (pasted - characters) // _CHARACTERS_PER_TOKEN
        self.workspace.changed.fire()

    async def warm_up(self, seat: Seat) -> None:
        for slot in self.lineup(seat).slots:
            slot.hurry(retry=False)
        await self.take_baselines(seat)

    async def take_baselines(self, seat: Seat) -> None:
        """A baseline is a checker's first good run, whether or not anyone is asking then."""
        with suppress(UserError):
            async with seat.lock:
                if self.seats.get(seat.id) is seat:
                    updates = [_update(slot) for slot in self.lineup(seat).slots]
                    due = {u.name: u for u in updates if awaits_baseline(seat.session, u.name)}
                    names = {update.name for update in updates} | seat.session.tracks.keys()
                    rest = [Update(name, "", None, current=False) for name in names - due.keys()]
                    self.keep(seat, await self._absorb(seat.session, [*due.values(), *rest]))

    def leave(self, seat: Seat) -> None:
        del self.seats[seat.id]
        self.store.unload(seat.id)
        self.workspace.release(seat.id)
        self.workspace.changed.fire()

    async def _begin(self, request: Request, implicit: bool) -> Session:
        index = self.workspace.index
        # A client that had to start the daemon began when it asked, not when we got to it.
        began = min(request.get("askedAt", index.scanned_at), index.scanned_at)
        began = began if began < index.scanned_at else index.now()
        mark = await self.workspace.mark()
        lost = request.get("resumed", False) or (implicit and self.store.was_lost)
        news = News(notices=(BASELINE_LOST,) if lost else ())
        implicit = implicit or (lost and request["op"] != "reset")
        return Session(began, mark, mark, implicit, news=news, turn=Turn(began, last_event=began))

    async def _absorb(self, session: Session, updates: Sequence[Update]) -> Session:
        root, mark = self.workspace.root, await self.workspace.mark()
        movements: dict[Mark, Movement | None] = {}
        uncommitted: set[str] = set()
        explained = []
        for update in updates:
            if has_news(session, update):
                track = session.tracks.get(update.name)
                since = track.mark if track else session.mark
                if since not in movements:
                    movements[since] = await movement_between(root, session.began_mark, since, mark)
                update = replace(update, movement=movements[since])
                if session.implicit and awaits_baseline(session, update.name) and not uncommitted:
                    with suppress(GitError):
                        uncommitted = await uncommitted_files(root)
            explained.append(update)
        around = Surroundings(lambda path: read_source(f"{root}/{path}"), how_silenced, mark, uncommitted)
        if not movements:
            return absorb(session, explained, around)
        # After a formatter run matching takes seconds, and other clients must not wait for that.
        return await anyio.to_thread.run_sync(absorb, session, explained, around, abandon_on_cancel=True)

    def _without_spent_commands(self, seat: Seat, view: View) -> View:
        """Lets go of checkers that later `commands` left out, once nothing of theirs is open."""
        session = view.session
        wanted = {spec.name for spec in self.workspace.plan_for(seat.environ, session.commands).specs}
        still_open = {error.checker for error in session.beyond_baseline()}
        if any(c.name in still_open or c.state == "running" for c in view.conditions if c.name not in wanted):
            return view
        return only_checkers(view, wanted)


def only_checkers(view: View, names: set[str]) -> View:
    tracks = {name: track for name, track in view.session.tracks.items() if name in names}
    return replace(
        view,
        session=replace(view.session, tracks=tracks, earlier_commands=()),
        lineup=replace(view.lineup, slots=tuple(s for s in view.lineup.slots if s.spec.name in names)),
        conditions=tuple(condition for condition in view.conditions if condition.name in names),
    )


def awaits_baseline(session: Session, checker: str) -> bool:
    return checker not in session.tracks or not session.tracks[checker].settled


def _update(slot: Slot) -> Update:
    return Update(slot.spec.name, slot.spec.tool, slot.result, slot.current)


def _condition(slot: Slot, session: Session) -> Condition:
    condition, result = slot.condition, slot.result
    if condition.state != "partial" or result is None:
        return condition
    return replace(condition, misses_edits=not all(map(result.covers, result.edits.after(session.began))))
