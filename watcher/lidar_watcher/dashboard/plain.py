"""`watch` for pipes and logs: each new error, fixed error and change of state, once. Reads no input."""

import os
import signal
import stat
import sys
import time
from collections.abc import Iterator

from lidar_engine.core.text import for_log, printable, some_of
from lidar_watcher.dashboard import words
from lidar_watcher.dashboard.events import ENDINGS, Inbox, Lost, NewFrame, Readable, Stopped
from lidar_watcher.protocol.answers import ErrorDetail, Frame
from lidar_watcher.protocol.formats import text_line

STOPPED = "the daemon was stopped"


class PlainLines:
    def __init__(self) -> None:
        self._open: dict[str, ErrorDetail] = {}
        self._failures: dict[str, ErrorDetail] = {}
        self._left_out: list[str] = []
        self._troubles: dict[str, str] = {}
        self._problems: list[str] = []
        self._state = ""
        self._lost = False

    def lost(self) -> Iterator[str]:
        if not self._lost:
            yield "the daemon went away; reconnecting"
        self._lost, self._state = True, ""

    def news(self, frame: Frame) -> Iterator[str]:
        self._lost = False
        yield from (f"problem: {text}" for text in frame["problems"] if text not in self._problems)
        self._problems = frame["problems"]
        yield from self._of_checkers(frame)
        yield from self._of_errors(frame)
        yield from self._of_tests(frame)
        yield from self._of_left_out(frame)
        state = ", ".join([words.headline(frame), *words.standing(frame)])
        is_worse = self._state.startswith("converged") and (frame["openCount"] or frame["failures"])
        if frame["headline"] == "checking" and not is_worse:
            # Most saves change nothing, so only the first scan is worth a line.
            state = self._state or "checking"
        if state != self._state:
            yield state
        self._state = state

    def _of_checkers(self, frame: Frame) -> Iterator[str]:
        for checker in frame["checkers"]:
            name, state = checker["name"], checker["state"]
            if state == "ok" and self._troubles.pop(name, ""):
                yield f"{name} works again"
            elif state in ("failed", "partial"):
                trouble = f"{name} {'failed' if state == 'failed' else 'stopped early'}: {checker['message']}"
                if self._troubles.get(name) != trouble:
                    yield trouble
                self._troubles[name] = trouble

    def _of_errors(self, frame: Frame) -> Iterator[str]:
        yield from (f"fixed {text_line(error)}" for error in frame["fixed"])
        now = {error["id"]: error for error in frame["open"]}
        # An error that only an agent's checkers found gets another id once the dashboard's find it too.
        renamed = {text_line(error) for key, error in self._open.items() if key not in now}
        renamed -= {text_line(error) for error in frame["fixed"]}
        fresh = (error for key, error in now.items() if key not in self._open)
        yield from (f"new   {_with_agents(error)}" for error in fresh if text_line(error) not in renamed)
        # A list that was cut says nothing about the errors that it leaves out.
        self._open = self._open | now if frame["openCount"] > len(now) else now

    def _of_tests(self, frame: Frame) -> Iterator[str]:
        before, self._failures = self._failures, {failure["id"]: failure for failure in frame["failures"]}
        yield from (
            f"test  {_with_agents(each)}" for key, each in self._failures.items() if key not in before
        )

    def _of_left_out(self, frame: Frame) -> Iterator[str]:
        before = set(self._left_out)
        self._left_out = [f"unchecked: {row['file']}" for row in frame["unchecked"]]
        self._left_out += [f"not run: {row['name']}, from {row['origin']}" for row in frame["notRun"]]
        yield from (line for line in self._left_out if line not in before)


def _with_agents(error: ErrorDetail) -> str:
    return f"{text_line(error)} (for {some_of(error['agents'])})" if error["agents"] else text_line(error)


def follow(root: str, inbox: Inbox) -> int:
    # With `stty tostop`, a job in the background is stopped at its first line.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    # The writing end of a pipe turns readable when its reader goes, as `grep -m1` does.
    pipes = [sys.stdout.fileno()] if stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode) else []
    narrator = PlainLines()
    _say([f"watching {root}"])
    while True:
        for event in inbox.wait(pipes):
            match event:
                case NewFrame(frame):
                    _say(list(narrator.news(frame)))
                case Lost():
                    _say(list(narrator.lost()))
                case Stopped():
                    _say([STOPPED])
                    return 0
                case _ if isinstance(event, Readable) or event in ENDINGS:
                    return 0


def _say(lines: list[str]) -> None:
    now = words.clock(time.time())
    sys.stdout.writelines(f"{now} {for_log(printable(line))}\n" for line in lines)
    sys.stdout.flush()
