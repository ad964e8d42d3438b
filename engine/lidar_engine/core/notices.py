"""What we have to say beside errors, as values. `report.notices` puts each into words.

Sessions store some of them by the names of their class and fields, so those names must stay.
"""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Notice:
    # A hook tells it even when there is nothing else to say.
    is_urgent: ClassVar[bool] = False


# Of the plan.


@dataclass(frozen=True)
class TableUnused(Notice):
    name: str


@dataclass(frozen=True)
class CommandsLeaveOut(Notice):
    checkers: tuple[str, ...]


@dataclass(frozen=True)
class TurnedOff(Notice):
    checkers: tuple[str, ...]


@dataclass(frozen=True)
class RuffStandsIn(Notice):
    """For pre-commit's."""


@dataclass(frozen=True)
class BuiltInsRun(Notice):
    tools: tuple[str, ...]
    folders: tuple[str, ...]


@dataclass(frozen=True)
class CheckNotRun(Notice):
    name: str
    origin: str
    advice: str


@dataclass(frozen=True)
class MoreNotRun(Notice):
    names: tuple[str, ...]


@dataclass(frozen=True)
class FailedAtStart(Notice):
    """Of a command that is judged by its exit status."""

    checker: str


# Of a fresh worktree.


@dataclass(frozen=True)
class PackagesBorrowed(Notice):
    is_urgent = True


@dataclass(frozen=True)
class NeedsInstall(Notice):
    commands: tuple[str, ...]


# Of the sandbox.


@dataclass(frozen=True)
class NoSandbox(Notice):
    is_urgent = True
    why: str


@dataclass(frozen=True)
class NeedsTrust(Notice):
    is_urgent = True
    # The fingerprint of each table, and its name.
    exemptions: tuple[str, ...]
    tables: tuple[str, ...]


# Of a session.


@dataclass(frozen=True)
class BaselineLost(Notice):
    is_urgent = True


@dataclass(frozen=True)
class BaselineUncertain(Notice):
    checker: str
    why: str


@dataclass(frozen=True)
class OldErrorsMayBeOpen(Notice):
    """A checker failed on the session's start."""


@dataclass(frozen=True)
class CheckerGone(Notice):
    checker: str


@dataclass(frozen=True)
class ResultCorrected(Notice):
    """By a self-audit."""

    is_urgent = True
    checker: str
    difference: str
    time: int


@dataclass(frozen=True)
class Worded(Notice):
    """One that a release up to 0.2.0 stored, as text, and had not yet told."""

    is_urgent = True
    text: str


# Of a comparison with an earlier tree.


@dataclass(frozen=True)
class CheckerFailed(Notice):
    checker: str
    message: str


@dataclass(frozen=True)
class CheckerLost(Notice):
    checker: str


@dataclass(frozen=True)
class ErrorsMayBeHidden(Notice):
    checker: str
    message: str
    # The changed files that it did not reach, if there are any.
    unreached: tuple[str, ...]


@dataclass(frozen=True)
class EarlierRunUnfinished(Notice):
    checker: str
    message: str
    failed: bool


@dataclass(frozen=True)
class OutputWithheld(Notice):
    folders: tuple[str, ...]


@dataclass(frozen=True)
class DependenciesChanged(Notice):
    file: str


@dataclass(frozen=True)
class FilesUnchecked(Notice):
    paths: tuple[str, ...]
