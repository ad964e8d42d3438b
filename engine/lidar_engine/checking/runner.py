"""Keeps one checker open between runs, in the sandbox, and turns whatever goes wrong into a failed run."""

import hashlib
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio
from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.confinement import Confinement
from lidar_engine.checking.in_mirror import InMirror, as_in_project
from lidar_engine.checking.journal import JOURNAL_NAME, RunJournal
from lidar_engine.checking.narrowing import narrowed
from lidar_engine.checking.refusals import explain_refusal, refusal_behind
from lidar_engine.checking.spec import Spec
from lidar_engine.core.errors import UserError
from lidar_engine.core.model import Run
from lidar_engine.core.places import make_private
from lidar_engine.core.text import one_line
from lidar_engine.process import ProcessError, StartError
from lidar_engine.tree.copying import remove
from lidar_engine.tree.pool import MirrorPool

_log = logging.getLogger(__name__)
# After this many in a row, a CI check waits for a change of the environment. Each would hold up a stop.
_MOST_TIMEOUTS = 2


class Runner:
    def __init__(self, spec: Spec, root: Path, caches: Path, mirrors: MirrorPool | None = None) -> None:
        """If `mirrors` is of an earlier tree, `root` lies in it. With none, a checker makes its own."""
        key = hashlib.blake2b(spec.identity.encode(), digest_size=6)
        tool = "".join(char for char in spec.tool if char.isalnum())[:20]
        # A checker takes nothing beside its cache for an input, and the mirrors lie in `caches`.
        home = caches / "borrowing" if spec.access.loan else caches
        self._setup = Setup(spec, root, home / f"{tool}-{key.hexdigest()}", mirrors=mirrors)
        self._earlier = mirrors.earlier if mirrors else None
        self._checker: Checker[Any] | None = None
        self._confinement = Confinement()
        # Borrowed packages lie in a mirror. A build that is refused a write gets one too.
        self._builds_in_mirror = bool(spec.access.loan) and not spec.access.writes
        self._timeouts = 0
        self._journal = RunJournal(self.cache / JOURNAL_NAME)

    @property
    def cache(self) -> Path:
        return self._setup.cache

    @property
    def keeps_state(self) -> bool:
        """Whether the checker's next run builds on an earlier one."""
        return bool(self.resident_pids()) or any(self.cache.glob("*"))

    @property
    def is_open(self) -> bool:
        """Whether the checker's next run builds on what it holds in memory."""
        return self._checker is not None

    def resident_pids(self) -> Sequence[int]:
        return self._checker.resident_pids() if self._checker else ()

    async def run(self, job: Job) -> Run:
        spec = self._setup.spec
        if spec.problem:
            return Run.failed(spec.problem)
        run = timed_out = _timed_out(spec)
        if spec.is_ci and self._timeouts >= _MOST_TIMEOUTS and not job.environment_changed:
            return timed_out
        try:
            with anyio.move_on_after(spec.timeout):
                run = narrowed(await self._check(job), spec, self._setup.nested_worktrees())
        except (UserError, OSError) as error:
            run = Run.failed(one_line(str(error), 300))
        except Exception as error:
            _log.exception("%s could not be read", spec.name)
            run = Run.failed(f"gave a result that could not be read ({type(error).__name__})")
        finally:
            if run.outcome == "failed":
                await self.close()
        if run is timed_out:
            self._timeouts += 1
        else:
            self._timeouts = 0
        if spec.origin.is_guess and run.outcome == "failed":
            run = Run.not_run(run.message)
        if self._earlier is not None:
            run = as_in_project(run, self._earlier)
        return run

    async def use_pause(self) -> None:
        if self._checker is not None:
            with self._confinement.enforced():
                await self._checker.use_pause()

    async def close(self, *, drop_cache: bool = False) -> None:
        checker, self._checker = self._checker, None
        with anyio.CancelScope(shield=True):
            if checker is not None:
                await checker.close()
            if drop_cache:
                for folder in (self.cache, self._setup.private_mirrors):
                    with suppress(OSError):
                        await run_sync(remove, folder)

    async def _check(self, job: Job) -> Run:
        """Runs the checker. It starts again if its worker died, or if a build needs a mirror to write in."""
        if not self.cache.is_dir():
            await self.close()
        was_resident = bool(self.resident_pids())
        if self._checker is None:
            self._checker = await self._open(job)
            job = replace(job, changed=None)
        with self._confinement.enforced():
            try:
                run = await self._check_and_repair(self._checker, job)
            except StartError as error:
                return Run.failed(one_line(str(error), 300))
            except ProcessError as error:
                if was_resident:
                    _log.warning("the worker of %s is started again: %s", self._setup.spec.name, error)
                    await self.close()
                    return await self._check(job)
                run = Run.failed(one_line(str(error), 300))
            ran_in_mirror = self._setup.spec.access.writes or self._builds_in_mirror
            refusal = refusal_behind(run, self._setup.cwd, ran_in_mirror=ran_in_mirror)
        if refusal is None:
            return run
        if self._setup.spec.access.builds and not self._builds_in_mirror:
            self._builds_in_mirror = True
            await self.close()
            return await self._check(job)
        return Run.failed(explain_refusal(self._setup.spec, refusal))

    async def _open(self, job: Job) -> Checker[Any]:
        spec = self._setup.spec
        assert spec.open is not None
        Path(make_private(str(self.cache))).touch()  # its time says when it was last of use
        given = (spec, self._setup.root, job.environ, self.cache, self._earlier)
        self._confinement = await run_sync(Confinement.of_checker, *given)
        setup = replace(self._setup, sandbox_variables=self._confinement.variables, mirror=self._earlier)
        if self._builds_in_mirror:
            return InMirror(setup, spec.open)
        checker: Checker[Any] = spec.open(setup)
        return checker

    async def _check_and_repair(self, checker: Checker[Any], job: Job) -> Run:
        """A run whose files changed under it must leave nothing wrong in the tool's cache."""
        if (files := checker.cached_files(job)) is None:
            return await checker.check(job)
        journal, root = self._journal, str(self._setup.root)
        paths = [os.path.join(root, path) for path in files]
        if stale := await run_sync(journal.recover, paths):
            await checker.invalidate(stale)
        await run_sync(journal.begin, paths)
        run = await checker.check(job)
        if run.outcome == "failed":
            return run
        if stale := await run_sync(journal.changed, run.reads):
            await checker.invalidate(stale)
        journal.settle(run.reads)
        if journal.follows_unsettled and not stale.isdisjoint(run.reads):
            # The killed run never said that it read these, so this one may have been served its results.
            return await self._check_and_repair(checker, replace(job, changed=None))
        return run


def _timed_out(spec: Spec) -> Run:
    """A CI check that takes too long is only named, and any other checker has failed."""
    message = f"timed out after {spec.timeout:g} s"
    if spec.is_ci:
        return Run.not_run(message)
    return Run.failed(message)
