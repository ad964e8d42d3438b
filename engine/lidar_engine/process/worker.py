"""A resident process that speaks JSON, one message a line."""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import anyio

from lidar_engine.core.text import one_line
from lidar_engine.process import MAX_OUTPUT_BYTES, Child, Finished, ProcessError, read_waiting, receive

_KEPT_STDERR = 4096


class Worker:
    """After an error or a cancelled call it is out of step: end it and start another."""

    def __init__(self, argv: Sequence[str], *, cwd: str | os.PathLike[str], env: Mapping[str, str]) -> None:
        self._child = Child(argv, cwd=cwd, env=env)
        self._buffer = bytearray()
        self._stderr = b""
        self.pid = self._child.pid

    @property
    def running(self) -> bool:
        return self._child.running

    async def send(self, message: object) -> None:
        # If it has died, `receive` says how.
        with contextlib.suppress(BrokenPipeError):
            await self._child.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Any:
        if b"\n" not in self._buffer:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_stderr)
                await self._fill_line()
                tasks.cancel_scope.cancel()
        end = self._buffer.find(b"\n")
        if end < 0:
            raise ProcessError(await self._why_silent())
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        try:
            return json.loads(line)
        except ValueError:
            shown = one_line(line[:400].decode(errors="replace"), 120)
            raise ProcessError(f"printed something unreadable: {shown}") from None

    def end(self) -> None:
        self._child.end()

    async def _fill_line(self) -> None:
        assert self._child.stdout is not None
        while len(self._buffer) <= MAX_OUTPUT_BYTES and (chunk := await receive(self._child.stdout)):
            self._buffer += chunk
            if b"\n" in chunk:
                return

    async def _keep_stderr(self) -> None:
        assert self._child.stderr is not None
        while chunk := await receive(self._child.stderr):
            self._stderr = (self._stderr + chunk)[-_KEPT_STDERR:]

    async def _why_silent(self) -> str:
        assert self._child.stderr is not None
        if len(self._buffer) > MAX_OUTPUT_BYTES:
            return f"printed more than the limit of {MAX_OUTPUT_BYTES // 2**20} MiB"
        status = await self._child.wait()
        return Finished(status, b"", self._stderr + read_waiting(self._child.stderr)).describe()
