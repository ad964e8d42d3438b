"""The review of a session's work, fed from the cache. Its code loads only when a review is wanted."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from lidar_watcher.daemon.checks.config import LiveConfig
from lidar_watcher.daemon.checks.planner import Progress
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.sessions.view import SessionView

if TYPE_CHECKING:
    from lidar_engine.review.findings import Review
    from lidar_engine.review.reviewer import Reviewer

_log = logging.getLogger(__name__)


class Reviews:
    """The daemon's one reviewer, which stays warm."""

    def __init__(self, index: FileIndex, config: LiveConfig, tasks: TaskGroup) -> None:
        self._index = index
        self._config = config
        self._tasks = tasks
        self._reviewer: Reviewer | None = None

    def warm(self) -> "Reviewer":
        if self._reviewer is None:
            from lidar_engine.review.reviewer import Reviewer

            self._reviewer = Reviewer(Path(self._index.root))
            self._tasks.start_soon(self._keep_open, self._reviewer)
        return self._reviewer

    async def of(
        self,
        view: SessionView,
        *,
        files: Sequence[str] | None = None,
        scan_secrets: bool = True,
        with_style: bool = False,
    ) -> "Review":
        from lidar_engine.review.reviewer import ReviewRequest

        config, session = self._config.value, view.session
        linters = set()
        gaps = list(view.assigned.problems)
        for checker, condition in view.checkers():
            spec = checker.spec
            if with_style and spec.kind == "lint" and spec.when == "edit" and not spec.origin.is_built_in:
                linters.add(spec.name)
                if condition.state == "failed":
                    gaps.append(f"{spec.name} failed")
                elif condition.state == "running":
                    gaps.append(f"{spec.name} is still running")
        style = []
        for error in session.beyond_baseline():
            if error.checker in linters and error.standing == "open" and config.is_told(error.diagnostic):
                style.append(error.diagnostic)
        edited = None
        if not session.began_mark.head:
            # Outside git, only the index knows what has changed.
            edited = self._index.touched_after(session.began)[::-1]

        request = ReviewRequest(
            since=session.began_mark,
            files=files,
            scan_secrets=scan_secrets,
            style=style,
            silenced=session.silenced,
            disabled=config.review.disable,
            exclude=config.exclude,
            edited=edited,
            gaps=gaps,
        )
        return await self.warm().review(request)

    async def within(self, seconds: float, view: SessionView, progress: Progress) -> "Review | None":
        """Returns None if the review takes longer. It goes on, as cancelling would cost the warm state."""
        done = anyio.Event()
        result: Review | None = None

        async def review() -> None:
            nonlocal result
            try:
                result = await self.of(view)
            except Exception:
                _log.exception("the review failed")
            done.set()

        self._tasks.start_soon(review)
        with anyio.move_on_after(seconds):
            while not done.is_set():
                await progress("reviewing")
                with anyio.move_on_after(1):
                    await done.wait()
        return result

    async def _keep_open(self, reviewer: "Reviewer") -> None:
        try:
            await reviewer.warm()
            await anyio.sleep_forever()
        finally:
            await reviewer.close()
