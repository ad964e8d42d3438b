"""The parts around the error list. Each gives lines for a width, and no more than it is allowed."""

import os

from rich.cells import cell_len
from rich.text import Text

from lidar_engine.core.text import plural
from lidar_watcher.dashboard import words
from lidar_watcher.dashboard.pieces import FAINT, bars, fit, rule, spinner, spread, tail, text, wrap
from lidar_watcher.dashboard.view import ScreenState
from lidar_watcher.protocol.answers import AgentRow, CheckerDetail, Frame

_BADGES = {
    "converged": ("✓", "green"),
    "open": ("✗", "red"),
    "checking": ("", "blue"),
    "failed": ("!", "magenta"),
    "unchecked": ("?", "yellow"),
}
_STATES = {
    "failed": ("!", "magenta"),
    "partial": ("▲", "yellow"),
    "running": ("", "blue"),
    "ok": ("✓", "green"),
}
_REASON_CELLS = 30
_KEYS = (("↑↓", "scroll"), ("b", "baseline"), ("r", "recheck cold"), ("R", "reset"), ("q", "quit"))


def header(view: ScreenState, width: int, now: float, *, sparkline: bool) -> Text:
    project = (tail(os.path.basename(view.root), width // 4), "bold")
    frame = view.frame
    if frame is None or not view.connected:
        doing, aside = ("reconnecting", "  what is shown may be out of date") if frame else ("starting", "")
        return text((f" {spinner(now)} {doing} ", "bold reverse yellow"), " ", project, (aside, FAINT))
    mark, colour = _BADGES[frame["headline"]]
    badge = (f" {mark or spinner(now)} {words.headline(frame)} ", f"bold reverse {colour}")
    sparkline = sparkline and len(frame["history"]) > 1
    left = text(badge, " ", project)
    for fact in _facts(frame):
        if left.cell_len + 3 + fact.cell_len <= width - 12 * sparkline:
            left = text(left, (" · ", FAINT), fact)
    rounds = min(24, width - left.cell_len - 2)
    if not sparkline or rounds < 4:
        return left
    return spread(left, bars(frame["history"][-rounds:], 1)[0], width)


def _facts(frame: Frame) -> list[Text]:
    checkers, history = frame["checkers"], frame["history"]
    unscanned = sum(checker["count"] is None and checker["state"] == "running" for checker in checkers)
    if unscanned:
        done = len(checkers) - unscanned
        filled = 12 * done // len(checkers)
        meter = text(("█" * filled, "blue"), ("░" * (12 - filled), FAINT))
        return [text("first scan ", meter, f" {done} of {len(checkers)}")]
    facts = [text((fact, FAINT)) for fact in words.standing(frame)]
    if len(history) > 1 and (change := history[-1] - history[-2]):
        step = (f"↑ {change:,} more", "red") if change > 0 else (f"↓ {-change:,} fewer", "green")
        facts.insert(len(facts) - bool(frame["baselineCount"]), text(step))
    return facts


def problems(frame: Frame, width: int, most: int) -> list[Text]:
    """What keeps the answer from being whole. It gets the full width, since it holds the fix."""
    entries = [("!", "yellow", problem) for problem in frame["problems"]]
    for checker in sorted(words.troubled(frame), key=lambda checker: checker["state"]):
        entries.append((*_STATES[checker["state"]], f"{checker['name']}: {checker['message']}"))
    share = max(1, most // max(1, len(entries)))
    lines = [
        text((f"{' ' if number else mark} {line}", colour))
        for mark, colour, message in entries
        for number, line in enumerate(wrap(message, width - 2, share))
    ]
    return _at_most(lines, most)


def checkers(frame: Frame, width: int, most: int, now: float) -> list[Text]:
    rows = frame["checkers"]
    if len(rows) > most:
        rows = sorted(rows, key=lambda row: (list(_STATES).index(row["state"]), row["startedAt"] is None))
    name_width = min(max((cell_len(row["name"]) for row in rows), default=0), width // 3)
    status_width = max((len(_status(row)) for row in rows), default=0)
    widths = (name_width, max(8, status_width))
    objecting = {error["checker"] for error in frame["open"] if error["severity"] == "error"}
    lines = [_checker(row, row["name"] in objecting, widths, now) for row in rows[: most + 1]]
    left = width - max((line.cell_len for line in lines), default=0)
    # Decided by the width alone, so that the panel does not jump as the reasons change.
    if left < _REASON_CELLS and 2 * len(rows) <= most:
        reasons = [text((f"  {tail(row['reason'], width - 2)}", FAINT)) for row in rows]
        lines = [line for pair in zip(lines, reasons, strict=True) for line in pair]
    else:
        lines = [text(a, (tail(b["reason"], left), FAINT)) for a, b in zip(lines, rows, strict=False)]
    if len(rows) > most:
        lines[most - 1 :] = [text((f"  and {len(rows) - most + 1} more", FAINT))]
    return [rule("Checkers", width), *lines] if rows else []


def _status(checker: CheckerDetail) -> str:
    if checker["state"] == "running":
        return "running" if checker["startedAt"] else "waiting"
    if checker["kind"] == "tests":
        return "not run" if checker["count"] is None else f"{checker['count']:,} new"
    if checker["state"] == "failed" or checker["count"] is None:
        return checker["state"]
    return f"{checker['count']:,}{'+' if checker['state'] == 'partial' else ''} found"


def _checker(checker: CheckerDetail, objects: bool, widths: tuple[int, int], now: float) -> Text:
    name_width, status_width = widths
    mark, colour = ("✗", "red") if objects and checker["state"] == "ok" else _STATES[checker["state"]]
    seconds = checker["duration"]
    if checker["kind"] == "tests" and checker["count"] != 0:
        mark, colour = ("·", FAINT) if checker["count"] is None else ("✗", "red")
    if checker["state"] == "running":
        mark = spinner(now) if checker["startedAt"] else "·"
        seconds = max(0, now - checker["startedAt"]) if checker["startedAt"] else None
    return text(
        (f"{mark} ", colour),
        fit(text(tail(checker["name"], name_width)), name_width),
        (f"  {_status(checker):>{status_width}}", "" if checker["state"] == "ok" else colour),
        (f" {'' if seconds is None else words.duration(seconds):>7}  ", FAINT),
    )


def trend(frame: Frame, width: int, height: int) -> list[Text]:
    counts = frame["history"][-width:] or [0]
    thickness = 2 if len(counts) * 3 <= width else 1
    aside = f"peak {max(counts):,} · now {counts[-1]:,}"
    return [rule("Open errors by round", width, aside), *bars(counts, height, thickness)]


def agents(frame: Frame, width: int, most: int, *, stacked: bool) -> list[Text]:
    """`most` counts agents; `stacked` gives each several lines."""
    rows = sorted(frame["agents"], key=lambda agent: -agent["open"])
    name_width = min(16, max((cell_len(agent["label"]) for agent in rows), default=0))
    lines = [line for agent in rows[:most] for line in _agent(agent, name_width, stacked)]
    aside = f"and {len(rows) - most} more" if len(rows) > most else ""
    return [rule("Agents", width, aside), *(lines or [text(("None is connected.", FAINT))])]


def _agent(agent: AgentRow, name_width: int, stacked: bool) -> list[Text]:
    colour = "red" if agent["open"] else "green"
    who = text(("● ", colour), fit(text(agent["label"]), name_width), (f"  {agent['open']:,} open", colour))
    cached = f"{agent['cached']:,} of {plural(agent['answers'], 'answer')} from cache"
    saved = f"~{words.rounded(agent['tokensSaved'])} tokens saved (estimate)"
    if stacked:
        return [who, text((f"  {cached}", FAINT)), text((f"  {saved}", FAINT))]
    return [text(who, (f"  {agent['cached']:,}/{agent['answers']:,} from cache · {saved}", FAINT))]


def activity(frame: Frame, width: int, most: int, *, lines_each: int = 1) -> list[Text]:
    lines: list[Text] = []
    for entry in reversed(frame["activity"]):
        clock = f"{words.clock(entry['time'])} "
        first, *more = wrap(entry["text"], width - len(clock), lines_each)
        if len(lines) + len(more) >= most:
            break
        lines += [text((clock, FAINT), first), *(text(" " * len(clock), line) for line in more)]
    return [rule("Activity", width), *lines] if lines else []


def footer(view: ScreenState, width: int) -> Text:
    if view.notice:
        return text((view.notice, "bold yellow"))
    gap = "   " if width >= 64 else " "
    keys = _KEYS if width >= 56 else _KEYS[::-1]
    return text(*(text((key, "bold cyan"), (f" {does}{gap}", FAINT)) for key, does in keys))


def _at_most(lines: list[Text], most: int) -> list[Text]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], text((f"  and {len(lines) - most + 1} more", FAINT))]
