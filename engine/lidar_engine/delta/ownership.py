"""Whose an error is, going by the files that an agent's tool calls named and when its shell ran."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True, slots=True)
class Turn:
    """What hooks have seen of an agent since its last prompt, or of a sub-agent since its start."""

    began: int = 0
    simple: bool = False
    last_event: int = 0
    # Path -> when the last tool call that named it ended.
    named: Mapping[str, int] = field(default_factory=dict)
    # Reader -> when its shell call began; then (start, end) of the calls that are over.
    shell_started: Mapping[str, int] = field(default_factory=dict)
    shell_calls: tuple[tuple[int, int], ...] = ()
    # Since when a command may be writing, though its call has returned; 0 for none.
    background: int = 0
    # What was said once this turn and is not to be said again.
    said: frozenset[str] = frozenset()
    # These outlast the turn: the sets of errors that refused a stop, and what is said once a session.
    refused: tuple[tuple[int, ...], ...] = ()
    reviewed: frozenset[str] = frozenset()
    # So do these, until their parent has stopped after them.
    subagents: Mapping[str, "Turn"] = field(default_factory=dict)
    has_stopped: bool = False  # of a sub-agent

    def next(self, now: int, *, simple: bool = False) -> "Turn":
        return Turn(now, simple, now, refused=self.refused, reviewed=self.reviewed, subagents=self.subagents)

    def of(self, reader: str) -> "Turn":
        """The main agent's own, or a sub-agent's. One whose start was not seen began with this turn."""
        return self.subagents.get(reader, Turn(self.began, last_event=self.last_event)) if reader else self

    def with_turn_of(self, reader: str, turn: "Turn") -> "Turn":
        return replace(self, subagents={**self.subagents, reader: turn}) if reader else turn

    def with_subagents(self) -> list["Turn"]:
        return [self, *self.subagents.values()]

    @property
    def has_worked(self) -> bool:
        return any(each.named or each.shell_calls or each.background for each in self.with_subagents())

    def names(self, path: str, time: int) -> bool:
        return self.began < time <= self.named.get(path, 0)

    def in_shell(self, time: int) -> bool:
        return any(start < time <= end for start, end in self.shell_calls)


def is_own(
    file: str, cause: Sequence[tuple[str, int]], turns: Sequence[Turn], others: Iterable[Turn]
) -> bool:
    """Whether these turns made an error in `file`. When in doubt they did not."""
    others = list(others)

    def made(turn: Turn, path: str, time: int) -> bool:
        if turn.names(path, time):
            return not any(time <= other.named.get(path, 0) < turn.named[path] for other in others)
        return (turn.in_shell(time) or 0 < turn.background < time) and not any(
            other.names(path, time)
            or other.in_shell(time)
            or any(start < time for start in other.shell_started.values())
            for other in others
        )

    own = [path for path, time in cause if any(made(turn, path, time) for turn in turns)]
    return bool(own) and (len(own) == len(cause) or file in own)
