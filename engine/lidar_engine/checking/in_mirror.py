"""Runs a checker that writes in a mirror, and gives its result as if it had run in the project."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.core import globs
from lidar_engine.core.model import Run
from lidar_engine.core.shell import pieces_of
from lidar_engine.process import sandbox
from lidar_engine.tree.mirror import Mirror
from lidar_engine.tree.pool import MirrorPool


class InMirror(Checker[Any]):
    """A subclass names the checker that does the work.

    Nothing changes in a mirror while that checker runs, so its caches never need repair.
    """

    inner: ClassVar[type[Checker[Any]]]
    # False for a checker whose warm state rests on what it built there. It gets a mirror to itself.
    shares_mirrors: ClassVar[bool] = False

    def __init__(self, setup: Setup, inner: Callable[[Setup], Checker[Any]] | None = None) -> None:
        super().__init__(setup)
        self._open = inner or type(self).inner
        self._checker: Checker[Any] | None = None
        self._own_pool: MirrorPool | None = None
        self._mirror: Mirror | None = None

    async def check(self, job: Job) -> Run:
        pool = self._pool(job)
        if self.spec.access.exemption and pool.earlier is None and not self.spec.access.loan:
            return await self._check_in_place(job)
        changed = [os.path.join(self.setup.root, path) for path in job.changed or ()]
        user = self.spec.access.mirror_group or self.spec.name
        async with pool.borrow(user, changed, self._named_paths(pool), self.resumption(job)) as mirror:
            if self._checker is None or self._mirror is not mirror:
                await self._close_checker()
                self._mirror = mirror
                self._checker = self._open(self.setup.in_mirror(mirror))
                job = replace(job, changed=None)
            with sandbox.allowing(*mirror.writable):
                run = await self._checker.check(_reporting_as_in_project(job, mirror))
        return as_in_project(run, mirror)

    def resumption(self, job: Job) -> Callable[[Mirror], bool] | None:
        """Returns a test of whether a command can go on from what earlier builds left in a mirror."""
        return None

    async def close(self) -> None:
        await self._close_checker()
        if self._own_pool is not None:
            await self._own_pool.close()

    def resident_pids(self) -> Sequence[int]:
        return self._checker.resident_pids() if self._checker else ()

    async def _check_in_place(self, job: Job) -> Run:
        if self._checker is None:
            self._checker = self._open(self.setup)
        return await self._checker.check(job)

    def _named_paths(self, pool: MirrorPool) -> list[str]:
        """Returns the existing paths that a command's `include` and arguments spell out, in the project."""
        if not self.spec.origin.is_opaque:
            return []
        named = [self.setup.root / folder for folder in globs.folders_named(self.spec.inputs.sources)]
        for word in pieces_of(self.spec.argv):
            if "/" in word:
                named.append(self.setup.cwd / word)
        paths = list(map(os.path.normpath, named))
        if pool.earlier is not None:
            paths = list(map(pool.earlier.paths.as_in_project, paths))
        return list(filter(os.path.exists, paths))

    def _pool(self, job: Job) -> MirrorPool:
        shared = self.setup.mirrors
        if shared is not None and (self.shares_mirrors or shared.earlier or self.spec.access.loan):
            return shared
        if self._own_pool is None:
            root, home = self.setup.root, self.setup.private_mirrors
            self._own_pool = MirrorPool.of_present(root, home, size=1, watch=job.will_run_again)
        return self._own_pool

    async def _close_checker(self) -> None:
        checker, self._checker = self._checker, None
        if checker is not None:
            await checker.close()


def _reporting_as_in_project(job: Job, mirror: Mirror) -> Job:
    return replace(job, report_early=lambda run: job.report_early(as_in_project(run, mirror)))


def as_in_project(run: Run, mirror: Mirror) -> Run:
    """Returns the run with no path of the mirror left in it."""
    paths = mirror.paths
    diagnostics = []
    for found in run.diagnostics:
        message = mirror.loan.as_own(paths.as_in_project(found.message))
        if message != found.message:
            found = replace(found, message=message)
        diagnostics.append(found)
    reads = frozenset(mirror.loan.real(paths.as_in_project(path)) for path in run.reads)
    return replace(run, diagnostics=tuple(diagnostics), message=paths.as_in_project(run.message), reads=reads)
