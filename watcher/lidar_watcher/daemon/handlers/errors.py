"""Every error that stands, for `check` and `review`."""

import math
from pathlib import Path

import anyio

from lidar_engine.compare.broken import without_broken_ones
from lidar_engine.config import exemptions
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.model import Sighting
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.checks.assignments import Demand
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row, error_rows
from lidar_watcher.protocol.answers import AllErrors
from lidar_watcher.protocol.requests import Errors


async def handle(service: Service, request: Errors, channel: Channel) -> None:
    await service.assignments.sync()
    approved = await service.sessions.approvals.given((await service.sessions.updates.mark()).head)
    tables = service.config.checkers.items()
    if not {exemptions.of_checker(name, table) for name, table in tables} <= {"", *approved}:
        # An agent may have typed the command, and its own sandbox does not reach to us.
        await channel.reply(None)
        return
    demand = Demand(f"check {id(request)}", request.environ, approved=approved)

    def is_wanted(checker: WarmChecker) -> bool:
        return request.ci_checks or checker.spec.when == "edit"

    try:
        assigned = await service.assignments.assign(demand, channel.progress)
        await assigned.doubt_edited_packages()
        for checker in assigned.checkers:
            checker.confirm()
        assigned, _ = await service.assignments.settle(lambda: demand, math.inf, channel.progress, is_wanted)
    finally:
        service.assignments.release(demand.client)
    if assigned.problems:
        raise ConfigError("\n".join(assigned.problems))
    wanted = list(filter(is_wanted, assigned.checkers))
    found = (
        (checker.spec, Sighting(diagnostic, report.text))
        for checker in wanted
        if checker.result is not None and not checker.failure and not checker.obstacle
        for report in checker.result.files.values()
        for diagnostic in report.diagnostics
        if not diagnostic.is_suppressed
    )
    conditions = {checker.spec: checker.condition() for checker in wanted}
    errors_found = list(found)
    judged = await without_broken_ones(Path(service.index.root), conditions, None)
    checkers = [checker_row(spec, condition) for spec, condition in judged.items()]
    warnings = describe_all(assigned.warnings)
    errors = await anyio.to_thread.run_sync(error_rows, errors_found)
    await channel.reply(AllErrors(errors=errors, checkers=checkers, warnings=warnings))
