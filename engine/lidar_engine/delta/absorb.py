"""Brings a session up to date with its checkers' results. No reader is told anything yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from lidar_engine.core.model import Diagnostic, Mark, Silenced
from lidar_engine.core.notices import BaselineUncertain, CheckerGone, Notice, OldErrorsMayBeOpen
from lidar_engine.core.places import CONFIG_NAME
from lidar_engine.delta import early
from lidar_engine.delta.arrivals import Circumstances
from lidar_engine.delta.diffing import ErrorDiff, carry_over, diff_errors, files_after
from lidar_engine.delta.evidence import Surroundings, Update
from lidar_engine.delta.session import Session
from lidar_engine.delta.tracks import EarlyError, FileErrors, Standing, Track, Tracked, by_file, ids_of
from lidar_engine.matching.allowances import Allowances
from lidar_engine.matching.measures import is_worse

_SUSPENDED_KEPT = 20_000
_SILENCED_KEPT = 500
_WITHDRAWN_KEPT = 500


def has_news(session: Session, update: Update) -> bool:
    """Whether the update has a result that the session should take in."""
    result = update.result
    if result is None:
        return False
    if session.awaits_baseline(update.name):
        # A baseline needs a run that saw everything written before the session began.
        return update.current or result.started > session.began
    seen_at = session.tracks[update.name].seen_at
    return result.started > seen_at or (update.current and result.started != seen_at)


def absorb(session: Session, updates: Sequence[Update], around: Surroundings) -> Session:
    """Takes in the new results. A checker of the session that has no update no longer runs."""
    dropped = list(session.tracks)
    fresh = []
    for update in updates:
        if update.name in dropped:
            dropped.remove(update.name)
        if has_news(session, update):
            fresh.append(update)
    if fresh or dropped:
        absorption = _Absorption(session, replace(around, read=cache(around.read)))
        session = absorption.take_in(fresh, dropped)
    return _with_mark(session, updates, around.mark)


def _with_mark(session: Session, updates: Sequence[Update], mark: Mark) -> Session:
    """A git move that changed no result must not explain later errors."""
    marked = {}
    is_all_current = True
    for update in updates:
        track = session.tracks.get(update.name)
        if not update.current:
            is_all_current = False
        elif track is not None and track.mark != mark:
            marked[update.name] = replace(track, mark=mark)
    if marked:
        session = replace(session, tracks={**session.tracks, **marked})
    if is_all_current and session.mark != mark:
        session = replace(session, mark=mark)
    return session


@dataclass(frozen=True, slots=True)
class _Intake:
    """One checker's result on its way into the session."""

    known: Circumstances
    diff: ErrorDiff
    allowances: Allowances
    # The old errors that have got worse, each with the measure that the baseline had.
    worse: dict[Diagnostic, int | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.known.update.name


class _Absorption:
    """The session's changing parts, while one set of results is taken in."""

    def __init__(self, session: Session, around: Surroundings) -> None:
        self._session = session
        self._around = around
        self._suspended = session.suspended
        self._silenced: list[Silenced] = []
        self._early = session.early
        self._withdrawn = session.withdrawn
        self._news = session.news
        self._next_id = session.next_id

    def take_in(self, updates: Sequence[Update], dropped: Sequence[str]) -> Session:
        tracks = dict(self._session.tracks)
        for name in dropped:
            self._drop(name, tracks.pop(name))

        intakes = list(map(self._compare, updates))
        sources_edited = _were_sources_edited(intakes)
        for intake in intakes:
            self._follow_moves_between_packages(intake, intakes)
            self._restore_suspended(intake)
        for intake in intakes:
            self._compare_measures(intake)
            self._admit_appeared(intake, sources_edited)
            self._apply_allowances(intake)
            self._resolve_early_errors(intake)
            self._resolve_gone(intake)
            tracks[intake.name] = _track_after(intake)
            if intake.known.edits:
                self._news = replace(self._news, changed=True)

        return replace(
            self._session,
            tracks=tracks,
            suspended=self._suspended[-_SUSPENDED_KEPT:],
            silenced=(*self._session.silenced, *self._silenced)[-_SILENCED_KEPT:],
            early=self._early,
            withdrawn=self._withdrawn[-_WITHDRAWN_KEPT:],
            news=replace(self._news, silenced=self._news.silenced + len(self._silenced)),
            next_id=self._next_id,
        )

    def _drop(self, name: str, track: Track) -> None:
        """Turning a checker off silences its open errors, unless a git move did that."""
        self._suspended += tuple(track.errors())
        self._take_early_errors(name)
        self._notice(CheckerGone(name))
        mark = self._around.mark
        if track.mark.head != mark.head or track.mark.stash != mark.stash:
            return
        for error in track.beyond_baseline:
            path = error.diagnostic.file
            if self._around.read(path) == error.text:
                self._silenced.append(Silenced(error.diagnostic, path, None, f"{name} no longer runs"))

    def _compare(self, update: Update) -> _Intake:
        assert update.result is not None
        track = self._session.tracks.get(update.name) or Track(update.tool, mark=self._session.mark)
        if not track.has_baseline and update.start.run is not None:
            track = replace(track, files=self._files_at_start(update))
        known = Circumstances(self._session, track, update, update.result, self._around)
        diff = diff_errors(track, update.result, known.edits, self._around.read)
        before = []
        for path in diff.paths:
            for error in track.errors_in(path):
                before.append(error.diagnostic)
        return _Intake(known, diff, Allowances(before))

    def _files_at_start(self, update: Update) -> dict[str, FileErrors]:
        standing: Standing = "baseline"
        if self._session.implicit:
            standing = "joining"
        errors = []
        for each in update.start.errors:
            errors.append(Tracked(self._new_id(), update.name, each.diagnostic, each.text, standing, "start"))
        files = {}
        for path, in_file in by_file(errors).items():
            files[path] = FileErrors(tuple(in_file), None)
        return files

    def _follow_moves_between_packages(self, intake: _Intake, intakes: Sequence[_Intake]) -> None:
        for other in intakes:
            if (
                other is not intake
                and other.diff.gone
                and other.known.update.tool == intake.known.update.tool
            ):
                other.diff.gone = self._recognise(intake, other.diff.gone)

    def _restore_suspended(self, intake: _Intake) -> None:
        """An error that git or the config brings back keeps its standing."""
        if not intake.diff.appeared or not self._suspended:
            return
        may_have_any_text = intake.known.update.movement is not None or not intake.known.track.has_baseline
        # `git stash apply` leaves no trace but the very text that went.
        texts = {(sighting.diagnostic.file, sighting.text) for sighting in intake.diff.appeared}
        candidates = []
        for error in self._suspended:
            is_same_tool = error.checker.partition(":")[0] == intake.name.partition(":")[0]
            if is_same_tool and (may_have_any_text or (error.diagnostic.file, error.text) in texts):
                candidates.append(error)
        restored = ids_of(candidates) - ids_of(self._recognise(intake, candidates))
        if restored:
            self._suspended = tuple(error for error in self._suspended if error.id not in restored)

    def _recognise(self, intake: _Intake, old: Sequence[Tracked]) -> list[Tracked]:
        """Gives errors that appeared their identity from `old`, and returns the rest of `old`."""
        carried = carry_over(old, intake.diff.appeared, self._around.read)
        intake.diff.appeared = carried.unmatched_new
        for error in carried.matched:
            intake.diff.standing.append(replace(error, checker=intake.name))
        return carried.unmatched_old

    def _compare_measures(self, intake: _Intake) -> None:
        """An old error is new while its measure is above the baseline's, or once its count is not allowed."""
        standing = []
        for error in intake.diff.standing:
            found = error.diagnostic
            if error.standing == "baseline":
                if is_worse(found, error.tolerated) or intake.allowances.was_lowered_for(found):
                    intake.worse[found] = error.tolerated
                    intake.diff.appeared.append(error.sighting)
                    continue
            elif error.tolerated is not None and not is_worse(found, error.tolerated):
                error = replace(error, standing="baseline")
                self._news = replace(self._news, fixed=self._news.fixed + 1)
            standing.append(error)
        intake.diff.standing = standing

    def _admit_appeared(self, intake: _Intake, sources_edited: bool) -> None:
        """Gives each error that appeared an id, a standing and a cause."""
        known = intake.known
        unblocked = any(error.standing == "baseline" for error in intake.diff.gone)
        for sighting in intake.diff.appeared:
            found = sighting.diagnostic
            standing, origin = known.judge(sighting, sources_edited=sources_edited, unblocked=unblocked)
            error = Tracked(self._new_id(), intake.name, found, sighting.text, standing, origin)
            if standing == "open" and (origin != "uncertain" or found.file in known.edits):
                error = replace(error, cause=known.cause_of(found.file))
            if standing == "open" and found in intake.worse:
                error = replace(error, tolerated=intake.worse[found])
            intake.diff.standing.append(error)
            if origin == "uncertain":
                self._notice(BaselineUncertain(intake.name, known.update.start.why_unknown))
                if known.update.start.failed:
                    self._notice(OldErrorsMayBeOpen())

    def _apply_allowances(self, intake: _Intake) -> None:
        """A suppressed error stays open only if it has taken the place of an error that was fixed."""
        known, standing = intake.known, intake.diff.standing
        for index, error in enumerate(standing):
            if error.standing == "baseline" or not error.diagnostic.is_suppressed:
                continue
            if error.diagnostic.output:
                if error.standing != "open":
                    standing[index] = error.accepted()
                continue
            if known.track.has_baseline:
                silenced = self._how_silenced(error, known)
                if silenced and error.origin == "edit":
                    self._silenced.append(silenced)
                was_raised = silenced is not None
            else:
                # The start's settings are not kept, so only its errors can tell.
                was_raised = intake.allowances.was_raised_for(error.diagnostic)
            if was_raised or error.standing == "joining" or error.origin not in ("edit", "start"):
                standing[index] = error.accepted()

    def _resolve_early_errors(self, intake: _Intake) -> None:
        """A confirmed error is not told again. A withdrawn error is neither fixed nor silenced."""
        told = self._take_early_errors(intake.name)
        if not told:
            return
        standing = intake.diff.standing
        admitted = []
        for error in standing:
            if error.id >= self._session.next_id and error.standing == "open":
                admitted.append(error)
        resolution = early.resolve(told, admitted, intake.known.result, self._around.read)
        for index, error in enumerate(standing):
            if confirmed := resolution.confirmed.get(error.id):
                standing[index] = replace(error, told=confirmed.told)
        intake.diff.gone += resolution.gone
        self._early += tuple(resolution.undecided)
        self._withdrawn += tuple(resolution.withdrawn)

    def _take_early_errors(self, checker: str) -> list[EarlyError]:
        taken = []
        others = []
        for each in self._early:
            if each.error.checker == checker:
                taken.append(each)
            else:
                others.append(each)
        if taken:
            self._early = tuple(others)
        return taken

    def _resolve_gone(self, intake: _Intake) -> None:
        """Counts each error that went as moved away by git, as silenced or as fixed."""
        known = intake.known
        counted = []
        for error in intake.diff.gone:
            is_shown = error.is_counted or not error.diagnostic.output
            if is_shown and error.id not in self._session.duplicates:
                counted.append(error)

        if known.update.movement is not None:
            self._suspended += tuple(intake.diff.gone)
            self._news = replace(self._news, moved_away=self._news.moved_away + len(counted))
            return
        if not known.track.has_baseline:
            return

        fixed = 0
        for error in counted:
            if silenced := self._how_silenced(error, known):
                self._silenced.append(silenced)
            else:
                fixed += 1
        self._news = replace(self._news, fixed=self._news.fixed + fixed)
        self._suspended += tuple(error for error in intake.diff.gone if known.result.drops(error.diagnostic))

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

    def _new_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def _notice(self, notice: Notice) -> None:
        if notice not in self._news.notices:
            self._news = replace(self._news, notices=(*self._news.notices, notice))


def _were_sources_edited(intakes: Sequence[_Intake]) -> bool:
    """Whether a file was edited here that none of these checkers takes for a part of its environment."""
    for intake in intakes:
        if intake.known.sources_vanished:
            return True
        for path in intake.known.local_edits:
            if not any(other.known.result.is_environment(path) for other in intakes):
                return True
    return False


def _track_after(intake: _Intake) -> Track:
    known, result = intake.known, intake.known.result
    return replace(
        known.track,
        files=files_after(known.track, result, intake.diff),
        has_baseline=True,
        seen_at=result.started,
        sources=result.sources,
        environment=result.environment,
        settings=result.settings,
        uncovered=known.still_uncovered(),
    )
