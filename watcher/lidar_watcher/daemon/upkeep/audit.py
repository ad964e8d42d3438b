"""After a long idle spell, sets a warm checker's result against a cold run, and trusts the cold one."""

import logging
from collections.abc import Mapping
from pathlib import Path

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.runner import Runner
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.delta.evidence import FileReport
from lidar_watcher.daemon.checks.pool import CheckerPool
from lidar_watcher.daemon.checks.warm import WarmChecker

_log = logging.getLogger(__name__)


async def audit(checker: WarmChecker, pool: CheckerPool) -> None:
    """Runs beside the warm checker, so that answers stay instant, and gives way to any real run."""
    result = checker.result
    keeps_state = checker.runner.resident_pids() or any(checker.runner.cache.glob("*"))
    if result is None or not checker.current or not keeps_state:
        return
    cold = await _cold_run(checker, pool)
    await pool.sync()
    if cold is None or checker.result is not result or not checker.current:
        return
    checker.warm_runs = 0
    if cold.outcome == "failed":
        _log.warning("self-audit: the cold run of %s failed: %s", checker.spec.name, cold.message)
        return
    reports = await anyio.to_thread.run_sync(file_reports, cold, Path(pool.index.root), result.is_excluded)
    different = _diagnostics(result.files) ^ _diagnostics(reports)
    if not different:
        _log.info("self-audit: %s agrees with a cold run", checker.spec.name)
        return
    places = ", ".join(f"{found.file}:{found.line} {found.code}" for found in sorted(different)[:5])
    _log.warning(
        "self-audit: %s differs from a cold run in %d errors (%s)", checker.spec.name, len(different), places
    )
    checker.demand_run("the self-audit found a difference", cold=True)


def _diagnostics(reports: Mapping[str, FileReport]) -> set[Diagnostic]:
    return {found for report in reports.values() for found in report.diagnostics}


async def _cold_run(checker: WarmChecker, pool: CheckerPool) -> Run | None:
    runner = Runner(checker.spec, Path(pool.index.root), pool.caches / "audit")
    job = Job(checker.inputs.snapshot(), None, True, checker.environ)
    run = None

    async def give_way() -> None:
        while (
            checker.current
            and not pool.cores.statistics().tasks_waiting
            and not checker.lifetime.cancel_called
        ):
            await anyio.sleep(0.05)
        tasks.cancel_scope.cancel()

    try:
        await runner.close(drop_cache=True)
        async with pool.cores, anyio.create_task_group() as tasks:
            tasks.start_soon(give_way)
            run = await runner.run(job)
            tasks.cancel_scope.cancel()
    finally:
        await runner.close(drop_cache=True)
    return run
