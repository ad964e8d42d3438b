"""Puts a project's daemon together. The server gives it a socket; a sandboxed client runs it in process."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

import anyio
from pydantic import TypeAdapter, ValidationError

from lidar_engine.core.errors import UserError
from lidar_engine.core.text import plural
from lidar_engine.source import inotify
from lidar_watcher.daemon.checks.approvals import Approvals
from lidar_watcher.daemon.checks.assignments import Assignments
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.planner import Planner
from lidar_watcher.daemon.checks.pool import CheckerPool, Folders
from lidar_watcher.daemon.files.events import FileEvents
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.handlers import (
    attach,
    errors,
    hook,
    init,
    list_errors,
    pgo,
    recheck,
    reset,
    review,
    status,
    tests,
    watch,
)
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.last_told import RecordingChannel
from lidar_watcher.daemon.notifier import Notifier
from lidar_watcher.daemon.sessions.in_use import Sessions
from lidar_watcher.daemon.sessions.reviews import Reviews
from lidar_watcher.daemon.sessions.starts import Starts
from lidar_watcher.daemon.sessions.store import SessionStore
from lidar_watcher.daemon.sessions.suites import TestRuns
from lidar_watcher.daemon.sessions.work_log import WorkLog
from lidar_watcher.daemon.upkeep.chores import Chores, survive
from lidar_watcher.protocol import requests

_SECONDS_TO_STORE = 3.0
_HANDLERS: dict[type, Callable[[Service, Any, Channel], Awaitable[None]]] = {
    requests.Attach: attach.handle,
    requests.Errors: errors.handle,
    requests.Hook: hook.handle,
    requests.Init: init.handle,
    requests.ListErrors: list_errors.handle,
    requests.Pgo: pgo.handle,
    requests.Recheck: recheck.handle,
    requests.Reset: reset.handle,
    requests.ReviewWork: review.handle,
    requests.RunTests: tests.handle,
    requests.GetStatus: status.handle,
    requests.Watch: watch.handle,
}


@cache
def _adapter(op: str) -> TypeAdapter[requests.Request[Any]]:
    return TypeAdapter(requests.KINDS[op])


def read_request(message: Mapping[str, object]) -> requests.Request[Any]:
    if (op := str(message.get("op"))) not in requests.KINDS:
        raise UserError(f"this daemon does not know the request {op!r}; run `lidar-harness stop`")
    try:
        return _adapter(op).validate_python(message)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"the {op} request has a bad {fault['loc'][0]}: {fault['msg']}") from None


async def answer(service: Service, request: requests.Request[Any], channel: Channel) -> None:
    """Raises UserError for what the asker can mend."""
    if isinstance(request, requests.SessionRequest):
        channel = RecordingChannel(service, request, channel)
    await _HANDLERS[type(request)](service, request, channel)


@asynccontextmanager
async def open_service(root: str, state: Path, folders: Folders) -> AsyncIterator[Service]:
    caches = folders.caches
    use_inotify = inotify.sees_every_write(root)
    async with FileIndex(root, use_inotify=use_inotify, own=(str(state), str(caches))) as index:
        async with anyio.create_task_group() as tasks:
            changed, events, config = Notifier(), FileEvents(index), LiveConfig(index)
            planner = Planner(index, config, caches, tasks)
            pool = CheckerPool(index, config, folders, tasks, changed)
            assignments = Assignments(config, planner, pool, changed)
            store, starts = (
                SessionStore(state / "sessions.sqlite"),
                Starts(pool, config, state / "saved", tasks),
            )
            work_log = WorkLog(root, folders.repository / "work")
            sessions = Sessions(index, assignments, store, starts, Approvals(root, config), work_log, changed)
            reviews = Reviews(index, config, tasks)
            test_runs = TestRuns(index, starts.contents, tasks, changed)
            service = Service(
                state,
                index,
                events,
                config,
                planner,
                pool,
                assignments,
                sessions,
                reviews,
                test_runs,
                changed,
            )
            tasks.start_soon(events.run)
            tasks.start_soon(pool.follow_changes)
            tasks.start_soon(Chores(index, config, pool, assignments, sessions, changed).run)
            tasks.start_soon(_follow_runs, service)
            tasks.start_soon(_follow_start_checks, service)
            try:
                yield service
            finally:
                with anyio.move_on_after(_SECONDS_TO_STORE, shield=True):
                    await survive(pool.keep_results, 0.0)
                tasks.cancel_scope.cancel()
        await pool.close()
        await planner.mirror.close()
        for session_id in sessions.live:
            sessions.store.unload(session_id)
        sessions.store.close()


async def _follow_runs(service: Service) -> None:
    async with service.pool.finished as events, anyio.create_task_group() as tasks:
        async for event in events:
            checker, failed = event.checker, event.run.outcome == "failed"
            name, shown = (
                checker.spec.name,
                [each for each in event.run.diagnostics if not each.is_suppressed],
            )
            outcome = (
                ("not run" if event.run.is_not_run else "failed") if failed else plural(len(shown), "error")
            )
            service.log_activity(f"{name}: {outcome} in {checker.duration or 0:.2f} s ({checker.reason})")
            for live in service.sessions.live.values():
                # An answer that holds the lock may be telling this run's early errors.
                may_await = live.session.awaits_result_of(name) or (
                    event.reported_early and live.lock.locked()
                )
                if may_await and not failed:
                    tasks.start_soon(survive, service.sessions.take_baselines, live)


async def _follow_start_checks(service: Service) -> None:
    async with service.sessions.starts.finished as events, anyio.create_task_group() as tasks:
        async for checks in events:
            service.log_activity("checked a copy of an earlier tree")
            for live in service.sessions.live.values():
                if live.start_checks is checks:
                    tasks.start_soon(survive, service.sessions.take_baselines, live)
