"""A whole screen from a view: one column in a narrow terminal, and a side bar in a wide one."""

from rich.text import Text

from lidar_watcher.dashboard import panels
from lidar_watcher.dashboard.error_list import error_pane
from lidar_watcher.dashboard.pages import page
from lidar_watcher.dashboard.pieces import beside, fit, text
from lidar_watcher.dashboard.view import ScreenState
from lidar_watcher.protocol.answers import Frame

_WIDE = 124
_GUTTER = 3


def draw(view: ScreenState, columns: int, rows: int, now: float) -> list[Text]:
    """`rows` lines of `columns` cells each."""
    width = max(1, columns - 2)
    wide = columns >= _WIDE and rows >= 24
    lines = [panels.header(view, width, now, sparkline=not wide)]
    if view.frame is not None:
        lines += panels.problems(view.frame, width, max(2, rows // 6))
        if rows >= 12 and not view.page:
            lines += panels.left_out(view, view.frame, width)
        if wide:
            lines.append(Text())
        height = rows - len(lines) - 1
        if view.page:
            lines += page(view, view.frame, width, height)
        else:
            lines += (_with_side_bar if wide else _stacked)(view, view.frame, width, height, now)
    lines += [Text()] * rows
    lines[max(1, rows - 1) :] = [panels.footer(view, width)]
    return [fit(text(" ", fit(line, width)), columns) for line in lines[:rows]]


def _stacked(view: ScreenState, frame: Frame, width: int, height: int, now: float) -> list[Text]:
    above = panels.checkers(frame, width, max(3, height // 6), now) if height >= 10 else []
    below: list[Text] = []
    if height >= 16 and frame["agents"]:
        below += panels.agents(view, width, max(2, height // 12), stacked=False)
    if height >= (18 if len(view.listed) < 3 else 28):
        # The errors have first claim on the room.
        below += panels.activity(frame, width, height // 10 if view.listed else height // 4)
    room = height - len(above) - len(below)
    return [*above, *error_pane(view, frame, width, room, roomy=room >= 28), *below]


def _with_side_bar(view: ScreenState, frame: Frame, width: int, height: int, now: float) -> list[Text]:
    side_width = min(72, width * 3 // 8)
    main_width = width - side_width - _GUTTER
    side: list[Text] = []
    for panel in (
        panels.checkers(frame, side_width, max(3, height // 3), now),
        panels.trend(frame, side_width, min(5, max(1, height // 8))),
        panels.agents(view, side_width, max(1, height // 14), stacked=True),
    ):
        side += [*panel, Text()] if panel else []
    side += panels.activity(frame, side_width, min(16, height - len(side) - 2), lines_each=2)
    main = error_pane(view, frame, main_width, height - 1, roomy=True)
    return beside([fit(line, main_width) for line in main], main_width + _GUTTER, side[:height])
