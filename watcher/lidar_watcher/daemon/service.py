"""Answers a project's requests. The daemon serves it on a socket; a sandboxed client runs it in process."""

import math
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine import __version__
from lidar_engine.core.errors import ConfigError, UserError
from lidar_engine.core.model import Run
from lidar_engine.core.text import one_line, plural
from lidar_watcher.daemon.checks.pool import Workspace
from lidar_watcher.daemon.checks.warm import Slot
from lidar_watcher.daemon.files import inotify
from lidar_watcher.daemon.files.events import follow_changes
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.handlers.baseline import Tools
from lidar_watcher.daemon.handlers.channel import Channel, Request
from lidar_watcher.daemon.handlers.hook import HookEvents
from lidar_watcher.daemon.handlers.review import Reviews
from lidar_watcher.daemon.handlers.rows import checker_row, error_row
from lidar_watcher.daemon.handlers.watch import Framer
from lidar_watcher.daemon.sessions.live import Desk, Seat, awaits_baseline
from lidar_watcher.daemon.sessions.store import Store
from lidar_watcher.daemon.upkeep.chores import Housekeeping
from lidar_watcher.protocol.answers import Activity, Errors, Status

# For disks whose events can't be trusted though their type says so.
_SWEEP_VARIABLE = "LIDAR_HARNESS_SWEEP"


class Service:
    def __init__(self, index: FileIndex, state: Path, caches: Path, tasks: TaskGroup) -> None:
        self._state, self._tasks = state, tasks
        self.workspace = Workspace(index, caches, tasks, self._after_run)
        self.desk = Desk(self.workspace, Store(state / "sessions.sqlite"))
        self.housekeeping = Housekeeping(self.desk)
        self._activity: deque[Activity] = deque(maxlen=50)
        self._histories: dict[str, deque[int]] = {}
        reviews = Reviews(self.workspace, tasks)
        tools = Tools(self.desk, reviews)
        self._handlers: dict[str, Callable[[Request, Channel], Awaitable[None]]] = {
            "init": tools.init,
            "pgo": tools.pgo,
            "reset": tools.reset,
            "list": tools.list_errors,
            "review": tools.review,
            "hook": HookEvents(self.desk, reviews).handle,
            "begin": self._begin,
            "attach": self._attach,
            "watch": self._watch,
            "errors": self._errors,
            "recheck": self._recheck,
            "status": self._status,
        }

    async def handle(self, request: Request, channel: Channel) -> None:
        """Raises UserError for what the asker can mend."""
        handler = self._handlers.get(request["op"])
        if handler is None:
            raise UserError(
                f"this daemon does not know the request {request['op']!r}; run `lidar-harness stop`"
            )
        await handler(request, channel)

    async def _attach(self, request: Request, channel: Channel) -> None:
        """A connected client. It begins its session only if told to: else the first tool call does."""
        self.workspace.sync_all()
        known = request["session"] in self.desk.seats or self.desk.store.load(request["session"])
        if not known and not request.get("begin"):
            await channel.reply({})
            await anyio.sleep_forever()
        with self._connected(await self._warm_seat(request)):
            await channel.reply({})
            await anyio.sleep_forever()

    async def _begin(self, request: Request, channel: Channel) -> None:
        """`attach`, for a client in this very process."""
        (await self._warm_seat(request)).connections += 1
        await channel.reply({})

    async def _warm_seat(self, request: Request) -> Seat:
        seat = await self.desk.seat(request, implicit=False)
        try:
            await self.desk.warm_up(seat)
        except ConfigError as error:
            self._tell_of(str(error))
        return seat

    async def _watch(self, request: Request, channel: Channel) -> None:
        seat = await self.desk.seat(request, implicit=False)
        history = self._histories.setdefault(seat.id, deque(maxlen=120))
        with self._connected(seat):
            framer = Framer(self.desk, seat, self._activity, history)
            await framer.stream(channel, with_baseline=bool(request.get("baseline")))

    async def _errors(self, request: Request, channel: Channel) -> None:
        self.workspace.sync_all()
        holder = f"check {id(request)}"
        try:
            lineup, _ = await self.workspace.settle(
                lambda: self.workspace.lineup(holder, request["environ"], [None]), math.inf, channel.progress
            )
        finally:
            self.workspace.release(holder)
        if lineup.problems:
            raise ConfigError("\n".join(lineup.problems))
        rows = {
            (slot.spec.tool, found): error_row(slot.spec.name, found, report.text)
            for slot in reversed(lineup.slots)
            if slot.result is not None and not slot.failure
            for report in slot.result.files.values()
            for found in report.diagnostics
        }
        errors = sorted(rows.values(), key=lambda row: (row["file"], row["line"], row["column"]))
        answer: Errors = {"errors": errors, "checkers": [checker_row(slot) for slot in lineup.slots]}
        await channel.reply(answer)

    async def _recheck(self, request: Request, channel: Channel) -> None:
        self.workspace.sync_all()
        for slot in self.workspace.slots.values():
            slot.demand_run("a cold recheck was asked for", cold=True)
        await channel.reply({})

    async def _status(self, request: Request, channel: Channel) -> None:
        self.workspace.sync_all()
        index = self.workspace.index
        status: Status = {
            "pid": os.getpid(),
            "version": __version__,
            "root": index.root,
            "log": str(self._state / "daemon.log"),
            "watcher": {
                "mode": "inotify" if index.events else "polling" if index.problem else "events",
                "files": len(index.files),
                "watches": index.watches,
                "problem": index.problem,
            },
            "checkers": [checker_row(slot) for slot in self.workspace.slots.values()],
            "clients": sum(seat.connections for seat in self.desk.seats.values()),
        }
        await channel.reply(status)

    @contextmanager
    def _connected(self, seat: Seat) -> Iterator[None]:
        seat.connections += 1
        if seat.label and seat.connections == 1:
            self._tell_of(f"{seat.label} connected")
        try:
            yield
        finally:
            seat.connections -= 1
            seat.last_seen = time.monotonic()
            if seat.label and not seat.connections:
                self._tell_of(f"{seat.label} left")

    def _after_run(self, slot: Slot, run: Run) -> None:
        name = slot.spec.name
        outcome = "failed" if run.outcome == "failed" else plural(len(run.diagnostics), "error")
        self._tell_of(f"{name}: {outcome} in {slot.duration or 0:.2f} s ({slot.reason})")
        self.housekeeping.note_run()
        for seat in self.desk.seats.values():
            if run.outcome != "failed" and awaits_baseline(seat.session, name):
                self._tasks.start_soon(self.desk.take_baselines, seat)

    def _tell_of(self, text: str) -> None:
        self._activity.append({"time": time.time(), "text": one_line(text, 200)})
        self.workspace.changed.fire()


@asynccontextmanager
async def open_service(root: str, state: Path, caches: Path) -> AsyncIterator[Service]:
    trusted = not os.environ.get(_SWEEP_VARIABLE) and inotify.sees_every_write(root)
    index = FileIndex(root, use_inotify=trusted)
    try:
        async with anyio.create_task_group() as tasks:
            service = Service(index, state, caches, tasks)
            tasks.start_soon(follow_changes, index, service.workspace.sync)
            tasks.start_soon(service.housekeeping.run)
            try:
                yield service
            finally:
                tasks.cancel_scope.cancel()
        for seat in list(service.desk.seats.values()):
            service.desk.store.unload(seat.id)
        service.desk.store.close()
    finally:
        index.close()
