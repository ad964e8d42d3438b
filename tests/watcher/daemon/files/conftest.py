from contextlib import AsyncExitStack

import pytest

from lidar_engine.source import inotify
from lidar_watcher.daemon.files.index import FileIndex


@pytest.fixture(params=["inotify", "sweep"])
async def watch(request, tmp_path):
    if request.param == "inotify" and not inotify.sees_every_write(str(tmp_path)):
        pytest.skip("this disk has no inotify that sees every write")
    async with AsyncExitStack() as stack:
        yield lambda folder: stack.enter_async_context(
            FileIndex(str(folder.root), use_inotify=request.param == "inotify")
        )
