"""In an idle spell, sets a warm checker's result against a cold run, and trusts the cold one."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.runner import Runner
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import plural, some_of
from lidar_engine.delta.evidence import FileReport
from lidar_watcher.daemon.checks.pool import CheckerPool
from lidar_watcher.daemon.checks.warm import Audit, WarmChecker

_log = logging.getLogger(__name__)
_IDLE_SECONDS = 60.0
_SHARE_OF_TIME = 0.05
# Time that no audit used is saved up for this long.
_SAVED_SECONDS = 600.0


class Auditor:
    """Decides when to audit, and which checker."""

    def __init__(self, pool: CheckerPool, clock: Callable[[], float] = time.monotonic) -> None:
        self._pool, self._clock = pool, clock
        # By then, the audits so far will have taken no more than their share.
        self._paid_off = clock()

    async def audit_if_due(self) -> None:
        checkers, began = self._pool.checkers.values(), self._clock()
        if began < self._paid_off or any(
            each.schedule.running or began < each.schedule.ended + _IDLE_SECONDS for each in checkers
        ):
            return
        if due := [each for each in checkers if each.warm_runs > 0 and _can_be_audited(each)]:
            try:
                await audit(min(due, key=lambda each: each.audit.time if each.audit else 0), self._pool)
            finally:
                took = self._clock() - began
                self._paid_off = max(self._paid_off, began - _SAVED_SECONDS) + took / _SHARE_OF_TIME


async def audit(checker: WarmChecker, pool: CheckerPool) -> None:
    """Runs beside the warm checker, so that answers stay instant, and gives way to any real run."""
    result = checker.result
    if result is None or not _can_be_audited(checker):
        return
    if (cold := await _cold_run(checker, pool)) is None:
        return
    reports = await anyio.to_thread.run_sync(file_reports, cold, Path(pool.index.root), result.is_excluded)
    await pool.sync()
    if checker.result is not result or not checker.current:
        return
    checker.warm_runs, name, now = 0, checker.spec.name, pool.index.now()
    if cold.outcome == "failed":
        _log.warning("self-audit: the cold run of %s failed: %s", name, cold.message)
        checker.audit = Audit(now, f"the cold run failed: {cold.message}")
        return
    shown, true = _diagnostics(result.files), _diagnostics(reports)
    if cold.outcome == result.run.outcome == "partial":
        # How far a build gets past its first failure is a matter of chance.
        unsure = {
            e
            for e in shown ^ true
            if not (e.is_first_stage or (cold.covers(e.file) and result.covers(e.file)))
        }
        shown, true = shown - unsure, true - unsure
    if difference := _difference(shown, true):
        _log.warning("self-audit: %s differs from a cold run: %s", name, difference)
        checker.audit = checker.correction = Audit(now, difference)
    else:
        _log.info("self-audit: %s agrees with a cold run%s", name, " but for wording" * (shown != true))
        checker.audit = Audit(now, "it agreed with a cold run")
    if shown != true:
        checker.demand_run("the self-audit found a difference", cold=True)


def _can_be_audited(checker: WarmChecker) -> bool:
    is_warm = checker.spec.when == "edit" and checker.runner.keeps_state
    return checker.current and checker.result is not None and is_warm


def _difference(shown: set[Diagnostic], true: set[Diagnostic]) -> str:
    """Wording does not count: a type checker may name a union's members in the order that it met them."""
    warm, cold = (Counter((e.file, e.line, e.column, e.code) for e in each) for each in (shown, true))
    said = []
    for verb, kind, places in (("missed", "error", cold - warm), ("showed", "false error", warm - cold)):
        if places:
            named = some_of([f"{file}:{line} {code}" for file, line, _, code in sorted(places)], 2)
            said.append(f"{verb} {plural(places.total(), kind)} ({named})")
    return f"it {' and '.join(said)}" if said else ""


def _diagnostics(reports: Mapping[str, FileReport]) -> set[Diagnostic]:
    return {found for report in reports.values() for found in report.diagnostics}


async def _cold_run(checker: WarmChecker, pool: CheckerPool) -> Run | None:
    runner = Runner(checker.spec, Path(pool.index.root), pool.caches / "audit")
    job = Job(checker.inputs.snapshot(), None, True, checker.environ)
    run = None

    async def give_way() -> None:
        while checker.current and not pool.cores.are_wanted and not checker.lifetime.cancel_called:
            await anyio.sleep(0.05)
        tasks.cancel_scope.cancel()

    try:
        await runner.close(drop_cache=True)
        async with pool.cores.for_audit(), anyio.create_task_group() as tasks:
            tasks.start_soon(give_way)
            run = await runner.run(job)
            tasks.cancel_scope.cancel()
    finally:
        await runner.close(drop_cache=True)
    return run
