"""A suite, what one run of it is asked, and what that run found."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lidar_engine.checking.spec import checker_name


@dataclass(frozen=True, slots=True)
class Suite:
    """One package's tests."""

    runner: "type[Runner]"
    folder: str
    # The program, and the project's own arguments.
    argv: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    # The folders below it whose tests are another suite's.
    nested: tuple[str, ...] = ()
    # Absolute paths that change with each install.
    installed: tuple[str, ...] = ()
    # Why it can't run.
    problem: str = ""
    # Tells it from another of the same runner and folder.
    number: int = 0
    # For a command: a glob of the JUnit XML that it writes.
    report: str = ""

    @property
    def name(self) -> str:
        return checker_name(self.runner.name + (f"#{self.number + 1}" if self.number else ""), self.folder)


@dataclass(frozen=True, slots=True)
class Failure:
    # The runner's own name for the test, which no edit to other tests changes.
    id: str
    # The test's file, and the line of it that failed. The path is relative to the project.
    file: str
    line: int
    title: str
    reason: str
    # A file or package that did not load, so that none of its tests ran.
    is_load: bool = False


@dataclass(slots=True)
class SuiteRun:
    """It fills up while the run is under way."""

    passed: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    failures: dict[str, Failure] = field(default_factory=dict)
    planned: int = 0  # if the runner says so
    # Why some tests may not have run, other than a failure to load.
    gap: str = ""
    timed_out: bool = False
    # In the mirror of an earlier tree, it loaded code from the project itself.
    read_the_present: bool = False
    # Files in the project that it is known to have written.
    wrote: set[str] = field(default_factory=set)

    @property
    def count(self) -> int:
        return len(self.passed - self.failures.keys()) + len(self.skipped) + len(self.failures)

    @property
    def why_incomplete(self) -> str:
        unloaded = next((failure.title for failure in self.failures.values() if failure.is_load), "")
        nothing = "" if self.passed or self.failures else "no test ran"
        return self.gap or (unloaded and f"{unloaded} did not load, so its tests did not run") or nothing


@dataclass(frozen=True, slots=True)
class Job:
    root: Path
    files: Sequence[str]  # the project's
    environ: Mapping[str, str]
    timeout: float
    # This suite's own folder outside the project, which outlasts the run.
    cache: Path
    # Only these tests are wanted. A runner may run more.
    only: Sequence[Failure] = ()
    # Test files, the likeliest to fail first.
    order: Sequence[str] = ()
    # The project, if `root` lies in a mirror of it.
    original: Path | None = None


class Runner(ABC):
    """One run of one suite: how to start it, and how to read what it says."""

    name: str

    def __init__(self, suite: Suite, job: Job) -> None:
        self.suite, self.job, self.run = suite, job, SuiteRun()
        self.cwd = job.root / suite.folder
        # Empty at the start of each run.
        self.scratch = job.cache / "run"

    @abstractmethod
    def prepare(self) -> tuple[list[str], dict[str, str]]:
        """Its command, and the variables that it adds. It may block."""

    def read_line(self, line: str) -> None:  # noqa: B027
        """Of its output, both streams together."""

    def catch_up(self) -> None:  # noqa: B027
        """Takes in what it has reported elsewhere so far."""

    @abstractmethod
    def finish(self, status: int, ending: str) -> None:
        """It has ended by itself, and `ending` says how. It may block."""

    def clean_up(self) -> None:  # noqa: B027
        """However it ended."""

    def relative(self, path: str) -> str:
        """A path that it printed, as the project names it."""
        return os.path.relpath(self.cwd / path, self.job.root)
