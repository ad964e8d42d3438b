"""Every error that stands, for `check` and `review`."""

import math
from itertools import starmap
from pathlib import Path

import anyio

from lidar_engine.checking.spec import Spec
from lidar_engine.compare.broken import without_broken_ones
from lidar_engine.config import exemptions
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.model import Sighting
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.checks.assignments import Awaited, CheckerSet, Demand
from lidar_watcher.daemon.checks.planner import Progress
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.rows import checker_row, error_rows
from lidar_watcher.protocol.answers import AllErrors
from lidar_watcher.protocol.requests import Errors


async def handle(service: Service, request: Errors, channel: Channel) -> None:
    await service.assignments.sync()
    approved = await service.sessions.approvals.given((await service.sessions.updates.mark()).head)
    for name, table in service.config.checkers.items():
        exemption = exemptions.of_checker(name, table)
        if exemption and exemption not in approved:
            # An agent may have typed the command, and its own sandbox does not reach to us.
            await channel.reply(None)
            return

    def is_wanted(checker: WarmChecker) -> bool:
        return request.ci_checks or checker.spec.when == "edit"

    demand = Demand(f"check {id(request)}", request.environ, approved=approved)
    assigned = await _check(service, demand, is_wanted, channel.progress)
    if assigned.problems:
        raise ConfigError("\n".join(assigned.problems))

    found = []
    conditions = {}
    for checker in filter(is_wanted, assigned.checkers):
        found += _errors_of(checker)
        conditions[checker.spec] = checker.condition()
    judged = await without_broken_ones(Path(service.index.root), conditions, None)
    answer = AllErrors(
        errors=await anyio.to_thread.run_sync(error_rows, found),
        checkers=list(starmap(checker_row, judged.items())),
        warnings=describe_all(assigned.warnings),
    )
    await channel.reply(answer)


async def _check(service: Service, demand: Demand, is_wanted: Awaited, progress: Progress) -> CheckerSet:
    """Waits for exact results, with every doubt settled, however long that takes."""
    try:
        assigned = await service.assignments.assign(demand, progress)
        await assigned.doubt_edited_packages()
        for checker in assigned.checkers:
            checker.confirm()
        assigned, _ = await service.assignments.settle(lambda: demand, math.inf, progress, is_wanted)
    finally:
        service.assignments.release(demand.client)
    return assigned


def _errors_of(checker: WarmChecker) -> list[tuple[Spec, Sighting]]:
    if checker.result is None or checker.failure or checker.obstacle:
        return []
    errors = []
    for report in checker.result.files.values():
        for found in report.diagnostics:
            if not found.is_suppressed:
                errors.append((checker.spec, Sighting(found, report.text)))
    return errors
