"""Whose an error is, going by the files that an agent's tool calls named and when its shell ran."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Turn:
    """What hooks have seen of an agent since its last prompt."""

    began: int = 0
    simple: bool = False
    last_event: int = 0
    # Path -> when the last tool call that named it ended.
    named: Mapping[str, int] = field(default_factory=dict)
    # Reader -> when its shell call began; then (start, end) of the calls that are over.
    shell_started: Mapping[str, int] = field(default_factory=dict)
    shell_calls: tuple[tuple[int, int], ...] = ()
    # What was said once this turn and is not to be said again.
    said: frozenset[str] = frozenset()
    # These outlast the turn: the sets of errors that refused a stop, and what is said once a session.
    refused: tuple[tuple[int, ...], ...] = ()
    reviewed: frozenset[str] = frozenset()

    def next(self, now: int, *, simple: bool = False) -> "Turn":
        return Turn(now, simple, now, refused=self.refused, reviewed=self.reviewed)

    def names(self, path: str, time: int) -> bool:
        return self.began < time <= self.named.get(path, 0)

    def in_shell(self, time: int) -> bool:
        return any(start < time <= end for start, end in self.shell_calls)


def is_own(file: str, cause: Sequence[tuple[str, int]], turn: Turn, others: Iterable[Turn]) -> bool:
    """Whether this turn made an error in `file`. When in doubt it did not."""
    others = list(others)

    def made(path: str, time: int) -> bool:
        if turn.names(path, time):
            return not any(time <= other.named.get(path, 0) < turn.named[path] for other in others)
        return turn.in_shell(time) and not any(
            other.names(path, time)
            or other.in_shell(time)
            or any(start < time for start in other.shell_started.values())
            for other in others
        )

    own = [path for path, time in cause if made(path, time)]
    return bool(own) and (len(own) == len(cause) or file in own)
