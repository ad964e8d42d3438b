"""What a session learns from: checkers' results, and what git did meanwhile."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from lidar_engine.core.model import Diagnostic, Mark, Movement, Run, Sighting, Silenced


@dataclass(frozen=True, slots=True)
class FileReport:
    """One checker's errors in one file, with the text that it saw."""

    text: str
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, slots=True)
class Edits:
    """When each input changed, oldest first: the start of a log that only grows, so it costs no copy."""

    log: Sequence[tuple[str, int]] = ()
    length: int = 0

    def after(self, time: int) -> dict[str, int]:
        """Path -> its last change, the latest first."""
        edits: dict[str, int] = {}
        for position in reversed(range(self.length)):
            path, changed = self.log[position]
            if changed <= time:
                break
            edits.setdefault(path, changed)
        return edits


@dataclass(frozen=True, eq=False)
class Result:
    """A run that did not fail. Times are nanoseconds on the watcher's clock."""

    run: Run
    files: Mapping[str, FileReport]
    started: int
    # Has every input at least once.
    edits: Edits = field(default_factory=Edits)
    # Files that changed while it ran. Nothing is known of them.
    torn: Collection[str] = ()
    # Fingerprints of the two kinds of input; they tell what changed while no daemon was watching.
    sources: int = 0
    environment: int = 0
    # The text of the checker's config files.
    settings: Mapping[str, str] = field(default_factory=dict)
    is_environment: Callable[[str], object] = lambda path: False
    is_excluded: Callable[[str], object] = lambda path: False
    how_ignored: Callable[[Diagnostic], Silenced | None] = lambda found: None
    # Whether the run found anything, in a torn file too.
    found_errors: bool = False
    # For a run that only confirms earlier ones: an error that it adds comes from the edits after this time.
    blames_from: int | None = None

    def drops(self, found: Diagnostic) -> bool:
        """Whether our own config leaves such an error out."""
        return bool(self.is_excluded(found.file) or self.how_ignored(found))

    def covers(self, path: str) -> bool:
        return path not in self.torn and self.run.covers(path)


@dataclass(frozen=True, slots=True)
class Start:
    """What is known of one checker at the session's start, when its first result comes."""

    # Its inputs whose content differs from the start's, and when each last changed, the latest first.
    changed: Mapping[str, int] = field(default_factory=dict)
    # What it finds in a copy of the start. None if nothing changed, or if no copy could be checked.
    run: Run | None = None
    errors: Sequence[Sighting] = ()
    why_unknown: str = ""
    # There is a start to check, but that went wrong.
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Incoming:
    """The errors that commits from elsewhere had by themselves. A merge may move one, or reword it."""

    by_line: frozenset[tuple[str, str, int]]
    by_message: frozenset[tuple[str, str, str]]

    @classmethod
    def of(cls, errors: Collection[Diagnostic]) -> Self:
        return cls(
            frozenset((each.file, each.code, each.line) for each in errors),
            frozenset((each.file, each.code, each.message) for each in errors),
        )

    def has(self, found: Diagnostic) -> bool:
        place = found.file, found.code
        return (*place, found.line) in self.by_line or (*place, found.message) in self.by_message


@dataclass(frozen=True, slots=True)
class Update:
    """Where one of a session's checkers stands."""

    name: str
    tool: str
    result: Result | None
    # Whether the result is of the files as they are now.
    current: bool = True
    movement: Movement | None = None
    start: Start = field(default_factory=Start)
    # None if they were not checked apart from the work here.
    incoming: Incoming | None = None


@dataclass(frozen=True, slots=True)
class Surroundings:
    # A file's present text; None if it is gone.
    read: Callable[[str], str | None]
    # Given an error that went, its file's text now, its checker's settings then and now, and the edits.
    how_silenced: Callable[
        [Sighting, str, Mapping[str, str], Mapping[str, str], Collection[str]], Silenced | None
    ]
    mark: Mark = field(default_factory=Mark)
