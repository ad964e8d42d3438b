"""The review of a session's work, fed from the cache. Nothing of it loads until one is wanted."""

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
    def __init__(self, index: FileIndex, config: LiveConfig, tasks: TaskGroup) -> None:
        self._index, self._config, self._tasks = index, config, tasks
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

        config, session, index = self._config.value, view.session, self._index
        own = (c.spec for c in view.assigned.checkers if with_style and not c.spec.origin.is_built_in)
        linters = {spec.name for spec in own if spec.kind == "lint" and spec.when == "edit"}
        unfinished = [c for c in view.conditions if c.name in linters and c.state in ("running", "failed")]
        in_git = bool(session.began_mark.head)
        request = ReviewRequest(
            since=session.began_mark,
            files=files,
            scan_secrets=scan_secrets,
            style=[
                e.diagnostic
                for e in session.beyond_baseline()
                if e.checker in linters and e.standing == "open" and config.is_told(e.diagnostic)
            ],
            silenced=session.silenced,
            disabled=config.review.disable,
            exclude=config.exclude,
            edited=None if in_git else [path for path, (_, at) in index.files.items() if at > session.began],
            gaps=[
                *view.assigned.problems,
                *(f"{c.name} {'failed' if c.state == 'failed' else 'is still running'}" for c in unfinished),
            ],
        )
        return await self.warm().review(request)

    async def within(self, seconds: float, view: SessionView, progress: Progress) -> "Review | None":
        """None if it takes longer. It then runs on unheard, since cancelling would cost the warm reviewer."""
        done = anyio.Event()
        results: list[Review] = []

        async def review() -> None:
            try:
                results.append(await self.of(view))
            except Exception:
                _log.exception("the review failed")
            done.set()

        self._tasks.start_soon(review)
        with anyio.move_on_after(seconds):
            while not done.is_set():
                await progress("reviewing")
                with anyio.move_on_after(1):
                    await done.wait()
        return results[0] if results else None

    async def _keep_open(self, reviewer: "Reviewer") -> None:
        try:
            await reviewer.warm()
            await anyio.sleep_forever()
        finally:
            await reviewer.close()
