"""A project as it is now: its files, its config, and the checkers that its clients' plans call for."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.config import CONFIG_FILES, Config, load_config
from lidar_engine.core import globs
from lidar_engine.core.errors import ConfigError, UserError
from lidar_engine.core.model import Mark, Run
from lidar_engine.delta.session import Commands
from lidar_engine.git import history
from lidar_engine.planning.plan import Plan, make_plan
from lidar_engine.process import usable_cores
from lidar_watcher.daemon.checks.warm import Shared, Slot
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.signals import Signal

_log = logging.getLogger(__name__)
# A question waits for this many runs after it at most, so steady edits by others can't hold it for ever.
_RUNS_AWAITED = 3
_PROGRESS_SECONDS = 1.0

# All of a client's environment that detection looks at, and the session's commands.
PlanKey = tuple[str, str, Commands]
Progress = Callable[[str], Awaitable[None]]


@dataclass(slots=True)
class _Planned:
    project: Project
    plan: Plan
    outdated: bool = False
    # Why it could not be made anew; the last good plan stays in use.
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Lineup:
    slots: tuple[Slot, ...]
    notes: tuple[str, ...]
    problems: tuple[str, ...]


class Workspace:
    def __init__(
        self, index: FileIndex, caches: Path, tasks: TaskGroup, on_run_end: Callable[[Slot, Run], None]
    ) -> None:
        self.index, self.root = index, index.root
        self.slots: dict[Spec, Slot] = {}
        self.shared = Shared(index, caches, Config(), anyio.Semaphore(usable_cores()), self.sync, on_run_end)
        self.changed = self.shared.changed
        self.plans_outdated = Signal()
        self._tasks = tasks
        self._plans: dict[PlanKey, _Planned] = {}
        self._holders: dict[str, tuple[PlanKey, ...]] = {}
        self._config_problem, self._has_config = "", False
        self._mark: tuple[tuple[int | None, ...], Mark] | None = None
        self._reload_config()

    @property
    def config(self) -> Config:
        return self.shared.config

    def sync(self) -> None:
        """Takes in every finished write to a watched file."""
        changes = self.index.sync()
        if not (changes.touched or changes.suspect or changes.root_replaced):
            return
        touched = changes.touched | changes.suspect
        if not touched.isdisjoint(CONFIG_FILES):
            self._reload_config()
        for slot in self.slots.values():
            slot.notice(changes)
            if changes.root_replaced:
                slot.demand_run("the project's folder was replaced", cold=True)
        self._review_plans(touched, changes.came_or_went)

    def sync_all(self) -> None:
        """Also looks at what is not watched: installed packages, tools, files outside the project."""
        self.sync()
        stamps: dict[str, int | None] = {}
        for slot in self.slots.values():
            slot.poll(stamps)
        self._review_plans((), ())

    def lineup(self, holder: str, environ: Mapping[str, str], commands: Sequence[Commands]) -> Lineup:
        """The checkers for one client. Of two with one name, that of the earlier `commands` counts."""
        if not self._has_config:
            raise ConfigError(self._config_problem)
        keys = tuple((environ.get("PATH", ""), environ.get("VIRTUAL_ENV", ""), each) for each in commands)
        replanned = any(key not in self._plans or self._plans[key].outdated for key in keys)
        planned = [self._plan(key, environ) for key in keys]
        specs = {spec.name: spec for each in reversed(planned) for spec in each.plan.specs}
        if replanned or self._holders.get(holder) != keys:
            self._holders[holder] = keys
            self._retire_unused()
        slots = tuple(self._slot(spec, environ) for spec in specs.values())
        problems = (self._config_problem, *(each.problem for each in planned))
        return Lineup(slots, planned[0].plan.notes, tuple(dict.fromkeys(filter(None, problems))))

    def plan_for(self, environ: Mapping[str, str], commands: Commands) -> Plan:
        """Raises UserError for commands that are refused."""
        if not self._has_config:
            raise ConfigError(self._config_problem)
        return self._plan((environ.get("PATH", ""), environ.get("VIRTUAL_ENV", ""), commands), environ).plan

    def release(self, holder: str) -> None:
        """The last client's checkers stay warm for the next."""
        if holder in self._holders and len(self._holders) > 1:
            del self._holders[holder]
            self._retire_unused()

    def holders(self) -> list[str]:
        return list(self._holders)

    def replan(self) -> None:
        """Picks up new packages and changed settings without being asked."""
        for key, planned in list(self._plans.items()):
            if planned.outdated:
                environ = planned.project.environ
                specs = self._plan(key, environ).plan.specs
                self._retire_unused()
                for spec in specs if key in self._plans else ():
                    self._slot(spec, environ)
                self.changed.fire()

    async def settle(
        self, lineup: Callable[[], Lineup], seconds: float, progress: Progress
    ) -> tuple[Lineup, bool]:
        """Waits until the checkers have caught up with the disk. Also says whether it had to wait."""
        deadline = time.monotonic() + seconds
        next_progress = time.monotonic() + _PROGRESS_SECONDS
        runs_at_start: dict[Slot, int] = {}
        waited = False
        while True:
            current = lineup()
            for slot in current.slots:
                slot.hurry(retry=slot not in runs_at_start)
                runs_at_start.setdefault(slot, slot.runs)
            busy = [slot for slot in current.slots if not slot.schedule.at_rest]
            awaited = [slot for slot in busy if slot.runs < runs_at_start[slot] + _RUNS_AWAITED]
            now = time.monotonic()
            if not awaited or now >= deadline:
                return current, waited or bool(busy)
            waited = True
            if now >= next_progress:
                next_progress = now + _PROGRESS_SECONDS
                await progress(f"waiting for {', '.join(slot.spec.name for slot in awaited)}")
            else:
                await self.changed.wait(min(deadline, next_progress) - now)

    async def mark(self) -> Mark:
        stamp = history.history_stamp(self.root)
        if self._mark is None or self._mark[0] != stamp:
            self._mark = stamp, await history.mark(self.root)
        return self._mark[1]

    def _reload_config(self) -> None:
        before, problem_before = self.config, self._config_problem
        try:
            self.shared.config = load_config(Path(self.root))
            self._config_problem, self._has_config = "", True
        except ConfigError as error:
            self._config_problem = str(error)
        if self._config_problem != problem_before:
            _log.warning("config: %s", self._config_problem or "mended")
        if self.config != before:
            for planned in self._plans.values():
                planned.outdated = True
            self.plans_outdated.fire()
        if self.config.exclude != before.exclude:
            for slot in self.slots.values():
                slot.demand_run("`exclude` changed")
        self.changed.fire()

    def _review_plans(self, touched: Iterable[str], came_or_went: Iterable[str]) -> None:
        for planned in self._plans.values():
            if not planned.outdated and planned.project.is_outdated(tuple(touched), tuple(came_or_went)):
                planned.outdated = True
                self.plans_outdated.fire()

    def _plan(self, key: PlanKey, environ: Mapping[str, str]) -> _Planned:
        known = self._plans.get(key)
        if known is not None and not known.outdated:
            return known
        project = Project(Path(self.root), self.index.files, self.config, environ)
        try:
            planned = _Planned(project, make_plan(project, key[2]))
        except UserError as error:
            if known is None:
                raise
            planned = _Planned(project, known.plan, problem=str(error))
        project.forget_listing()
        self._plans[key] = planned
        return planned

    def _slot(self, spec: Spec, environ: Mapping[str, str]) -> Slot:
        slot = self.slots.get(spec)
        if slot is None:
            self.index.take_in(globs.folders_named(spec.inputs.sources))
            slot = self.slots[spec] = Slot(spec, self.shared, environ)
            self._tasks.start_soon(slot.serve)
        slot.environ = environ
        return slot

    def _retire_unused(self) -> None:
        held = {key for keys in self._holders.values() for key in keys}
        self._plans = {key: planned for key, planned in self._plans.items() if key in held}
        wanted = {spec for planned in self._plans.values() for spec in planned.plan.specs}
        for spec in self.slots.keys() - wanted:
            self.slots.pop(spec).scope.cancel()
