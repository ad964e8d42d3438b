"""The dashboard's loop: wait for a frame, a key or a signal, then draw what changed."""

import errno
import os
import signal
import subprocess
import time
from collections.abc import Callable
from typing import Literal

from rich.text import Text

from lidar_engine.core.errors import UserError
from lidar_watcher.dashboard.editor import editor_command
from lidar_watcher.dashboard.events import (
    ENDINGS,
    Event,
    Inbox,
    Lost,
    NewFrame,
    Readable,
    StatusMessage,
    Stopped,
)
from lidar_watcher.dashboard.feed import Feed
from lidar_watcher.dashboard.keys import press
from lidar_watcher.dashboard.layout import draw
from lidar_watcher.dashboard.terminal import Terminal
from lidar_watcher.dashboard.view import ScreenState

# "quit" is by its key, and "ended" by a signal.
Ending = Literal["quit", "ended", "stopped", "backgrounded"]

Draw = Callable[[ScreenState, int, int, float], list[Text]]


class Screen:
    def __init__(self, root: str, inbox: Inbox, feed: Feed, draw: Draw = draw) -> None:
        self._draw = draw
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
            self._terminal.paint(self._draw(self._view, *self._terminal.size(), now))
            for event in self._inbox.wait([self._terminal.keyboard], self._view.still_for(now)):
                if ending := self._handle(event):
                    return ending

    def _handle(self, event: Event) -> Ending | None:
        match event:
            case NewFrame(frame):
                self._view.take(frame, time.time())
            case Lost():
                self._view.connected = False
            case StatusMessage(text):
                self._view.say(text, time.time())
            case Stopped():
                return "stopped"
            case Readable():
                return self._read_keys()
            case signal.SIGWINCH:
                self._terminal.forget()
            case signal.SIGTSTP | signal.SIGCONT:
                is_ours = self._terminal.suspend_or_resume(is_suspended=event == signal.SIGTSTP)
                return None if is_ours else "backgrounded"
        return "ended" if event in ENDINGS else None

    def _read_keys(self) -> Ending | None:
        view = self._view
        if (keys := self._terminal.keys()) is None:
            return "quit"
        for key in keys:
            match press(view, key):
                case "quit":
                    return "quit"
                case "edit":
                    self._edit()
                    break  # the keys after it were meant for the editor
                case "recheck":
                    self._feed.recheck()
                case "reset":
                    view.say("Taking a new baseline…", time.time())
                    self._feed.reset()
                case "redraw":
                    self._terminal.forget()
        self._feed.ask_for(baseline=view.wants_baseline, filter="" if view.typing_filter else view.filter)
        return None

    def _edit(self) -> None:
        view = self._view
        if view.error is None:
            return view.say("No error is selected.", time.time())
        try:
            command = editor_command(view.root, view.error, os.environ)
            with self._feed.paused, self._terminal.lent():
                status = subprocess.call(command)
            if status:
                view.say(f"{command[0]} ended with status {status}.", time.time())
        except UserError as error:
            view.say(str(error), time.time())
        except OSError as error:
            view.say(f"Could not start {error.filename}: {error.strerror}.", time.time())
