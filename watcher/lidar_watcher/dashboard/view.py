"""What the dashboard remembers between frames. No input or output; the time is handed in."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from lidar_watcher.protocol.answers import AgentRow, ErrorDetail, Frame, UncheckedRow
from lidar_watcher.protocol.formats import matches

FIXED_SECONDS = 8
NOTICE_SECONDS = 4
TICK_SECONDS = 0.2

# What stands in place of the list.
Page = Literal["details", "told", "unchecked", "help"]


@dataclass(slots=True)
class ScreenState:
    root: str
    frame: Frame | None = None
    connected: bool = False
    show_baseline: bool = False
    # The label of the one agent that is shown, or "" for all.
    agent: str = ""
    filter: str = ""
    typing_filter: bool = False
    # What the agent and the filter leave: the first `opened` rows are open, and the rest is baseline.
    listed: list[ErrorDetail] = field(default_factory=list)
    opened: int = 0
    selected: int = 0
    # The first error on screen and how many fit. Drawing corrects both.
    top: int = 0
    fitting: int = 1
    page: Page | None = None
    # Likewise for a page's lines.
    page_top: int = 0
    page_height: int = 1
    # The latest first, each with the time when it leaves the screen.
    fixed: list[tuple[ErrorDetail, float]] = field(default_factory=list)
    notice: str = ""
    notice_until: float = 0
    # Of the open errors, counted once a frame rather than with every key.
    codes: list[tuple[str, int]] = field(default_factory=list)
    files: int = 0
    _seek_baseline: bool = False

    @property
    def lists_baseline(self) -> bool:
        return self.show_baseline or bool(self.filter)

    @property
    def wants_baseline(self) -> bool:
        return self.lists_baseline or self.typing_filter

    @property
    def error(self) -> ErrorDetail | None:
        return self.listed[self.selected] if self.listed else None

    def agents(self) -> list[AgentRow]:
        rows = self.frame["agents"] if self.frame else []
        return [row for row in rows if self.agent in ("", row["label"])]

    def unchecked(self) -> list[UncheckedRow]:
        rows = self.frame["unchecked"] if self.frame else []
        return [row for row in rows if not self.agent or self.agent in row["agents"]]

    def take(self, frame: Frame, now: float) -> None:
        reading = self.error
        self.frame, self.connected = frame, True
        standing = {error["id"] for error in frame["open"]}
        fresh = [(error, now + FIXED_SECONDS) for error in frame["fixed"]]
        self.fixed = fresh + [entry for entry in self.fixed if entry[0]["id"] not in standing]
        if self.agent and not self.agents():
            self.say(f"{self.agent} has left, so everything is shown.", now)
            self.agent = ""
        self._list()
        if self.page == "details" and not (reading and self.error and reading["id"] == self.error["id"]):
            self.page = None
            self.say("That error is no longer listed.", now)
        self._go_to_baseline()

    def toggle_baseline(self) -> None:
        self.show_baseline = self._seek_baseline = not self.show_baseline
        self._list_from_top()
        self._go_to_baseline()

    def next_agent(self) -> None:
        labels = ["", *(row["label"] for row in (self.frame["agents"] if self.frame else []))]
        self.agent = labels[(labels.index(self.agent) + 1) % len(labels)]
        self._list_from_top()

    def set_filter(self, wanted: str) -> None:
        self.filter = wanted
        self._list_from_top()

    def toggle_page(self, page: Page) -> None:
        can_open = self.page != page and (page != "details" or self.error is not None)
        self.page, self.page_top = page if can_open else None, 0

    def move(self, steps: int) -> None:
        if self.page:
            self.page_top = max(0, self.page_top + steps)
        else:
            self.selected = max(0, min(self.selected + steps, len(self.listed) - 1))

    def turn(self, pages: int) -> None:
        steps = pages * (self.page_height if self.page else self.fitting)
        self.move(steps)
        if not self.page:
            self.top = max(0, self.top + steps)

    def say(self, text: str, now: float) -> None:
        self.notice, self.notice_until = text, now + NOTICE_SECONDS

    def expire(self, now: float) -> None:
        self.fixed = [entry for entry in self.fixed if entry[1] > now]
        if self.notice_until <= now:
            self.notice = ""

    def still_for(self, now: float) -> float | None:
        """How long the screen stays as it is if nothing happens; None is for ever."""
        running = self.frame and any(checker["state"] == "running" for checker in self.frame["checkers"])
        if running or not self.connected:
            return TICK_SECONDS
        ends = [until for _, until in self.fixed[-1:]] + ([self.notice_until] if self.notice else [])
        return max(0, min(ends) - now) if ends else None

    def _go_to_baseline(self) -> None:
        """Once after `b`, as soon as a frame has it."""
        if self._seek_baseline and self.frame and (self.frame["baseline"] or not self.frame["baselineCount"]):
            self._seek_baseline = False
            if self.opened < len(self.listed) and not self.page:
                self.top = self.selected = self.opened

    def _list_from_top(self) -> None:
        self.listed, self.top, self.selected, self.page_top = [], 0, 0, 0
        self.page = None if self.page == "details" else self.page
        self._list()

    def _list(self) -> None:
        if self.frame is None:
            return
        # What the user is reading stays put when errors come and go above it.
        reading = self.error if self.selected or self.page == "details" else None
        errors = [error for error in self.frame["open"] if error["severity"] == "error"]
        warnings = [error for error in self.frame["open"] if error["severity"] != "error"]
        opened = [
            error
            for error in self._filtered([*errors, *self.frame["failures"], *warnings])
            if not self.agent or self.agent in error["agents"]
        ]
        baseline = self._filtered(self.frame["baseline"]) if self.lists_baseline else []
        self.listed, self.opened = opened + baseline, len(opened)
        self.codes = Counter(error["code"] for error in opened).most_common(3)
        self.files = len({error["file"] for error in opened})
        positions = (n for n, error in enumerate(self.listed) if reading and error["id"] == reading["id"])
        position = next(positions, max(0, min(self.selected, len(self.listed) - 1)))
        self.top, self.selected = max(0, self.top + position - self.selected) if self.top else 0, position

    def _filtered(self, errors: list[ErrorDetail]) -> list[ErrorDetail]:
        if not self.filter:
            return errors
        return [each for each in errors if matches(self.filter, each["file"], each["code"], each["checker"])]
