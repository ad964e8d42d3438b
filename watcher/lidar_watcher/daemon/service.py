"""Puts a project's daemon together. The server gives it a socket; a sandboxed client runs it in process."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup
from pydantic import TypeAdapter, ValidationError

from lidar_engine.core.errors import UserError
from lidar_engine.core.model import Run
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
    use_inotify = inotify.sees_every_write(root)
    index = FileIndex(root, use_inotify=use_inotify, own=(str(state), str(folders.caches)))
    # The parts are closed after their tasks have ended, however that came about.
    async with index, AsyncExitStack() as closing, anyio.create_task_group() as tasks:
        service = _assemble(index, state, folders, tasks)
        closing.push_async_callback(_close, service)
        chores = Chores(
            index, service.live_config, service.pool, service.assignments, service.sessions, service.changed
        )
        tasks.start_soon(service.events.run)
        tasks.start_soon(service.pool.follow_changes)
        tasks.start_soon(chores.run)
        tasks.start_soon(_follow_runs, service)
        tasks.start_soon(_follow_start_checks, service)
        try:
            yield service
        finally:
            with anyio.move_on_after(_SECONDS_TO_STORE, shield=True):
                await survive(service.pool.keep_results, 0.0)
            tasks.cancel_scope.cancel()


def _assemble(index: FileIndex, state: Path, folders: Folders, tasks: TaskGroup) -> Service:
    changed = Notifier()
    events = FileEvents(index)
    config = LiveConfig(index)
    planner = Planner(index, config, folders.caches, tasks)
    pool = CheckerPool(index, config, folders, tasks, changed)
    assignments = Assignments(config, planner, pool, changed)
    store = SessionStore(state / "sessions.sqlite")
    starts = Starts(pool, config, state / "saved", tasks)
    work_log = WorkLog(index.root, folders.repository / "work")
    return Service(
        state=state,
        index=index,
        events=events,
        live_config=config,
        planner=planner,
        pool=pool,
        assignments=assignments,
        sessions=Sessions(
            index, assignments, store, starts, Approvals(index.root, config), work_log, changed
        ),
        reviews=Reviews(index, config, tasks),
        test_runs=TestRuns(index, starts.contents, tasks, changed),
        changed=changed,
    )


async def _close(service: Service) -> None:
    sessions = service.sessions
    for session_id in sessions.live:
        sessions.store.unload(session_id)
    sessions.store.close()
    with anyio.CancelScope(shield=True):
        await service.pool.close()
        await service.planner.mirror.close()


async def _follow_runs(service: Service) -> None:
    """Logs each finished run, and hands its result to the sessions that await it."""
    async with service.pool.finished as events, anyio.create_task_group() as tasks:
        async for event in events:
            checker, name = event.checker, event.checker.spec.name
            seconds = checker.duration or 0
            service.log_activity(f"{name}: {_outcome_of(event.run)} in {seconds:.2f} s ({checker.reason})")
            if event.run.outcome == "failed":
                continue
            for live in service.sessions.live.values():
                # An answer that holds the lock may be telling this run's early errors.
                if live.session.awaits_result_of(name) or (event.reported_early and live.lock.locked()):
                    tasks.start_soon(survive, service.sessions.take_awaited_results, live)


def _outcome_of(run: Run) -> str:
    if run.is_not_run:
        return "not run"
    if run.outcome == "failed":
        return "failed"
    return plural(sum(not found.is_suppressed for found in run.diagnostics), "error")


async def _follow_start_checks(service: Service) -> None:
    async with service.sessions.starts.finished as events, anyio.create_task_group() as tasks:
        async for checks in events:
            service.log_activity("checked a copy of an earlier tree")
            for live in service.sessions.live.values():
                if live.start_checks is checks:
                    tasks.start_soon(survive, service.sessions.take_awaited_results, live)
