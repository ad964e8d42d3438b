"""A few slots that all of the user's processes take turns at, through files and with no service.

A slot is a locked file, so a process that is killed frees it at once. Its holder touches it every second, and
loses it once a waiter has seen no touch for a while. A process that waits shows that with a ticket file.
"""

import asyncio
import fcntl
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import anyio

from lidar_engine.core.places import make_private

FROZEN_SECONDS = 10.0
_TICKET_SECONDS = 2.0
_POLL_SECONDS, _BEAT_SECONDS = 0.02, 1.0


class Urgency(IntEnum):
    """The seconds for which later requests may pass one of this kind. That is bounded, so none starves."""

    AWAITED_EDIT = 0
    AWAITED = 2
    BACKGROUND = 30


@dataclass(frozen=True, order=True, slots=True)
class _Ticket:
    # Milliseconds of wall time. The earliest goes first.
    due: int
    urgency: int
    # The lowest slot that it may take.
    lowest: int


@dataclass(eq=False, slots=True)
class _Request:
    urgency: Callable[[], Urgency]
    lowest: Callable[[], int]
    since: float = field(default_factory=time.time)
    granted: anyio.Event = field(default_factory=anyio.Event)
    slot: int | None = None

    def ticket(self) -> _Ticket:
        urgency = self.urgency()
        return _Ticket(int((self.since + urgency) * 1000), int(urgency), self.lowest())


class Slots:
    """Where the folder can't be written, the slots are this process's alone."""

    def __init__(self, folder: Path, name: str, count: int) -> None:
        self.count = count
        self._folder, self._name = folder, name
        self._id = f"{os.getpid()}-{os.urandom(3).hex()}"
        self._waiting: list[_Request] = []
        # Slot -> the descriptor that locks it.
        self._held: dict[int, int | None] = {}
        self._shown: set[str] = set()
        # For each slot of another process: its file's inode and time, and since when we have seen those.
        self._sightings: dict[int, tuple[tuple[int, int], float]] = {}
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def hold(
        self, urgency: Callable[[], Urgency] = lambda: Urgency.AWAITED, lowest: Callable[[], int] = lambda: 0
    ) -> AsyncIterator[int]:
        """Waits for a slot, and gives its number. Both arguments are asked again while it waits."""
        request = _Request(urgency, lowest)
        self._waiting.append(request)
        try:
            self._hand_out()
            if request.slot is None:
                await request.granted.wait()
            assert request.slot is not None
            yield request.slot
        finally:
            if request.slot is None:
                self._waiting.remove(request)
            else:
                self._release(request.slot)
            self._hand_out()

    def longest_wait(self, urgency: Urgency) -> float:
        """In seconds, among the requests of all processes that are at least this urgent."""
        tickets = [*self._foreign_tickets(), *(request.ticket() for request in self._waiting)]
        starts = [ticket.due / 1000 - ticket.urgency for ticket in tickets if ticket.urgency <= urgency]
        return time.time() - min(starts) if starts else 0.0

    def _hand_out(self) -> None:
        foreign = self._foreign_tickets() if self._waiting else []
        tickets = {request: request.ticket() for request in self._waiting}
        for slot in reversed(range(self.count)):
            able = [request for request in self._waiting if tickets[request].lowest <= slot]
            if not able or slot in self._held:
                continue
            first = min(able, key=tickets.__getitem__)
            is_next = all(tickets[first] <= other or other.lowest > slot for other in foreign)
            if is_next and self._take(slot):
                self._waiting.remove(first)
                first.slot = slot
                first.granted.set()

        self._show([tickets[request] for request in self._waiting])
        for descriptor in filter(None, self._held.values()):
            with suppress(OSError):
                os.utime(descriptor)
        if self._timer is not None:
            self._timer.cancel()
        if self._waiting or self._held:
            seconds = _POLL_SECONDS if self._waiting else _BEAT_SECONDS
            self._timer = asyncio.get_running_loop().call_later(seconds, self._hand_out)

    def _take(self, slot: int) -> bool:
        path = self._path_of(slot)
        try:
            make_private(str(self._folder))
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        except OSError:
            self._held[slot] = None
            return True
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._evict_if_frozen(slot, descriptor)
        except OSError:  # a file system with no locks
            self._held[slot] = descriptor
        else:
            # Its last holder may have removed the file after we opened it.
            if _is_at(descriptor, path):
                self._held[slot] = descriptor
        if slot not in self._held:
            os.close(descriptor)
        return slot in self._held

    def _evict_if_frozen(self, slot: int, descriptor: int) -> None:
        """By our own steady clock, so that a machine which has slept evicts nobody."""
        status, now = os.fstat(descriptor), time.monotonic()
        sign = status.st_ino, status.st_mtime_ns
        seen, since = self._sightings.get(slot, (None, now))
        if sign != seen:
            self._sightings[slot] = sign, now
        elif now - since > FROZEN_SECONDS:
            self._remove(slot, descriptor)

    def _release(self, slot: int) -> None:
        if (descriptor := self._held.pop(slot)) is not None:
            self._remove(slot, descriptor)
            os.close(descriptor)

    def _remove(self, slot: int, descriptor: int) -> None:
        if _is_at(descriptor, self._path_of(slot)):
            with suppress(OSError):
                self._path_of(slot).unlink()

    def _path_of(self, slot: int) -> Path:
        return self._folder / f"{self._name}.slot.{slot}"

    def _show(self, tickets: list[_Ticket]) -> None:
        """Other processes need only our first ticket of each kind."""
        first = {(ticket.urgency, ticket.lowest): ticket for ticket in sorted(tickets, reverse=True)}
        names = {f"{self._name}.wait.{t.due}.{t.urgency}.{t.lowest}.{self._id}" for t in first.values()}
        with suppress(OSError):
            for name in names:
                (self._folder / name).touch(0o600)
            for name in self._shown - names:
                (self._folder / name).unlink(missing_ok=True)
        self._shown = names

    def _foreign_tickets(self) -> list[_Ticket]:
        """It removes those of a process that was killed or is frozen."""
        tickets, prefix = [], f"{self._name}.wait."
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name.startswith(prefix) and entry.name not in self._shown:
                    with suppress(OSError, ValueError, TypeError):
                        if abs(time.time() - entry.stat().st_mtime) > _TICKET_SECONDS:
                            os.unlink(entry.path)
                        else:
                            tickets.append(
                                _Ticket(*map(int, entry.name.removeprefix(prefix).split(".")[:-1]))
                            )
        return tickets


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except OSError:
        return False
