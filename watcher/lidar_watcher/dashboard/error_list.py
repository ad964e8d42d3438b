"""The scrolling list of errors. Only those on screen are ever laid out."""

import os
import re
from urllib.parse import quote

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from lidar_engine.core.text import printable
from lidar_watcher.dashboard.pieces import FAINT, rule, spread, tail, text, wrap
from lidar_watcher.dashboard.view import ScreenState
from lidar_watcher.protocol.answers import ErrorDetail, Frame
from lidar_watcher.protocol.formats import place

_MANY = 15
_TOKEN = re.compile(r"[\w$]+|\S")


def error_pane(view: ScreenState, frame: Frame, width: int, height: int, roomy: bool) -> list[Text]:
    """Exactly `height` lines: open errors, then the just fixed, then the baseline or its fold."""
    below = _just_fixed(view, width, min(8, height // 4))
    if frame["baselineCount"] and not (view.show_baseline and frame["baseline"]):
        below.append(text((f"▸ {frame['baselineCount']:,} in the baseline (b lists them)", FAINT)))
    above = [_digest(view, frame), *[Text()] * roomy] if len(frame["open"]) > _MANY else []
    room = max(1, height - 1 - len(above) - len(below))
    listed = view.listed()
    body = _window(view, listed, len(frame["open"]), width, room, roomy) if listed else _empty(frame, room)
    position = f"{view.top + 1:,}–{view.top + view.page:,} of {len(listed):,}"
    title = "Baseline" if listed and view.top >= len(frame["open"]) else "Open"
    heading = rule(title, width, position if len(listed) > view.page else "")
    lines = [heading, *(above if title == "Open" else [Text()] * len(above)), *body]
    gap = [Text()] if len(lines) + len(below) < height else []
    return [*lines, *gap, *below, *[Text()] * height][:height]


def _window(
    view: ScreenState, listed: list[ErrorDetail], opened: int, width: int, room: int, roomy: bool
) -> list[Text]:
    def entry(index: int, first: bool) -> list[Text]:
        lines = _entry(listed[index], view.root, width, old=index >= opened, most=4 if roomy else 2)
        if index == opened and not first:
            lines.insert(0, rule("Baseline", width))
        return [Text(), *lines] if roomy and not first else lines

    # Scrolling stops where the last error is on screen.
    last_top, used = len(listed) - 1, 0
    while last_top > 0:
        used += len(entry(last_top, False))
        if used + len(entry(last_top - 1, True)) > room:
            break
        last_top -= 1
    view.top = min(view.top, last_top)
    body, view.page = entry(view.top, True), 1
    for index in range(view.top + 1, len(listed)):
        body += entry(index, False)
        if len(body) > room:
            break
        view.page += 1
    return body[:room]


def _entry(error: ErrorDetail, root: str, width: int, *, old: bool, most: int) -> list[Text]:
    warning = error["severity"] == "warning"
    colour = "" if old else "yellow" if warning else "red"
    mark = "·" if old else "▲" if warning else "✗"
    tags = [tag for tag, applies in (("warning", warning), ("hidden", error["hidden"])) if applies]
    if error["checker"] != error["code"]:
        tags.insert(0, error["checker"])
    label = text(" ", (error["code"], colour), ("".join(f" · {tag}" for tag in tags), FAINT))
    link = _link(error, root, max(width // 2, width - 2 - label.cell_len), "" if old else "bold")
    head = text((mark, colour), " ", link, label)
    lines = [head]
    if error["cause"] and not old:
        others = f" +{len(error['cause']) - 1}" if len(error["cause"]) > 1 else ""
        edited = "this file" if error["cause"][0] == error["file"] else tail(error["cause"][0], width // 2)
        cause = text(("after editing ", FAINT), (edited + others, FAINT if edited == "this file" else "cyan"))
        if head.cell_len + cause.cell_len + 2 <= width:
            lines = [spread(head, cause, width)]
        else:
            lines.append(text("  ", cause))
    lines[1:1] = [text("  ", line) for line in wrap(error["message"], width - 2, most)]
    if error["source"].strip():
        lines.append(_source(error, width, colour))
    return lines


def _link(error: ErrorDetail, root: str, width: int, style: str) -> Text:
    target = "file://" + quote(os.fsencode(os.path.normpath(os.path.join(root, error["file"]))))
    return text((tail(place(error), width), Style.parse(style or "none") + Style(link=target)))


def _source(error: ErrorDetail, width: int, colour: str) -> Text:
    """The flagged line with its token underlined, moved left as far as it takes to show that token."""
    gutter = f"  {error['line']:>3} │ "
    room = max(2, width - len(gutter))
    at = max(0, error["column"] - 1)
    before = printable(error["source"][:at]).lstrip()
    rest = printable(error["source"][at : at + width])
    token = found[0] if (found := _TOKEN.match(rest)) else ""
    if cell_len(before + token) >= room:
        before = tail(before, room // 2)
    return text((gutter, FAINT), before, (token, f"underline {colour}"), rest[len(token) :].rstrip())


def _just_fixed(view: ScreenState, width: int, most: int) -> list[Text]:
    errors = [error for error, _ in view.fixed[: max(1, most)]]
    lines = [
        text(
            ("✓ fixed ", "green"),
            _link(e, view.root, width // 2, ""),
            (f" {e['code']} {e['message']}", FAINT),
        )
        for e in errors
    ]
    if len(view.fixed) > len(errors):
        more = "" if len(errors) == 1 else " more"
        lines[-1] = text((f"✓ fixed {len(view.fixed) - len(errors) + 1:,}{more}", "green"))
    return lines


def _digest(view: ScreenState, frame: Frame) -> Text:
    cut = f"the first {len(frame['open']):,}, " if frame["openCount"] > len(frame["open"]) else ""
    codes = " · ".join(f"{count:,} × {code}" for code, count in view.codes)
    files = "one file" if view.files == 1 else f"{view.files:,} files"
    return text((f"{cut}in {files}: ", FAINT), codes)


def _empty(frame: Frame, room: int) -> list[Text]:
    if frame["headline"] == "converged":
        message = text(("✓ No new errors.", "green"))
    elif frame["headline"] == "checking":
        message = text(("None so far; still checking.", FAINT))
    elif not frame["checkers"]:
        message = text(("Nothing is being checked; `lidar-harness doctor` says why.", "yellow"))
    else:
        message = text(("None known, but the problem above may hide some.", "yellow"))
    return [Text(), message][-room:]
