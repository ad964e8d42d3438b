"""What runs a spec: the checker, where it is set up, and the job that it is given."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Run, Snapshot
from lidar_engine.git.command import without_git_variables

if TYPE_CHECKING:
    from lidar_engine.checking.project import Project

_FORCED_COLOUR = ("FORCE_COLOR", "CLICOLOR_FORCE", "MYPY_FORCE_COLOR", "LANGUAGE")


@dataclass(frozen=True, slots=True)
class Setup:
    spec: Spec
    root: Path
    # This checker's own folder outside the project. It exists, and outlives the daemon.
    cache: Path

    @property
    def cwd(self) -> Path:
        return self.root / self.spec.folder

    def relative(self, path: str, base: str | os.PathLike[str] | None = None) -> str:
        """A path that the tool printed (relative to `base`, else to its folder) as the project names it."""
        prefix = f"{self.root}/"
        # Not `cwd`: making a Path would take longer than all the rest, for each error.
        absolute = os.path.normpath(os.path.join(base or os.path.join(prefix, self.spec.folder), path))
        if not absolute.startswith(prefix) and os.path.realpath(absolute).startswith(prefix):
            absolute = os.path.realpath(absolute)
        return (
            absolute[len(prefix) :] if absolute.startswith(prefix) else os.path.relpath(absolute, self.root)
        )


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
    # Takes errors that are already sure while a long run goes on. They are shown as a partial result.
    report_early: Callable[[Run], None] = lambda run: None


class Checker(ABC):
    """A resident worker and a one-shot command look alike from outside.

    The caller owns the timeout. After a failed or cancelled run, or any exception, it closes the
    instance and opens another; to run cold it also empties the cache folder. A ProcessError from
    `check` is a failed run.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.spec = setup.spec

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @abstractmethod
    async def check(self, job: Job) -> Run: ...

    async def close(self) -> None:  # noqa: B027 - one-shot commands have nothing to close
        """Ends whatever stays resident."""

    def resident_pids(self) -> Sequence[int]:
        """Processes that count against the memory budget."""
        return ()

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        """The client's environment, set for plain English output, then `extra`, then the user's `env`."""
        inherited = {k: v for k, v in without_git_variables(job.environ).items() if k not in _FORCED_COLOUR}
        plain = {
            "NO_COLOR": "1",
            "LC_ALL": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PWD": str(self.setup.cwd),
        }
        return inherited | plain | extra | dict(self.spec.env)


class Tool(Protocol):
    """A module in the registry."""

    # The program names that it answers to in scripts and commands.
    PROGRAMS: tuple[str, ...]

    def detect(self, project: "Project") -> Iterable[Spec]:
        """The checkers that the project's manifests and config files call for."""

    def from_command(self, project: "Project", folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
        """The checkers for `argv` (launchers such as `npx` already removed) run in `folder`.

        Flags that write are dropped. None if this use of the program is no check (`ruff format`, `go run`).
        """
