"""Checks some of a program's files through TypeScript 7's API, in the stages in which the command would."""

import time
from collections.abc import Collection, Iterable

import anyio

from lidar_engine.core.tasks import plain_task_group
from lidar_engine.process import usable_cores
from lidar_engine.tools.typescript.api import Snapshot
from lidar_engine.tools.typescript.config_run import ConfigRun
from lidar_engine.tools.typescript.findings import Stage
from lidar_engine.tools.typescript.known_errors import Found, KnownErrors
from lidar_engine.tools.typescript.plan import RecheckPlan, RecheckWork
from lidar_engine.tools.typescript.program import Program
from lidar_engine.tools.typescript.resident_native import Declined, ResidentNative, may_lack_a_library

# As many as the command has. They repeat much of each other's work.
_MOST_THREADS = min(4, usable_cores())
_LEAST_SECONDS_ALONE = 0.02
_LEAST_BYTES_FOR_A_TWIN = 64_000
# The API of 7.0 has only one thread. So the command takes over beyond this share of the program's text.
_MOST_FOR_THE_API = max(1 / 4, 1.8 / usable_cores())
_REQUESTS: dict[Stage, str] = {"syntax": "Syntactic", "types": "Semantic", "declarations": "Declaration"}


def suits_the_api(api: ResidentNative, plan: RecheckPlan, paths: Collection[str], known: KnownErrors) -> bool:
    program = plan.program
    if not plan.is_sure or not all(path in program.sources for path in paths):
        return False
    if (plan.is_surveyed and known.config) or may_lack_a_library(program, paths):
        return False
    if api.can_reload or len(paths) == 1:
        return True
    return program.size_of(paths) <= _MOST_FOR_THE_API * program.size_of(program.sources)


class ApiCheck:
    def __init__(self, api: ResidentNative, program: Program, known: KnownErrors, run: ConfigRun) -> None:
        self._api, self._program, self._known, self._run = api, program, known, run

    async def syntax_errors(self, paths: Iterable[str]) -> list[Found]:
        return await self._errors_in("syntax", paths)

    async def find_first_errors(self, paths: Iterable[str], seconds: float) -> None:
        """Checks files until one has a new error, or the time is up."""
        deadline = time.monotonic() + seconds
        for path in paths:
            if self._run.early.has_news or time.monotonic() > deadline:
                return
            if path in self._program.sources:
                await self.type_errors([path])

    async def type_errors(self, paths: Iterable[str]) -> list[Found]:
        """New errors are also reported early, as they are found."""
        return await self._errors_in("types", paths)

    async def all_errors(self, plan: RecheckPlan, work: RecheckWork) -> KnownErrors:
        """Returns the whole program's errors. Its files must have no syntax error."""
        if plan.is_surveyed and await self._api.has_setup_errors():
            raise Declined
        found = [*work.known.config, *await self._on_all_cores("types", work.paths)]
        if not self._program.structure.info.checks_declarations:
            return work.known.updated(found, work.paths, declared=work.paths)
        known = work.known.updated(found, work.paths, declared=None)
        if known.types and not self._run.reports_both_stages:
            return known
        if not suits_the_api(self._api, plan, known.undeclared, known):
            raise Declined
        found = [*known.config, *await self._on_all_cores("declarations", sorted(known.undeclared))]
        return known.updated(found, (), declared=known.undeclared)

    async def _on_all_cores(self, stage: Stage, paths: Collection[str]) -> list[Found]:
        """A snapshot checks on one thread. Its twins join in once the work has outlasted their loading."""
        waiting, found, is_handed_out = dict.fromkeys(paths), list[Found](), anyio.Event()

        async def work(snapshot: Snapshot | None, order: Iterable[str]) -> None:
            for path in order:
                if path in waiting:
                    del waiting[path]
                    found.extend(await self._errors_in(stage, [path], snapshot))
            is_handed_out.set()

        async def join_in() -> None:
            with anyio.move_on_after(max(_LEAST_SECONDS_ALONE, self._api.twin_seconds)):
                await is_handed_out.wait()
            if self._program.size_of(waiting) < _LEAST_BYTES_FOR_A_TWIN:
                return
            if twin := await self._api.twin(self._program):
                # A large file that came last would leave the other cores idle.
                largest_first = sorted(waiting, key=lambda path: -self._program.size_of([path]))
                try:
                    await work(twin, largest_first)
                except Declined:
                    await self._api.release(twin)
                    raise
                await self._api.release(twin)

        async with plain_task_group() as tasks:
            for _ in range(_MOST_THREADS - 1 if self._api.can_reload else 0):
                tasks.start_soon(join_in)
            await work(None, paths)
        return found

    async def _errors_in(
        self, stage: Stage, paths: Iterable[str], snapshot: Snapshot | None = None
    ) -> list[Found]:
        found = []
        for path in paths:
            printed = await self._api.errors(_REQUESTS[stage], self._program, path, snapshot)
            errors = [self._run.found(stage, path, error) for error in printed]
            if stage == "types":
                known = [each.diagnostic for each in self._known.types.get(path, ())]
                self._run.early.add(path, [each.diagnostic for each in errors], known)
            found += errors
        return found
