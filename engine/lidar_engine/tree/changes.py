"""Which folders of a project or of its mirror have changed, so that an update need not look at the rest."""

import os

from lidar_engine.source import inotify
from lidar_engine.source.tree import MARKERS
from lidar_engine.tree.entries import Paths

# One mirror takes no more than this part of the user's inotify watches.
_SHARE_OF_WATCHES = 8


class FolderChanges:
    """Where inotify can't tell, everything counts as changed. Paths are the project's, and absolute."""

    def __init__(self, paths: Paths, *, enabled: bool) -> None:
        self._paths, self._is_enabled = paths, enabled
        self._queue: inotify.InotifyQueue | None = None
        self._watched: set[str] = set()
        self._most_folders = 0

    def watch(self, folder: str) -> None:
        """Call it before the folder is listed, in the project and in the mirror."""
        if self._queue is None:
            return
        self._watched.add(folder)
        try:
            self._queue.add(folder)
            self._queue.add(self._paths.in_mirror(folder))
        except OSError:
            self._is_enabled = False
        if not self._is_enabled or len(self._watched) > self._most_folders:
            self._is_enabled = False
            self.reset()

    def take(self) -> tuple[set[str], set[str]]:
        """The folders whose own entries changed, and those in which anything at any depth may have."""
        if self._queue is None:
            self._start()
            return set(), {"/"}
        shallow, deep = set[str](), set[str]()
        for lead in self._queue.leads():
            folder = lead.folder.removeprefix(self._paths.base) or "/"
            (deep if lead.list_again else shallow).add(folder)
            # Its parent decides what kind of folder it is, and puts it back if it has gone.
            if lead.folder_lost or lead.name in MARKERS:
                shallow.add(os.path.dirname(folder))
        return shallow, deep

    def reset(self) -> None:
        """Frees the watches. The next `take` gives everything."""
        if self._queue is not None:
            self._queue.close()
        self._queue, self._watched = None, set()

    def _start(self) -> None:
        folders = (self._paths.top, self._paths.base)
        if self._is_enabled and all(map(inotify.sees_every_write, folders)):
            self._most_folders = inotify.watch_limit() // _SHARE_OF_WATCHES // 2
            try:
                self._queue = inotify.InotifyQueue("")
            except OSError:
                self._is_enabled = False
