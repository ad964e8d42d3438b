"""`lidar-harness status`."""

import os

from lidar_engine import __version__
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row
from lidar_watcher.protocol.answers import CheckerRow, DaemonStatus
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
    await channel.reply(status)


def _row(checker: WarmChecker) -> CheckerRow:
    row = checker_row(checker.spec, checker.condition())
    if checker.spec.when == "stop" and checker.duration is not None:
        row["seconds"] = round(checker.duration, 2)
    return row
