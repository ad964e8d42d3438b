"""After a long idle spell, sets a warm checker's result against a cold run, and trusts the cold one."""

import logging
from pathlib import Path

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.checking.runner import Runner
from lidar_engine.core.model import Run
from lidar_watcher.daemon.checks.warm import Shared, Slot

_log = logging.getLogger(__name__)


async def audit(slot: Slot, shared: Shared) -> None:
    """Runs beside the warm checker, so that answers stay instant, and gives way to any real run."""
    result = slot.result
    keeps_state = slot.runner.resident_pids() or any(slot.runner.cache.glob("*"))
    if result is None or not slot.current or not keeps_state:
        return
    cold = await _cold_run(slot, shared)
    shared.sync()
    if cold is None or slot.result is not result or not slot.current:
        return
    slot.warm_runs = 0
    if cold.outcome == "failed":
        _log.warning("self-audit: the cold run of %s failed: %s", slot.spec.name, cold.message)
        return
    warm = {found for report in result.files.values() for found in report.diagnostics}
    different = warm ^ {found for found in cold.diagnostics if not result.is_excluded(found.file)}
    if not different:
        _log.info("self-audit: %s agrees with a cold run", slot.spec.name)
        return
    places = ", ".join(f"{found.file}:{found.line} {found.code}" for found in sorted(different)[:5])
    _log.warning(
        "self-audit: %s differs from a cold run in %d errors (%s)", slot.spec.name, len(different), places
    )
    slot.demand_run("the self-audit found a difference", cold=True)


async def _cold_run(slot: Slot, shared: Shared) -> Run | None:
    runner = Runner(slot.spec, Path(shared.index.root), shared.caches / "audit")
    paths = slot.spec.inputs.select(shared.index.files)
    job = Job({path: shared.index.digest(path) or "" for path in paths}, None, True, slot.environ)
    run = None

    async def give_way() -> None:
        while slot.current and not shared.cores.statistics().tasks_waiting and not slot.scope.cancel_called:
            await shared.changed.wait(0.2)
        tasks.cancel_scope.cancel()

    try:
        await runner.close(drop_cache=True)
        async with shared.cores, anyio.create_task_group() as tasks:
            tasks.start_soon(give_way)
            run = await runner.run(job)
            tasks.cancel_scope.cancel()
    finally:
        await runner.close(drop_cache=True)
    return run
