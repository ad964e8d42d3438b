"""Decides who made an error, from the files that an agent's tool calls named and when its shell ran."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.delta.mentions import Mention


@dataclass(frozen=True, slots=True)
class Turn:
    """What hooks have seen of an agent since its last prompt, or of a sub-agent since its start."""

    began: int = 0
    simple: bool = False
    last_event: int = 0
    # For each path, when the last tool call that named it ended.
    named: Mapping[str, int] = field(default_factory=dict)
    # For each reader, when its running shell call began.
    shell_started: Mapping[str, int] = field(default_factory=dict)
    # The start and end of the shell calls that are over.
    shell_calls: tuple[tuple[int, int], ...] = ()
    # Since when a command may be writing, though its call has returned. 0 if there is none.
    background: int = 0
    said_in_turn: frozenset[Mention] = frozenset()

    # The fields below outlast the turn.
    # The ids of each set of errors that has refused a stop.
    refused: tuple[tuple[int, ...], ...] = ()
    said_in_session: frozenset[Mention] = frozenset()
    # A review did not finish in time, so the next tool call asks for it again.
    is_review_overdue: bool = False
    # A sub-agent's turn is kept until its parent has stopped after it.
    subagents: Mapping[str, "Turn"] = field(default_factory=dict)
    has_stopped: bool = False  # of a sub-agent

    def next(self, now: int, *, simple: bool = False) -> "Turn":
        return Turn(
            began=now,
            simple=simple,
            last_event=now,
            refused=self.refused,
            said_in_session=self.said_in_session,
            is_review_overdue=self.is_review_overdue,
            subagents=self.subagents,
        )

    def of(self, reader: str) -> "Turn":
        """Returns a reader's own turn. A sub-agent whose start was not seen began with its parent's turn."""
        if not reader:
            return self
        return self.subagents.get(reader, Turn(self.began, last_event=self.last_event))

    def with_turn_of(self, reader: str, turn: "Turn") -> "Turn":
        if not reader:
            return turn
        return replace(self, subagents={**self.subagents, reader: turn})

    def with_subagents(self) -> list["Turn"]:
        return [self, *self.subagents.values()]

    def with_said_in_turn(self, *mentions: Mention) -> "Turn":
        if self.said_in_turn.issuperset(mentions):
            return self
        return replace(self, said_in_turn=self.said_in_turn.union(mentions))

    def with_said_in_session(self, *mentions: Mention) -> "Turn":
        if self.said_in_session.issuperset(mentions):
            return self
        return replace(self, said_in_session=self.said_in_session.union(mentions))

    def without_said(self, *mentions: Mention) -> "Turn":
        """Returns a turn in which these things may be said again."""
        if not mentions:
            return self
        return replace(
            self,
            said_in_turn=self.said_in_turn.difference(mentions),
            said_in_session=self.said_in_session.difference(mentions),
        )

    @property
    def has_used_shell(self) -> bool:
        return bool(self.shell_calls or self.background)

    @property
    def has_worked(self) -> bool:
        return any(turn.named or turn.has_used_shell for turn in self.with_subagents())

    def names(self, path: str, time: int) -> bool:
        """Whether a tool call of this turn named the file, and ended after an edit at that time."""
        return self.began < time <= self.named.get(path, 0)

    def in_shell(self, time: int) -> bool:
        return any(start < time <= end for start, end in self.shell_calls)


def is_own(
    file: str, cause: Sequence[tuple[str, int]], turns: Sequence[Turn], others: Iterable[Turn]
) -> bool:
    """Whether these turns made an error in `file`. When in doubt they did not."""
    others = list(others)
    own_paths = []
    for path, time in cause:
        if any(_made_edit(turn, path, time, others) for turn in turns):
            own_paths.append(path)
    if not own_paths:
        return False
    return len(own_paths) == len(cause) or file in own_paths


def _made_edit(turn: Turn, path: str, time: int, others: Sequence[Turn]) -> bool:
    if turn.names(path, time):
        # The edit belongs to the first tool call that named the file after it.
        return not any(time <= other.named.get(path, 0) < turn.named[path] for other in others)
    if not turn.in_shell(time) and not 0 < turn.background < time:
        return False
    return not any(_may_have_made_edit(other, path, time) for other in others)


def _may_have_made_edit(turn: Turn, path: str, time: int) -> bool:
    if turn.names(path, time) or turn.in_shell(time):
        return True
    return min(turn.shell_started.values(), default=time) < time
