"""`lidar-harness status`."""

import os

from lidar_engine import __version__
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row
from lidar_watcher.daemon.handlers.watch.readers import AgentsAtWork
from lidar_watcher.protocol.answers import CheckerRow, DaemonStatus, Overview
from lidar_watcher.protocol.requests import GetStatus


async def handle(service: Service, request: GetStatus, channel: Channel) -> None:
    await service.assignments.sync()
    index = service.index
    status: DaemonStatus = {
        "pid": os.getpid(),
        "version": __version__,
        "root": index.root,
        "log": str(service.state / "daemon.log"),
        "watcher": {
            "mode": "inotify" if index.uses_inotify else "events" if service.events.running else "polling",
            "files": len(index.files),
            "watches": len(index.folders) if service.events.running else 0,
            "problem": index.problem,
        },
        "checkers": list(map(_row, service.pool.checkers.values())),
        "clients": sum(live.connections for live in service.sessions.live.values()),
        "audits": [
            {
                "name": one_line(each.spec.name),
                "time": audit.time / 1e9,
                "outcome": one_line(mask(audit.outcome)),
                "wrong": audit is each.correction,
            }
            for each in service.pool.checkers.values()
            if (audit := each.correction or each.audit)
        ],
    }
    if request.overview:
        status["overview"] = await _overview(service)
    await channel.reply(status)


async def _overview(service: Service) -> Overview:
    agents = await AgentsAtWork(service).catch_up(CheckerSet())
    fail_on = service.config.fail_on
    errors = {each.diagnostic for agent in agents for each in agent.view.session.open_errors(fail_on)}
    running, queued = [], []
    for checker in service.pool.checkers.values():
        if checker.schedule.running:
            running.append(checker.spec.name)
        elif not checker.schedule.at_rest and not checker.is_held:
            queued.append(checker.spec.name)
    if (tests := service.test_runs.latest) is not None and not tests.ended.is_set():
        (running if any(each.execution for each in tests.verdict.suites) else queued).append("tests")
    return {
        "agents": [each.label for each in agents],
        "openCount": len(errors),
        "running": running,
        "queued": queued,
    }


def _row(checker: WarmChecker) -> CheckerRow:
    row = checker_row(checker.spec, checker.condition())
    row["isStored"] = checker.is_stored
    if checker.spec.when == "stop" and checker.duration is not None:
        row["seconds"] = round(checker.duration, 2)
    return row
