"""A project's daemon inside the test's own event loop, so that a test can reach its parts."""

from contextlib import asynccontextmanager

import anyio

from lidar_watcher.embedded.service import EmbeddedService


@asynccontextmanager
async def served(folder):
    embedded = EmbeddedService(str(folder.root))

    async def ask(op, **arguments):
        return await embedded.ask({"op": op, "session": "one"} | arguments)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(embedded.run)
        await ask("init")
        yield ask, embedded.service
        tasks.cancel_scope.cancel()
