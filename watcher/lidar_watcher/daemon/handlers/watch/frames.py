"""One frame after another, for one dashboard."""

from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.checking.project import THIRD_PARTY_FOLDERS
from lidar_engine.checking.trust import has_checker
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.session import News, Session, Tracked, reading_order
from lidar_engine.report import sentences
from lidar_watcher.daemon.checks.planner import no_progress
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.handlers.watch import details
from lidar_watcher.daemon.handlers.watch.merging import (
    Listed,
    beyond_baselines,
    early_errors,
    gone_from_agents,
    with_open_errors_of,
)
from lidar_watcher.daemon.handlers.watch.readers import AgentsAtWork, Reader
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.view import SessionView
from lidar_watcher.protocol.answers import AgentRow, CheckerDetail, ErrorDetail, Frame, Headline, UncheckedRow
from lidar_watcher.protocol.formats import matches
from lidar_watcher.protocol.requests import Watch

_ROWS = 10_000
_Details = dict[str, tuple[Tracked, ErrorDetail]]


class Frames:
    def __init__(self, service: Service, live: LiveSession, request: Watch) -> None:
        self._service, self._request = service, request
        self._own, self._agents = Reader(live), AgentsAtWork(service)
        self._round_under_way = False
        # Of the last frame.
        self._listed: list[Listed] = []
        self._details: _Details = {}

    async def next(self) -> Frame:
        service, own = self._service, self._own
        async with own.live.lock:
            before = own.live.session
            agents = await self._catch_up()
            session = with_open_errors_of(own.view.session, (agent.view.session for agent in agents))
            self._round_under_way |= session.news.changed or not own.live.open_history
            kept = session if session.news == News() else replace(session, news=News())
            service.sessions.keep(own.live, kept)
        views = [reader.view for reader in (own, *agents)]
        sessions = {agent.label: agent.view.session for agent in agents}
        listed = beyond_baselines(session, sessions)
        gone = [*_gone(before, session), *gone_from_agents(self._listed, listed, sessions)]
        listed += early_errors(own.view.preview)
        open_count = sum(each.error.is_open(service.config.fail_on) for each in listed)
        states = {condition.state for view in views for condition in view.conditions}
        if self._round_under_way and "running" not in states:
            own.live.open_history.append(open_count)
            self._round_under_way = False
        errors = session.errors() if self._request.baseline else []
        baseline = [Listed.own(error) for error in errors if error.standing == "baseline"]
        checkers = list(dict.fromkeys(checker for view in views for checker in view.assigned.checkers))
        by_name = {checker.spec.name: checker for checker in reversed(checkers)}
        failures, suites, known = self._failures(agents), self._suites(), self._details
        self._listed, self._details = listed, {}
        not_run = {check.name: check for view in views for check in view.not_run}
        return {
            "root": printable(service.index.root),
            "headline": _headline(views, open_count, failures, suites),
            "checkers": [*map(details.checker_detail, checkers), *suites],
            "open": self._rows(listed, by_name, known),
            "openCount": open_count,
            "failures": failures[:_ROWS],
            "unchecked": await self._unchecked([own, *agents]),
            "notRun": [*map(details.not_run_row, not_run.values())],
            "baseline": self._rows(baseline, by_name, known),
            "baselineCount": session.baseline_count,
            "fixed": self._rows(gone, {}, known),
            "history": list(own.live.open_history),
            "activity": list(service.activity),
            "agents": [self._agent_row(agent, failures) for agent in agents],
            "problems": self._problems(views),
        }

    async def _catch_up(self) -> list[Reader]:
        """Returns the agents at work."""
        own = self._own
        try:
            assigned = await self._service.assignments.assign(own.live.demand, no_progress)
            await own.catch_up(self._service, assigned)
        except UserError as error:
            own.cannot_check(str(error))
        return await self._agents.catch_up(own.view.assigned)

    def _problems(self, views: Sequence[SessionView]) -> list[str]:
        problems = [problem for view in views for problem in view.assigned.problems]
        if not problems and not all(has_checker(view.conditions) for view in views):
            problems.append(sentences.NO_CHECKER)
        problems += [self._service.index.problem, self._service.sessions.store.problem]
        return [one_line(mask(problem), 600) for problem in dict.fromkeys(problems) if problem]

    def _suites(self) -> list[CheckerDetail]:
        """Of the last run that any session asked for."""
        runs = self._service.test_runs
        if (run := runs.latest) is None:
            return [details.suite_detail(None, None, False)] if self._service.config.tests.enabled else []
        return [details.suite_detail(run, each, runs.is_outdated(run)) for each in run.verdict.suites]

    def _failures(self, agents: Sequence[Reader]) -> list[ErrorDetail]:
        runs = self._service.test_runs
        rows: dict[str, ErrorDetail] = {}
        for agent in agents:
            if (run := runs.latest_of(agent.live)) and run.verdict.is_done:
                for failure in run.verdict.new:
                    row = details.failure_detail(failure, runs.is_outdated(run))
                    rows.setdefault(row["id"], row)["agents"].append(agent.label)
        return list(rows.values())

    async def _unchecked(self, readers: Sequence[Reader]) -> list[UncheckedRow]:
        labels: dict[str, list[str]] = {}
        for reader in readers:
            for path in await reader.unchecked(self._service):
                labels.setdefault(path, []).extend(filter(None, [reader.label]))
        return [{"file": path, "agents": labels[path]} for path in sorted(labels)[:_ROWS]]

    def _rows(
        self, listed: list[Listed], checkers: dict[str, WarmChecker], known: _Details
    ) -> list[ErrorDetail]:
        rows: list[ErrorDetail] = []
        for each in self._in_order(listed):
            error, cached, checker = each.error, known.get(each.id), checkers.get(each.error.checker)
            if cached is None or cached[0] is not error:
                spec = checker.spec if checker else None
                cached = error, details.error_detail(error, spec, self._service.index.root)
            self._details[each.id] = cached
            result = checker.result if checker and each.is_own else None
            unseen = result is not None and error.diagnostic.file not in result.files
            rows.append({**cached[1], "id": each.id, "agents": each.agents, "hidden": error.hidden or unseen})
        return rows

    def _in_order(self, listed: list[Listed]) -> list[Listed]:
        """The project's own files come first. A list is cut where the filter hides the most."""
        files, wanted = self._service.index.files, self._request.filter
        paths = {each.error.diagnostic.file for each in listed}
        foreign = {
            path for path in paths if path not in files or THIRD_PARTY_FOLDERS.intersection(path.split("/"))
        }

        def order(each: Listed) -> tuple[bool, tuple[bool, str, int, int, str]]:
            return each.error.diagnostic.file in foreign, reading_order(each.error)

        def is_filtered_out(each: Listed) -> bool:
            return not matches(
                wanted, each.error.diagnostic.file, each.error.diagnostic.code, each.error.checker
            )

        ordered = sorted(listed, key=order)
        if wanted and len(ordered) > _ROWS:
            return sorted(sorted(ordered, key=is_filtered_out)[:_ROWS], key=order)
        return ordered[:_ROWS]

    def _agent_row(self, agent: Reader, failures: Sequence[ErrorDetail]) -> AgentRow:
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


def _gone(before: Session, now: Session) -> list[Listed]:
    if now.tracks is before.tracks:
        return []
    standing = {error.id for error in now.errors()}
    return [Listed.own(error) for error in before.errors() if error.id not in standing]


def _headline(
    views: Sequence[SessionView],
    open_count: int,
    failures: Sequence[ErrorDetail],
    suites: Sequence[CheckerDetail],
) -> Headline:
    """Never better than that of any one session."""
    conditions = [condition for view in views for condition in view.conditions]
    states = {condition.state for condition in conditions}
    if "failed" in states:
        return "failed"
    if any(each.state == "running" and not (each.is_for_stop and open_count) for each in conditions):
        return "checking"
    if open_count or failures:
        return "open"
    if "waiting" in states or any(suite["state"] == "running" for suite in suites):
        return "checking"
    is_whole = all(has_checker(view.conditions) and not view.assigned.problems for view in views)
    is_whole &= all(suite["state"] == "ok" for suite in suites)
    return "converged" if is_whole and all(condition.finished for condition in conditions) else "unchecked"
