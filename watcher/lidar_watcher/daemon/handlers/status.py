"""`lidar-harness status`."""

import os

from lidar_engine import __version__
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row
from lidar_watcher.daemon.handlers.watch.shown import AgentsAtWork
from lidar_watcher.protocol.answers import AuditRow, CheckerRow, DaemonStatus, Overview, WatcherHealth
from lidar_watcher.protocol.requests import GetStatus


async def handle(service: Service, request: GetStatus, channel: Channel) -> None:
    await service.assignments.sync()
    clients = 0
    for live in service.sessions.live.values():
        clients += live.connections
    status: DaemonStatus = {
        "pid": os.getpid(),
        "version": __version__,
        "root": service.index.root,
        "log": str(service.state / "daemon.log"),
        "watcher": _watcher_health(service),
        "checkers": list(map(_row, service.pool.checkers.values())),
        "clients": clients,
        "audits": _audit_rows(service),
    }
    if request.overview:
        status["overview"] = await _overview(service)
    await channel.reply(status)


def _watcher_health(service: Service) -> WatcherHealth:
    index = service.index
    health = WatcherHealth(mode="polling", files=len(index.files), watches=0, problem=index.problem)
    if service.events.running:
        health["mode"] = "events"
        health["watches"] = len(index.folders)
    if index.uses_inotify:
        health["mode"] = "inotify"
    return health


def _audit_rows(service: Service) -> list[AuditRow]:
    rows = []
    for checker in service.pool.checkers.values():
        if audit := checker.correction or checker.audit:
            row = AuditRow(
                name=one_line(checker.spec.name),
                time=audit.time / 1e9,
                outcome=one_line(mask(audit.outcome)),
                wrong=audit is checker.correction,
            )
            rows.append(row)
    return rows


async def _overview(service: Service) -> Overview:
    labels = []
    open_errors = set()
    for agent in await AgentsAtWork(service).catch_up(CheckerSet()):
        labels.append(agent.label)
        for error in agent.view.session.open_errors(service.config.fail_on):
            open_errors.add(error.diagnostic)

    running = []
    queued = []
    for checker in service.pool.checkers.values():
        if checker.schedule.running:
            running.append(checker.spec.name)
        elif not checker.schedule.at_rest and not checker.is_held:
            queued.append(checker.spec.name)
    tests = service.test_runs.latest
    if tests is not None and not tests.ended.is_set():
        if any(suite.execution for suite in tests.verdict.suites):
            running.append("tests")
        else:
            queued.append("tests")
    return Overview(agents=labels, openCount=len(open_errors), running=running, queued=queued)


def _row(checker: WarmChecker) -> CheckerRow:
    row = checker_row(checker.spec, checker.condition())
    row["isStored"] = checker.is_stored
    if checker.spec.when == "stop" and checker.duration is not None:
        row["seconds"] = round(checker.duration, 2)
    return row
