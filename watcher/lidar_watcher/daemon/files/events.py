"""Wakes the daemon when files may have changed, so that checks start before anyone asks."""

import logging
import sys
from collections.abc import Callable

import anyio

from lidar_watcher.daemon.files.index import FileIndex

_log = logging.getLogger(__name__)
_BATCH_SECONDS = 0.01


async def follow_changes(index: FileIndex, sync: Callable[[], object]) -> None:
    """Never returns. Where it can't hear of changes, the housekeeping's poll finds them."""
    while index.events is not None:
        # The descriptor is closed if the watches run out, and then never becomes readable.
        with anyio.move_on_after(2):
            await anyio.wait_readable(index.events.fd)
            sync()
        await anyio.sleep(_BATCH_SECONDS)
    while not index.problem:
        try:
            await _follow_with_watchfiles(index, sync)
        except Exception as error:  # a file name that is not UTF-8 is enough
            _log.warning("file events stopped, and start again shortly: %s", error)
            await anyio.sleep(2)
            sync()
    await anyio.sleep_forever()


async def _follow_with_watchfiles(index: FileIndex, sync: Callable[[], object]) -> None:
    """Returns when the set of folders has changed, since each has a watch of its own."""
    import watchfiles

    recursive = sys.platform != "linux"  # elsewhere one watch covers a whole tree
    folders = {""} if recursive else set(index.folders)
    paths = [f"{index.root}/{folder}" for folder in folders if folder.isprintable()]
    stream = watchfiles.awatch(
        *paths, watch_filter=None, debounce=50, step=5, recursive=recursive, yield_on_timeout=True
    )
    try:
        async for events in stream:
            if events:
                sync()
                await anyio.sleep(4 * index.sweep_seconds)
            if not recursive and folders != index.folders.keys():
                return
    finally:
        with anyio.CancelScope(shield=True):
            await stream.aclose()
