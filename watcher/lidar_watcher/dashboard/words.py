"""Phrases that the screen and the plain lines share."""

import json
import time

from lidar_engine.core.text import one_line, plural
from lidar_watcher.protocol.answers import CheckerDetail, Frame, LastTold


def checkers(frame: Frame) -> list[CheckerDetail]:
    """Returns the frame's checkers. A failure that every session excuses is shown as "not run"."""
    if frame["headline"] == "failed":
        return frame["checkers"]
    not_run = {check["name"] for check in frame["notRun"]}
    rows = []
    for checker in frame["checkers"]:
        if checker["state"] == "failed" and checker["name"] in not_run:
            rows.append(checker | {"state": "not run", "duration": None})
        else:
            rows.append(checker)
    return rows


def troubled(frame: Frame) -> list[CheckerDetail]:
    return [checker for checker in checkers(frame) if checker["state"] in ("failed", "partial")]


def headline(frame: Frame) -> str:
    if frame["headline"] == "open":
        return ", ".join(_open(frame))
    if frame["headline"] == "failed":
        failed = [checker["name"] for checker in frame["checkers"] if checker["state"] == "failed"]
        return f"{failed[0] if len(failed) == 1 else plural(len(failed), 'checker')} failed"
    if frame["headline"] == "unchecked":
        return "incomplete" if frame["checkers"] else "not checked"
    return frame["headline"]


def standing(frame: Frame) -> list[str]:
    """The counts that the headline does not give."""
    counts = [] if frame["headline"] == "open" else _open(frame)
    if frame["unchecked"]:
        counts.append(f"{plural(len(frame['unchecked']), 'file')} unchecked")
    if frame["notRun"]:
        counts.append(f"{plural(len(frame['notRun']), 'check')} not run")
    if frame["baselineCount"]:
        counts.append(f"{frame['baselineCount']:,} in the baseline")
    return counts


def _open(frame: Frame) -> list[str]:
    counts = [f"{frame['openCount']:,} open"] if frame["openCount"] else []
    return [*counts, plural(len(frame["failures"]), "new test failure")] if frame["failures"] else counts


def gist(last: LastTold) -> str:
    """What an agent was told, in one line. An MCP answer is JSON, whose first keys say the least."""
    told = last["text"]
    if last["isJson"]:
        answer = json.loads(told)
        errors = [*answer.get("newErrors", ()), *answer.get("newFailures", ())]
        told = " ".join([answer.get("message", ""), *errors]).strip() or told
    return one_line(told[:1000]).removeprefix("lidar-harness: ")


def clock(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


def rounded(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k" if count < 999_950 else f"{count / 1e6:.1f}M"
