"""watchfiles tells the index where to look, so that checks start before anyone asks."""

import logging
import math
import os
import sys
import threading
from collections.abc import Collection, Sequence

import anyio
import watchfiles
from anyio.abc import TaskGroup

from lidar_engine.core.errors import first_cause
from lidar_engine.source.inotify import Lead
from lidar_watcher.daemon.files.index import FileIndex

_log = logging.getLogger(__name__)
# watchfiles wakes this often, and reports a write once a whole step has been quiet.
_STEP_MS = 50
_RESTART_SECONDS = 2
# Elsewhere one watch covers a tree. On Linux that would cost one for each folder of `node_modules`.
_RECURSIVE = sys.platform != "linux"
# New folders share a second watcher, up to this many, since the first is slow to start again.
_RECENT_FOLDERS = 256


class FileEvents:
    """What it misses, the next question or the upkeep's poll finds."""

    def __init__(self, index: FileIndex) -> None:
        self._index = index
        self._watched: set[str] = set()
        self._send, self._batches = anyio.create_memory_object_stream[Sequence[Lead]](math.inf)
        self.running = True

    async def run(self) -> None:
        with self._send, self._batches:
            while self.running:
                try:
                    async with anyio.create_task_group() as tasks:
                        tasks.start_soon(self._watch_folders, tasks)
                        async for leads in self._batches:
                            await self._index.sync(leads, age=_STEP_MS / 1000)
                except* Exception as errors:  # a file name that is not UTF-8 is enough
                    await self._recover(first_cause(errors))

    async def _recover(self, error: BaseException) -> None:
        _log.warning("file events stopped: %s", error)
        if any(words in str(error) for words in ("watch limit", "Too many open files")):
            # The proof gives way first, since the sweep can stand in for it.
            self.running = self._index.uses_inotify
            await self._index.give_up_inotify()
        await anyio.sleep(_RESTART_SECONDS)

    async def _watch_folders(self, tasks: TaskGroup) -> None:
        first, second, recent = anyio.CancelScope(), anyio.CancelScope(), set[str]()
        self._watched = set()
        while True:
            seen = self._index.folders_changed.count
            wanted = self._index.folders & {""} if _RECURSIVE else self._index.folders
            self._watched &= wanted
            if new := wanted - self._watched:
                recent = (recent & wanted) | new
                second.cancel()
                if self._watched and len(recent) <= _RECENT_FOLDERS:
                    tasks.start_soon(self._watch, recent, second := anyio.CancelScope())
                else:
                    first.cancel()
                    tasks.start_soon(self._watch, wanted, first := anyio.CancelScope())
                    recent = set()
                self._watched = set(wanted)
                await anyio.sleep(2 * _STEP_MS / 1000)
                # What was written to a new folder before its watch was up.
                self._send.send_nowait([Lead(folder, "", list_again=True) for folder in new & recent])
            if self._index.folders_changed.count == seen:
                await self._index.folders_changed.wait()

    async def _watch(self, folders: Collection[str], scope: anyio.CancelScope) -> None:
        stop = threading.Event()
        with scope:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(anyio.to_thread.run_sync, self._listen, folders, stop)
                try:
                    await anyio.sleep_forever()
                finally:
                    stop.set()

    def _listen(self, folders: Collection[str], stop: threading.Event) -> None:
        """On a thread: `awatch` would set up its watches on the event loop."""
        root = f"{self._index.root}/"
        paths = [root + each for each in folders if each.isprintable() and os.access(root + each, os.R_OK)]
        for events in watchfiles.watch(
            *paths,
            watch_filter=None,
            debounce=_STEP_MS,
            step=_STEP_MS,
            stop_event=stop,
            force_polling=False,
            recursive=_RECURSIVE,
        ):
            named = [(change, path.removeprefix(root)) for change, path in events]
            anyio.from_thread.run_sync(self._hear, named)

    def _hear(self, events: Sequence[tuple[watchfiles.Change, str]]) -> None:
        gone = (f"{path}/" for change, path in events if change == watchfiles.Change.deleted)
        # A folder that returns under the same name needs a new watch.
        if lost := tuple(self._watched.intersection(gone)):
            self._watched = {folder for folder in self._watched if not folder.startswith(lost)}
            self._index.folders_changed.fire()
        places = (path.rpartition("/") for _, path in events)
        leads = (Lead(folder + slash, name) for folder, slash, name in places)
        self._send.send_nowait([lead for lead in leads if lead.folder in self._index.folders])
