"""One reader's view of a project. Frozen: an answer that is never delivered changes nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from lidar_engine.core.model import CI_TOOL, Diagnostic, Mark, SavedTree, Sighting, Silenced
from lidar_engine.core.notices import Notice
from lidar_engine.delta.duplicates import Report, mistake_of, repeats
from lidar_engine.delta.evidence import FileReport
from lidar_engine.delta.ownership import Turn

# "joining" is told once, and is then part of the baseline.
Standing = Literal["baseline", "open", "joining"]
Origin = Literal[
    "start",  # stood when the session began
    "uncertain",  # came after edits, and nothing shows whether it stood before them
    "edit",
    "environment",
    "elsewhere",  # came with commits made elsewhere
    "surfaced",  # was out of reach of the run that made the baseline
]
Commands = tuple[str, ...] | None

MAIN_READER = ""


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
    # Some of the edits that it followed, as (path, time), its own file's first.
    cause: tuple[tuple[str, int], ...] = ()
    # Carried over from an earlier run, beside what the last one saw in this file.
    hidden: bool = False
    # For an error with a measure, once that has changed: the measure that the baseline had.
    tolerated: int | None = None
    # The other tools that flag the same mistake, each with its code. Set only in what a session lists.
    also: tuple[str, ...] = field(default=(), compare=False)

    @property
    def is_counted(self) -> bool:
        """False for an old error that bulk suppressions cover, and for output that findings explain."""
        found = self.diagnostic
        return not (found.is_suppressed and (self.standing == "baseline" or bool(found.output)))

    def accepted(self) -> "Tracked":
        return replace(self, standing="baseline", tolerated=None)

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.diagnostic, self.text)

    @property
    def predates_session(self) -> bool:
        """It stood before a session that asked for no baseline, and joins that once it is shown."""
        return self.standing == "joining" and self.origin == "start"

    def is_open(self, fail_on: str) -> bool:
        return self.standing == "open" and self.diagnostic.fails(fail_on)


@dataclass(frozen=True, slots=True)
class EarlyError:
    """A new error from a run that was still under way. See `delta.early`."""

    error: Tracked
    # The fingerprint of the sources that the run was checking.
    sources: int


@dataclass(frozen=True, slots=True)
class Record:
    """The errors that stand in one file."""

    errors: tuple[Tracked, ...]
    # What the checker last said of the file; None if some errors are hidden.
    report: FileReport | None
    # Worked out once, since a record outlasts many answers.
    beyond_baseline: tuple[Tracked, ...] = field(init=False, compare=False, repr=False)
    count: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", sum(error.is_counted for error in self.errors))
        beyond = tuple(error for error in self.errors if error.standing != "baseline" and error.is_counted)
        object.__setattr__(self, "beyond_baseline", beyond)


@dataclass(frozen=True)
class Track:
    """A session's knowledge of one checker."""

    tool: str
    records: Mapping[str, Record] = field(default_factory=dict)
    # Whether its baseline has been taken.
    settled: bool = False
    # Of the last result taken in.
    seen_at: int = 0
    mark: Mark = field(default_factory=Mark)
    sources: int = 0
    environment: int = 0
    settings: Mapping[str, str] = field(default_factory=dict)
    # Files that no run has covered since the baseline, with their text then (None if not kept).
    blind: Mapping[str, str | None] = field(default_factory=dict)

    @cached_property
    def count(self) -> int:
        return sum([record.count for record in self.records.values()])

    @cached_property
    def characters(self) -> int:
        """About how long the checker's whole output is."""
        sample = [len(e.diagnostic.file) + len(e.diagnostic.message) + 24 for e in islice(self.errors(), 200)]
        return sum(sample) * self.count // max(1, len(sample))

    @cached_property
    def beyond_baseline(self) -> tuple[Tracked, ...]:
        return tuple([error for record in self.records.values() for error in record.beyond_baseline])

    def errors(self) -> Iterator[Tracked]:
        return (error for record in self.records.values() for error in record.errors)


@dataclass(frozen=True, slots=True)
class News:
    """What the next answer has to say, besides new errors."""

    fixed: int = 0
    silenced: int = 0
    moved_away: int = 0
    changed: bool = False
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Session:
    began: int
    began_mark: Mark = field(default_factory=Mark)
    mark: Mark = field(default_factory=Mark)
    # It began with a question, not with a request for a baseline.
    implicit: bool = False
    # Whether an answer has given the size of the baseline, and whether one has listed it.
    counted: bool = True
    listed: bool = False
    commands: Commands = None
    # Earlier `commands`. Their checkers go on until nothing of theirs is open.
    earlier_commands: tuple[Commands, ...] = ()
    tracks: Mapping[str, Track] = field(default_factory=dict)
    # Errors that git or the config took away, and may bring back.
    parked: tuple[Tracked, ...] = ()
    silenced: tuple[Silenced, ...] = ()
    # Early errors that a reader was told, until an exact run decides on them.
    early: tuple[EarlyError, ...] = ()
    # Early errors that proved false. Here `told` has the readers that have yet to hear of that.
    withdrawn: tuple[Tracked, ...] = ()
    news: News = field(default_factory=News)
    rounds: int = 0
    next_id: int = 0
    turn: Turn = field(default_factory=Turn)
    # The tree when it began; None outside git.
    start: SavedTree | None = None
    # HEAD when it first began. No reset moves it, so an agent can't approve settings by committing them.
    first_commit: str = ""

    @property
    def total(self) -> int:
        return sum(track.count for track in self.tracks.values()) - len(self.echoes)

    @cached_property
    def echoes(self) -> dict[int, tuple[Tracked, int]]:
        """Errors that another checker reports too: id -> it, and the id that counts."""
        echoes = self._in_shared_files()
        echoes |= self._repeated_by_ci_checks(echoes)
        return echoes | _flagged_by_several(
            [e for track in self.tracks.values() for e in track.beyond_baseline if e.id not in echoes],
            self.tracks,
        )

    def _in_shared_files(self) -> dict[int, tuple[Tracked, int]]:
        tools = Counter(track.tool for track in self.tracks.values())
        by_file: dict[tuple[str, str], list[Record]] = {}
        for track in self.tracks.values():
            for path, record in track.records.items() if tools[track.tool] > 1 else ():
                by_file.setdefault((track.tool, path), []).append(record)
        echoes: dict[int, tuple[Tracked, int]] = {}
        for records in (records for records in by_file.values() if len(records) > 1):
            errors = (error for record in records for error in record.errors if error.is_counted)
            counted: dict[Diagnostic, Tracked] = {}
            for error in sorted(errors, key=lambda e: (e.standing != "baseline", not e.told, e.id)):
                first = counted.setdefault(error.diagnostic, error)
                if first.checker != error.checker:
                    echoes[error.id] = error, first.id
        return echoes

    def _repeated_by_ci_checks(self, known: Collection[int]) -> dict[int, tuple[Tracked, int]]:
        """A command such as `make lint` runs tools that have checkers of their own."""
        paths = {path for track in self.tracks.values() if track.tool == CI_TOOL for path in track.records}
        groups: dict[bool, list[Tracked]] = {}
        for track in self.tracks.values():
            for path in paths & track.records.keys() if paths else ():
                for error in track.records[path].errors:
                    if error.is_counted and error.id not in known:
                        groups.setdefault(error.standing == "baseline", []).append(error)
        echoes = {}
        for errors in groups.values():
            reports = [Report(e.checker, self.tracks[e.checker].tool, e.diagnostic) for e in errors]
            for repeat, first in repeats(reports).items():
                echoes[errors[repeat].id] = errors[repeat], errors[first].id
        return echoes

    @property
    def baseline_count(self) -> int:
        return self.total - len(self.beyond_baseline())

    def awaits_baseline(self, checker: str) -> bool:
        return checker not in self.tracks or not self.tracks[checker].settled

    def awaits_result_of(self, checker: str) -> bool:
        """Whether the checker's next result must be taken in, even if nobody asks."""
        return self.awaits_baseline(checker) or any(early.error.checker == checker for early in self.early)

    def errors(self) -> list[Tracked]:
        return self._listed(e for track in self.tracks.values() for e in track.errors() if e.is_counted)

    def beyond_baseline(self) -> list[Tracked]:
        return self._listed(e for track in self.tracks.values() for e in track.beyond_baseline)

    def open_errors(self, fail_on: str) -> list[Tracked]:
        return [error for error in self.beyond_baseline() if error.is_open(fail_on)]

    def _listed(self, errors: Iterable[Tracked]) -> list[Tracked]:
        if not self.echoes:
            return list(errors)
        others: dict[int, dict[str, str]] = {}
        for echo, first in self.echoes.values():
            others.setdefault(first, {})[self.tracks[echo.checker].tool] = echo.diagnostic.code

        def with_others(error: Tracked) -> Tracked:
            own = (self.tracks[error.checker].tool, CI_TOOL)
            return replace(
                error, also=tuple(f"{t} {code}" for t, code in others[error.id].items() if t not in own)
            )

        return [with_others(e) if e.id in others else e for e in errors if e.id not in self.echoes]


def _flagged_by_several(errors: list[Tracked], tracks: Mapping[str, Track]) -> dict[int, tuple[Tracked, int]]:
    """Each tool's first error of a mistake goes with the others' first, its second with their second."""
    if len({error.checker for error in errors}) < 2:
        return {}
    seen: Counter[object] = Counter()
    groups: dict[object, list[Tracked]] = {}
    for error in errors:
        mistake = mistake_of(error.diagnostic), error.standing, error.hidden or error.text
        seen[own := (mistake, tracks[error.checker].tool)] += 1
        groups.setdefault((mistake, seen[own]), []).append(error)
    echoes: dict[int, tuple[Tracked, int]] = {}
    for group in (group for group in groups.values() if len(group) > 1):
        first = min(group, key=lambda e: (e.diagnostic.severity, e.diagnostic.is_advice, not e.told, e.id))
        echoes |= {error.id: (error, first.id) for error in group if error is not first}
    return echoes


def reading_order(error: Tracked) -> tuple[bool, str, int, int, str]:
    found = error.diagnostic
    return found.severity != "error", found.file, found.line, found.column, found.code
