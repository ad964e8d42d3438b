"""The frozen values that pass between layers."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, Self

from lidar_engine.core.paths import is_listed

Severity = Literal["error", "warning"]
Outcome = Literal["complete", "partial", "failed"]
# In place of a tool's name, for the project's own commands that run as they are written.
CI_TOOL = "ci"

# Project-relative path of each of a checker's inputs -> a digest of its content.
Snapshot = Mapping[str, str]


@dataclass(frozen=True, slots=True, order=True)
class Diagnostic:
    """One error or warning. `file` is relative to the project; lines and columns start at 1."""

    file: str
    line: int
    column: int
    code: str
    message: str
    severity: Severity = "error"
    # Found by a stage that even a partial run finishes (tsc's parser, say), so unless its file
    # is `unstarted`, its absence means that it is fixed, not hidden.
    is_first_stage: bool = False
    # A warning that fails nothing, whatever `fail_on` says.
    is_advice: bool = False
    # A warning that counts as an error, since the tool allows only so many.
    is_promoted: bool = False
    # The tool has a safe fix for it.
    is_fixable: bool = False
    # The other place in the project that the compiler points to, as `path:line`.
    related: str = ""
    # How many of its code the project's bulk suppressions allow in its file, and whether they cover it.
    allowance: int = 0
    is_suppressed: bool = False
    # For a failure that is known only by a command's exit status: see `matching.outputs`.
    output: str = ""
    # The project's command that mends it, for its checker's folder. `{files}` stands for the files.
    remedy: str = ""

    @property
    def own_severity(self) -> Severity:
        return "warning" if self.is_promoted else self.severity

    def fails(self, fail_on: str) -> bool:
        return self.severity in ("error", fail_on) and not self.is_advice


@dataclass(frozen=True, slots=True)
class Sighting:
    """A diagnostic with the whole text of its file as the checker saw it ("" if unreadable)."""

    diagnostic: Diagnostic
    text: str


@dataclass(frozen=True, slots=True)
class Run:
    """What one run of a checker found. An empty list never stands for failure."""

    outcome: Outcome
    diagnostics: tuple[Diagnostic, ...] = ()
    # Why the run is partial or failed, or why a part of a CI check was not run. It has no times or ids.
    message: str = ""
    # Files, or folders ending in "/", that the run did not fully cover; "" is everything.
    unreached: frozenset[str] = frozenset()
    # Files that were fully covered although they lie under `unreached`.
    reached: frozenset[str] = frozenset()
    # Absolute paths that the result depends on beyond the spec's inputs: generated code in build
    # folders, installed typings, linked packages. A folder or a missing path stands for its listing.
    reads: frozenset[str] = frozenset()
    # Files for which not even the first stage ran.
    unstarted: frozenset[str] = frozenset()
    # The project's source files that it really checked. None if it can't say: then its inputs stand in.
    checked: frozenset[str] | None = None
    # For a failing command that is judged by its exit status: the file that has the error with its output.
    declared_in: str = ""
    # It failed since it can't work here. It is named, and holds nothing back.
    is_not_run: bool = False
    # The environment variables that the tool was seen to read.
    variables: frozenset[str] = frozenset()
    # It runs code that may read any file unseen, or remember one. After a change, only a cold run is sure.
    has_hidden_inputs: bool = False

    @classmethod
    def complete(cls, diagnostics: Iterable[Diagnostic], *, reads: Iterable[str] = ()) -> Self:
        return cls("complete", _folded(diagnostics), reads=frozenset(reads))

    @classmethod
    def partial(
        cls,
        diagnostics: Iterable[Diagnostic],
        message: str,
        *,
        unreached: Iterable[str] = ("",),
        reached: Iterable[str] = (),
        reads: Iterable[str] = (),
        unstarted: Iterable[str] = (),
    ) -> Self:
        return cls(
            "partial",
            _folded(diagnostics),
            message,
            frozenset(unreached),
            frozenset(reached),
            frozenset(reads),
            frozenset(unstarted),
        )

    @classmethod
    def failed(cls, message: str) -> Self:
        return cls("failed", message=message, unreached=frozenset({""}))

    @classmethod
    def not_run(cls, why: str) -> Self:
        return cls("failed", message=why, unreached=frozenset({""}), is_not_run=True)

    def covers(self, path: str) -> bool:
        """Whether an error that this run does not list for `path` is really gone."""
        if not self.unreached or path in self.reached:
            return True
        return "" not in self.unreached and not is_listed(path, self.unreached)


@dataclass(frozen=True, slots=True)
class Mark:
    """A moment in a work tree's history. All empty outside git or before the first commit."""

    head: str = ""
    reflog_length: int = 0
    stash: str = ""


@dataclass(frozen=True, slots=True)
class SavedTree:
    """A work tree at one moment: a commit, and the files that differed from it."""

    commit: str
    # Path from the repository's top -> what it was, as `tree.saved` writes it.
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Movement:
    """Git changed the work tree."""

    # Files that commits from elsewhere changed; none for a stash.
    arrived: frozenset[str]
    # Files with uncommitted changes, or in the session's own commits.
    local: frozenset[str]
    # The commits that were merged, pulled or checked out, as they were before they met the work here.
    incoming: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Silenced:
    """An error that went away without a fix."""

    diagnostic: Diagnostic  # the hidden error
    file: str  # where the new suppression or the loosened setting is
    line: int | None
    how: str  # "@ts-ignore", "strict = false"
    # A checksum of the code under the suppression, which finds it again after it moved. 0 if unknown.
    anchor: int = 0


def pointer(path: str, line: int, from_path: str, from_line: int) -> str:
    """For `Diagnostic.related`. Empty for the error's own line, and for code that is not the project's."""
    is_foreign = path.startswith(("../", "/")) or "node_modules/" in path
    return "" if is_foreign or (path, line) == (from_path, from_line) else f"{path}:{line}"


def _folded(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """In order, and each once. Only those at one place are compared whole, which is slow."""
    found: list[Diagnostic] = []
    last, place_starts = Diagnostic("", 0, 0, "", ""), 0
    for each in sorted(diagnostics, key=attrgetter("file", "line", "column")):
        if each.line != last.line or each.column != last.column or each.file != last.file:
            last, place_starts = each, len(found)
            found.append(each)
        elif (at := bisect_left(found, each, place_starts)) == len(found) or found[at] != each:
            found.insert(at, each)
    return tuple(found)
