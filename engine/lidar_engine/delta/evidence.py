"""What a session learns from: checkers' results, and what git did meanwhile."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from lidar_engine.core.model import Diagnostic, Mark, Movement, Run, Sighting, Silenced

# Returns a file's present text, or None if the file is gone.
ReadText = Callable[[str], str | None]


@dataclass(frozen=True, slots=True)
class FileReport:
    """One checker's errors in one file, with the text that the checker saw."""

    text: str
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, slots=True)
class Edits:
    """When each input changed, oldest first. The log only grows, so a prefix of it needs no copy."""

    log: Sequence[tuple[str, int]] = ()
    length: int = 0

    def after(self, time: int) -> dict[str, int]:
        """Returns the time of each path's last change, the latest first."""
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
    # The log has every input at least once.
    edits: Edits = field(default_factory=Edits)
    # Files that changed during the run. The result says nothing of them.
    dirty: Collection[str] = ()
    # Fingerprints of the two kinds of input. They tell what changed while no daemon was watching.
    sources: int = 0
    environment: int = 0
    # The text of the checker's config files.
    settings: Mapping[str, str] = field(default_factory=dict)
    is_environment: Callable[[str], object] = lambda path: False
    is_excluded: Callable[[str], object] = lambda path: False
    how_ignored: Callable[[Diagnostic], Silenced | None] = lambda found: None
    # Whether the run found anything, even in a dirty file.
    found_errors: bool = False
    # For a run that only confirms earlier runs: an error that it adds comes from the edits after this time.
    blames_from: int | None = None

    def drops(self, found: Diagnostic) -> bool:
        """Whether our own config leaves such an error out."""
        return bool(self.is_excluded(found.file) or self.how_ignored(found))

    def covers(self, path: str) -> bool:
        """Whether an error that the result does not list for this file is really gone."""
        return path not in self.dirty and self.run.covers(path)


@dataclass(frozen=True, slots=True)
class AtStart:
    """What is known of one checker at the session's start, when the checker's first result comes."""

    # The inputs whose content differs from the start's, and when each last changed, the latest first.
    changed: Mapping[str, int] = field(default_factory=dict)
    # The run on a copy of the start. None if nothing changed, or if no copy could be checked.
    run: Run | None = None
    errors: Sequence[Sighting] = ()
    why_unknown: str = ""
    # There is a start to check, but checking it went wrong.
    failed: bool = False

    def covers(self, path: str) -> bool:
        return self.run is not None and self.run.covers(path)


@dataclass(frozen=True, slots=True)
class Incoming:
    """The errors that commits from elsewhere had by themselves. A merge may move or reword an error."""

    by_line: frozenset[tuple[str, str, int]]
    by_message: frozenset[tuple[str, str, str]]

    @classmethod
    def of(cls, errors: Collection[Diagnostic]) -> Self:
        by_line = set()
        by_message = set()
        for error in errors:
            by_line.add((error.file, error.code, error.line))
            by_message.add((error.file, error.code, error.message))
        return cls(frozenset(by_line), frozenset(by_message))

    def has(self, found: Diagnostic) -> bool:
        if (found.file, found.code, found.line) in self.by_line:
            return True
        return (found.file, found.code, found.message) in self.by_message


@dataclass(frozen=True, slots=True)
class Update:
    """The latest result of one of a session's checkers, with what explains its errors."""

    name: str
    tool: str
    result: Result | None
    # Whether the result is of the files as they are now.
    current: bool = True
    movement: Movement | None = None
    start: AtStart = field(default_factory=AtStart)
    # None if the commits that came in were not checked apart from the work here.
    incoming: Incoming | None = None


@dataclass(frozen=True, slots=True)
class Surroundings:
    """The delta's only access to the disk and to git."""

    read: ReadText
    # Takes an error that went, its file's text now, its checker's settings then and now, and the edits.
    how_silenced: Callable[
        [Sighting, str, Mapping[str, str], Mapping[str, str], Collection[str]], Silenced | None
    ]
    mark: Mark = field(default_factory=Mark)
