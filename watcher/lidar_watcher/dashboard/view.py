"""What the dashboard remembers between frames. No input or output; the time is handed in."""

from collections import Counter
from dataclasses import dataclass, field

from lidar_watcher.protocol.answers import ErrorDetail, Frame

FIXED_SECONDS = 8
NOTICE_SECONDS = 4
TICK_SECONDS = 0.2


@dataclass(slots=True)
class ScreenState:
    root: str
    frame: Frame | None = None
    connected: bool = False
    show_baseline: bool = False
    # The first error on screen and how many fit. Drawing corrects both.
    top: int = 0
    page: int = 1
    # The latest first, each with the time when it leaves the screen.
    fixed: list[tuple[ErrorDetail, float]] = field(default_factory=list)
    notice: str = ""
    notice_until: float = 0
    # Of the open errors, counted once a frame rather than with every key.
    codes: list[tuple[str, int]] = field(default_factory=list)
    files: int = 0
    _seek_baseline: bool = False

    def take(self, frame: Frame, now: float) -> None:
        anchor = self.listed()[self.top : self.top + 1] if self.top else []
        self.frame, self.connected = frame, True
        standing = {error["id"] for error in frame["open"]}
        fresh = [(error, now + FIXED_SECONDS) for error in frame["fixed"]]
        self.fixed = fresh + [entry for entry in self.fixed if entry[0]["id"] not in standing]
        self.codes = Counter(error["code"] for error in frame["open"]).most_common(3)
        self.files = len({error["file"] for error in frame["open"]})
        if self._seek_baseline and frame["baseline"]:
            self.top, self._seek_baseline = len(frame["open"]), False
        elif anchor:  # what the user is reading stays put when errors come and go above it
            positions = (n for n, error in enumerate(self.listed()) if error["id"] == anchor[0]["id"])
            self.top = next(positions, self.top)

    def listed(self) -> list[ErrorDetail]:
        if self.frame is None:
            return []
        return self.frame["open"] + self.frame["baseline"] if self.show_baseline else self.frame["open"]

    def toggle_baseline(self) -> None:
        self.show_baseline = self._seek_baseline = not self.show_baseline
        if not self.show_baseline:
            self.top = 0

    def scroll(self, steps: int) -> None:
        self.top = max(0, min(self.top + steps, len(self.listed()) - 1))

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
