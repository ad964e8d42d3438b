"""Reports the errors of the files that are checked first, unless the whole run ends just after."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

import anyio

from lidar_engine.checking.checker import Job
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.tasks import plain_task_group

# A whole answer is worth this much more waiting than a part of one.
_GRACE_SECONDS = 0.015
_SECONDS_BETWEEN_REPORTS = 0.1


class EarlyErrors:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._errors: dict[str, Sequence[Diagnostic]] = {}
        self._news = anyio.Event()
        self.has_news = False

    def add(self, path: str, errors: Sequence[Diagnostic], known: Iterable[Diagnostic]) -> None:
        """Takes all of a file's errors, and those that it had. Nothing is reported until an error is new."""
        is_repeated = self._errors.get(path) == errors
        self._errors[path] = errors
        if errors and not is_repeated and _messages(errors) - _messages(known):
            self.has_news = True
            self._news.set()

    async def report(self) -> None:
        while True:
            await self._news.wait()
            await anyio.sleep(_GRACE_SECONDS)
            self._news = anyio.Event()
            found = [error for errors in self._errors.values() for error in errors]
            self._job.report_early(Run.partial(found, "the edited files and some users are checked"))
            await anyio.sleep(_SECONDS_BETWEEN_REPORTS)


@asynccontextmanager
async def early_errors(job: Job) -> AsyncIterator[EarlyErrors]:
    early = EarlyErrors(job)
    async with plain_task_group() as tasks:
        tasks.start_soon(early.report)
        yield early
        tasks.cancel_scope.cancel()


def _messages(errors: Iterable[Diagnostic]) -> Counter[str]:
    return Counter(error.message for error in errors)
