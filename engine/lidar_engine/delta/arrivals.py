"""Decides where an error that a session has never seen comes from, and so how the error stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from lidar_engine.core.model import Sighting
from lidar_engine.delta.evidence import Result, Surroundings, Update
from lidar_engine.delta.session import Session
from lidar_engine.delta.tracks import Cause, Origin, Standing, Track
from lidar_engine.source.lines import follow_line

_CAUSES_KEPT = 8
_UNCOVERED_TEXT_BUDGET = 16 * 1024 * 1024


@dataclass(frozen=True)
class Circumstances:
    """What happened to one checker's inputs since the session last took in a result of that checker."""

    session: Session
    track: Track
    update: Update
    result: Result
    around: Surroundings

    @cached_property
    def edits(self) -> Mapping[str, int]:
        """When each changed input last changed, the latest first."""
        if self.track.has_baseline:
            return self.result.edits.after(self.track.seen_at)
        return self.update.start.changed

    @cached_property
    def local_edits(self) -> Mapping[str, int]:
        """The edits that did not come with commits made elsewhere."""
        moved = self.update.movement
        if moved is None:
            return self.edits
        local = {}
        for path, time in self.edits.items():
            if path in moved.local or path not in moved.arrived:
                local[path] = time
        return local

    @cached_property
    def sources_vanished(self) -> bool:
        """Whether sources changed with no edit on record, as when files go while nobody watches."""
        if not self.track.has_baseline or self.result.sources == self.track.sources:
            return False
        return self.update.movement is None and not self.has_source_edits

    @cached_property
    def has_source_edits(self) -> bool:
        return not all(map(self.result.is_environment, self.edits))

    @cached_property
    def environment_changed(self) -> bool:
        if self.result.environment != self.track.environment:
            return True
        return any(map(self.result.is_environment, self.edits))

    def cause_of(self, path: str) -> Cause:
        """Returns the edits that an error in this file followed, with the file's own edit first."""
        if path not in self.local_edits:
            return self._latest_edits
        cause = [(path, self.local_edits[path])]
        for edited, time in self._latest_edits:
            if edited != path:
                cause.append((edited, time))
        return tuple(cause)

    def judge(self, sighting: Sighting, *, sources_edited: bool, unblocked: bool) -> tuple[Standing, Origin]:
        """Judges an error that appeared. `unblocked`: an old error went, so the checker may get further."""
        path = sighting.diagnostic.file
        if self._came_from_elsewhere(path, sources_edited):
            incoming = self.update.incoming
            if incoming is not None and not incoming.has(sighting.diagnostic):
                return "open", "edit"  # only the merge has this error
            return "joining", "elsewhere"

        if not self.track.has_baseline:
            start = self.update.start
            if start.run is None or not (start.covers(path) or path in self.edits):
                return self._judge_without_start(path)
            if self.session.implicit:
                return "open", "start"
        elif self._has_surfaced(sighting, unblocked):
            return "joining", "surfaced"

        if self.environment_changed and not sources_edited:
            return "open", "environment"
        return "open", "edit"

    def still_uncovered(self) -> Mapping[str, str | None]:
        """Returns the track's `uncovered` after this result."""
        if not self.track.has_baseline:
            return self._uncovered_at_baseline()
        uncovered = {}
        for path, text in self.track.uncovered.items():
            if not self.result.covers(path):
                uncovered[path] = text
        if len(uncovered) == len(self.track.uncovered):
            return self.track.uncovered  # the store does not write the same object again
        return uncovered

    def _uncovered_at_baseline(self) -> dict[str, str | None]:
        start, result = self.update.start, self.result
        if result.run.outcome == "complete" or (start.run and start.run.outcome == "complete"):
            return {}
        uncovered: dict[str, str | None] = {}
        budget = _UNCOVERED_TEXT_BUDGET
        for path in (*result.files, *result.edits.after(-1)):
            if path in uncovered or path in self.edits or path in result.dirty:
                continue
            if start.covers(path) or result.run.covers(path) or result.is_environment(path):
                continue
            text = None
            if budget > 0:
                text = self._text_at_baseline(path)
                budget -= len(text or "")
            uncovered[path] = text
        return uncovered

    @cached_property
    def _edits_of_session(self) -> dict[str, int]:
        return self.result.edits.after(self.session.began)

    @cached_property
    def _latest_edits(self) -> Cause:
        edits = self.local_edits
        if not edits and self.update.incoming is not None:
            edits = self.edits  # with no local edit, the merge itself made the error
        if not edits and self.result.blames_from is not None:
            edits = self.result.edits.after(max(self.result.blames_from, self.session.began))
        return tuple(edits.items())[:_CAUSES_KEPT]

    def _judge_without_start(self, path: str) -> tuple[Standing, Origin]:
        """Judges an error in a file that no run on the start has reached."""
        if self.update.start.failed:
            return "open", "uncertain"
        if self.session.implicit:
            if path in self.edits:
                return "open", "start"
            return "joining", "start"
        if path in self.edits:
            return "open", "uncertain"
        if self.update.start.run is not None:
            return "joining", "surfaced"
        if self.has_source_edits:
            return "joining", "uncertain"
        return "baseline", "start"

    def _text_at_baseline(self, path: str) -> str | None:
        if report := self.result.files.get(path):
            return report.text
        return self.around.read(path)

    def _came_from_elsewhere(self, path: str, sources_edited: bool) -> bool:
        moved = self.update.movement
        if moved is None or not moved.arrived or path in moved.local:
            return False
        # With edits of its own in between, the session may be what broke a file that nobody touched.
        return path in moved.arrived or not sources_edited

    def _has_surfaced(self, sighting: Sighting, unblocked: bool) -> bool:
        """Whether the error may have stood all along, in a file that the baseline's run did not reach."""
        path = sighting.diagnostic.file
        if path not in self.track.uncovered:
            return False
        return (unblocked or self.result.covers(path)) and self._is_line_unedited(sighting)

    def _is_line_unedited(self, sighting: Sighting) -> bool:
        path, line = sighting.diagnostic.file, sighting.diagnostic.line
        old_text = self.track.uncovered[path]
        if old_text is None:
            return path not in self._edits_of_session
        if old_text == sighting.text:
            return True
        old_line = follow_line(sighting.text, old_text, line)
        return old_line is not None and _words_on(old_text, old_line) == _words_on(sighting.text, line)


def _words_on(text: str, line: int) -> list[str]:
    return "".join(text.split("\n", line)[line - 1 : line]).split()
