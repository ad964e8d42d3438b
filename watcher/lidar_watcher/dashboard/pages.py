"""What a key shows in place of the list: one error in full, what was told, what is unchecked, the keys."""

import os

from rich.text import Text

from lidar_engine.core.text import read_source
from lidar_watcher.dashboard import words
from lidar_watcher.dashboard.error_lines import colour_of, gutter, head, link, source
from lidar_watcher.dashboard.keys import HELP
from lidar_watcher.dashboard.pieces import FAINT, paragraph, rule, text
from lidar_watcher.dashboard.view import ScreenState
from lidar_watcher.protocol.answers import AgentRow, ErrorDetail, Frame
from lidar_watcher.protocol.formats import shown_source

_TITLES = {"details": "Details", "told": "Last told", "unchecked": "Not checked", "help": "Keys"}


def page(view: ScreenState, frame: Frame, width: int, height: int) -> list[Text]:
    if view.page == "details" and view.error:
        lines = _details(view, view.error, width, reach=max(2, min(6, height // 7)))
    elif view.page == "told":
        lines = [line for agent in view.agents() for line in (*_told(agent, width), Text())][:-1]
        lines = lines or [text(("No agent is connected.", FAINT))]
    elif view.page == "unchecked":
        lines = _unchecked(view, frame, width)
    else:
        lines = [text((f"{keys:<18}", "bold cyan"), does) for keys, does in HELP]
    room = view.page_height = max(1, height - 1)
    top = view.page_top = max(0, min(view.page_top, len(lines) - room))
    position = f"lines {top + 1:,}–{top + room:,} of {len(lines):,}" if len(lines) > room else ""
    return [rule(_TITLES[view.page or "help"], width, position), *lines[top : top + room]]


def _details(view: ScreenState, error: ErrorDetail, width: int, reach: int) -> list[Text]:
    old = view.selected >= view.opened
    lines = [head(error, view.root, width, old=old), *paragraph(error["message"], width, indent=2)]
    if excerpt := _flagged_lines(view.root, error, width, reach, colour_of(error, old=old)):
        lines += [Text(), *excerpt]
    facts = (
        []
        if old
        else [("Open for", ", ".join(error["agents"])), ("After editing", ", ".join(error["cause"]))]
    )
    if said := [line for name, fact in facts if fact for line in paragraph(f"{name} {fact}", width, FAINT)]:
        lines += [Text(), *said]
    path, _, number = error["related"].rpartition(":")
    if number.isdecimal():
        lines += [
            Text(),
            text(("It points to ", "bold"), link(error["related"], path, view.root, width - 13)),
        ]
        around = _around(view.root, path, int(number), reach // 2)
        for n, line in around.items():
            lines.append(text((gutter(n, max(around)), FAINT), (line, "" if n == int(number) else FAINT)))
    if error["fix"]:
        lines += [Text(), text(("To fix it, run this at the top of the project:", "bold"))]
        lines += paragraph(error["fix"], width, "cyan", indent=2)
    return lines


def _flagged_lines(root: str, error: ErrorDetail, width: int, reach: int, colour: str) -> list[Text]:
    around = _around(root, error["file"], error["line"], reach)
    if error["checker"] == "tests" and not error["hidden"]:
        error = error | {"source": around.get(error["line"], "")}
    if around.get(error["line"]) != error["source"]:
        # The file is no longer what was checked, so its lines would mislead.
        return [source(error, width, colour)] if error["source"].strip() else []
    return [
        source(error, width, colour, last_line=max(around))
        if number == error["line"]
        else text((gutter(number, max(around)), FAINT), (line, FAINT))
        for number, line in around.items()
    ]


def _around(root: str, path: str, line: int, reach: int) -> dict[int, str]:
    lines = (read_source(os.path.join(root, path)) or "").removesuffix("\n").split("\n")
    numbers = range(max(1, line - reach), min(len(lines), line + reach) + 1)
    return {number: shown_source(lines[number - 1]) for number in numbers} if line in numbers else {}


def _told(agent: AgentRow, width: int) -> list[Text]:
    who = (agent["label"], "bold")
    if (told := agent["told"]) is None:
        return [text(who, (" has been told nothing yet.", FAINT))]
    when = text(who, (f" · {told['occasion']} · {words.clock(told['time'])}", FAINT))
    return [when, *paragraph(told["text"], width, indent=2)]


def _unchecked(view: ScreenState, frame: Frame, width: int) -> list[Text]:
    lines: list[Text] = []
    if files := view.unchecked():
        lines.append(text(("Files that were changed, and that no checker read", "bold")))
        for row in files:
            whose = (f"  for {', '.join(row['agents'])}" if row["agents"] else "", FAINT)
            lines.append(text("  ", link(row["file"], row["file"], view.root, width - 2), whose))
    if frame["notRun"]:
        lines += [*[Text()] * bool(lines), text(("Checks of the project that are not run", "bold"))]
        for check in frame["notRun"]:
            lines.append(text("  ", check["name"], (f"  from {check['origin']}", FAINT)))
            lines += paragraph(check["advice"], width, FAINT, indent=4)
    return lines or [text(("No changed file is unchecked, and no check of the project is left out.", FAINT))]
