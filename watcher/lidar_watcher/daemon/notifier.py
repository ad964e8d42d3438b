"""An event that can fire again and again."""

from contextlib import nullcontext

import anyio


class Notifier:
    def __init__(self) -> None:
        self.count = 0
        self._event: anyio.Event | None = None

    def fire(self) -> None:
        self.count += 1
        event, self._event = self._event, None
        if event is not None:
            event.set()

    async def wait(self, seconds: float | None = None) -> None:
        """Until the next firing, or for `seconds` at most."""
        event = self._event = self._event or anyio.Event()
        with nullcontext() if seconds is None else anyio.move_on_after(seconds):
            await event.wait()
