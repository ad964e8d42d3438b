"""Early errors: those that a checker reports while its exact run is still under way.

An early error may be false, so it never enters a track. A session only remembers who was told of it.
The exact run then confirms it or withdraws it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.core.model import Sighting
from lidar_engine.delta.arrivals import Circumstances
from lidar_engine.delta.diffing import ErrorDiff, carry_over, diff_errors
from lidar_engine.delta.evidence import ReadText, Result, Surroundings, Update
from lidar_engine.delta.mistakes import mistake_of
from lidar_engine.delta.session import Session
from lidar_engine.delta.tracks import EarlyError, Tracked, ids_of
from lidar_engine.source.lines import follow_line


@dataclass(frozen=True, slots=True)
class Preview:
    """The new errors in the early results of the present files."""

    errors: tuple[EarlyError, ...] = ()
    # These are not told, since another checker reports the same mistake.
    duplicates: tuple[EarlyError, ...] = ()


@dataclass(slots=True)
class Resolution:
    """What an exact run has made of the early errors that were told."""

    # The id of an error of the exact run -> the early error that it confirms.
    confirmed: dict[int, Tracked] = field(default_factory=dict)
    # The run was of the same files, and lacks these.
    withdrawn: list[Tracked] = field(default_factory=list)
    # The run lacks these, but files were edited in between.
    gone: list[Tracked] = field(default_factory=list)
    # The run says nothing of these.
    undecided: list[EarlyError] = field(default_factory=list)


def preview(session: Session, updates: Sequence[Update], around: Surroundings) -> Preview:
    """Finds the new errors in early results. Each update's checker must have a baseline."""
    reporters: dict[Hashable, str] = {}
    for error in session.beyond_baseline():
        if not error.hidden:
            reporters[mistake_of(error.diagnostic)] = error.checker

    errors, duplicates = [], []
    next_id = session.next_id
    for update in updates:
        assert update.result is not None
        known = Circumstances(session, session.tracks[update.name], update, update.result, around)
        told = [early.error for early in session.early if early.error.checker == update.name]
        found, _, untold = carry_over(told, _new_sightings(known), around.read)
        for sighting in untold:
            diagnostic = sighting.diagnostic
            cause = known.cause_of(diagnostic.file)
            found.append(
                Tracked(next_id, update.name, diagnostic, sighting.text, "open", "edit", cause=cause)
            )
            next_id += 1
        for error in found:
            early = EarlyError(error, update.result.sources)
            if reporters.setdefault(mistake_of(error.diagnostic), update.name) == update.name:
                errors.append(early)
            else:
                duplicates.append(early)
    return Preview(tuple(errors), tuple(duplicates))


def resolve(told: Sequence[EarlyError], new: Sequence[Tracked], result: Result, read: ReadText) -> Resolution:
    """Sets a checker's early errors against the errors that its exact `result` has added to a session."""
    resolution = Resolution()
    sightings = [error.sighting for error in new]
    confirmed, missing, _ = carry_over([early.error for early in told], sightings, read)
    new_ids = {error.diagnostic: error.id for error in new}
    for error in confirmed:
        resolution.confirmed[new_ids[error.diagnostic]] = error

    missing_ids = ids_of(missing)
    for early in told:
        if early.error.id not in missing_ids:
            continue
        # A run whose files changed under it may have read a fix.
        if result.dirty or not result.covers(early.error.diagnostic.file):
            resolution.undecided.append(early)
        elif result.sources == early.sources:
            resolution.withdrawn.append(early.error)
        else:
            resolution.gone.append(early.error)
    return resolution


def _new_sightings(known: Circumstances) -> list[Sighting]:
    """Returns the errors that surely come from an edit. Any doubt is left to the exact run."""
    read = known.around.read
    diff = diff_errors(known.track, known.result, known.edits, read)
    # A stash may bring an old error back, and a route that was wrong once would be wrong after each edit.
    paths = {sighting.diagnostic.file for sighting in diff.appeared}
    doubtful = []
    for error in (*known.session.suspended, *known.session.withdrawn):
        if error.diagnostic.file in paths:
            doubtful.append(error)
    appeared = carry_over(doubtful, diff.appeared, read).unmatched_new

    new = []
    for sighting in appeared:
        if sighting.diagnostic.is_suppressed or _may_be_reworded(sighting, diff):
            continue
        if known.judge(sighting, sources_edited=known.has_source_edits, unblocked=True) == ("open", "edit"):
            new.append(sighting)
    return new


def _may_be_reworded(sighting: Sighting, diff: ErrorDiff) -> bool:
    """Whether the line had an error that the early result lacks. A quick route may use other words."""
    unseen = diff.gone.copy()
    for error in diff.standing:
        if error.hidden:
            unseen.append(error)
    for error in unseen:
        if error.diagnostic.file != sighting.diagnostic.file:
            continue
        if follow_line(error.text, sighting.text, error.diagnostic.line) == sighting.diagnostic.line:
            return True
    return False


def remember_told(session: Session, errors: Sequence[EarlyError]) -> Session:
    """Returns the session with those of `errors` that some reader has been told."""
    by_id = {early.error.id: early for early in session.early}
    for early in errors:
        if early.error.told:
            by_id[early.error.id] = early
    remembered = tuple(by_id.values())
    if remembered == session.early:
        return session
    return replace(session, early=remembered, next_id=max(session.next_id, max(by_id) + 1))
