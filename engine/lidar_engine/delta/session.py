"""One reader's view of a project. It is frozen, so an answer that is never delivered changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from lidar_engine.core.model import CI_TOOL, Mark, SavedTree, Silenced
from lidar_engine.core.notices import Notice
from lidar_engine.delta.duplicates import Duplicates, find_duplicates
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.tracks import EarlyError, Track, Tracked

# The commands that replace detection for a session. None stands for detection.
Commands = tuple[str, ...] | None

MAIN_READER = ""


@dataclass(frozen=True, slots=True)
class News:
    """What the next answer has to say, besides new errors."""

    fixed: int = 0
    silenced: int = 0
    moved_away: int = 0
    changed: bool = False
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Session:
    """A baseline, the errors that stand now, and what each reader has been told."""

    began: int
    began_mark: Mark = field(default_factory=Mark)
    mark: Mark = field(default_factory=Mark)
    # The session began with a question, not with a request for a baseline.
    implicit: bool = False
    # Whether an answer has given the size of the baseline, and whether an answer has listed its errors.
    baseline_counted: bool = True
    baseline_listed: bool = False
    commands: Commands = None
    # The checkers of earlier `commands` go on until none of their errors is open.
    earlier_commands: tuple[Commands, ...] = ()
    tracks: Mapping[str, Track] = field(default_factory=dict)
    # Errors that git or the config took away, and may bring back.
    suspended: tuple[Tracked, ...] = ()
    silenced: tuple[Silenced, ...] = ()
    # Early errors that a reader was told, until an exact run decides on them.
    early: tuple[EarlyError, ...] = ()
    # Early errors that proved false. Here `told` has the readers that have yet to hear of that.
    withdrawn: tuple[Tracked, ...] = ()
    news: News = field(default_factory=News)
    rounds: int = 0
    next_id: int = 0
    turn: Turn = field(default_factory=Turn)
    # The tree when the session began. None outside git.
    start: SavedTree | None = None
    # HEAD when the session first began. No reset moves it, so an agent's commit approves no settings.
    first_commit: str = ""

    @cached_property
    def duplicates(self) -> Duplicates:
        return find_duplicates(self.tracks)

    @property
    def total(self) -> int:
        return sum(track.count for track in self.tracks.values()) - len(self.duplicates)

    @property
    def baseline_count(self) -> int:
        return self.total - len(self.beyond_baseline())

    def awaits_baseline(self, checker: str) -> bool:
        return checker not in self.tracks or not self.tracks[checker].has_baseline

    def awaits_result_of(self, checker: str) -> bool:
        """Whether the checker's next result must be taken in, even if nobody asks."""
        return self.awaits_baseline(checker) or any(early.error.checker == checker for early in self.early)

    def errors(self) -> list[Tracked]:
        errors = []
        for track in self.tracks.values():
            for error in track.errors():
                if error.is_counted:
                    errors.append(error)
        return self._deduplicate(errors)

    def beyond_baseline(self) -> list[Tracked]:
        errors: list[Tracked] = []
        for track in self.tracks.values():
            errors += track.beyond_baseline
        return self._deduplicate(errors)

    def open_errors(self, fail_on: str) -> list[Tracked]:
        return [error for error in self.beyond_baseline() if error.is_open(fail_on)]

    def with_turn(self, turn: Turn) -> "Session":
        if turn is self.turn:
            return self
        return replace(self, turn=turn)

    def with_notices(self, notices: tuple[Notice, ...]) -> "Session":
        return replace(self, news=replace(self.news, notices=notices))

    def without_news(self) -> "Session":
        """Returns this very session if there is no news, so that nothing has to be stored."""
        if self.news == News():
            return self
        return replace(self, news=News())

    def _deduplicate(self, errors: list[Tracked]) -> list[Tracked]:
        """Leaves out the duplicates, and names their tools in each original's `also`."""
        if not self.duplicates:
            return errors
        codes_by_tool: dict[int, dict[str, str]] = {}
        for duplicate, original in self.duplicates.values():
            tool = self.tracks[duplicate.checker].tool
            codes_by_tool.setdefault(original, {})[tool] = duplicate.diagnostic.code

        originals = []
        for error in errors:
            if error.id in self.duplicates:
                continue
            if error.id in codes_by_tool:
                error = self._naming_other_tools(error, codes_by_tool[error.id])
            originals.append(error)
        return originals

    def _naming_other_tools(self, error: Tracked, codes_by_tool: Mapping[str, str]) -> Tracked:
        also = []
        for tool, code in codes_by_tool.items():
            if tool not in (self.tracks[error.checker].tool, CI_TOOL):
                also.append(f"{tool} {code}")
        return replace(error, also=tuple(also))
