"""The demo's exchanges: as plain lines, and as a pane beside the dashboard."""

import json
from collections.abc import Sequence

from rich.text import Text

from lidar_engine.report.entries import CHARACTERS_PER_TOKEN
from lidar_watcher.dashboard import layout, words
from lidar_watcher.dashboard.pieces import FAINT, beside, fit, paragraph, rule, text
from lidar_watcher.dashboard.view import ScreenState
from lidar_watcher.demo.agent import Exchange
from lidar_watcher.demo.shop import EDITS

OPENING = "A scripted agent edits a temporary project. The daemon and checks are real."
_WIDE = 132
_NEXT = """\
Next, in a project of your own:
  lidar-harness watch                  follow its errors on the dashboard
  lidar-harness install claude --user  tell your agent of each new error
  lidar-harness trust .                let that install check the project"""


def plain_lines(number: int, exchange: Exchange) -> list[str]:
    told = [f"     {line}" for line, _ in _told(exchange)]
    return ["", f"{number}. {exchange.story}", f"   {_cost(exchange)}", *told]


def closing(exchanges: Sequence[Exchange]) -> str:
    edits = [exchange for exchange in exchanges if exchange.pasted_tokens]
    read, pasted = sum(each.tokens for each in edits), sum(each.pasted_tokens for each in edits)
    return f"""\
After its {len(edits)} edits the agent read {read} tokens of JSON. ruff and ty print {pasted}.
A token is counted as {CHARACTERS_PER_TOKEN} characters, and times run from save to answer.

{_NEXT}"""


def draw(exchanges: Sequence[Exchange], view: ScreenState, columns: int, rows: int, now: float) -> list[Text]:
    """The pane goes to the right of the dashboard, or below it where the terminal is narrow."""
    if columns >= _WIDE:
        width = min(64, columns * 2 // 5)
        pane = [Text(), *_pane(exchanges, width - 1, rows - 1)]
        lines = beside(layout.draw(view, columns - width - 1, rows, now), columns - width, pane)
    else:
        height = rows * 2 // 5
        *above, footer = layout.draw(view, columns, rows - height, now)
        lines = [*above, *(text(" ", line) for line in _pane(exchanges, columns - 2, height)), footer]
    return [fit(line, columns) for line in lines[:rows]]


def _pane(exchanges: Sequence[Exchange], width: int, height: int) -> list[Text]:
    """Exactly `height` lines, with as many of the latest exchanges as fit."""
    lines: list[Text] = [] if exchanges else paragraph(OPENING, width, FAINT)
    for number, exchange in reversed(list(enumerate(exchanges, 1))):
        story = paragraph(exchange.story, width - 3, "bold")
        block = beside([text((f"{number}.", "bold"))], 3, story)
        block += paragraph(_cost(exchange), width, "cyan", indent=3)
        for line, style in _told(exchange):
            block += (
                [fit(text("   ", (line, style)), width)]
                if style == FAINT
                else paragraph(line, width, style, indent=3)
            )
        if lines and len(block) + len(lines) + 1 >= height:
            break
        lines = [*block, *[Text()] * bool(lines), *lines]
    if len(lines) >= height > 2:
        lines[height - 2 :] = [text((f"   and {len(lines) - height + 2} more lines", FAINT))]
    step = f"step {len(exchanges)} of {len(EDITS) + 1}" if exchanges else ""
    return [rule("What the agent is told", width, step), *lines, *[Text()] * height][:height]


def _cost(exchange: Exchange) -> str:
    instead = f" in place of {exchange.pasted_tokens}" if exchange.pasted_tokens else ""
    time = words.duration(exchange.seconds)
    return f"{exchange.tool}, {time}, {exchange.tokens} tokens{instead}:"


def _told(exchange: Exchange) -> list[tuple[str, str]]:
    """The answer's sentence and its errors, each with a style."""
    answer = json.loads(exchange.answer)
    if "converged" not in answer:
        lines = [(answer["message"], "")]
    elif answer["converged"]:
        lines = [(f"Converged: {answer['message']}", "green")]
    else:
        lines = [(f"Not converged: {answer['message']}", "")]
    lines += [(error, "red") for error in answer.get("newErrors", ())]
    return lines + [(error, FAINT) for error in answer.get("baselineErrors", ())]
