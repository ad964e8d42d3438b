"""Reviews for the daemon. A child does the work, so that its memory and time are not the daemon's."""

import contextlib
import os
import sys
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.git.command import GitError
from lidar_engine.git.history import CommitRange, history_stamp, own_ranges
from lidar_engine.process import Child, ProcessError
from lidar_engine.process.worker import Worker
from lidar_engine.review.findings import Finding, Review
from lidar_engine.review.request import ReviewRequest, to_message

__all__ = ["Finding", "Review", "ReviewRequest", "Reviewer"]

_TIMEOUT = 120


class Reviewer:
    """One review runs at a time. After `close`, the next call starts a new child."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._worker = Worker(retries=False)
        self._turn = anyio.Lock()
        self._history: tuple[object, list[CommitRange]] | None = None

    async def warm(self) -> None:
        """Starts the child, which loads the rules and the secret scanner by itself. It does not wait."""
        with contextlib.suppress(ProcessError):  # `review` says why
            self._worker.start(self._launch)

    async def review(self, request: ReviewRequest) -> Review:
        """Raises UserError for a bad request. Any other trouble is a review that is not `ok`."""
        try:
            async with self._turn:
                with anyio.fail_after(_TIMEOUT):
                    self._worker.start(self._launch)  # it loads while git is asked
                    committed = [astuple(each) for each in await self._committed(request)]
                    reply = await self._worker.ask(
                        self._launch, {"request": to_message(request), "committed": committed}
                    )
        except TimeoutError:
            return Review(False, (), (f"The review took more than {_TIMEOUT} s; narrow it with `files`.",))
        except (ProcessError, GitError) as error:
            return Review(False, (), (f"The review failed: {error}.",))
        if "refused" in reply:
            raise UserError(reply["refused"])
        return Review(reply["ok"], tuple(Finding(*row) for row in reply["findings"]), tuple(reply["skipped"]))

    async def close(self) -> None:
        """Waits for a review that is under way, unless the caller is cancelled."""
        try:
            async with self._turn:
                pass
        finally:
            self._worker.end()

    def resident_pids(self) -> Sequence[int]:
        return self._worker.pids()

    async def _committed(self, request: ReviewRequest) -> list[CommitRange]:
        if request.since is None:
            return []
        asked = (request.since, history_stamp(self._root))
        if self._history is None or self._history[0] != asked:
            self._history = asked, await own_ranges(self._root, request.since)
        return self._history[1]

    def _launch(self) -> Child:
        # -P and the neutral folder keep the user's modules off the import path.
        argv = [sys.executable, "-P", "-m", "lidar_engine.review.child", self._root]
        return Child(argv, cwd="/", env={k: value for k, value in os.environ.items() if k != "PYTHONPATH"})
