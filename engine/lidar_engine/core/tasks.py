"""A task group whose callers can catch its errors by their own types."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from lidar_engine.core.errors import first_cause


@asynccontextmanager
async def plain_task_group() -> AsyncIterator[TaskGroup]:
    """Raises the first exception of its tasks as it is, and not in an exception group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except ExceptionGroup as errors:
        raise first_cause(errors) from None
