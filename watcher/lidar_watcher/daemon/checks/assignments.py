"""Which checkers each client has, and waiting for them."""

import operator
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from lidar_engine.checking.spec import Spec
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


@dataclass(frozen=True)
class CheckerSet:
    """One client's checkers, and what its plan has to say."""

    checkers: tuple[WarmChecker, ...] = ()
    notes: tuple[Notice, ...] = ()
    problems: tuple[str, ...] = ()
    # The names that the first `commands` calls for.
    wanted: frozenset[str] = frozenset()
    warnings: tuple[Notice, ...] = ()
    not_run: tuple[NotRun, ...] = ()

    @cached_property
    def specs(self) -> dict[str, Spec]:
        """Each checker's spec, by its name."""
        return {checker.spec.name: checker.spec for checker in self.checkers}

    async def doubt_edited_packages(self) -> None:
        """Looks for edits to installed packages. A checker that has to run anyway needs no such look."""
        await doubt_edited_packages([each.doubts for each in self.checkers if each.current])


@dataclass(frozen=True, slots=True)
class _Assignment:
    demand: Demand
    plans: Sequence[KeptPlan]
    assigned: CheckerSet
    variables_learned: int


class Assignments:
    """The checkers of each client. `of` only looks; `assign` and `release` start and retire checkers."""

    def __init__(self, config: LiveConfig, planner: Planner, pool: CheckerPool, changed: Notifier) -> None:
        self._config = config
        self._planner = planner
        self._pool = pool
        self._changed = changed
        self._by_client: dict[str, _Assignment] = {}
        self._waiting: list[str] = []

    async def sync(self) -> None:
        """Begins every question. After this, each result and plan that is stale is known to be."""
        await self._pool.sync()
        with PAUSE_PLANNING:
            self._planner.mark_outdated()

    def idle_clients(self) -> list[str]:
        return [client for client in self._by_client if client not in self._waiting]

    def of(self, demand: Demand) -> CheckerSet | None:
        """Returns what `assign` last gave, or None if it was never asked for these commands."""
        held = self._by_client.get(demand.client)
        if held is None or held.demand.commands != demand.commands:
            return None
        if problem := self._config.problem:
            return replace(held.assigned, problems=(problem, *held.assigned.problems))
        return held.assigned

    async def assign(self, demand: Demand, progress: Progress) -> CheckerSet:
        """Returns the client's checkers, by a fresh plan. Raises UserError if there can be no plan."""
        self._update(demand, await self._plans_for(demand, progress))
        checkers = self.of(demand)
        assert checkers is not None
        return checkers

    def release(self, client: str) -> None:
        """Retires the checkers that only this client had. The last client's stay warm for the next."""
        if client in self._by_client and len(self._by_client) > 1:
            del self._by_client[client]
            self._retire_unused()

    async def replan(self, progress: Progress) -> None:
        """Picks up new packages and changed settings without being asked."""
        self._planner.mark_outdated(only_touched=True)
        for client, held in list(self._by_client.items()):
            plans = await self._plans_for(held.demand, progress)
            if self._by_client.get(client) is held:
                self._update(held.demand, plans)

    async def settle(
        self, demand: Callable[[], Demand], seconds: float, progress: Progress, is_awaited: Awaited
    ) -> tuple[CheckerSet, bool]:
        """Waits until the awaited checkers have caught up with the disk. Also says whether it had to wait."""
        deadline = time.monotonic() + seconds
        next_progress = time.monotonic() + PROGRESS_SECONDS
        waited = False
        with self._waiting_client(demand().client) as runs_at_start:
            while True:
                assigned = await self.assign(demand(), progress)
                checkers = list(filter(is_awaited, assigned.checkers))
                await _hurry(checkers, runs_at_start)
                awaited = []
                for checker in checkers:
                    if checker.schedule.at_rest:
                        continue
                    waited = True
                    if checker.runs < runs_at_start[checker] + _RUNS_AWAITED:
                        checker.release()
                        awaited.append(checker.spec.name)
                now = time.monotonic()
                if not awaited or now >= deadline:
                    return assigned, waited
                if now >= next_progress:
                    next_progress = now + PROGRESS_SECONDS
                    await progress(f"waiting for {', '.join(awaited)}")
                else:
                    await self._changed.wait(min(deadline, next_progress) - now)

    @contextmanager
    def _waiting_client(self, client: str) -> Iterator[dict[WarmChecker, int]]:
        """Yields the record that `_hurry` fills, and takes the client off those checkers' waiters again."""
        runs_at_start: dict[WarmChecker, int] = {}
        self._waiting.append(client)
        try:
            yield runs_at_start
        finally:
            self._waiting.remove(client)
            for checker in runs_at_start:
                checker.waiters -= 1

    async def _plans_for(self, demand: Demand, progress: Progress) -> list[KeptPlan]:
        plans = []
        for commands in demand.commands:
            plans.append(await self._planner.plan(demand.environ, commands, progress))
        return plans

    def _update(self, demand: Demand, plans: Sequence[KeptPlan]) -> None:
        held = self._by_client.get(demand.client)
        learned = self._pool.variables_learned
        is_same_demand = held is not None and held.demand == demand and held.variables_learned == learned
        if held is not None and is_same_demand and all(map(operator.is_, held.plans, plans)):
            return
        assigned = self._start_checkers(demand, plans)
        self._by_client[demand.client] = _Assignment(demand, plans, assigned, learned)
        self._retire_unused()
        self._changed.fire()

    def _start_checkers(self, demand: Demand, plans: Sequence[KeptPlan]) -> CheckerSet:
        specs = {}
        for kept in reversed(plans):
            for spec in kept.plan.specs:
                specs[spec.name] = spec
        unapproved = set()
        for name, spec in specs.items():
            if spec.access.exemption and spec.access.exemption not in demand.approved:
                unapproved.add(spec.access.exemption)
                specs[name] = spec.with_exemption("")
        checkers = []
        for spec in all_with_variables(specs.values(), demand.environ):
            checkers.append(self._pool.start(spec, demand.environ))
        problems = []
        for kept in plans:
            if kept.problem and kept.problem not in problems:
                problems.append(kept.problem)

        first = plans[0]
        return CheckerSet(
            checkers=tuple(checkers),
            notes=first.plan.notes,
            problems=tuple(problems),
            wanted=frozenset(spec.name for spec in first.plan.specs),
            warnings=(*exemptions.ask_for_trust(first.project.config, unapproved), *first.plan.warnings),
            not_run=first.plan.not_run,
        )

    def _retire_unused(self) -> None:
        plan_keys = set()
        checkers: set[WarmChecker] = set()
        for held in self._by_client.values():
            checkers.update(held.assigned.checkers)
            for commands in held.demand.commands:
                plan_keys.add(plan_key(held.demand.environ, commands))
        self._planner.keep_only(plan_keys)
        self._pool.keep_only(checkers)


async def _hurry(checkers: Sequence[WarmChecker], runs_at_start: dict[WarmChecker, int]) -> None:
    """A question retries each checker once, and from then on counts among that checker's waiters."""
    for checker in checkers:
        is_first_time = checker not in runs_at_start
        with failing_only(checker):
            await checker.hurry(retry=is_first_time)
        if is_first_time:
            runs_at_start[checker] = checker.runs
            checker.waiters += 1
