"""Picks what is new to a reader, and returns the session as it is once the reader has been told."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lidar_engine.core.model import Mark, SavedTree
from lidar_engine.delta.early import remember_told
from lidar_engine.delta.session import MAIN_READER, News, Session
from lidar_engine.delta.tracks import EarlyError, Track, Tracked, by_file, reading_order

Flood = Literal["environment", "edit"] | None


@dataclass(frozen=True, slots=True)
class Told:
    """The errors of one answer, and the session to keep once the answer is delivered."""

    errors: tuple[Tracked, ...]
    flood: Flood
    session: Session


def tell(
    session: Session,
    threshold: int,
    reader: str = MAIN_READER,
    wanted: Callable[[Tracked], bool] = lambda error: True,
    early: Sequence[EarlyError] = (),
) -> Told:
    """Picks the wanted errors that the reader has not heard of. More than `threshold` are a flood."""

    def is_new(error: Tracked) -> bool:
        return reader not in error.told and wanted(error)

    exact = list(filter(is_new, session.beyond_baseline()))
    new = exact.copy()
    early_once_told = []
    for each in early:
        if is_new(each.error):
            new.append(each.error)
            each = replace(each, error=each.error.told_to(reader))
        early_once_told.append(each)

    flood = _flood_of(new, threshold)
    exact_once_told = []
    for error in exact:
        if error.standing == "joining" or (flood == "environment" and _is_fresh_from_environment(error)):
            error = error.accepted()
        exact_once_told.append(error.told_to(reader))

    session = _with_errors(session, exact_once_told)
    session = remember_told(session, early_once_told)
    return Told(tuple(sorted(new, key=reading_order)), flood, session)


def tell_withdrawn(session: Session, reader: str) -> tuple[Session, list[Tracked]]:
    """Returns the early errors that the reader still takes for real, though they have proved false."""
    due = []
    kept = []
    for error in session.withdrawn:
        if reader in error.told:
            due.append(error)
            error = error.untold_to(reader)
        kept.append(error)
    if not due:
        return session, []
    return replace(session, withdrawn=tuple(kept)), sorted(due, key=reading_order)


def end_round(session: Session, review_every: int) -> tuple[Session, bool]:
    """Counts an answer that follows a change, and says whether a review is due."""
    if not session.news.changed:
        return session, False
    session = replace(session, rounds=session.rounds + 1, news=replace(session.news, changed=False))
    return session, review_every > 0 and session.rounds % review_every == 0


def mark_untold(session: Session, reader: str) -> Session:
    """Makes every open error new again to a reader whose context was compacted."""
    exact = []
    for error in session.beyond_baseline():
        if reader in error.told:
            exact.append(error.untold_to(reader))
    early = []
    for each in session.early:
        early.append(replace(each, error=each.error.untold_to(reader)))
    return replace(_with_errors(session, exact), early=tuple(early))


def reopen(session: Session, errors: Iterable[tuple[Tracked, Tracked]]) -> Session:
    """Takes errors out of the baseline. Each comes with the same error in a session where that is open."""
    reopened = []
    for own, theirs in errors:
        reopened.append(replace(theirs, id=own.id, told=frozenset({MAIN_READER})))
    return _with_errors(session, reopened)


def start_over(
    session: Session, now: int, mark: Mark, start: SavedTree | None, up_to_date: Sequence[str]
) -> Session:
    """Forgives all that stands. A checker that is not `up_to_date` takes its baseline from its next run."""
    session = _with_errors(session, map(Tracked.accepted, session.beyond_baseline()))
    tracks = {}
    for name, track in session.tracks.items():
        tracks[name] = replace(track, has_baseline=name in up_to_date, mark=mark)
    return replace(
        session,
        began=now,
        began_mark=mark,
        mark=mark,
        start=start,
        implicit=False,
        earlier_commands=(),
        tracks=tracks,
        silenced=(),
        early=(),
        news=News(),
        rounds=0,
    )


def _flood_of(new: Sequence[Tracked], threshold: int) -> Flood:
    counted = list(filter(_can_flood, new))
    if len(counted) <= threshold:
        return None
    if all(map(_is_fresh_from_environment, counted)):
        return "environment"
    return "edit"


def _can_flood(error: Tracked) -> bool:
    return error.diagnostic.severity == "error" and error.origin in ("edit", "environment")


def _is_fresh_from_environment(error: Tracked) -> bool:
    return error.origin == "environment" and not error.told


def _with_errors(session: Session, changed: Iterable[Tracked]) -> Session:
    """Replaces errors by their ids. Their duplicates get the same standing and the same readers."""
    by_id = {}
    for error in changed:
        if error.also:
            error = replace(error, also=())
        by_id[error.id] = error
    if not by_id:
        return session

    # In reverse, an original that is itself a duplicate comes before its own duplicates.
    for duplicate, original_id in reversed(session.duplicates.values()):
        if original := by_id.get(original_id):
            by_id[duplicate.id] = replace(duplicate, told=original.told, standing=original.standing)

    by_checker: dict[str, dict[int, Tracked]] = {}
    for error in by_id.values():
        by_checker.setdefault(error.checker, {})[error.id] = error
    tracks = dict(session.tracks)
    for name, errors in by_checker.items():
        tracks[name] = _track_with(tracks[name], errors)
    return replace(session, tracks=tracks)


def _track_with(track: Track, changed: dict[int, Tracked]) -> Track:
    files = dict(track.files)
    for path in by_file(changed.values()):
        errors = tuple(changed.get(error.id, error) for error in files[path].errors)
        files[path] = replace(files[path], errors=errors)
    return replace(track, files=files)
