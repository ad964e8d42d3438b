"""Which lines an edit added and removed."""

from bisect import bisect_right
from itertools import pairwise

from lidar_engine.source.lines import align, common_start


class Diff:
    """Unlike `LineMap` it minds quoting: `eval("x")` is not `eval(x)`. Lines start at 1."""

    def __init__(self, before: str, after: str) -> None:
        old, new = ([line.strip() for line in text.split("\n")] if text else [] for text in (before, after))
        head = common_start(old, new)
        tail = common_start(old[head:][::-1], new[head:][::-1])
        middle = align(old[head : len(old) - tail], new[head : len(new) - tail]) if old and new else []
        self._blocks = [
            (0, 0, head),
            *((a + head, b + head, size) for a, b, size in middle),
            (len(old) - tail, len(new) - tail, tail),
        ]
        self._starts = [[block[side] for block in self._blocks] for side in (0, 1)]
        self.removed: set[int] = set()
        self.added: set[int] = set()
        # Lines that something was removed before, with nothing put in its place.
        self.gaps: set[int] = set()
        # Old lines that something was put before, with nothing removed.
        self.old_gaps: set[int] = set()
        for (a, b, size), (a_end, b_end, _) in pairwise(self._blocks):
            self.removed.update(range(a + size + 1, a_end + 1))
            self.added.update(range(b + size + 1, b_end + 1))
            if a + size < a_end and b + size == b_end:
                self.gaps.add(b_end + 1)
            elif a + size == a_end and b + size < b_end:
                self.old_gaps.add(a_end + 1)

    def forward(self, old_line: int) -> int | None:
        """Where an old line is now; None if it was edited or removed."""
        old, new, size = self._blocks[self.old_hunk(old_line)]
        return old_line - old + new if old_line <= old + size else None

    def old_hunk(self, line: int) -> int:
        """A number that the removed and the added lines of one change share."""
        return bisect_right(self._starts[0], line - 1) - 1

    def new_hunk(self, line: int) -> int:
        return bisect_right(self._starts[1], line - 1) - 1
