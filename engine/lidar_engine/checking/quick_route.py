"""Tells an edit's first errors by a route that is not proved exact, while the exact run goes on.

The exact run alone decides, and it is what the route is judged by.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable

import anyio

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.fast_path import FastPath
from lidar_engine.checking.narrowing import narrowed
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.tasks import plain_task_group
from lidar_engine.process.worker import Worker

# Takes all the errors that a route has found so far for one job.
Tell = Callable[[Iterable[Diagnostic]], None]
Wording = tuple[str, str, str]

# A route that has lost to the exact run so often in a row, and for so long, hangs or is of no use.
# The time lets it load a large project.
_MOST_LATE_ANSWERS = 3
_PATIENCE_SECONDS = 300


class QuickRoute(ABC):
    def __init__(self, name: str, setup: Setup) -> None:
        self.setup = setup
        self.fast_path = FastPath(f"{name} for {setup.spec.name}", self.end)
        # The last exact run.
        self.exact = Run.failed("it has not run")
        # None unless the route is asked about the present job.
        self._has_answered: anyio.Event | None = None
        self._told: tuple[Diagnostic, ...] = ()
        # What the exact run did not confirm is not told again.
        self._withdrawn: set[Wording] = set()
        self._is_started = False
        self._late_answers, self._late_since = 0, 0.0

    @property
    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    async def start(self, job: Job) -> None:
        """Starts the route after an exact run, if it can be of use. It must not wait for a reply."""

    @abstractmethod
    async def ask(self, job: Job, tell: Tell) -> None:
        """Tells errors as the exact run will word them. It is cancelled when that run ends."""

    def is_outdated_by(self, job: Job) -> bool:
        """Whether only a new start can follow this job's changes."""
        return job.environment_changed

    def end(self) -> None:
        self._is_started, self._late_answers = False, 0

    async def until_answered(self) -> bool:
        """For an exact run that lets the route go first. False if the route is not asked."""
        if self._has_answered is None:
            return False
        await self._has_answered.wait()
        return True

    async def beside(self, job: Job, check: Callable[[Job], Awaitable[Run]]) -> Run:
        """Returns the result of `check`, the exact run, and reports the route's errors early meanwhile."""
        if not job.will_run_again or self.setup.spec.when != "edit":
            return await check(job)
        self._take_stock(job)
        async with plain_task_group() as tasks:
            if self._is_started and job.changed:
                self._has_answered = anyio.Event()
                tasks.start_soon(self._ask, job, self._has_answered)
            self.exact = await check(job)
            tasks.cancel_scope.cancel()
        self._has_answered = None
        if self.fast_path.is_usable and not self._is_started and self.exact.outcome != "failed":
            with self.fast_path.attempt():
                await self.start(job)
                self._is_started = self.is_running
        return self.exact

    def _take_stock(self, job: Job) -> None:
        """Judges the route's last answer, now that it is known whether both saw the same files."""
        told, self._told = self._told, ()
        withdrawn = set() if job.follows_dirty_run else unconfirmed(told, self.exact)
        is_often_late = self._late_answers >= _MOST_LATE_ANSWERS
        if withdrawn:
            self._withdrawn |= withdrawn
            self.fast_path.blame(f"the exact run did not confirm {min(withdrawn)}")
        elif is_often_late and time.monotonic() - self._late_since > _PATIENCE_SECONDS:
            self.fast_path.blame("it does not answer before the exact run")
        elif self._is_started and not self.is_running:
            self.fast_path.blame("it died")
        if self.is_outdated_by(job):
            self.end()
        if job.environment_changed:
            self.fast_path.forgive()
            self._withdrawn.clear()

    async def _ask(self, job: Job, has_answered: anyio.Event) -> None:
        def tell(found: Iterable[Diagnostic]) -> None:
            self._late_answers = 0
            errors = [each for each in found if wording(each) not in self._withdrawn]
            run = Run.partial(errors, "only the first errors are known", unstarted=("",))
            run = narrowed(run, self.setup.spec, self.setup.nested_worktrees())
            if run.diagnostics and run.diagnostics != self._told:
                self._told = run.diagnostics
                job.report_early(run)

        if not self._late_answers:
            self._late_since = time.monotonic()
        self._late_answers += 1
        with self.fast_path.attempt():
            await self.ask(job, tell)
            self._late_answers = 0
        has_answered.set()


class ResidentRoute(QuickRoute):
    """A quick route that starts and asks a process of its own."""

    def __init__(self, name: str, setup: Setup) -> None:
        super().__init__(name, setup)
        self.worker = Worker(outlives_cancel=True)

    @property
    def is_running(self) -> bool:
        return bool(self.worker.pids())

    def end(self) -> None:
        self.worker.end()
        super().end()


def wording(found: Diagnostic) -> Wording:
    """An error without its position, which two tools may give differently."""
    return found.file, found.code, found.message


def unconfirmed(told: Iterable[Diagnostic], exact: Run) -> set[Wording]:
    """Returns the errors that the exact run looked for, and did not find."""
    # A tool of another version may have other words for an error, and it is still the same error.
    places = {(each.file, each.line, each.code) for each in exact.diagnostics}
    looked_for = set()
    for each in told:
        was_started = exact.outcome != "failed" and each.file not in exact.unstarted
        is_covered = exact.covers(each.file) or (each.is_first_stage and was_started)
        if is_covered and (each.file, each.line, each.code) not in places:
            looked_for.add(wording(each))
    return looked_for.difference(map(wording, exact.diagnostics))
