"""Asks TypeScript 7's API what the analysis can't tell from syntax: whether an inferred type has changed.

Without a running API, each such type counts as changed.
"""

import time

from anyio.to_thread import run_sync

from lidar_engine.tools.typescript.analysis.edits import Inference
from lidar_engine.tools.typescript.analysis.reach import Reach
from lidar_engine.tools.typescript.plan import RecheckPlan
from lidar_engine.tools.typescript.resident_native import ResidentNative

# Comparing the dependents' types may take this share of a cold run's time.
_SHARE_OF_A_COLD_RUN = 1 / 4
_LEAST_SECONDS = 0.25


async def retyped_by_edits(api: ResidentNative | None, plan: RecheckPlan) -> dict[str, list[Inference]]:
    """Returns each edited file's inferences that are not known to give the same type as before."""
    retyped = {}
    for path, edit in plan.edits.items():
        if edit is None:
            continue
        retyped[path] = edit.inferences
        is_seen = plan.program.importers_of(path) or plan.program.is_ambient(path)
        if edit.inferences and is_seen and api and api.pids():
            with api.attempt():
                retyped[path] = await api.retyped(path, edit)
    return retyped


async def follow_to_the_end(
    api: ResidentNative | None, reach: Reach, plan: RecheckPlan, cold_seconds: float
) -> None:
    deadline = time.monotonic() + max(_LEAST_SECONDS, _SHARE_OF_A_COLD_RUN * cold_seconds)
    while await run_sync(reach.follow):
        for doubt in reach.doubts():
            verdict = None
            if time.monotonic() < deadline and api and api.pids():
                with api.attempt():
                    verdict = await api.verdict_on(doubt, plan.before, plan.program)
            reach.settle(doubt, verdict)
