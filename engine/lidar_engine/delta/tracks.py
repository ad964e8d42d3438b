"""The errors that a session knows of: one error, those of one file, and those of one checker."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from lidar_engine.core.model import Diagnostic, Mark, Sighting
from lidar_engine.delta.evidence import FileReport

# A "joining" error is told once, and is then part of the baseline.
Standing = Literal["baseline", "open", "joining"]
Origin = Literal[
    "start",  # stood when the session began
    "uncertain",  # came after edits, and nothing shows whether it stood before them
    "edit",
    "environment",
    "elsewhere",  # came with commits made elsewhere
    "surfaced",  # was out of reach of the run that made the baseline
]
# Edits, each as a path and a time.
Cause = tuple[tuple[str, int], ...]

_SAMPLED_ERRORS = 200
# What a tool prints for an error beside its path and message: place, code and punctuation.
_OTHER_CHARACTERS = 24


@dataclass(frozen=True, slots=True)
class Tracked:
    """An error with an identity that lasts across edits."""

    id: int
    checker: str
    diagnostic: Diagnostic
    text: str
    standing: Standing
    origin: Origin
    # The readers that were told: the session's agent and its sub-agents.
    told: frozenset[str] = frozenset()
    # Some of the edits that the error followed. An edit of its own file comes first.
    cause: Cause = ()
    # The last run did not reach the error, so it is carried over from an earlier run.
    hidden: bool = False
    # For an error with a measure, once that has changed: the measure that the baseline had.
    tolerated: int | None = None
    # The other tools that flag the same mistake, each with its code. Set only in what a session lists.
    also: tuple[str, ...] = field(default=(), compare=False)

    @property
    def is_counted(self) -> bool:
        """False for an old error that bulk suppressions cover, and for output that findings explain."""
        if not self.diagnostic.is_suppressed:
            return True
        return self.standing != "baseline" and not self.diagnostic.output

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.diagnostic, self.text)

    @property
    def predates_session(self) -> bool:
        """Whether the error stood before a session that asked for no baseline."""
        return self.standing == "joining" and self.origin == "start"

    def is_open(self, fail_on: str) -> bool:
        return self.standing == "open" and self.diagnostic.fails(fail_on)

    def accepted(self) -> "Tracked":
        """Returns the error as a part of the baseline."""
        return replace(self, standing="baseline", tolerated=None)

    def told_to(self, reader: str) -> "Tracked":
        return replace(self, told=self.told | {reader})

    def untold_to(self, reader: str) -> "Tracked":
        return replace(self, told=self.told - {reader})


@dataclass(frozen=True, slots=True)
class EarlyError:
    """A new error from a run that was still under way. See `delta.early`."""

    error: Tracked
    # The fingerprint of the sources that the run was checking.
    sources: int


@dataclass(frozen=True, slots=True)
class FileErrors:
    """The errors of one checker that stand in one file."""

    errors: tuple[Tracked, ...]
    # What the checker last said of the file. None if some errors are hidden.
    report: FileReport | None
    # These two are worked out once, since most files' errors outlast many answers.
    beyond_baseline: tuple[Tracked, ...] = field(init=False, compare=False, repr=False)
    count: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        count = 0
        beyond_baseline = []
        for error in self.errors:
            if error.is_counted:
                count += 1
                if error.standing != "baseline":
                    beyond_baseline.append(error)
        object.__setattr__(self, "count", count)
        object.__setattr__(self, "beyond_baseline", tuple(beyond_baseline))


@dataclass(frozen=True)
class Track:
    """A session's knowledge of one checker."""

    tool: str
    files: Mapping[str, FileErrors] = field(default_factory=dict)
    has_baseline: bool = False
    # These five describe the last result that was taken in.
    seen_at: int = 0
    mark: Mark = field(default_factory=Mark)
    sources: int = 0
    environment: int = 0
    settings: Mapping[str, str] = field(default_factory=dict)
    # Files that no run has covered since the baseline, with their text then (None if it was not kept).
    uncovered: Mapping[str, str | None] = field(default_factory=dict)

    @cached_property
    def count(self) -> int:
        count = 0
        for in_file in self.files.values():
            count += in_file.count
        return count

    @cached_property
    def characters(self) -> int:
        """An estimate of the length of the checker's whole output."""
        sample = list(islice(self.errors(), _SAMPLED_ERRORS))
        length = 0
        for error in sample:
            length += len(error.diagnostic.file) + len(error.diagnostic.message) + _OTHER_CHARACTERS
        return length * self.count // max(1, len(sample))

    @cached_property
    def beyond_baseline(self) -> tuple[Tracked, ...]:
        errors: list[Tracked] = []
        for in_file in self.files.values():
            errors += in_file.beyond_baseline
        return tuple(errors)

    def errors(self) -> Iterator[Tracked]:
        for in_file in self.files.values():
            yield from in_file.errors

    def errors_in(self, path: str) -> tuple[Tracked, ...]:
        if path not in self.files:
            return ()
        return self.files[path].errors


def ids_of(errors: Iterable[Tracked]) -> set[int]:
    return {error.id for error in errors}


def by_file(errors: Iterable[Tracked]) -> dict[str, list[Tracked]]:
    groups: dict[str, list[Tracked]] = {}
    for error in errors:
        groups.setdefault(error.diagnostic.file, []).append(error)
    return groups


def reading_order(error: Tracked) -> tuple[bool, str, int, int, str]:
    """A sort key that puts errors before warnings, and each in the order of their places."""
    found = error.diagnostic
    return found.severity != "error", found.file, found.line, found.column, found.code
