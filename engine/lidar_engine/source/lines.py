"""Where the lines of one text are in another."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache

from rapidfuzz.distance import Indel

# A run of equal items: its start in the old sequence, its start in the new one, its length.
Block = tuple[int, int, int]

# What formatters add, drop or exchange.
_LAYOUT = str.maketrans("", "", " \t\f\v\r\xa0'\"`;,()|\\")
# An exact diff takes time in proportion to the product of the lengths.
_MAX_EXACT_CELLS = 25_000_000
_WINDOW = 2_000
_MARGIN = 100
# An edited copy of a line: how many lines away it is sought, and how much of it must be the same.
_NEAR = 20
_ALIKE = 0.7
# Its surroundings: how many lines count, and by how many characters they must agree further than a twin's.
_NEIGHBOURS = 4
_CLEAR_LEAD = 8
_PADDING = "\n" * 2 * _CLEAR_LEAD


def squeeze(text: str) -> str:
    """Without spacing, quoting and the punctuation that formatters change. Newlines stay."""
    return text.translate(_LAYOUT)


def follow_line(old_text: str, new_text: str, line: int) -> int | None:
    """Where an old line is now, spacing and quoting aside; None if it was edited or removed.

    Lines start at 1. Asking about many lines of the same two texts costs one diff.
    """
    if old_text == new_text:
        return line
    lines = _line_map(old_text, new_text)
    return lines.follow(line) or lines.moved(line)


@lru_cache(maxsize=8)
def _line_map(old_text: str, new_text: str) -> "LineMap":
    return LineMap(old_text.split("\n"), new_text.split("\n"))


class LineMap:
    """A diff of two lists of lines that ignores layout. Lines start at 1."""

    def __init__(self, old: list[str], new: list[str], flagged: Iterable[int] = ()) -> None:
        """`flagged` old lines have errors, and must not lead the diff to a twin: their neighbours decide."""
        # Untouched ends come first and are compared exactly: a twin differs in indentation at most.
        head, tail = _common_ends(old, new)
        self._head = head
        self._old = _squeezed(old[head : len(old) - tail])
        self._new = _squeezed(new[head : len(new) - tail])
        indexes = {line - 1 - head for line in flagged if head < line <= len(old) - tail}
        weak = {self._old[index] for index in indexes}
        blocks = align(self._old, self._new, weak)
        if misled := self._edited_beside_a_twin(blocks, indexes):
            masked = ["\n" if index in misled else line for index, line in enumerate(self._old)]
            blocks = align(masked, self._new, weak)
        middle = [(a + head, b + head, size) for a, b, size in blocks]
        # The first and the last block may be empty, so every changed line lies between two blocks.
        self.blocks = [(0, 0, head), *middle, (len(old) - tail, len(new) - tail, tail)]
        self._starts = [block[0] for block in self.blocks]

    def follow(self, line: int) -> int | None:
        if line < 1:
            return None
        old, new, size = self.blocks[bisect_right(self._starts, line - 1) - 1]
        return line - old + new if line <= old + size else None

    def hunk(self, line: int) -> tuple[range, range]:
        """The old and the new line indexes of the change that holds `line`, which `follow` did not find."""
        index = bisect_right(self._borders, line - 1, key=lambda block: block[0])
        (old, new, size), (old_end, new_end, _) = self._borders[index - 1 : index + 1]
        return range(old + size, old_end), range(new + size, new_end)

    def moved(self, line: int) -> int | None:
        """For a line that left its place: where it went, if no other changed line looks like it."""
        index = self._moves.get(line - 1 - self._head)
        return None if index is None else index + self._head + 1

    def is_written(self, new_line: int) -> bool:
        """Whether the new text has more lines like this one than the old, so that it was not just moved."""
        index = new_line - 1 - self._head
        return 0 <= index < len(self._new) and self._new[index] in self._surplus

    def _edited_beside_a_twin(self, blocks: list[Block], flagged: Collection[int]) -> set[int]:
        """Flagged lines that the diff led to an equal line, though an edited copy has their neighbours."""
        # Inside a run, a line has kept its neighbours.
        edges = {
            (a + step, b + step)
            for a, b, size in blocks
            for step in (0, 1, size - 2, size - 1)
            if 0 <= step < size
        }
        misled = set()
        for was, now in edges:
            if was not in flagged:
                continue
            line = self._old[was]
            if any(
                self._new[index] != line
                and self._new[index] in self._surplus
                and Indel.normalized_similarity(line, self._new[index]) >= _ALIKE
                and self._fits_better(was, index, now)
                for index in range(max(now - _NEAR, 0), min(now + _NEAR, len(self._new)))
            ):
                misled.add(was)
        return misled

    def _fits_better(self, old: int, copy: int, twin: int) -> bool:
        """An old neighbour must lie between the two: a look-alike put in beside a line has the other one."""
        before, after = _around(self._old, old)
        with_copy, with_twin = (
            (common_start(before[::-1], above[::-1]), common_start(after, below))
            for above, below in (_around(self._new, copy, without=twin), _around(self._new, twin))
        )
        leads = with_copy[0] - with_twin[0], with_copy[1] - with_twin[1]
        return min(leads) >= 0 and leads[copy < twin] > _CLEAR_LEAD

    @cached_property
    def _borders(self) -> list[Block]:
        """Blank lines and lone braces pair up by chance, so a change runs on through them."""
        first, *middle, last = self.blocks
        runs = (
            (block, self._old[block[0] - self._head : block[0] - self._head + block[2]]) for block in middle
        )
        return [first, *(block for block, lines in runs if any(line.strip("{}[]:") for line in lines)), last]

    @cached_property
    def _moves(self) -> dict[int, int]:
        return dict(_unique_pairs(self._old, self._new))

    @cached_property
    def _surplus(self) -> Counter[str]:
        return Counter(self._new) - Counter(self._old)


def align(old: Sequence[str], new: Sequence[str], weak: Collection[str] = ()) -> list[Block]:
    """The runs that two sequences share, in order.

    Items that occur once in each are pinned first, as in a patience diff. That keeps look-alikes with
    their own neighbours, and leaves only short stretches for the exact diff. `weak` items are pinned last.
    """
    blocks: list[Block] = []

    def add(a: int, b: int, size: int) -> None:
        if blocks and (last := blocks[-1])[0] + last[2] == a and last[1] + last[2] == b:
            blocks[-1] = (last[0], last[1], last[2] + size)
        elif size:
            blocks.append((a, b, size))

    if old == new:
        return [(0, 0, len(old))] if old else []
    a = b = 0
    pins = _longest_rising([pair for pair in _unique_pairs(old, new) if old[pair[0]] not in weak])
    between = align if weak else _exact
    for pin_a, pin_b in (*pins, (len(old), len(new))):
        if a < pin_a and b < pin_b:
            for in_a, in_b, size in between(old[a:pin_a], new[b:pin_b]):
                add(a + in_a, b + in_b, size)
        if pin_a < len(old):
            add(pin_a, pin_b, 1)
        a, b = pin_a + 1, pin_b + 1
    return blocks


def _exact(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    if old == new:
        return [(0, 0, len(old))]
    ids: dict[str, int] = {}
    left, right = ([ids.setdefault(item, len(ids)) for item in side] for side in (old, new))
    blocks: list[Block] = []
    a = b = 0
    while (len(left) - a) * (len(right) - b) > _MAX_EXACT_CELLS:
        # Long and repetitive: a window at a time, trusting only the first half of each.
        found = _shared(left[a : a + _WINDOW], right[b : b + _WINDOW])
        kept = [block for block in found if block[0] < _WINDOW // 2]
        blocks += [(a + in_a, b + in_b, size) for in_a, in_b, size in kept]
        in_a, in_b, size = kept[-1] if kept else (_WINDOW // 2, _WINDOW // 2, 0)
        a, b = min(a + max(in_a + size, _WINDOW // 4), len(left)), min(b + in_b + size, len(right))
    return blocks + [(a + in_a, b + in_b, size) for in_a, in_b, size in _shared(left[a:], right[b:])]


def _shared(old: list[int], new: list[int]) -> list[Block]:
    steps = Indel.opcodes(old, new)
    return [(s.src_start, s.dest_start, s.src_end - s.src_start) for s in steps if s.tag == "equal"]


def _unique_pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    in_old, in_new = Counter(old), Counter(new)
    places = {item: index for index, item in enumerate(new) if in_new[item] == 1}
    return [(i, places[item]) for i, item in enumerate(old) if item and item in places and in_old[item] == 1]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that keep their order on both sides."""
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]


def _common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    if head + tail < min(len(old), len(new)):
        # After several changes, the end of an added function would pass for the end of the one above it.
        tail = max(tail - _MARGIN, 0)
    return head, tail


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    """How many leading items are equal."""
    low, high = 0, min(len(old), len(new))
    while low < high:  # slices compare much faster than a loop over items
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _around(lines: list[str], index: int, without: int = -1) -> tuple[str, str]:
    """The text on each side of a line. Padded, so that reaching an end together counts as agreement."""
    above = [n for n in range(max(index - _NEIGHBOURS - 1, 0), index) if n != without][-_NEIGHBOURS:]
    below = [n for n in range(index + 1, len(lines))[: _NEIGHBOURS + 1] if n != without][:_NEIGHBOURS]
    return _PADDING + "".join(lines[n] for n in above), "".join(lines[n] for n in below) + _PADDING


def _squeezed(lines: list[str]) -> list[str]:
    return squeeze("\n".join(lines)).split("\n") if lines else []
