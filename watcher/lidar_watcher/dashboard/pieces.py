"""Lines of a known width. Outside text enters only through `text`, so it is never markup or an escape."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.style import Style
from rich.text import Text

from lidar_engine.core.text import printable

FAINT = "dim"
_LONGEST = 2000
_SPINNER = "◐◓◑◒"
_BLOCKS = " ▁▂▃▄▅▆▇█"


def text(*parts: str | tuple[str, str | Style] | Text) -> Text:
    line = Text()
    for part in parts:
        if isinstance(part, Text):
            line.append_text(part)
        else:
            words, style = (part, "") if isinstance(part, str) else part
            line.append(printable(words[:_LONGEST]), style)
    return line


def fit(line: Text, width: int) -> Text:
    """Cut with a mark, or padded, to exactly `width` cells."""
    if width < 1:
        return Text()
    fitted = line.copy()
    fitted.truncate(width, overflow="ellipsis", pad=True)
    return fitted


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` against the right edge, if both fit."""
    gap = width - left.cell_len - right.cell_len
    return text(left, " " * gap, right) if gap >= 2 else left


def beside(left: Sequence[Text], left_width: int, right: Sequence[Text]) -> list[Text]:
    return [text(fit(one, left_width), other) for one, other in zip_longest(left, right, fillvalue=Text())]


def rule(title: str, width: int, aside: str = "") -> Text:
    right = f" {aside}" if aside and cell_len(title + aside) + 6 <= width else ""
    dashes = "─" * (width - cell_len(title + right) - 1)
    return text((title, "bold"), " ", (dashes, FAINT), (right, FAINT))


def tail(words: str, width: int) -> str:
    """The end of a path, which says more than its start."""
    shown = printable(words)
    if cell_len(shown) <= width:
        return shown
    shown = shown[-max(width, 1) :]
    while shown and cell_len(shown) >= width:
        shown = shown[1:]
    return f"…{shown}"


def distinct_labels(names: Sequence[str], width: int) -> list[str]:
    """Shortens each name to `width` cells, cutting it where that keeps different names apart."""
    usual_head = width // 3
    for head in sorted(range(1, width), key=lambda head: abs(head - usual_head)):
        labels = [_without_middle(name, head, width) for name in names]
        if len(set(labels)) == len(set(names)):
            return labels
    # They differ only deep in their middles.
    labels = []
    for number, name in enumerate(names, 1):
        suffix = f" ({number})"
        labels.append(_without_middle(name, usual_head, width - len(suffix)) + suffix)
    return labels


def _without_middle(name: str, head: int, width: int) -> str:
    shown = printable(name)
    if cell_len(shown) <= width:
        return shown
    return set_cell_size(shown, head) + tail(shown, width - head)


def wrap(words: str, width: int, most: int) -> list[str]:
    """At most `most` lines. The last holds all that is left, for `fit` to cut."""
    rest = printable(words[: most * (width + 1) + _LONGEST])
    lines: list[str] = []
    while len(lines) < most - 1 and cell_len(rest[: 2 * width]) > width > 1:
        full = chop_cells(rest[: width + 1], width)[0]
        space = rest.rfind(" ", len(full) // 2, len(full) + 1)
        lines.append(rest[:space] if space > 0 else full)
        rest = rest[len(lines[-1]) :].lstrip()
    return [*lines, rest]


def paragraph(words: str, width: int, style: str = "", indent: int = 0) -> list[Text]:
    """All of `words`, however many lines that takes."""
    parts = (part for line in words.split("\n") for part in wrap(line, width - indent, len(line) + 1))
    return [text(" " * indent, (part, style)) for part in parts]


def spinner(now: float) -> str:
    return _SPINNER[int(now * 5) % len(_SPINNER)]


def bars(counts: Sequence[int], height: int, thickness: int = 1) -> list[Text]:
    """A bar for each round: red where it rose, green where it fell or was zero."""
    most = max([*counts, 1])
    rows = [Text() for _ in range(height)]
    for before, count in zip([*counts[:1], *counts], counts, strict=False):
        # The lowest step is for zero alone, so that one error shows beside a thousand.
        eighths = 2 + round((height * 8 - 2) * count / most) if count else 1
        colour = "green" if count < before or not count else "red" if count > before else "yellow"
        for level, row in enumerate(reversed(rows)):
            block = _BLOCKS[max(0, min(8, eighths - level * 8))]
            row.append(block * thickness + " " * (thickness > 1), colour)
    return rows
