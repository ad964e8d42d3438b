"""Which checkers each client has, and waiting for them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from lidar_engine.checking.variables import all_with_variables
from lidar_engine.config import exemptions
from lidar_engine.core.notices import Notice
from lidar_engine.delta.session import Commands
from lidar_engine.planning.not_run import NotRun
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.doubts import doubt_edited_packages
from lidar_watcher.daemon.checks.planner import (
    PAUSE_PLANNING,
    PROGRESS_SECONDS,
    KeptPlan,
    Planner,
    Progress,
    plan_key,
)
from lidar_watcher.daemon.checks.pool import CheckerPool, failing_only
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.notifier import Notifier

# A question waits for this many runs after it at most, so steady edits by others can't hold it for ever.
_RUNS_AWAITED = 3

Awaited = Callable[[WarmChecker], bool]


def runs_after_edits(checker: WarmChecker) -> bool:
    return checker.spec.when == "edit"


@dataclass(frozen=True, slots=True)
class Demand:
    """What a client wants checked. Of two checkers with one name, that of the earlier `commands` counts."""

    client: str
    environ: Mapping[str, str]
    commands: tuple[Commands, ...] = (None,)
    # The exemptions from the sandbox that count for this client.
    approved: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class CheckerSet:
    checkers: tuple[WarmChecker, ...] = ()
    notes: tuple[Notice, ...] = ()
    problems: tuple[str, ...] = ()
    # The names that the first `commands` calls for.
    wanted: frozenset[str] = frozenset()
    warnings: tuple[Notice, ...] = ()
    not_run: tuple[NotRun, ...] = ()

    async def doubt_edited_packages(self) -> None:
        """A checker that has to run anyway needs no such look."""
        await doubt_edited_packages([each.doubts for each in self.checkers if each.current])


@dataclass(frozen=True, slots=True)
class _Assignment:
    demand: Demand
    plans: Sequence[KeptPlan]
    assigned: CheckerSet
    variables_learned: int


class Assignments:
    """Only `assign` and `release` plan, start or retire anything."""

    def __init__(self, config: LiveConfig, planner: Planner, pool: CheckerPool, changed: Notifier) -> None:
        self._config, self._planner, self._pool, self._changed = config, planner, pool, changed
        self._by_client: dict[str, _Assignment] = {}
        self._waiting: list[str] = []

    async def sync(self) -> None:
        """The start of every question: after it, all that is out of date is known to be."""
        await self._pool.sync()
        with PAUSE_PLANNING:
            self._planner.mark_outdated()

    def idle_clients(self) -> list[str]:
        return [client for client in self._by_client if client not in self._waiting]

    def of(self, demand: Demand) -> CheckerSet | None:
        """What `assign` last gave; None if it was never asked for this."""
        if (held := self._by_client.get(demand.client)) is None or held.demand.commands != demand.commands:
            return None
        problem, found = self._config.problem, held.assigned
        return replace(found, problems=(problem, *found.problems)) if problem else found

    async def assign(self, demand: Demand, progress: Progress) -> CheckerSet:
        """Raises UserError if there is no plan for it."""
        plans = [await self._planner.plan(demand.environ, each, progress) for each in demand.commands]
        self._hold(demand, plans)
        checkers = self.of(demand)
        assert checkers is not None
        return checkers

    def release(self, client: str) -> None:
        """The last client's checkers stay warm for the next."""
        if client in self._by_client and len(self._by_client) > 1:
            del self._by_client[client]
            self._retire_unused()

    async def replan(self, progress: Progress) -> None:
        """Picks up new packages and changed settings without being asked."""
        self._planner.mark_outdated(only_touched=True)
        for client, held in list(self._by_client.items()):
            demand = held.demand
            plans = [await self._planner.plan(demand.environ, each, progress) for each in demand.commands]
            if self._by_client.get(client) is held:
                self._hold(demand, plans)

    async def settle(
        self, demand: Callable[[], Demand], seconds: float, progress: Progress, is_awaited: Awaited
    ) -> tuple[CheckerSet, bool]:
        """Waits until those checkers have caught up with the disk. Also says whether it had to wait."""
        self._waiting.append(client := demand().client)
        runs_at_start: dict[WarmChecker, int] = {}
        try:
            return await self._settle(demand, seconds, progress, is_awaited, runs_at_start)
        finally:
            self._waiting.remove(client)
            for checker in runs_at_start:
                checker.waiters -= 1

    async def _settle(
        self,
        demand: Callable[[], Demand],
        seconds: float,
        progress: Progress,
        is_awaited: Awaited,
        runs_at_start: dict[WarmChecker, int],
    ) -> tuple[CheckerSet, bool]:
        deadline, next_progress = time.monotonic() + seconds, time.monotonic() + PROGRESS_SECONDS
        waited = False
        while True:
            current = await self.assign(demand(), progress)
            checkers = list(filter(is_awaited, current.checkers))
            for checker in checkers:
                with failing_only(checker):
                    await checker.hurry(retry=checker not in runs_at_start)
                if checker not in runs_at_start:
                    runs_at_start[checker] = checker.runs
                    checker.waiters += 1
            busy = [checker for checker in checkers if not checker.schedule.at_rest]
            awaited = [checker for checker in busy if checker.runs < runs_at_start[checker] + _RUNS_AWAITED]
            for checker in awaited:
                checker.release()
            now = time.monotonic()
            if not awaited or now >= deadline:
                return current, waited or bool(busy)
            waited = True
            if now >= next_progress:
                next_progress = now + PROGRESS_SECONDS
                await progress(f"waiting for {', '.join(checker.spec.name for checker in awaited)}")
            else:
                await self._changed.wait(min(deadline, next_progress) - now)

    def _hold(self, demand: Demand, plans: Sequence[KeptPlan]) -> None:
        held = self._by_client.get(demand.client)
        learned = self._pool.variables_learned
        is_same = held is not None and held.demand == demand and held.variables_learned == learned
        if held is not None and is_same and list(map(id, held.plans)) == list(map(id, plans)):
            return
        specs = {spec.name: spec for each in reversed(plans) for spec in each.plan.specs}
        unapproved = set()
        for name, spec in specs.items():
            if spec.access.exemption and spec.access.exemption not in demand.approved:
                unapproved.add(spec.access.exemption)
                specs[name] = spec.with_exemption("")
        complete = all_with_variables(specs.values(), demand.environ)
        checkers = tuple(self._pool.start(spec, demand.environ) for spec in complete)
        first, problems = plans[0].plan, tuple(dict.fromkeys(each.problem for each in plans if each.problem))
        wanted = frozenset(spec.name for spec in first.specs)
        warnings = (*exemptions.ask_for_trust(plans[0].project.config, unapproved), *first.warnings)
        assigned = CheckerSet(checkers, first.notes, problems, wanted, warnings, first.not_run)
        self._by_client[demand.client] = _Assignment(demand, plans, assigned, learned)
        self._retire_unused()
        self._changed.fire()

    def _retire_unused(self) -> None:
        held = self._by_client.values()
        self._planner.keep_only(
            {plan_key(a.demand.environ, each) for a in held for each in a.demand.commands}
        )
        self._pool.keep_only({checker for assignment in held for checker in assignment.assigned.checkers})
