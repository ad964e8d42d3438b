"""A suite, what one run of it is asked, and what that run found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lidar_engine.planning.testing.commands import TestCommand
from lidar_engine.suites.reasons import brief

# The id of a suite's command itself, which fails when no reported test explains its exit status.
COMMAND = "(command)"


@dataclass(frozen=True, slots=True)
class Suite:
    """One of the project's test commands."""

    name: str
    command: TestCommand
    env: tuple[tuple[str, str], ...] = ()
    # Absolute paths that change with each install.
    installed: tuple[str, ...] = ()
    # A glob of the JUnit XML that it writes.
    report: str = ""


@dataclass(frozen=True, slots=True)
class Cause:
    """One thing that went wrong in a test."""

    text: str
    line: int = 1
    # The source text of that line, when the test ran.
    statement: str = ""


@dataclass(frozen=True, slots=True)
class Failure:
    id: str
    # Relative to the project.
    file: str
    title: str
    causes: tuple[Cause, ...]
    # A file or package that did not load, so that none of its tests ran.
    is_load: bool = False
    # For a command's own failure: what it printed, or the lines of that which no test explains.
    output: tuple[str, ...] = ()

    @property
    def line(self) -> int:
        return self.causes[0].line

    @property
    def reason(self) -> str:
        return self.causes[0].text if self.output else brief(self.causes[0].text)


@dataclass(slots=True)
class SuiteRun:
    """It fills up while the run is under way. A test's id is its file or package, and then its title."""

    passed: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    failures: dict[str, Failure] = field(default_factory=dict)
    # The ids of what runners don't count as tests: subtests, and a test that fails only by its subtests.
    uncounted: set[str] = field(default_factory=set)
    # Tests that passed, and that the runner only counted.
    unnamed: int = 0
    planned: int = 0  # if the runner says so
    # Why some tests may not have run, other than a failure to load.
    gap: str = ""
    timed_out: bool = False
    # The command's exit status; None until it ends by itself.
    status: int | None = None
    # How many calls of runners reported their tests.
    reports: int = 0
    # Whether its results are not about this tree's sources.
    is_foreign: bool = False
    # For a repeat: each call of a runner -> the order and the seed that it had.
    orders: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For a run on an earlier tree: the names of all suites there.
    all_suites: list[str] = field(default_factory=list)
    # Files in the project that it is known to have written.
    wrote: set[str] = field(default_factory=set)
    _names: Counter[str] = field(default_factory=Counter)

    def new_id(self, name: str) -> str:
        """Tests may share a name, and a command may run one test twice."""
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name} #{self._names[name]}"

    @property
    def ids(self) -> set[str]:
        return self.passed | self.skipped | self.uncounted | self.failures.keys()

    @property
    def passed_count(self) -> int:
        return len(self.passed - self.uncounted) + self.unnamed

    @property
    def why_incomplete(self) -> str:
        unloaded = next((failure.title for failure in self.failures.values() if failure.is_load), "")
        return self.gap or (unloaded and f"{unloaded} did not load, so its tests did not run")


@dataclass(frozen=True, slots=True)
class SuiteJob:
    root: Path
    files: Sequence[str]  # the project's
    environ: Mapping[str, str]
    timeout: float
    # This suite's own folder outside the project, which outlasts the run.
    cache: Path
    # For a repeat: the `orders` of the first run.
    orders: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def scratch(self) -> Path:
        """It is empty at the start of each run."""
        return self.cache / "run"
