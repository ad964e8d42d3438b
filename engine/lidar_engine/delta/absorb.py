"""Brings a session up to date with its checkers' results. It tells the session nothing yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from lidar_engine.core.model import Diagnostic, Silenced
from lidar_engine.core.notices import BaselineUncertain, CheckerGone, Notice, OldErrorsMayBeOpen
from lidar_engine.core.places import CONFIG_NAME
from lidar_engine.delta import early
from lidar_engine.delta.arrivals import Circumstances
from lidar_engine.delta.comparison import Comparison, carry_over, compare, rewrite_records
from lidar_engine.delta.evidence import Surroundings, Update
from lidar_engine.delta.session import EarlyError, Record, Session, Standing, Track, Tracked
from lidar_engine.matching.allowances import Allowances
from lidar_engine.matching.measures import is_worse

_PARKED_KEPT = 20_000
_SILENCED_KEPT = 500
_WITHDRAWN_KEPT = 500


@dataclass(frozen=True, slots=True)
class _Step:
    known: Circumstances
    found: Comparison
    allowances: Allowances


def has_news(session: Session, update: Update) -> bool:
    result, track = update.result, session.tracks.get(update.name)
    if result is None:
        return False
    if track is None or not track.settled:
        # A baseline needs a whole run that saw everything written before the session began.
        return update.current or result.started > session.began
    return result.started > track.seen_at or (update.current and result.started != track.seen_at)


def absorb(session: Session, updates: Sequence[Update], around: Surroundings) -> Session:
    """`updates` has every checker of the session; one that is missing no longer runs."""
    names = {update.name for update in updates}
    dropped = [name for name in session.tracks if name not in names]
    fresh = [update for update in updates if has_news(session, update)]
    if fresh or dropped:
        session = _Absorption(session, replace(around, read=cache(around.read))).take_in(fresh, dropped)
    # A git move that changed no result must not explain later errors.
    marked = {
        update.name: replace(track, mark=around.mark)
        for update in updates
        if update.current and (track := session.tracks.get(update.name)) and track.mark != around.mark
    }
    if marked:
        session = replace(session, tracks={**session.tracks, **marked})
    if session.mark != around.mark and all(update.current for update in updates):
        session = replace(session, mark=around.mark)
    return session


class _Absorption:
    def __init__(self, session: Session, around: Surroundings) -> None:
        self._session, self._around = session, around
        self._parked = list(session.parked)
        self._silenced: list[Silenced] = []
        self._early = session.early
        self._withdrawn = session.withdrawn
        self._news = session.news
        self._next_id = session.next_id

    def take_in(self, updates: Sequence[Update], dropped: Sequence[str]) -> Session:
        session = self._session
        tracks = dict(session.tracks)
        for name in dropped:
            self._drop(name, tracks.pop(name))
        steps = [self._compare(update) for update in updates]
        sources_edited = any(
            step.known.sources_vanished
            or any(
                not any(s.known.result.is_environment(path) for s in steps) for path in step.known.local_edits
            )
            for step in steps
        )
        with_losses = [step for step in steps if step.found.gone]
        for step in steps:
            self._follow_moves_between_packages(step, with_losses)
            self._bring_back_parked(step)
        for step in steps:
            self._admit(step, sources_edited, self._take_out_worse(step))
            self._apply_allowances(step)
            self._resolve_early_errors(step)
            self._see_off(step)
            tracks[step.known.update.name] = self._track_after(step)
        changed = self._news.changed or any(step.known.edits for step in steps)
        return replace(
            session,
            tracks=tracks,
            parked=session.parked
            if self._parked == list(session.parked)
            else tuple(self._parked[-_PARKED_KEPT:]),
            silenced=(*session.silenced, *self._silenced)[-_SILENCED_KEPT:],
            news=replace(self._news, changed=changed, silenced=self._news.silenced + len(self._silenced)),
            early=self._early,
            withdrawn=self._withdrawn,
            next_id=self._next_id,
        )

    def _compare(self, update: Update) -> _Step:
        assert update.result is not None
        track = self._session.tracks.get(update.name) or Track(update.tool, mark=self._session.mark)
        if not track.settled and update.start.run is not None:
            track = replace(track, records=self._records_at_start(update))
        known = Circumstances(self._session, track, update, update.result, self._around)
        found = compare(track, update.result, known.edits, self._around.read)
        records = (track.records[path] for path in found.paths if path in track.records)
        return _Step(known, found, Allowances(e.diagnostic for record in records for e in record.errors))

    def _records_at_start(self, update: Update) -> dict[str, Record]:
        standing: Standing = "joining" if self._session.implicit else "baseline"
        by_file: dict[str, list[Tracked]] = {}
        for each in update.start.errors:
            error = Tracked(self._next_id, update.name, each.diagnostic, each.text, standing, "start")
            by_file.setdefault(each.diagnostic.file, []).append(error)
            self._next_id += 1
        return {path: Record(tuple(errors), None) for path, errors in by_file.items()}

    def _drop(self, name: str, track: Track) -> None:
        self._parked += track.errors()
        self._take_early_errors(name)
        self._notice(CheckerGone(name))
        if track.mark.head == self._around.mark.head and track.mark.stash == self._around.mark.stash:
            self._silenced += (
                Silenced(error.diagnostic, error.diagnostic.file, None, f"{name} no longer runs")
                for error in track.beyond_baseline
                if self._around.read(error.diagnostic.file) == error.text
            )

    def _follow_moves_between_packages(self, step: _Step, steps: Sequence[_Step]) -> None:
        for other in steps:
            if other is not step and other.known.update.tool == step.known.update.tool:
                other.found.gone[:] = self._recognise(step, other.found.gone)

    def _bring_back_parked(self, step: _Step) -> None:
        if not step.found.appeared or not self._parked:
            return
        known = step.known
        any_text = known.update.movement is not None or not known.track.settled
        # `git stash apply` leaves no trace but the very text that went.
        texts = {(sighting.diagnostic.file, sighting.text) for sighting in step.found.appeared}
        candidates = [
            error
            for error in self._parked
            if error.checker.partition(":")[0] == known.update.name.partition(":")[0]
            and (any_text or (error.diagnostic.file, error.text) in texts)
        ]
        left = self._recognise(step, candidates)
        back = {error.id for error in candidates} - {error.id for error in left}
        self._parked = [error for error in self._parked if error.id not in back]

    def _recognise(self, step: _Step, old: Sequence[Tracked]) -> list[Tracked]:
        """Gives errors that appeared their identity from `old`, and returns the rest of `old`."""
        again, left, step.found.appeared = carry_over(old, step.found.appeared, self._around.read)
        step.found.standing += (replace(error, checker=step.known.update.name) for error in again)
        return left

    def _take_out_worse(self, step: _Step) -> dict[Diagnostic, int | None]:
        """An old error is new while its measure is above the baseline's, or once its count is not allowed."""
        worse, kept = {}, []
        for error in step.found.standing:
            found, is_old = error.diagnostic, error.standing == "baseline"
            if is_old and (is_worse(found, error.tolerated) or step.allowances.was_lowered_for(found)):
                worse[found] = error.tolerated
                step.found.appeared.append(error.sighting)
            elif not is_old and error.tolerated is not None and not is_worse(found, error.tolerated):
                kept.append(replace(error, standing="baseline"))
                self._news = replace(self._news, fixed=self._news.fixed + 1)
            else:
                kept.append(error)
        step.found.standing = kept
        return worse

    def _apply_allowances(self, step: _Step) -> None:
        """A suppressed error stays open only if it has taken the place of one that was fixed."""
        known, standing = step.known, step.found.standing
        for index, error in enumerate(standing):
            if error.standing == "baseline" or not error.diagnostic.is_suppressed:
                continue
            if error.diagnostic.output:
                standing[index] = error if error.standing == "open" else error.accepted()
                continue
            raised = self._how_silenced(error, known) if known.track.settled else None
            if raised and error.origin == "edit":
                self._silenced.append(raised)
            # The start's settings are not kept, so there its errors must tell.
            is_raised = raised or (
                not known.track.settled and step.allowances.was_raised_for(error.diagnostic)
            )
            if is_raised or error.standing == "joining" or error.origin not in ("edit", "start"):
                standing[index] = error.accepted()

    def _admit(self, step: _Step, sources_edited: bool, tolerated: Mapping[Diagnostic, int | None]) -> None:
        known = step.known
        unblocked = any(error.standing == "baseline" for error in step.found.gone)
        for sighting in step.found.appeared:
            standing, origin = known.judge(sighting, sources_edited=sources_edited, unblocked=unblocked)
            path = sighting.diagnostic.file
            has_cause = standing == "open" and (origin != "uncertain" or path in known.edits)
            cause = known.cause_of(path) if has_cause else ()
            name, found = known.update.name, sighting.diagnostic
            error = Tracked(self._next_id, name, found, sighting.text, standing, origin, cause=cause)
            is_worse_now = standing == "open" and found in tolerated
            step.found.standing.append(replace(error, tolerated=tolerated[found]) if is_worse_now else error)
            self._next_id += 1
            if origin == "uncertain":
                why = known.update.start.why_unknown
                self._notice(BaselineUncertain(name, why))
                if known.update.start.failed:
                    self._notice(OldErrorsMayBeOpen())

    def _take_early_errors(self, checker: str) -> list[EarlyError]:
        taken = [each for each in self._early if each.error.checker == checker]
        if taken:
            self._early = tuple(each for each in self._early if each.error.checker != checker)
        return taken

    def _resolve_early_errors(self, step: _Step) -> None:
        """A confirmed error is not told again. A withdrawn error is neither fixed nor silenced."""
        told = self._take_early_errors(step.known.update.name)
        if not told:
            return
        standing = step.found.standing
        new = [error for error in standing if error.id >= self._session.next_id and error.standing == "open"]
        resolution = early.resolve(told, new, step.known.result, self._around.read)
        for index, error in enumerate(standing):
            if confirmed := resolution.confirmed.get(error.id):
                standing[index] = replace(error, told=confirmed.told)
        step.found.gone += resolution.gone
        self._early += tuple(resolution.undecided)
        self._withdrawn = (*self._withdrawn, *resolution.withdrawn)[-_WITHDRAWN_KEPT:]

    def _see_off(self, step: _Step) -> None:
        known, news = step.known, self._news
        shown = (e for e in step.found.gone if e.is_counted or not e.diagnostic.output)
        gone = [error for error in shown if error.id not in self._session.echoes]
        if known.update.movement is not None:
            self._parked += step.found.gone
            self._news = replace(news, moved_away=news.moved_away + len(gone))
        elif known.track.settled:
            silenced = [how for error in gone if (how := self._how_silenced(error, known))]
            self._silenced += silenced
            self._parked += (e for e in step.found.gone if known.result.drops(e.diagnostic))
            self._news = replace(news, fixed=news.fixed + len(gone) - len(silenced))

    def _how_silenced(self, error: Tracked, known: Circumstances) -> Silenced | None:
        if known.result.is_excluded(error.diagnostic.file):
            return Silenced(error.diagnostic, CONFIG_NAME, None, "`exclude`")
        if ignored := known.result.how_ignored(error.diagnostic):
            return ignored
        text = self._around.read(error.diagnostic.file)
        if text is None:
            return None
        return self._around.how_silenced(
            error.sighting, text, known.track.settings, known.result.settings, known.edits
        )

    def _track_after(self, step: _Step) -> Track:
        known, result = step.known, step.known.result
        records = rewrite_records(known.track, result, step.found)
        return replace(
            known.track,
            records=records,
            settled=True,
            seen_at=result.started,
            sources=result.sources,
            environment=result.environment,
            settings=result.settings,
            blind=known.still_blind(),
        )

    def _notice(self, notice: Notice) -> None:
        if notice not in self._news.notices:
            self._news = replace(self._news, notices=(*self._news.notices, notice))
