"""What runs a spec: the checker, where it is set up, and the job that it is given."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar, cast

from lidar_engine import process
from lidar_engine.checking.checked_files import CheckedFiles
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic, Run, Snapshot
from lidar_engine.core.paths import relative_within
from lidar_engine.git.command import without_git_variables
from lidar_engine.git.history import linked_worktrees
from lidar_engine.process.resident import Resident
from lidar_engine.process.worker import Worker
from lidar_engine.tree.mirror import Mirror
from lidar_engine.tree.pool import MirrorPool
from lidar_engine.tree.relocation import relocated

_Options = TypeVar("_Options")
_FORCED_COLOUR = ("FORCE_COLOR", "CLICOLOR_FORCE", "MYPY_FORCE_COLOR", "LANGUAGE")


@dataclass(frozen=True, slots=True)
class Setup:
    spec: Spec
    root: Path
    # This checker's own folder outside the project. It exists, and outlives the daemon.
    cache: Path
    # The variables that keep tools within the sandbox's rules.
    sandbox_variables: Mapping[str, str] = field(default_factory=dict)
    # The mirror that `root` lies in, if it does; and those that a checker which writes may borrow.
    mirror: Mirror | None = None
    mirrors: MirrorPool | None = None

    def in_mirror(self, mirror: Mirror) -> "Setup":
        """Returns the same setup, moved into a mirror."""
        spec = replace(self.spec, argv=tuple(map(mirror.paths.redirect, self.spec.argv)))
        if spec.access.loan and not spec.origin.is_opaque:
            options, inputs, env = relocated((spec.options, spec.inputs, spec.env), mirror.paths.redirect)
            spec = replace(spec, options=options, inputs=inputs, env=env)
        return replace(self, spec=spec, root=Path(mirror.paths.in_mirror(self.root)), mirror=mirror)

    @property
    def cwd(self) -> Path:
        return self.root / self.spec.folder

    @property
    def private_mirrors(self) -> Path:
        """The folder of the checker's own mirrors. It lies beside the cache, where nothing is an input."""
        return self.cache.with_name(f"{self.cache.name}-tree")

    def as_in_project(self, done: process.Finished) -> process.Finished:
        """Returns output with the project's paths. A failed run's message has no room for a mirror's."""
        if self.mirror is None:
            return done
        out = self.mirror.paths.as_in_project(done.stdout)
        err = self.mirror.paths.as_in_project(done.stderr)
        return process.Finished(done.status, os.fsencode(out), os.fsencode(err))

    def nested_worktrees(self, folder: Path | None = None) -> list[str]:
        """Returns the worktrees below a folder, by default the project's, as seen from there."""
        nested = []
        for top in linked_worktrees(str(self.root)):
            if inside := relative_within(top, folder or self.root):
                nested.append(inside)
        return nested

    def relative(self, path: str, base: str | os.PathLike[str] | None = None) -> str:
        """Returns the project's name for a path that the tool printed, relative to `base` or its folder."""
        absolute, inside = _place(str(self.root), os.fspath(base or self.spec.folder), path)
        if inside := inside or relative_within(os.path.realpath(absolute), self.root):
            return inside
        if self.mirror is not None:  # as through a link to an installed package
            absolute = self.mirror.paths.in_mirror(self.mirror.loan.as_own(absolute))
        return os.path.relpath(absolute, self.root)


@lru_cache(maxsize=20_000)  # each run names the same files again, once for each error
def _place(root: str, folder: str, path: str) -> tuple[str, str | None]:
    absolute = os.path.normpath(os.path.join(root, folder, path))
    return absolute, relative_within(absolute, root)


@dataclass(frozen=True, slots=True)
class NearestResult:
    """The same checker's run on a tree that has the same files and settings, but for a few edits."""

    run: Run
    # What that tree had in each file that differs.
    contents: Mapping[str, bytes]
    # That checker's cache folder. It may be in use, may have moved on since, or may have gone.
    cache: Path


@dataclass(frozen=True, slots=True)
class Job:
    # Of the declared inputs only, never of what a run reported in `reads`.
    snapshot: Snapshot
    # Inputs added, edited or deleted since this instance's last run, whatever their times and sizes say.
    # Paths are relative to the project, or absolute outside it. None on an instance's first run, when
    # anything may have happened since the cache folder was written.
    changed: frozenset[str] | None
    environment_changed: bool
    # The asking client's environment.
    environ: Mapping[str, str]
    # Takes all the errors found so far, while a long run goes on. The run's result may withdraw them.
    report_early: Callable[[Run], None] = lambda run: None
    # False where this is the instance's only run, so that nothing need be made ready for a next.
    will_run_again: bool = False
    # An input was written during the last run, which may have read any version of it, or found it missing.
    follows_dirty_run: bool = False
    # Jobs with the same number are of the same tree: no file has been touched between them.
    moment: int = 0
    # Looks for a stored result that a first run can build on.
    find_nearest: Callable[[], Awaitable[NearestResult | None]] | None = None


class Checker(ABC, Generic[_Options]):
    """A resident worker and a one-shot command look alike from outside.

    The caller owns the timeout. After a failed or cancelled run, or any exception, it closes the
    instance and opens another; to run cold it also empties the cache folder. A ProcessError from
    `check` is a failed run.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.spec = setup.spec
        self.options = cast(_Options, setup.spec.options)
        # Idle unless the checker asks it something. A checker may put a JsonRpc in its place.
        self.worker: Resident = Worker()
        self.checked = CheckedFiles(setup.relative, self.owns)

    @abstractmethod
    async def check(self, job: Job) -> Run: ...

    async def use_pause(self) -> None:
        """Prepares for later runs, between two of them. It is cancelled once a run is due."""

    def cached_files(self, job: Job) -> Iterable[str] | None:
        """Returns the files that a tool with a cache may cache something about, as `Job` names them.

        Those in `Run.reads` are added. Each costs two `stat` calls a run. None if it needs no `invalidate`.
        """
        return None

    async def invalidate(self, dirty: frozenset[str]) -> None:
        """Repairs or drops what the tool cached about these absolute paths, which changed during a run.

        It is called after that run. If that failed or was killed, it is called before the next, on a new
        instance. What it does must outlive the instance, and be safe to do twice.
        """
        raise NotImplementedError

    def owns(self, path: str) -> bool:
        """Whether this checker reports on a file, and does not leave it to another of the same tool."""
        return True

    async def close(self) -> None:
        """Ends whatever stays resident."""
        self.worker.end()

    def resident_pids(self) -> Sequence[int]:
        """Returns the processes that count against the memory budget."""
        return self.worker.pids()

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        """Returns the client's environment, set for plain English output, then `extra`, then the user's."""
        inherited = {k: v for k, v in without_git_variables(job.environ).items() if k not in _FORCED_COLOUR}
        plain = {
            "NO_COLOR": "1",
            "LC_ALL": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PWD": str(self.setup.cwd),
        }
        env = inherited | plain | dict(self.setup.sandbox_variables) | extra | dict(self.spec.env)
        if self.setup.mirror is None:
            return env
        programs = [os.path.dirname(os.path.dirname(program)) for program in self.spec.argv[:1]]
        return self.setup.mirror.environment(env, [*self.spec.inputs.installed, *programs])

    async def execute(self, job: Job, argv: Sequence[str], **extra: str) -> process.Finished:
        return await process.run(argv, cwd=self.setup.cwd, env=self.environment(job, **extra))


def run_of(
    found: Sequence[Diagnostic], reads: Iterable[str], why: str, unparsed: Iterable[str] | None = None
) -> Run:
    """Makes the run of a tool that gets past a syntax error, and loses only the rest of that file.

    `why` is the message if there is one, with {} for the first such file.
    """
    if unparsed is None:
        unparsed = (each.file for each in found if each.is_first_stage)
    broken = sorted(unparsed)
    if broken:
        return Run.partial(found, why.format(broken[0]), unreached=broken, reads=reads)
    return Run.complete(found, reads=reads)
