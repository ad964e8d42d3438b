"""Every error that stands, for `check` and `review`."""

import math

import anyio

from lidar_engine.config import exemptions
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.model import Sighting
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.checks.assignments import Demand
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row, error_rows
from lidar_watcher.protocol.answers import AllErrors
from lidar_watcher.protocol.requests import Errors


async def handle(service: Service, request: Errors, channel: Channel) -> None:
    await service.assignments.sync()
    approved = await service.sessions.approvals.given((await service.sessions.mark()).head)
    tables = service.config.checkers.items()
    if not {exemptions.of_checker(name, table) for name, table in tables} <= {"", *approved}:
        # An agent may have typed the command, and its own sandbox does not reach to us.
        await channel.reply(None)
        return
    demand = Demand(f"check {id(request)}", request.environ, approved=approved)
    try:
        assigned, _ = await service.assignments.settle(lambda: demand, math.inf, channel.progress)
    finally:
        service.assignments.release(demand.client)
    if assigned.problems:
        raise ConfigError("\n".join(assigned.problems))
    found = (
        (checker.spec, Sighting(diagnostic, report.text))
        for checker in assigned.checkers
        if checker.result is not None and not checker.failure
        for report in checker.result.files.values()
        for diagnostic in report.diagnostics
        if not diagnostic.is_suppressed
    )
    checkers = [checker_row(checker.spec, checker.condition()) for checker in assigned.checkers]
    warnings = describe_all(assigned.warnings)
    errors = await anyio.to_thread.run_sync(error_rows, list(found))
    await channel.reply(AllErrors(errors=errors, checkers=checkers, warnings=warnings))
