"""The parts around the error list. Each gives lines for a width, and no more than it is allowed."""

import os

from rich.cells import cell_len
from rich.text import Text

from lidar_engine.core.text import plural, some_of
from lidar_watcher.dashboard import words
from lidar_watcher.dashboard.pieces import (
    FAINT,
    bars,
    distinct_labels,
    fit,
    rule,
    spinner,
    spread,
    tail,
    text,
    wrap,
)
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
    "waiting": ("·", FAINT),
    "ok": ("✓", "green"),
    "not run": ("?", "yellow"),
}
_REASON_CELLS = 30
_MARK_AND_TIME_CELLS = 14
# In order of need, since a narrow terminal has room for the first few only.
_LIST_KEYS = (
    *(("Enter", "expand"), ("/", "filter"), ("a", "agent"), ("t", "told"), ("b", "baseline")),
    *(("e", "edit"), ("u", "unchecked"), ("r", "recheck cold"), ("R", "reset")),
)
_PAGE_KEYS = {
    "details": (("Esc", "back"), ("e", "edit"), ("↑↓", "scroll")),
    "told": (("Esc", "back"), ("a", "agent"), ("↑↓", "scroll")),
    "unchecked": (("Esc", "back"), ("a", "agent"), ("↑↓", "scroll")),
    "help": (("Esc", "back"),),
}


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
    unscanned = sum(
        checker["count"] is None and checker["state"] == "running" and "origin" not in checker
        for checker in checkers
    )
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


def left_out(view: ScreenState, frame: Frame, width: int) -> list[Text]:
    """What no answer covers, a line for each kind."""
    files, checks = [row["file"] for row in view.unchecked()], [row["name"] for row in frame["notRun"]]
    hint = text((" (u lists them)", FAINT))
    lines = []
    for kind, names in (("Unchecked", files), ("Not run", checks)):
        if names:
            said = text((f"? {kind}: ", "yellow"), some_of(names))
            lines.append(text(fit(said, min(said.cell_len, width - hint.cell_len)), hint))
    return lines


def checkers(frame: Frame, width: int, most: int, now: float) -> list[Text]:
    rows = words.checkers(frame)
    if not rows:
        return []
    objecting = {error["checker"] for error in frame["open"] if error["severity"] == "error"}
    names = [row["name"] for row in rows]
    status_width = max(8, *(len(_status(row)) for row in rows))
    # A name has first claim on the room, and the reason gets what is left.
    name_width = max(1, min(max(map(cell_len, names)), width - status_width - _MARK_AND_TIME_CELLS))
    labels = dict(zip(names, distinct_labels(names, name_width), strict=True))
    if len(rows) > most:
        rows = sorted(rows, key=lambda row: _urgency(row, objecting))
    left = width - name_width - status_width - _MARK_AND_TIME_CELLS
    lines = []
    for row in rows[:most]:
        label = fit(text(labels[row["name"]]), name_width)
        line = _checker(row, label, row["name"] in objecting, status_width, now)
        reason = row["reason"]
        # Decided by the width alone, so that the panel does not jump as the reasons change.
        if left < _REASON_CELLS and 2 * len(rows) <= most:
            lines += [line, text((f"  {tail(reason, width - 2)}", FAINT))]
        elif left >= min(_REASON_CELLS, cell_len(reason)):
            lines.append(text(line, (tail(reason, left), FAINT)))
        else:
            lines.append(line)  # a stump of the reason would read as another path
    if len(rows) > most:
        lines[most - 1 :] = [text((f"  and {len(rows) - most + 1} more", FAINT))]
    return [rule("Checkers", width), *lines]


def _urgency(checker: CheckerDetail, objecting: set[str]) -> tuple[bool, int, bool]:
    """Sorts first the checkers that are in trouble or have an open error, and then by state."""
    needs_a_look = checker["state"] in ("failed", "partial") or checker["name"] in objecting
    return not needs_a_look, list(_STATES).index(checker["state"]), checker["startedAt"] is None


def _status(checker: CheckerDetail) -> str:
    if checker["state"] == "running":
        return "running" if checker["startedAt"] else "waiting"
    if checker["kind"] == "tests":
        return "not run" if checker["count"] is None else f"{checker['count']:,} new"
    if checker["state"] in ("failed", "waiting", "not run") or checker["count"] is None:
        return checker["state"]
    return f"{checker['count']:,}{'+' if checker['state'] == 'partial' else ''} found"


def _checker(checker: CheckerDetail, label: Text, objects: bool, status_width: int, now: float) -> Text:
    mark, colour = ("✗", "red") if objects and checker["state"] == "ok" else _STATES[checker["state"]]
    seconds = checker["duration"]
    if checker["kind"] == "tests" and checker["count"] != 0:
        mark, colour = ("·", FAINT) if checker["count"] is None else ("✗", "red")
    if checker["state"] == "running":
        mark = spinner(now) if checker["startedAt"] else "·"
        seconds = max(0, now - checker["startedAt"]) if checker["startedAt"] else None
    return text(
        (f"{mark} ", colour),
        label,
        (f"  {_status(checker):>{status_width}}", "" if checker["state"] == "ok" else colour),
        (f" {'' if seconds is None else words.duration(seconds):>7}  ", FAINT),
    )


def trend(frame: Frame, width: int, height: int) -> list[Text]:
    counts = frame["history"][-width:] or [0]
    thickness = 2 if len(counts) * 3 <= width else 1
    aside = f"peak {max(counts):,} · now {counts[-1]:,}"
    return [rule("Open errors by round", width, aside), *bars(counts, height, thickness)]


def agents(view: ScreenState, width: int, most: int, *, stacked: bool) -> list[Text]:
    """`most` counts agents; `stacked` gives each several lines."""
    rows = sorted(view.agents(), key=lambda agent: -agent["open"] - agent["failures"])
    name_width = min(16, max((cell_len(agent["label"]) for agent in rows), default=0))
    lines = [line for agent in rows[:most] for line in _agent(agent, name_width, width, stacked)]
    aside = f"and {len(rows) - most} more" if len(rows) > most else ""
    return [rule("Agents", width, aside), *(lines or [text(("None is connected.", FAINT))])]


def _agent(agent: AgentRow, name_width: int, width: int, stacked: bool) -> list[Text]:
    colour = "red" if agent["open"] or agent["failures"] else "green"
    failures = f", {plural(agent['failures'], 'new test failure')}" if agent["failures"] else ""
    counts = (f"  {agent['open']:,} open{failures}", colour)
    who = text(("● ", colour), fit(text(agent["label"]), name_width), counts)
    told = agent["told"]
    said = f"told at {words.clock(told['time'])}: {words.gist(told)}" if told else ""
    cached = f"{agent['cached']:,} of {plural(agent['answers'], 'answer')} from cache"
    saved = f"~{words.rounded(agent['tokensSaved'])} tokens saved (estimate)"
    if stacked:
        quoted = [fit(text("  ", line), width) for line in wrap(said, width - 2, 3) if line]
        return [who, text((f"  {cached}", FAINT)), text((f"  {saved}", FAINT)), *quoted]
    first = text(who, (f"  {agent['cached']:,}/{agent['answers']:,} from cache · {saved}", FAINT))
    return [first, text("  ", said)] if said else [first]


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
    if view.typing_filter:
        typed = text(("/", "bold cyan"), tail(view.filter, width - 2), (" ", "reverse"))
        return spread(typed, text(("path, code or checker · Enter keeps it, Esc drops it", FAINT)), width)
    always = text(_key("?", "keys"), _key("q", "quit"))
    line = Text()
    for key in _PAGE_KEYS[view.page] if view.page else _LIST_KEYS:
        if (longer := text(line, _key(*key))).cell_len + always.cell_len > width + 2:
            break
        line = longer
    return text(line, always)[:-2]


def _key(key: str, does: str) -> Text:
    return text((key, "bold cyan"), (f" {does}  ", FAINT))


def _at_most(lines: list[Text], most: int) -> list[Text]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], text((f"  and {len(lines) - most + 1} more", FAINT))]
