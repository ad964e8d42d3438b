"""One frame after another, for one dashboard."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from lidar_engine.checking.project import THIRD_PARTY_FOLDERS
from lidar_engine.checking.trust import Condition, State, has_checker
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.tracks import Tracked, reading_order
from lidar_engine.planning.not_run import NotRun
from lidar_engine.report import sentences
from lidar_watcher.daemon.checks.planner import no_progress
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.handlers.watch import details, merging
from lidar_watcher.daemon.handlers.watch.merging import Listed
from lidar_watcher.daemon.handlers.watch.shown import AgentsAtWork, ShownSession
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.view import SessionView
from lidar_watcher.protocol.answers import AgentRow, CheckerDetail, ErrorDetail, Frame, Headline, UncheckedRow
from lidar_watcher.protocol.formats import matches
from lidar_watcher.protocol.requests import Watch

_ROWS = 10_000


class _CachedRow(NamedTuple):
    error: Tracked
    row: ErrorDetail


class Frames:
    """Makes a dashboard's frames, from its own session and those of the agents at work."""

    def __init__(self, service: Service, live: LiveSession, request: Watch) -> None:
        self._service = service
        self._request = request
        self._own = ShownSession(live)
        self._agents = AgentsAtWork(service)
        self._round_under_way = False
        self._last_listed: list[Listed] = []
        # The rows of the last frame and of this one, by their ids.
        self._last_rows: dict[str, _CachedRow] = {}
        self._new_rows: dict[str, _CachedRow] = {}

    async def next(self) -> Frame:
        service, own = self._service, self._own
        async with own.live.lock:
            before = own.live.session
            agents = await self._catch_up()
            sessions = {agent.label: agent.view.session for agent in agents}
            session = merging.with_open_errors_of(own.view.session, sessions.values())
            if session.news.changed or not own.live.open_history:
                self._round_under_way = True
            service.sessions.keep(own.live, session.without_news())

        listed = merging.beyond_baselines(session, sessions)
        gone = merging.gone_from_own(before, session)
        gone += merging.gone_from_agents(self._last_listed, listed, sessions)
        listed += merging.early_errors(own.view.preview)
        baseline = []
        if self._request.baseline:
            baseline = merging.baseline_errors(session)
        self._last_listed = listed
        self._last_rows = self._new_rows
        self._new_rows = {}

        combined = _CombinedViews([own, *agents])
        open_count = sum(each.error.is_open(service.config.fail_on) for each in listed)
        if self._round_under_way and "running" not in combined.states:
            own.live.open_history.append(open_count)
            self._round_under_way = False
        failures, suites = self._failures(agents), self._suites()
        return {
            "root": printable(service.index.root),
            "headline": combined.headline(open_count, failures, suites),
            "checkers": [*map(details.checker_detail, combined.checkers), *suites],
            "open": self._rows(listed, combined.checkers_by_name),
            "openCount": open_count,
            "failures": failures[:_ROWS],
            "unchecked": await self._unchecked([own, *agents]),
            "notRun": list(map(details.not_run_row, combined.not_run.values())),
            "baseline": self._rows(baseline, combined.checkers_by_name),
            "baselineCount": session.baseline_count,
            "fixed": self._rows(gone, {}),
            "history": list(own.live.open_history),
            "activity": list(service.activity),
            "agents": [self._agent_row(agent, failures) for agent in agents],
            "problems": self._problems(combined),
        }

    async def _catch_up(self) -> list[ShownSession]:
        """Brings every session's view up to date, and returns the agents at work."""
        own = self._own
        try:
            assigned = await self._service.assignments.assign(own.live.demand, no_progress)
            await own.catch_up(self._service, assigned)
        except UserError as error:
            own.cannot_check(str(error))
        return await self._agents.catch_up(own.view.assigned)

    def _problems(self, combined: "_CombinedViews") -> list[str]:
        problems = combined.problems.copy()
        if not problems and not combined.each_has_checker:
            problems.append(sentences.NO_CHECKER)
        problems += [self._service.index.problem, self._service.sessions.store.problem]
        return [one_line(mask(problem), 600) for problem in dict.fromkeys(problems) if problem]

    def _suites(self) -> list[CheckerDetail]:
        """Returns the rows of the last test run that any session asked for."""
        runs = self._service.test_runs
        rows = []
        if run := runs.latest:
            for suite in run.verdict.suites:
                rows.append(details.suite_detail(run, suite, runs.is_outdated(run)))
        elif self._service.config.tests.enabled:
            rows.append(details.idle_tests_detail())
        return rows

    def _failures(self, agents: Sequence[ShownSession]) -> list[ErrorDetail]:
        runs = self._service.test_runs
        rows: dict[str, ErrorDetail] = {}
        for agent in agents:
            run = runs.latest_of(agent.live)
            if run is None or not run.verdict.is_done:
                continue
            for failure in run.verdict.new:
                row = details.failure_detail(failure, runs.is_outdated(run))
                rows.setdefault(row["id"], row)["agents"].append(agent.label)
        return list(rows.values())

    async def _unchecked(self, sessions: Sequence[ShownSession]) -> list[UncheckedRow]:
        rows: dict[str, UncheckedRow] = {}
        for shown in sessions:
            for path in await shown.unchecked(self._service):
                row = rows.setdefault(path, UncheckedRow(file=path, agents=[]))
                if shown.label:
                    row["agents"].append(shown.label)
        return sorted(rows.values(), key=itemgetter("file"))[:_ROWS]

    def _rows(self, listed: list[Listed], checkers: dict[str, WarmChecker]) -> list[ErrorDetail]:
        rows: list[ErrorDetail] = []
        for each in self._in_order(listed):
            error, checker = each.error, checkers.get(each.error.checker)
            cached = self._last_rows.get(each.id)
            if cached is None or cached.error is not error:
                spec = checker.spec if checker else None
                cached = _CachedRow(error, details.error_detail(error, spec, self._service.index.root))
            self._new_rows[each.id] = cached
            is_hidden = error.hidden
            if (
                each.is_own
                and checker
                and checker.result
                and error.diagnostic.file not in checker.result.files
            ):
                is_hidden = True
            rows.append({**cached.row, "id": each.id, "agents": each.agents, "hidden": is_hidden})
        return rows

    def _in_order(self, listed: list[Listed]) -> list[Listed]:
        """The project's own files come first. A list that is too long first loses what the filter hides."""
        files, wanted = self._service.index.files, self._request.filter

        @cache
        def is_foreign(path: str) -> bool:
            return path not in files or not THIRD_PARTY_FOLDERS.isdisjoint(path.split("/"))

        def order(each: Listed) -> tuple[bool, tuple[bool, str, int, int, str]]:
            return is_foreign(each.error.diagnostic.file), reading_order(each.error)

        def is_filtered_out(each: Listed) -> bool:
            found = each.error.diagnostic
            return not matches(wanted, found.file, found.code, each.error.checker)

        ordered = sorted(listed, key=order)
        if wanted and len(ordered) > _ROWS:
            kept = sorted(ordered, key=is_filtered_out)[:_ROWS]
            return sorted(kept, key=order)
        return ordered[:_ROWS]

    def _agent_row(self, agent: ShownSession, failures: Sequence[ErrorDetail]) -> AgentRow:
        live = agent.live
        return {
            "label": agent.label,
            "open": len(agent.view.session.open_errors(self._service.config.fail_on)),
            "failures": sum(agent.label in failure["agents"] for failure in failures),
            "told": live.last_told,
            "answers": live.answers,
            "cached": live.cached,
            "tokensSaved": max(0, live.tokens_saved),
        }


class _CombinedViews:
    """The checkers of several sessions, taken together."""

    def __init__(self, sessions: Sequence[ShownSession]) -> None:
        # An ordered set.
        self.checkers: dict[WarmChecker, None] = {}
        self.checkers_by_name: dict[str, WarmChecker] = {}
        self.conditions: list[Condition] = []
        self.states: set[State] = set()
        self.problems: list[str] = []
        self.not_run: dict[str, NotRun] = {}
        self.each_has_checker = True
        for shown in sessions:
            self._add(shown.view)

    def _add(self, view: SessionView) -> None:
        for checker, condition in view.checkers():
            self.checkers[checker] = None
            self.checkers_by_name.setdefault(checker.spec.name, checker)
            self.conditions.append(condition)
            self.states.add(condition.state)
        for check in view.not_run:
            self.not_run[check.name] = check
        self.problems += view.assigned.problems
        if not has_checker(view.conditions):
            self.each_has_checker = False

    def headline(
        self, open_count: int, failures: Sequence[ErrorDetail], suites: Sequence[CheckerDetail]
    ) -> Headline:
        """The headline is never better than that of any one session."""
        if "failed" in self.states:
            return "failed"
        for condition in sentences.in_state(self.conditions, "running"):
            if not condition.is_for_stop or not open_count:
                return "checking"
        if open_count or failures:
            return "open"
        suite_states = set(map(itemgetter("state"), suites))
        if "waiting" in self.states or "running" in suite_states:
            return "checking"
        if self.problems or not self.each_has_checker or suite_states - {"ok"}:
            return "unchecked"
        if all(condition.finished for condition in self.conditions):
            return "converged"
        return "unchecked"
