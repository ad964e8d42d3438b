"""Reviews for the daemon. A child does the work, so that its memory and time are not the daemon's."""

import os
import sys
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.git.command import GitError
from lidar_engine.git.history import CommitRange, history_stamp, own_ranges
from lidar_engine.git.merge_base import range_since
from lidar_engine.process import ProcessError
from lidar_engine.process.worker import Worker
from lidar_engine.review.findings import Finding, Review
from lidar_engine.review.request import ReviewRequest, to_message

__all__ = ["Finding", "Review", "ReviewRequest", "Reviewer"]

_TIMEOUT = 120


class Reviewer:
    """One review runs at a time. After `close`, the next call starts a new child."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._worker: Worker | None = None
        self._turn = anyio.Lock()
        self._history: tuple[object, list[CommitRange]] | None = None

    async def warm(self) -> None:
        """Starts the child, which loads the rules and the secret scanner by itself. It does not wait."""
        try:
            self._start()
        except ProcessError:
            return  # `review` says why

    async def review(self, request: ReviewRequest) -> Review:
        """Raises UserError for a bad request. Any other trouble is a review that is not `ok`."""
        async with self._turn:
            reply = None
            try:
                with anyio.fail_after(_TIMEOUT):
                    worker = self._start()
                    committed = [astuple(stretch) for stretch in await self._committed(request)]
                    await worker.send({"request": to_message(request), "committed": committed})
                    reply = await worker.receive()
            except TimeoutError:
                return Review(
                    False, (), (f"The review took more than {_TIMEOUT} s; narrow it with `files`.",)
                )
            except (ProcessError, GitError) as error:
                if request.ref and isinstance(error, GitError):
                    raise
                return Review(False, (), (f"The review failed: {error}.",))
            finally:
                if reply is None:
                    self._end()
        if "refused" in reply:
            raise UserError(reply["refused"])
        return Review(reply["ok"], tuple(Finding(*row) for row in reply["findings"]), tuple(reply["skipped"]))

    async def close(self) -> None:
        """Waits for a review that is under way, unless the caller is cancelled."""
        try:
            async with self._turn:
                pass
        finally:
            self._end()

    def resident_pids(self) -> Sequence[int]:
        return [self._worker.pid] if self._worker and self._worker.running else []

    async def _committed(self, request: ReviewRequest) -> list[CommitRange]:
        if request.ref is not None:
            return [await range_since(self._root, request.ref)]
        if request.since is None:
            return []
        asked = (request.since, history_stamp(self._root))
        if self._history is None or self._history[0] != asked:
            self._history = asked, await own_ranges(self._root, request.since)
        return self._history[1]

    def _start(self) -> Worker:
        if self._worker is None or not self._worker.running:
            self._end()
            # -P and the neutral folder keep the user's modules off the import path.
            argv = [sys.executable, "-P", "-m", "lidar_engine.review.child", self._root]
            environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
            self._worker = Worker(argv, cwd="/", env=environ)
        return self._worker

    def _end(self) -> None:
        if self._worker:
            self._worker.end()
        self._worker = None
