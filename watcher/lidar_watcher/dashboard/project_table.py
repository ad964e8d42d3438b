"""The lines of `watch --all`."""

import os
from collections.abc import Sequence

from rich.text import Text

from lidar_engine.core.paths import relative_within
from lidar_engine.core.text import plural, some_of
from lidar_watcher.dashboard.pieces import FAINT, fit, spread, tail, text
from lidar_watcher.dashboard.projects import ProjectRow

NO_DAEMONS = "No daemon is running. One starts with an agent's session, or with `lidar-harness watch`."
_HEADINGS = ("Project", "Branch", "Agents", "Open", "Now", "Memory")
_KEYS = "↑ ↓ select   Enter open   q quit"
_GAP = 2
_LINES_AROUND = 4


def cells(row: ProjectRow) -> tuple[str, ...]:
    inside = relative_within(row.root, os.path.expanduser("~"))
    place, known = f"~/{inside}" if inside else row.root, row.overview
    agents = some_of(known["agents"], 2) if known and known["agents"] else "–"
    count = f"{known['openCount']:,}" if known and known["agents"] else "–"
    memory = "–" if row.memory_mb is None else f"{row.memory_mb:,} MB"
    return place, row.branch or "–", agents, count, _doing(row), memory


def draw(rows: Sequence[ProjectRow] | None, selected: int, width: int, height: int) -> list[Text]:
    """`rows` is None until the daemons have been asked."""
    title = text(("lidar-harness", "bold"), "  all projects")
    lines = [spread(title, text((_summary(rows or ()), FAINT)), width), Text()]
    if rows:
        table = [_HEADINGS, *map(cells, rows)]
        widths = _widths(table, width - 2)
        lines.append(text("  ", _line(_HEADINGS, widths, [FAINT] * len(widths))))
        room = max(1, height - _LINES_AROUND)
        first = max(0, selected - room + 1)
        for number, row in list(enumerate(rows))[first : first + room]:
            mark = ("▸ ", "bold") if number == selected else "  "
            lines.append(text(mark, _line(table[number + 1], widths, _styles(row))))
    elif rows is not None:
        lines.append(text(NO_DAEMONS))
    lines += [Text()] * (height - 1 - len(lines))
    return [fit(line, width) for line in (*lines[: height - 1], text((_KEYS, FAINT)))]


def _doing(row: ProjectRow) -> str:
    parts = [row.trouble] if row.trouble else []
    if row.overview is None:
        return row.trouble or ("no daemon" if row.memory_mb is None else "an older daemon")
    if running := row.overview["running"]:
        parts.append(f"running {some_of(running, 2)}")
    if queued := row.overview["queued"]:
        parts.append(f"queued {some_of(queued, 2)}")
    return "; ".join(parts) or "idle"


def _summary(rows: Sequence[ProjectRow]) -> str:
    agents = sum(len(row.overview["agents"]) for row in rows if row.overview)
    return f"{plural(agents, 'agent')} · {sum(row.memory_mb or 0 for row in rows):,} MB"


def _styles(row: ProjectRow) -> list[str]:
    if row.memory_mb is None and not row.trouble:
        return [FAINT] * len(_HEADINGS)
    has_errors = bool(row.overview and row.overview["openCount"])
    return ["bold", "", "", "bold red" if has_errors else "", "red" if row.trouble else "", FAINT]


def _widths(table: Sequence[Sequence[str]], room: int) -> list[int]:
    """The widest column gives way first."""
    widths = [
        min(room, max(text(line[column]).cell_len for line in table)) for column in range(len(_HEADINGS))
    ]
    while sum(widths) + _GAP * (len(widths) - 1) > room and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    return widths


def _line(words: Sequence[str], widths: Sequence[int], styles: Sequence[str]) -> Text:
    line = Text()
    for heading, cell, width, style in zip(_HEADINGS, words, widths, styles, strict=True):
        if heading == "Project":
            cell = tail(cell, width)
        elif heading in ("Open", "Memory"):
            cell = cell.rjust(width)
        line = text(line, " " * _GAP if line else "", fit(text((cell, style)), width))
    return line
