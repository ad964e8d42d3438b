"""The life of a resident process that speaks JSON, one message a line."""

import contextlib
import json
from collections.abc import Callable
from typing import Any

import anyio

from lidar_engine.core.text import one_line
from lidar_engine.process import MAX_OUTPUT_BYTES, Child, Finished, ProcessError, read_waiting, receive

_KEPT_STDERR = 4096


class Worker:
    """It starts when first asked, serves one request at a time, and is replaced once it is out of step.

    Three keys of a reply mean something here: `early` (more follows), `restart` (only a new process can
    answer) and `crash`.
    """

    def __init__(self, *, answers_at_start: bool = False, retries: bool = True) -> None:
        """With `answers_at_start`, a new process gives its first reply unasked."""
        self._answers_at_start, self._retries = answers_at_start, retries
        self._child: Child | None = None
        self._buffer, self._stderr = bytearray(), b""
        self._turn = anyio.Lock()

    def pids(self) -> list[int]:
        return [self._child.pid] if self._child and self._child.running else []

    def start(self, launch: Callable[[], Child]) -> Child:
        """Keeps a process that still runs."""
        if self._child is None or not self._child.running:
            self.end()
            self._child = launch()
        return self._child

    async def ask(
        self, launch: Callable[[], Child], request: object, on_early: Callable[[Any], None] = lambda _: None
    ) -> Any:
        """Raises ProcessError. With `retries`, only if a new process fails too."""
        async with self._turn:
            if self._child and self._child.running:
                try:
                    if not (reply := await self._exchange(self._child, request, on_early)).get("restart"):
                        return reply
                except ProcessError:  # perhaps of what it did earlier, or for another checker
                    if not self._retries:
                        raise
            self.end()
            return await self._exchange(
                self.start(launch), None if self._answers_at_start else request, on_early
            )

    def end(self) -> None:
        if self._child is not None:
            self._child.end()
        self._child, self._buffer, self._stderr = None, bytearray(), b""

    async def _exchange(self, child: Child, request: object, on_early: Callable[[Any], None]) -> Any:
        try:
            if request is not None:
                with contextlib.suppress(BrokenPipeError):  # if it has died, `_receive` says how
                    await child.send(json.dumps(request).encode() + b"\n")
            while "early" in (reply := await self._receive(child)):
                on_early(reply)
            if "crash" in reply:
                raise ProcessError(f"crashed: {reply['crash']}")
        except BaseException:
            self.end()
            raise
        return reply

    async def _receive(self, child: Child) -> Any:
        if b"\n" not in self._buffer:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_stderr, child)
                await self._fill_line(child)
                tasks.cancel_scope.cancel()
        end = self._buffer.find(b"\n")
        if end < 0:
            raise ProcessError(await self._why_silent(child))
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        try:
            return json.loads(line)
        except ValueError:
            shown = one_line(line[:400].decode(errors="replace"), 120)
            raise ProcessError(f"printed something unreadable: {shown}") from None

    async def _fill_line(self, child: Child) -> None:
        assert child.stdout is not None
        while len(self._buffer) <= MAX_OUTPUT_BYTES and (chunk := await receive(child.stdout)):
            self._buffer += chunk
            if b"\n" in chunk:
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
