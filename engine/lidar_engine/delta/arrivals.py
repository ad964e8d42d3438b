"""Decides where an error that a session has never seen comes from, and so how it stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from lidar_engine.core.model import Sighting
from lidar_engine.delta.evidence import Result, Surroundings, Update
from lidar_engine.delta.session import Origin, Session, Standing, Track
from lidar_engine.source.lines import follow_line

_CAUSES_KEPT = 8
_BLIND_TEXT_BUDGET = 16 * 1024 * 1024


@dataclass(frozen=True)
class Circumstances:
    """What happened to one checker's inputs since the session last heard from it."""

    session: Session
    track: Track
    update: Update
    result: Result
    around: Surroundings

    @cached_property
    def edits(self) -> Mapping[str, int]:
        return (
            self.result.edits.after(self.track.seen_at) if self.track.settled else self.update.start.changed
        )

    @cached_property
    def local_edits(self) -> Mapping[str, int]:
        moved = self.update.movement
        if moved is None:
            return self.edits
        return {
            path: at for path, at in self.edits.items() if path in moved.local or path not in moved.arrived
        }

    @cached_property
    def sources_vanished(self) -> bool:
        """Sources changed though no edit is on record: files were deleted while nobody watched."""
        changed = self.track.settled and self.result.sources != self.track.sources
        return changed and self.update.movement is None and all(map(self.result.is_environment, self.edits))

    @cached_property
    def environment_changed(self) -> bool:
        result = self.result
        return result.environment != self.track.environment or any(map(result.is_environment, self.edits))

    def cause_of(self, path: str) -> tuple[tuple[str, int], ...]:
        if path not in self.local_edits:
            return self._latest_edits
        return ((path, self.local_edits[path]), *(edit for edit in self._latest_edits if edit[0] != path))

    def judge(self, sighting: Sighting, *, sources_edited: bool, unblocked: bool) -> tuple[Standing, Origin]:
        """`unblocked`: an old error just went, which may have let the checker get further."""
        path = sighting.diagnostic.file
        if self._came_from_elsewhere(path, sources_edited):
            incoming = self.update.incoming
            is_of_the_merge = incoming is not None and not incoming.has(sighting.diagnostic)
            return ("open", "edit") if is_of_the_merge else ("joining", "elsewhere")
        start = self.update.start.run
        if not self.track.settled and not (start and (start.covers(path) or path in self.edits)):
            return self._judge_without_start(path)
        if not self.track.settled and self.session.implicit:
            return "open", "start"
        if (
            self.track.settled
            and path in self.track.blind
            and (unblocked or self.result.covers(path))
            and self._untouched(sighting)
        ):
            return "joining", "surfaced"
        return "open", ("environment" if self.environment_changed and not sources_edited else "edit")

    def still_blind(self) -> Mapping[str, str | None]:
        if self.track.settled:
            kept = {path: text for path, text in self.track.blind.items() if not self.result.covers(path)}
            return self.track.blind if len(kept) == len(self.track.blind) else kept
        start = self.update.start.run
        if self.result.run.outcome == "complete" or (start and start.outcome == "complete"):
            return {}
        blind: dict[str, str | None] = {}
        budget = _BLIND_TEXT_BUDGET
        for path in (*self.result.files, *self.result.edits.after(-1)):
            known = (
                path in blind
                or path in self.edits
                or path in self.result.torn
                or (start and start.covers(path))
            )
            if not (known or self.result.run.covers(path) or self.result.is_environment(path)):
                blind[path] = self._text_at_baseline(path) if budget > 0 else None
                budget -= len(blind[path] or "")
        return blind

    @cached_property
    def _edits_of_session(self) -> dict[str, int]:
        return self.result.edits.after(self.session.began)

    @cached_property
    def _latest_edits(self) -> tuple[tuple[str, int], ...]:
        # With no local edit, what made the error is the merge itself.
        edits = self.local_edits or (self.edits if self.update.incoming is not None else {})
        if not edits and self.result.blames_from is not None:
            edits = self.result.edits.after(max(self.result.blames_from, self.session.began))
        return tuple(edits.items())[:_CAUSES_KEPT]

    def _judge_without_start(self, path: str) -> tuple[Standing, Origin]:
        """No run on the start reached this file."""
        if self.update.start.failed:
            return "open", "uncertain"
        if self.session.implicit:
            return ("open" if path in self.edits else "joining"), "start"
        if path in self.edits:
            return "open", "uncertain"
        if self.update.start.run is not None:
            return "joining", "surfaced"
        return (
            ("baseline", "start")
            if all(map(self.result.is_environment, self.edits))
            else ("joining", "uncertain")
        )

    def _text_at_baseline(self, path: str) -> str | None:
        report = self.result.files.get(path)
        return report.text if report else self.around.read(path)

    def _came_from_elsewhere(self, path: str, sources_edited: bool) -> bool:
        moved = self.update.movement
        if moved is None or not moved.arrived or path in moved.local:
            return False
        # With edits of its own in between, the session may be what broke a file that nobody touched.
        return path in moved.arrived or not sources_edited

    def _untouched(self, sighting: Sighting) -> bool:
        path, then = sighting.diagnostic.file, self.track.blind[sighting.diagnostic.file]
        if then is None:
            return path not in self._edits_of_session
        if then == sighting.text:
            return True
        line = sighting.diagnostic.line
        was = follow_line(sighting.text, then, line)
        return was is not None and _line(then, was) == _line(sighting.text, line)


def _line(text: str, number: int) -> list[str]:
    return "".join(text.split("\n", number)[number - 1 : number]).split()
