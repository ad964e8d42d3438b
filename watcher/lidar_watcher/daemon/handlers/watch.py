"""The stream of frames behind a dashboard."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.session import News, Tracked, reading_order
from lidar_engine.delta.telling import tell
from lidar_engine.report import sentences
from lidar_engine.report.entries import source_line
from lidar_watcher.daemon.checks.pool import Lineup
from lidar_watcher.daemon.checks.warm import Slot
from lidar_watcher.daemon.handlers.channel import Channel
from lidar_watcher.daemon.handlers.rows import checker_row, error_row
from lidar_watcher.daemon.sessions.live import Desk, Seat, View
from lidar_watcher.protocol.answers import Activity, AgentRow, CheckerDetail, ErrorDetail, Frame, Headline

_ROWS = 10_000
_PAUSE_SECONDS = 0.05


class Framer:
    def __init__(self, desk: Desk, seat: Seat, activity: Iterable[Activity], history: deque[int]) -> None:
        self._desk, self._seat, self._activity, self._history = desk, seat, activity, history
        self._workspace = desk.workspace
        self._round_under_way = False
        self._details: dict[int, tuple[Tracked, ErrorDetail]] = {}
        self._open_counts: dict[Seat, tuple[object, int]] = {}

    async def stream(self, channel: Channel, *, with_baseline: bool) -> None:
        changed, last = self._workspace.changed, None
        while True:
            seen, began = changed.count, time.monotonic()
            frame = await self._frame(with_baseline)
            # Many errors make a frame dear, and answers to agents come first.
            pause = max(_PAUSE_SECONDS, 4 * (time.monotonic() - began))
            if frame != last:
                await channel.frame(frame)
            last = frame | {"fixed": []}
            if changed.count == seen:
                await changed.wait()
            await anyio.sleep(pause)

    async def _frame(self, with_baseline: bool) -> Frame:
        config = self._workspace.config
        async with self._seat.lock:
            before = self._seat.session
            try:
                view = await self._desk.view(self._seat)
            except UserError as error:
                view = View(before, Lineup((), (), (str(error),)), ())
            session = tell(view.session, config.auto_reset_threshold).session
            open_count = len(session.open_errors(config.fail_on))
            self._round_under_way |= session.news.changed or not self._history
            if self._round_under_way and all(condition.state != "running" for condition in view.conditions):
                self._history.append(open_count)
                self._round_under_way = False
            self._desk.keep(self._seat, session if session.news == News() else replace(session, news=News()))
        gone: list[Tracked] = []
        if session.tracks is not before.tracks:
            standing = {error.id for error in session.errors()}
            gone = [error for error in before.errors() if error.id not in standing]
        baseline = [e for e in session.errors() if e.standing == "baseline"] if with_baseline else []
        known, self._details = self._details, {}
        problems = [*view.lineup.problems, self._workspace.index.problem, self._desk.store.problem]
        if not view.conditions and not view.lineup.problems:
            problems.append(sentences.NO_CHECKER)
        return {
            "root": printable(self._workspace.root),
            "headline": _headline(view, open_count),
            "checkers": [_checker_detail(slot) for slot in view.lineup.slots],
            "open": self._rows(session.beyond_baseline(), view, known),
            "openCount": open_count,
            "baseline": self._rows(baseline, view, known),
            "baselineCount": session.baseline_count,
            "fixed": self._rows(gone, None, known),
            "history": list(self._history),
            "activity": list(self._activity),
            "agents": await self._agents(),
            "problems": [one_line(mask(problem), 600) for problem in problems if problem],
        }

    def _rows(
        self, errors: list[Tracked], view: View | None, known: dict[int, tuple[Tracked, ErrorDetail]]
    ) -> list[ErrorDetail]:
        results = {slot.spec.name: slot.result for slot in view.lineup.slots} if view else {}
        rows: list[ErrorDetail] = []
        for error in sorted(errors, key=reading_order)[:_ROWS]:
            cached = known.get(error.id)
            detail = cached[1] if cached and cached[0] is error else _error_detail(error)
            self._details[error.id] = error, detail
            result = results.get(error.checker)
            unseen = (
                result is not None and not result.provisional and error.diagnostic.file not in result.files
            )
            rows.append({**detail, "hidden": True} if unseen else detail)
        return rows

    async def _agents(self) -> list[AgentRow]:
        agents = [
            seat for seat in self._desk.seats.values() if seat.label and (seat.connections or seat.hooked)
        ]
        results = [slot.result for slot in self._workspace.slots.values()]
        known, self._open_counts = self._open_counts, {}
        for seat in agents:
            state = (id(seat.session), seat.session.next_id, results)
            count = (
                known[seat][1] if seat in known and known[seat][0] == state else await self._open_count(seat)
            )
            self._open_counts[seat] = state, count
        return [
            {
                "label": seat.label,
                "open": self._open_counts[seat][1],
                "answers": seat.answers,
                "cached": seat.cached,
                "tokensSaved": max(0, seat.tokens_saved),
            }
            for seat in agents
        ]

    async def _open_count(self, seat: Seat) -> int:
        try:
            session = (await self._desk.view(seat)).session
        except UserError:
            session = seat.session
        return len(session.open_errors(self._workspace.config.fail_on))


def _headline(view: View, open_count: int) -> Headline:
    states = {condition.state for condition in view.conditions}
    if not states:
        return "unchecked"
    if "failed" in states:
        return "failed"
    if "running" in states:
        return "checking"
    if open_count:
        return "open"
    trusted = not view.lineup.problems and all(condition.finished for condition in view.conditions)
    return "converged" if trusted else "unchecked"


def _checker_detail(slot: Slot) -> CheckerDetail:
    files = slot.result.files.values() if slot.result else None
    return {
        **checker_row(slot),
        "count": None if files is None else sum(len(report.diagnostics) for report in files),
        "duration": slot.duration,
        "reason": slot.reason,
        "startedAt": slot.running_since,
    }


def _error_detail(error: Tracked) -> ErrorDetail:
    line = source_line(error.text, error.diagnostic.line)
    return {
        **error_row(error.checker, error.diagnostic, error.text),
        "id": error.id,
        "source": printable(mask(line, line))[:400],
        "cause": [printable(path) for path, _ in error.cause[:3]],
        "hidden": error.hidden,
    }
