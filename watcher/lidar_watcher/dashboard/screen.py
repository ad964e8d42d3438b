"""The dashboard's loop: wait for a frame, a key or a signal, then draw what changed."""

import errno
import signal
import time
from typing import Literal

from lidar_watcher.dashboard.events import ENDINGS, Event, Inbox, Lost, NewFrame, Notice, Readable, Stopped
from lidar_watcher.dashboard.feed import Feed
from lidar_watcher.dashboard.layout import draw
from lidar_watcher.dashboard.terminal import Terminal, is_ours
from lidar_watcher.dashboard.view import ScreenState

Ending = Literal["quit", "stopped", "backgrounded"]

_LINES = {"j": 1, "\x1b[B": 1, "\x1bOB": 1, "k": -1, "\x1b[A": -1, "\x1bOA": -1}
_PAGES = {" ": 1, "\x1b[6~": 1, "\x1b[5~": -1}
_HOME = ("g", "\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~")
_END = ("G", "\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~")
_REDRAW = "\x0c"


class Screen:
    def __init__(self, root: str, inbox: Inbox, feed: Feed) -> None:
        self._inbox = inbox
        self._feed = feed
        self._view = ScreenState(root)
        self._terminal = Terminal()

    def show(self) -> Ending:
        with self._inbox.receiving(signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT), self._terminal:
            try:
                return self._loop()
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
                return "quit"  # the terminal was closed

    def _loop(self) -> Ending:
        while True:
            now = time.time()
            self._view.expire(now)
            self._terminal.paint(draw(self._view, *self._terminal.size(), now))
            for event in self._inbox.wait([self._terminal.keyboard], self._view.still_for(now)):
                if ending := self._handle(event):
                    return ending

    def _handle(self, event: Event) -> Ending | None:
        match event:
            case NewFrame(frame):
                self._view.take(frame, time.time())
            case Lost():
                self._view.connected = False
            case Notice(text):
                self._view.say(text, time.time())
            case Stopped():
                return "stopped"
            case Readable():
                keys = self._terminal.keys()
                if keys is None or "q" in keys:
                    return "quit"
                for key in keys:
                    self._press(key)
            case signal.SIGWINCH:
                self._terminal.forget()
            case signal.SIGTSTP | signal.SIGCONT:
                return self._suspend_or_resume(event)
        return "quit" if event in ENDINGS else None

    def _suspend_or_resume(self, number: signal.Signals) -> Ending | None:
        if number == signal.SIGTSTP:
            self._terminal.give_back()
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)
        if not is_ours():
            return "backgrounded"
        self._terminal.take()
        return None

    def _press(self, key: str) -> None:
        view = self._view
        view.notice = ""
        if key in _LINES or key in _PAGES:
            view.scroll(_LINES.get(key) or _PAGES[key] * view.page)
        elif key in _HOME or key in _END:
            view.scroll(len(view.listed()) * (1 if key in _END else -1))
        elif key == "b":
            view.toggle_baseline()
            self._feed.list_baseline(view.show_baseline)
        elif key == "r":
            self._feed.recheck()
        elif key == "R":
            view.say("Taking a new baseline…", time.time())
            self._feed.reset()
        elif key == _REDRAW:
            self._terminal.forget()
