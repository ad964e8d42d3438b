"""A resident process that speaks JSON, one message a line."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from lidar_engine.process import Child, ProcessError
from lidar_engine.process.resident import Resident

OnEarly = Callable[[Any], None]
OnQuestion = Callable[[Any], Awaitable[object]]


class Worker(Resident):
    """It starts when first asked, serves one request at a time, and is replaced once it is out of step.

    Four keys of a reply mean something here: `early` (more follows), `question` (the process needs an answer
    to go on), `restart` (only a new process can answer) and `crash`.
    """

    def __init__(
        self, *, answers_at_start: bool = False, retries: bool = True, outlives_cancel: bool = False
    ) -> None:
        """With `answers_at_start`, a new process gives its first reply unasked."""
        super().__init__(outlives_cancel=outlives_cancel)
        self._answers_at_start, self._retries = answers_at_start, retries
        self._unanswered = 0

    def end(self) -> None:
        super().end()
        self._unanswered = 0

    async def ask(
        self,
        launch: Callable[[], Child],
        request: object,
        on_early: OnEarly = lambda _: None,
        on_question: OnQuestion | None = None,
    ) -> Any:
        """Raises ProcessError. With `retries`, only if a new process fails too."""
        async with self._turn:
            if self._child and self._child.running:
                try:
                    reply = await self._exchange(self._child, request, on_early, on_question)
                    if not reply.get("restart"):
                        return reply
                except ProcessError:  # perhaps of what it did earlier, or for another checker
                    if not self._retries:
                        raise
            self.end()
            return await self._exchange(
                self.start(launch), None if self._answers_at_start else request, on_early, on_question
            )

    async def ask_running(self, request: object, on_early: OnEarly = lambda _: None) -> Any:
        """Asks the process that `start` began, and starts no other. Raises ProcessError."""
        async with self._turn:
            if self._child is None:
                raise ProcessError("is not running")
            return await self._exchange(self._child, request, on_early)

    async def _exchange(
        self, child: Child, request: object, on_early: OnEarly, on_question: OnQuestion | None = None
    ) -> Any:
        with self._ending_on_fault():
            if request is not None:
                await self._send(child, json.dumps(request).encode() + b"\n")
            self._unanswered += 1
            while self._unanswered:
                reply = await self._receive(child)
                if on_question and "question" in reply:
                    await self._send(child, json.dumps(await on_question(reply)).encode() + b"\n")
                elif "early" not in reply:
                    self._unanswered -= 1
                elif self._unanswered == 1:  # otherwise it is for a request that was cancelled
                    on_early(reply)
                if "crash" in reply:
                    raise ProcessError(f"crashed: {reply['crash']}")
        return reply

    async def _receive(self, child: Child) -> Any:
        searched = 0

        def has_line() -> bool:
            nonlocal searched
            end = self._buffer.find(b"\n", searched)
            searched = len(self._buffer) if end < 0 else end
            return end >= 0

        await self._read_until(child, has_line)
        return self._take_json(searched + 1)
