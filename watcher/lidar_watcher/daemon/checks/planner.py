"""Keeps each plan that a client asked for, and makes it anew, on a thread, when the project has changed."""

import threading
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine.checking.project import PLANNING_VARIABLES, Project
from lidar_engine.core import globs
from lidar_engine.core.errors import UserError
from lidar_engine.delta.session import Commands
from lidar_engine.planning.borrowing import plan_with_loan, planning_mirror
from lidar_engine.planning.plan import Plan
from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.files.changes import ChangeFeed
from lidar_watcher.daemon.files.index import FileIndex

PROGRESS_SECONDS = 1.0
# All of a client's environment that detection looks at, and the session's commands.
PlanKey = tuple[tuple[str, ...], Commands]
Progress = Callable[[str], Awaitable[None]]


def plan_key(environ: Mapping[str, str], commands: Commands) -> PlanKey:
    return tuple(environ.get(name, "") for name in PLANNING_VARIABLES), commands


async def no_progress(text: str) -> None:
    """A `Progress` for a caller with nobody to tell."""


@dataclass(slots=True)
class KeptPlan:
    """A plan, with what tells when it has to be made anew."""

    plan: Plan
    # What detection looked at, and the changes since it began.
    project: Project
    feed: ChangeFeed
    began: float
    outdated: bool = False
    # Why no new plan could be made. The last good plan stays in use.
    problem: str = ""
    # The probed paths that the index watches, so that a question need not look at them.
    watched: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _Planning:
    """A plan that is being made."""

    done: anyio.Event = field(default_factory=anyio.Event)
    error: Exception | None = None


# The event loop holds this while it makes many system calls. After each, it would else wait for a planning
# thread to give up the interpreter.
PAUSE_PLANNING = threading.RLock()


class _PausingProject(Project):
    def has(self, path: str) -> bool:
        with PAUSE_PLANNING:
            return super().has(path)

    def exists(self, path: str | Path) -> bool:
        with PAUSE_PLANNING:
            pass  # not held over a system call, or the event loop would wait for that
        return super().exists(path)


class Planner:
    def __init__(self, index: FileIndex, config: LiveConfig, caches: Path, tasks: TaskGroup) -> None:
        self._index = index
        self._config = config
        self._tasks = tasks
        self.mirror = planning_mirror(Path(index.root), caches)
        self.plans: dict[PlanKey, KeptPlan] = {}
        self._under_way: dict[PlanKey, _Planning] = {}

    async def plan(self, environ: Mapping[str, str], commands: Commands, progress: Progress) -> KeptPlan:
        """Raises UserError for commands that are refused, and for a config that can't be used."""
        key, asked = plan_key(environ, commands), time.monotonic()
        self._config.require()
        while (kept := self.plans.get(key)) is None or (kept.outdated and kept.began < asked):
            if key not in self._under_way:
                # In a task of its own, so that it serves the next asker if this one leaves.
                self._under_way[key] = _Planning()
                self._tasks.start_soon(self._make, key, environ)
            planning = self._under_way[key]
            while not planning.done.is_set():
                with anyio.move_on_after(PROGRESS_SECONDS) as waiting:
                    await planning.done.wait()
                if waiting.cancelled_caught:
                    await progress("finding the project's checkers")
            if planning.error:
                raise planning.error
        return kept

    def mark_outdated(self, *, only_touched: bool = False) -> None:
        """Finds the plans that could now come out otherwise."""
        for kept in self.plans.values():
            if kept.feed or not only_touched:
                self._check_freshness(kept)

    def keep_only(self, keys: Collection[PlanKey]) -> None:
        for key in self.plans.keys() - keys:
            self._index.unwatch(self.plans.pop(key).watched)

    def _check_freshness(self, kept: KeptPlan, *, is_new: bool = False) -> None:
        changes = kept.feed.take()
        unchanged: set[str] = set()
        if not is_new:
            unchanged = kept.watched - changes.paths_changed
        kept.outdated = (
            kept.outdated
            or kept.project.config is not self._config.value
            or kept.project.is_outdated(changes.touched | changes.suspect, changes.came_or_went, unchanged)
        )

    async def _make(self, key: PlanKey, environ: Mapping[str, str]) -> None:
        planning = self._under_way[key]
        try:
            kept = await self._detect(key, environ)
            await self._watch_probes(kept)
            if key in self.plans:
                self._index.unwatch(self.plans[key].watched)
            self.plans[key] = kept
            self._check_freshness(kept, is_new=True)
        except Exception as error:
            planning.error = error
        del self._under_way[key]
        planning.done.set()

    async def _watch_probes(self, kept: KeptPlan) -> None:
        if self._index.uses_inotify:
            probed = set(kept.project.probed)
            # The index would poll these at each sync, and once a question is enough.
            unheard = (await self._index.watch(probed, self._index.now())).unheard
            self._index.unwatch(unheard)
            kept.watched = probed - unheard

    async def _detect(self, key: PlanKey, environ: Mapping[str, str]) -> KeptPlan:
        began = time.monotonic()
        feed = self._index.subscribe()
        files = set(self._index.files)
        root, config = Path(self._index.root), self._config.value
        project = await anyio.to_thread.run_sync(_PausingProject, root, files, config, environ)
        try:
            plan = await plan_with_loan(project, key[1], self.mirror)
            kept = KeptPlan(plan, project, feed, began)
        except UserError as error:
            if key not in self.plans:
                raise
            kept = KeptPlan(self.plans[key].plan, project, feed, began, problem=str(error))
        project.forget_listing()
        files.clear()
        source_globs: set[str] = set()
        for spec in kept.plan.specs:
            source_globs.update(spec.inputs.sources)
        await self._index.include(globs.folders_named(source_globs))
        return kept
