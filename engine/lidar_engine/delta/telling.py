"""What is new to a reader, and the session once it has been told."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lidar_engine.core.model import Mark, SavedTree
from lidar_engine.delta.early import remember_told
from lidar_engine.delta.session import MAIN_READER, EarlyError, News, Session, Track, Tracked, reading_order

Flood = Literal["environment", "edit"] | None


@dataclass(frozen=True, slots=True)
class Told:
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
    exact = [error for error in session.beyond_baseline() if reader not in error.told and wanted(error)]
    new = list(exact)
    early_once_told = []
    for each in early:
        if reader not in each.error.told and wanted(each.error):
            new.append(each.error)
            each = replace(each, error=replace(each.error, told=each.error.told | {reader}))
        early_once_told.append(each)
    counted = [error for error in new if error.diagnostic.severity == "error" and _can_flood(error)]
    flood: Flood = None
    if len(counted) > threshold:
        flood = "environment" if all(map(_is_fresh_from_environment, counted)) else "edit"

    def once_told(error: Tracked) -> Tracked:
        joins = error.standing == "joining" or (flood == "environment" and _is_fresh_from_environment(error))
        return replace(error.accepted() if joins else error, told=error.told | {reader})

    session = remember_told(_with_errors(session, map(once_told, exact)), early_once_told)
    return Told(tuple(sorted(new, key=reading_order)), flood, session)


def tell_withdrawn(session: Session, reader: str) -> tuple[Session, list[Tracked]]:
    """Returns the early errors that the reader still takes for real, though they have proved false."""
    due, kept = [], []
    for error in session.withdrawn:
        if reader in error.told:
            due.append(error)
            error = replace(error, told=error.told - {reader})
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


def forget_telling(session: Session, reader: str) -> Session:
    """For a reader whose context was compacted."""
    early = []
    for each in session.early:
        early.append(replace(each, error=replace(each.error, told=each.error.told - {reader})))
    session = replace(session, early=tuple(early))
    told = (error for error in session.beyond_baseline() if reader in error.told)
    return _with_errors(session, (replace(error, told=error.told - {reader}) for error in told))


def reopen(session: Session, errors: Iterable[tuple[Tracked, Tracked]]) -> Session:
    """Takes errors out of the baseline. Each comes with the same error in a session where it is open."""
    told = frozenset({MAIN_READER})
    return _with_errors(session, (replace(theirs, id=own.id, told=told) for own, theirs in errors))


def start_over(
    session: Session, now: int, mark: Mark, start: SavedTree | None, up_to_date: Iterable[str]
) -> Session:
    """Forgives all that stands. A checker that is not `up_to_date` takes its baseline from its next run."""
    session = _with_errors(session, map(Tracked.accepted, session.beyond_baseline()))
    settled = set(up_to_date)
    return replace(
        session,
        began=now,
        began_mark=mark,
        mark=mark,
        start=start,
        implicit=False,
        earlier_commands=(),
        tracks={name: replace(t, settled=name in settled, mark=mark) for name, t in session.tracks.items()},
        silenced=(),
        early=(),
        news=News(),
        rounds=0,
    )


def _can_flood(error: Tracked) -> bool:
    return error.origin in ("edit", "environment")


def _is_fresh_from_environment(error: Tracked) -> bool:
    return error.origin == "environment" and not error.told


def _with_errors(session: Session, changed: Iterable[Tracked]) -> Session:
    by_id = {error.id: replace(error, also=()) if error.also else error for error in changed}
    # The echo of an echo comes before it.
    for echo, first in reversed(session.echoes.values()) if by_id else ():
        if first in by_id:
            by_id[echo.id] = replace(echo, told=by_id[first].told, standing=by_id[first].standing)
    by_checker: dict[str, dict[int, Tracked]] = {}
    for error in by_id.values():
        by_checker.setdefault(error.checker, {})[error.id] = error
    if not by_checker:
        return session
    tracks = {name: _track_with(session.tracks[name], errors) for name, errors in by_checker.items()}
    return replace(session, tracks={**session.tracks, **tracks})


def _track_with(track: Track, changed: dict[int, Tracked]) -> Track:
    records = dict(track.records)
    for path in {error.diagnostic.file for error in changed.values()}:
        errors = tuple(changed.get(error.id, error) for error in records[path].errors)
        records[path] = replace(records[path], errors=errors)
    return replace(track, records=records)
