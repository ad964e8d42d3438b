"""A session in the daemon's memory."""

import math
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import anyio

from lidar_engine.core.model import Mark, SavedTree
from lidar_engine.delta.session import Session
from lidar_watcher.daemon.checks.assignments import Demand
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.sessions.broken import BrokenElsewhere
from lidar_watcher.daemon.sessions.merges import Merges
from lidar_watcher.daemon.sessions.starts import StartChecks
from lidar_watcher.daemon.sessions.unchecked import UncheckedFiles
from lidar_watcher.protocol.answers import LastTold


@dataclass(eq=False)
class LiveSession:
    """A session in memory, and who is using it."""

    id: str
    session: Session
    environ: Mapping[str, str]
    label: str = ""
    # The exemptions from the sandbox that counted at the session's last question.
    approved: frozenset[str] = frozenset()
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    start_checks: StartChecks = field(default_factory=StartChecks)
    merges: Merges = field(default_factory=Merges)
    # Up to here, the commits that were made in this tree are in the work log.
    logged_to: Mark | None = None
    unchecked: UncheckedFiles = field(default_factory=UncheckedFiles)
    broken: BrokenElsewhere = field(default_factory=BrokenElsewhere)
    # The last change to a file at the time of the last `harness_pgo`.
    last_asked_about: int = 0
    is_watching: bool = False
    # Since when the session has had a task that may change code, on the monotonic clock.
    tasked_at: float = math.inf
    connections: int = 0
    questions: int = 0
    last_seen: float = 0.0
    # Whether hooks use the session. They have no lasting connection.
    hooked: bool = False
    # With tests enabled: the tree at the last prompt, and the failures that hooks have told or refused for.
    turn_start: SavedTree | None = None
    told_tests: set[str] = field(default_factory=set)
    told_stopped_tests: str = ""
    refused_tests: set[frozenset[str]] = field(default_factory=set)
    answers: int = 0
    cached: int = 0
    tokens_saved: int = 0
    last_told: LastTold | None = None
    # For a dashboard's session: the open count after each round.
    open_history: deque[int] = field(default_factory=lambda: deque(maxlen=120))

    @property
    def demand(self) -> Demand:
        commands = (self.session.commands, *self.session.earlier_commands)
        return Demand(self.id, self.environ, commands, self.approved)

    def awaits_earlier_tree(self, checkers: Collection[WarmChecker]) -> bool:
        return self.start_checks.hold_up(checkers) or self.merges.hold_up(checkers)
