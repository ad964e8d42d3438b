"""Every error that stands, for `check` and `review`."""

import math

import anyio

from lidar_engine.checking.side_effects import name_writes
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Sighting
from lidar_engine.core.text import one_line
from lidar_watcher.daemon.checks.assignments import Demand
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row, error_rows
from lidar_watcher.protocol.answers import AllErrors
from lidar_watcher.protocol.requests import Errors


async def handle(service: Service, request: Errors, channel: Channel) -> None:
    demand = Demand(f"check {id(request)}", request.environ)
    await service.assignments.sync()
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
    written = (name_writes(each.spec.name, each.wrote) for each in assigned.checkers if each.wrote)
    warnings = [one_line(mask(text)) for text in (*assigned.warnings, *written)]
    errors = await anyio.to_thread.run_sync(error_rows, list(found))
    await channel.reply(AllErrors(errors=errors, checkers=checkers, warnings=warnings))
