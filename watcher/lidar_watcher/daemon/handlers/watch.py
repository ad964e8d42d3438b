"""The stream of frames behind a dashboard."""

import time
from dataclasses import replace

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.session import News, Tracked, reading_order
from lidar_engine.delta.telling import tell
from lidar_engine.report import sentences
from lidar_engine.report.entries import source_line
from lidar_engine.suites.verdict import SuiteVerdict
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.planner import no_progress
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row, error_row
from lidar_watcher.daemon.sessions.live import LiveSession, SessionView
from lidar_watcher.daemon.sessions.suites import TestRun
from lidar_watcher.protocol.answers import AgentRow, CheckerDetail, ErrorDetail, Frame, Headline
from lidar_watcher.protocol.requests import Watch

_ROWS = 10_000
_PAUSE_SECONDS = 0.05


async def handle(service: Service, request: Watch, channel: Channel) -> None:
    with service.connected(live := await service.sessions.open(request, implicit=False)):
        await _Frames(service, live).stream(channel, with_baseline=request.baseline)


class _Frames:
    def __init__(self, service: Service, live: LiveSession) -> None:
        self._service, self._sessions, self._live = service, service.sessions, live
        self._history = live.open_history
        self._round_under_way = False
        self._details: dict[int, tuple[Tracked, ErrorDetail]] = {}
        self._open_counts: dict[LiveSession, tuple[object, int]] = {}

    async def stream(self, channel: Channel, *, with_baseline: bool) -> None:
        changed, last = self._service.changed, None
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
        config = self._service.config
        async with self._live.lock:
            before = self._live.session
            try:
                assigned = await self._service.assignments.assign(self._live.demand, no_progress)
                view = await self._sessions.view(self._live, assigned)
            except UserError as error:
                view = SessionView(before, CheckerSet(problems=(str(error),)), ())
            session = tell(view.session, config.auto_reset_threshold).session
            open_count = len(session.open_errors(config.fail_on))
            self._round_under_way |= session.news.changed or not self._history
            if self._round_under_way and all(condition.state != "running" for condition in view.conditions):
                self._history.append(open_count)
                self._round_under_way = False
            self._sessions.keep(
                self._live, session if session.news == News() else replace(session, news=News())
            )
        gone: list[Tracked] = []
        if session.tracks is not before.tracks:
            standing = {error.id for error in session.errors()}
            gone = [error for error in before.errors() if error.id not in standing]
        baseline = [e for e in session.errors() if e.standing == "baseline"] if with_baseline else []
        known, self._details = self._details, {}
        problems = [*view.assigned.problems, self._service.index.problem, self._sessions.store.problem]
        if not view.conditions and not view.assigned.problems:
            problems.append(sentences.NO_CHECKER)
        return {
            "root": printable(self._service.index.root),
            "headline": _headline(view, open_count),
            "checkers": [*map(_checker_detail, view.assigned.checkers), *self._suites()],
            "open": self._rows(session.beyond_baseline(), view, known),
            "openCount": open_count,
            "baseline": self._rows(baseline, view, known),
            "baselineCount": session.baseline_count,
            "fixed": self._rows(gone, None, known),
            "history": list(self._history),
            "activity": list(self._service.activity),
            "agents": await self._agents(),
            "problems": [one_line(mask(problem), 600) for problem in problems if problem],
        }

    def _suites(self) -> list[CheckerDetail]:
        """Of the last run that any session asked for."""
        run = self._service.test_runs.latest
        if run is None:
            return [_suite_detail(None, None, False)] if self._service.config.tests.enabled else []
        is_outdated = bool(run.verdict.why_void) or (
            run.verdict.is_done and self._service.index.last_change > run.seen_to
        )
        return [_suite_detail(run, each, is_outdated) for each in run.verdict.suites]

    def _rows(
        self, errors: list[Tracked], view: SessionView | None, known: dict[int, tuple[Tracked, ErrorDetail]]
    ) -> list[ErrorDetail]:
        results = {checker.spec.name: checker.result for checker in view.assigned.checkers} if view else {}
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
            live for live in self._sessions.live.values() if live.label and (live.connections or live.hooked)
        ]
        results = [checker.result for checker in self._service.pool.checkers.values()]
        known, self._open_counts = self._open_counts, {}
        for live in agents:
            state = (id(live.session), live.session.next_id, results)
            count = (
                known[live][1] if live in known and known[live][0] == state else await self._open_count(live)
            )
            self._open_counts[live] = state, count
        return [
            {
                "label": live.label,
                "open": self._open_counts[live][1],
                "answers": live.answers,
                "cached": live.cached,
                "tokensSaved": max(0, live.tokens_saved),
            }
            for live in agents
        ]

    async def _open_count(self, live: LiveSession) -> int:
        assigned = self._service.assignments.of(live.demand)
        session = (await self._sessions.view(live, assigned)).session if assigned else live.session
        return len(session.open_errors(self._service.config.fail_on))


def _headline(view: SessionView, open_count: int) -> Headline:
    states = {condition.state for condition in view.conditions}
    if not states:
        return "unchecked"
    if "failed" in states:
        return "failed"
    if "running" in states:
        return "checking"
    if open_count:
        return "open"
    trusted = not view.assigned.problems and all(condition.finished for condition in view.conditions)
    return "converged" if trusted else "unchecked"


def _checker_detail(checker: WarmChecker) -> CheckerDetail:
    files = checker.result.files.values() if checker.result else None
    return {
        **checker_row(checker.spec, checker.condition()),
        "count": None if files is None else sum(len(report.diagnostics) for report in files),
        "duration": checker.duration,
        "reason": checker.reason,
        "startedAt": checker.running_since,
    }


def _suite_detail(run: TestRun | None, suite: SuiteVerdict | None, is_outdated: bool) -> CheckerDetail:
    row: CheckerDetail = {
        "name": one_line(f"tests: {suite.suite.name}") if suite and suite.suite.name != "tests" else "tests",
        "kind": "tests",
        "state": "ok",
        "message": "",
        "count": None,
        "duration": suite.seconds or None if suite else None,
        "reason": "files changed since" if is_outdated else "runs when asked, and at a stop",
        "startedAt": None,
    }
    if run is None or suite is None or is_outdated:
        return row
    if not suite.is_done:
        return row | {"state": "running", "count": 0, "startedAt": run.began if suite.runner else None}
    why, known = one_line(mask(suite.why_incomplete)), len(suite.failures) - len(suite.new)
    return row | {
        "state": "partial" if why else "ok",
        "message": why,
        "count": len(suite.new),
        "reason": f"{known} known",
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
