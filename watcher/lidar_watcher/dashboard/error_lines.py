"""One error as lines on the screen."""

import os
import re
from urllib.parse import quote

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from lidar_engine.core.text import printable, some_of
from lidar_watcher.dashboard.pieces import FAINT, spread, tail, text, wrap
from lidar_watcher.protocol.answers import ErrorDetail
from lidar_watcher.protocol.formats import place

_TOKEN = re.compile(r"[\w$]+|\S")


def entry(error: ErrorDetail, root: str, width: int, *, old: bool, selected: bool, most: int) -> list[Text]:
    """`most` bounds the lines of its message."""
    first = head(error, root, width, old=old, selected=selected)
    lines = [text("  ", line) for line in wrap(error["message"], width - 2, most)]
    if not old and (origin := _origin(error, width)):
        if first.cell_len + origin.cell_len + 2 <= width:
            first = spread(first, origin, width)
        else:
            lines.append(text("  ", origin))
    if error["source"].strip():
        lines.append(source(error, width, colour_of(error, old=old)))
    return [first, *lines]


def colour_of(error: ErrorDetail, *, old: bool) -> str:
    return "" if old else "yellow" if error["severity"] == "warning" else "red"


def head(error: ErrorDetail, root: str, width: int, *, old: bool, selected: bool = False) -> Text:
    warning, colour = error["severity"] == "warning", colour_of(error, old=old)
    hidden = "files changed since" if error["checker"] == "tests" else "hidden"
    tags = [error["checker"]] * (error["checker"] != error["code"]) + ["warning"] * warning
    tags += [hidden] * error["hidden"]
    label = text(" ", (error["code"], colour), ("".join(f" · {tag}" for tag in tags), FAINT))
    style = " ".join(["bold"] * (not old) + ["reverse"] * selected)
    where = link(place(error), error["file"], root, max(width // 2, width - 2 - label.cell_len), style)
    return text(("·" if old else "▲" if warning else "✗", colour), " ", where, label)


def link(words: str, path: str, root: str, width: int, style: str = "") -> Text:
    target = "file://" + quote(os.fsencode(os.path.normpath(os.path.join(root, path))))
    return text((tail(words, width), Style.parse(style or "none") + Style(link=target)))


def gutter(line: int, last_line: int) -> str:
    return f"  {line:>{max(3, len(str(last_line)))}} │ "


def source(error: ErrorDetail, width: int, colour: str, *, last_line: int = 0) -> Text:
    """The flagged line with its token underlined, moved left as far as it takes to show that token.

    In an excerpt that ends at `last_line`, it keeps its indent and its number stands out.
    """
    number = gutter(error["line"], last_line)
    room = max(2, width - len(number))
    at = max(0, error["column"] - 1)
    before = printable(error["source"][:at])
    before = before if last_line else before.lstrip()
    rest = printable(error["source"][at : at + width])
    token = found[0] if error["column"] and (found := _TOKEN.match(rest)) else ""
    if cell_len(before + token) >= room:
        before = tail(before, room // 2)
    marked = (token, f"underline {colour}")
    return text(
        (number, f"bold {colour}" if last_line else FAINT), before, marked, rest[len(token) :].rstrip()
    )


def _origin(error: ErrorDetail, width: int) -> Text:
    """Whose it is, and the edit that it followed."""
    parts: list[Text] = []
    if error["agents"]:
        parts.append(text(("for ", FAINT), (some_of(error["agents"], 2), "magenta")))
    if causes := error["cause"]:
        others = f" +{len(causes) - 1}" if len(causes) > 1 else ""
        edited = "this file" if causes[0] == error["file"] else tail(causes[0], width // 2)
        parts.append(
            text(("after editing ", FAINT), (edited + others, FAINT if edited == "this file" else "cyan"))
        )
    return text((", ", FAINT)).join(parts)
