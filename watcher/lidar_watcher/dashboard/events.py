"""One queue for frames, keys and signals, so that the main thread sleeps until something happens."""

import contextlib
import os
import select
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lidar_watcher.protocol.answers import Frame


@dataclass(frozen=True, slots=True)
class NewFrame:
    frame: Frame


@dataclass(frozen=True, slots=True)
class Lost:
    """The daemon went, and the last frame may no longer be true."""


@dataclass(frozen=True, slots=True)
class Stopped:
    """The user ran `lidar-harness stop`."""


@dataclass(frozen=True, slots=True)
class StatusMessage:
    text: str


@dataclass(frozen=True, slots=True)
class Redraw:
    """Something beside the dashboard has changed."""


@dataclass(frozen=True, slots=True)
class Readable:
    descriptor: int


Event = NewFrame | Lost | Stopped | StatusMessage | Redraw | Readable | signal.Signals
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Inbox:
    """Any thread may post; the main thread waits."""

    def __init__(self) -> None:
        self._queue: deque[Event | Exception] = deque()
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_writer, False)

    def post(self, event: Event | Exception) -> None:
        self._queue.append(event)
        with contextlib.suppress(BlockingIOError):
            os.write(self._wake_writer, b"!")

    def wait(self, descriptors: Sequence[int] = (), timeout: float | None = None) -> Iterator[Event]:
        """All that has happened, after at most `timeout` seconds. Raises what a thread posted."""
        timeout = 0 if self._queue else timeout
        for ready in select.select([self._wake_reader, *descriptors], [], [], timeout)[0]:
            if ready == self._wake_reader:
                os.read(self._wake_reader, 65536)
            else:
                self._queue.append(Readable(ready))
        for _ in range(len(self._queue)):
            event = self._queue.popleft()
            if isinstance(event, Exception):
                raise event
            yield event

    @contextlib.contextmanager
    def receiving(self, *numbers: signal.Signals) -> Iterator[None]:
        """Turns these signals into events, but for any that the caller ignores, as `nohup` does."""
        wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        before = {n: signal.signal(n, lambda number, _: self.post(signal.Signals(number))) for n in wanted}
        # A signal may land on another thread, which would leave this one asleep.
        wakeup = signal.set_wakeup_fd(self._wake_writer, warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(wakeup)
            for number, handler in before.items():
                # Python complains of a signal that is still under way when its handler goes.
                is_harmless = handler == signal.SIG_DFL and number in (signal.SIGCONT, signal.SIGWINCH)
                signal.signal(number, (lambda *_: None) if is_harmless else handler)
