"""The scrolling list of errors. Only those on screen are ever laid out."""

from functools import cache

from rich.text import Text

from lidar_watcher.dashboard.error_lines import entry, link
from lidar_watcher.dashboard.pieces import FAINT, rule, text
from lidar_watcher.dashboard.view import ScreenState
from lidar_watcher.protocol.answers import Frame
from lidar_watcher.protocol.formats import place

_MANY = 15


def error_pane(view: ScreenState, frame: Frame, width: int, height: int, roomy: bool) -> list[Text]:
    """Exactly `height` lines: open errors, then the just fixed, then the baseline or its fold."""
    below = _just_fixed(view, width, min(8, height // 4))
    if frame["baselineCount"] and not (view.lists_baseline and frame["baseline"]):
        below.append(text((f"▸ {frame['baselineCount']:,} in the baseline (b lists them)", FAINT)))
    above = [_digest(view, frame), *[Text()] * roomy] if view.opened > _MANY else []
    room = max(1, height - 1 - len(above) - len(below))
    body = _window(view, width, room, roomy) if view.listed else _empty(view, frame, room)
    is_baseline = bool(view.listed) and view.top >= view.opened
    title = "Baseline" if is_baseline else f"Open for {view.agent}" if view.agent else "Open"
    title += f" · /{view.filter}" * bool(view.filter)
    position = f"{view.selected + 1:,} of {len(view.listed):,}" if len(view.listed) > 1 else ""
    lines = [rule(title, width, position), *([Text()] * len(above) if is_baseline else above), *body]
    gap = [Text()] if len(lines) + len(below) < height else []
    return [*lines, *gap, *below, *[Text()] * height][:height]


def _window(view: ScreenState, width: int, room: int, roomy: bool) -> list[Text]:
    @cache
    def entry_at(index: int) -> list[Text]:
        old, selected = index >= view.opened, index == view.selected
        return entry(view.listed[index], view.root, width, old=old, selected=selected, most=4 if roomy else 2)

    def lines_of(index: int, first: bool) -> list[Text]:
        if first:
            return [*entry_at(index)]
        heading = [rule("Baseline", width)] if index == view.opened else []
        return [Text()] * roomy + heading + entry_at(index)

    def least_top(showing: int) -> int:
        top, used = showing, 0
        while top > 0:
            used += len(lines_of(top, False))
            if used + len(lines_of(top - 1, True)) > room:
                break
            top -= 1
        return top

    # The selected error is on screen, and scrolling stops where the last one is.
    view.top = max(least_top(view.selected), min(view.top, view.selected, least_top(len(view.listed) - 1)))
    body, view.fitting = lines_of(view.top, True), 1
    for index in range(view.top + 1, len(view.listed)):
        body += lines_of(index, False)
        if len(body) > room:
            break
        view.fitting += 1
    return body[:room]


def _just_fixed(view: ScreenState, width: int, most: int) -> list[Text]:
    errors = [error for error, _ in view.fixed[: max(1, most)]]
    lines = [
        text(
            ("✓ fixed ", "green"),
            link(place(e), e["file"], view.root, width // 2),
            (f" {e['code']} {e['message']}", FAINT),
        )
        for e in errors
    ]
    if len(view.fixed) > len(errors):
        more = "" if len(errors) == 1 else " more"
        lines[-1] = text((f"✓ fixed {len(view.fixed) - len(errors) + 1:,}{more}", "green"))
    return lines


def _digest(view: ScreenState, frame: Frame) -> Text:
    cut = f"the first {view.opened:,}, " if frame["openCount"] > len(frame["open"]) else ""
    codes = " · ".join(f"{count:,} × {code}" for code, count in view.codes)
    files = "one file" if view.files == 1 else f"{view.files:,} files"
    return text((f"{cut}in {files}: ", FAINT), codes)


def _empty(view: ScreenState, frame: Frame, room: int) -> list[Text]:
    if view.filter:
        message = text(("Nothing matches. Esc drops the filter.", FAINT))
    elif frame["headline"] == "converged":
        message = text(("✓ No new errors.", "green"))
    elif frame["headline"] == "checking":
        message = text(("None so far; still checking.", FAINT))
    elif view.agent and frame["headline"] == "open":
        message = text((f"None is listed for {view.agent}. Esc shows the others.", FAINT))
    elif not frame["checkers"]:
        message = text(("Nothing is being checked; `lidar-harness doctor` says why.", "yellow"))
    else:
        message = text(("None known, but the problem above may hide some.", "yellow"))
    return [Text(), message][-room:]
