"""The life of a process that stays between questions, whatever it speaks."""

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import anyio

from lidar_engine.core.text import one_line
from lidar_engine.process import MAX_OUTPUT_BYTES, Child, Finished, ProcessError, read_waiting, receive

_KEPT_STDERR = 4096
# For this long its error output is left in the pipe: a task to read that costs more than a quick reply.
_QUICK_REPLY = 0.025


class Resident:
    def __init__(self, *, outlives_cancel: bool = False) -> None:
        """With `outlives_cancel`, a cancelled request is left to finish, and its reply is skipped later."""
        self._outlives_cancel, self._is_half_sent = outlives_cancel, False
        self._child: Child | None = None
        self._buffer, self._stderr = bytearray(), b""
        self._turn = anyio.Lock(fast_acquire=True)

    def pids(self) -> list[int]:
        return [self._child.pid] if self._child and self._child.running else []

    def start(self, launch: Callable[[], Child]) -> Child:
        """Keeps a process that still runs."""
        if self._child is None or not self._child.running:
            self.end()
            self._child = launch()
        return self._child

    def end(self) -> None:
        if self._child is not None:
            self._child.end()
        self._child, self._buffer, self._stderr = None, bytearray(), b""
        self._is_half_sent = False

    @contextlib.contextmanager
    def _ending_on_fault(self) -> Iterator[None]:
        """Ends the process if an exchange breaks off, since it is then out of step."""
        try:
            yield
        except BaseException as error:
            is_cancelled = isinstance(error, anyio.get_cancelled_exc_class())
            if not (is_cancelled and self._outlives_cancel) or self._is_half_sent:
                self.end()
            raise

    async def _send(self, child: Child, data: bytes) -> None:
        """It keeps reading meanwhile, since a process that can't write may have stopped reading."""
        with contextlib.suppress(BrokenPipeError):  # if it has died, `_read_until` says how
            data = data[child.send_now(data) :]
            if data:
                self._is_half_sent = True
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._keep_stderr, child)
                    tasks.start_soon(self._fill, child, lambda: False)
                    with contextlib.suppress(BrokenPipeError):
                        await child.send(data)
                    tasks.cancel_scope.cancel()
                self._is_half_sent = False

    async def _read_until(self, child: Child, is_enough: Callable[[], bool]) -> None:
        """Adds its output to the buffer. Raises ProcessError if that ends first."""
        if is_enough():
            return
        with anyio.move_on_after(_QUICK_REPLY) as first_wait:
            await self._fill(child, is_enough)
        if first_wait.cancelled_caught:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_stderr, child)
                await self._fill(child, is_enough)
                tasks.cancel_scope.cancel()
        if not is_enough():
            raise ProcessError(await self._why_silent(child))

    def _take_json(self, length: int) -> Any:
        """Removes one message from the start of the buffer."""
        text = bytes(self._buffer[:length])
        del self._buffer[:length]
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            unreadable(text)
        return message if isinstance(message, dict) else unreadable(text)

    async def _fill(self, child: Child, is_enough: Callable[[], bool]) -> None:
        assert child.stdout is not None
        while len(self._buffer) <= MAX_OUTPUT_BYTES and (chunk := await receive(child.stdout)):
            self._buffer += chunk
            if is_enough():
                return

    async def _keep_stderr(self, child: Child) -> None:
        assert child.stderr is not None
        while chunk := await receive(child.stderr):
            self._stderr = (self._stderr + chunk)[-_KEPT_STDERR:]

    async def _why_silent(self, child: Child) -> str:
        assert child.stderr is not None
        if len(self._buffer) > MAX_OUTPUT_BYTES:
            return f"printed more than the limit of {MAX_OUTPUT_BYTES // 2**20} MiB"
        status = await child.wait()
        return Finished(status, b"", self._stderr + read_waiting(child.stderr)).describe()


def unreadable(output: bytes | bytearray) -> NoReturn:
    shown = one_line(output[:400].decode(errors="replace"), 120)
    raise ProcessError(f"printed something unreadable: {shown}") from None
