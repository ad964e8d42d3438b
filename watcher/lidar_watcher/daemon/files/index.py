"""The project's files as they are on disk. Events only say where to look; the disk decides."""

import errno
import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from lidar_engine.core.stamps import digest, stamp_of
from lidar_engine.source import tree
from lidar_watcher.daemon.files import inotify
from lidar_watcher.daemon.files.inotify import Inotify
from lidar_watcher.daemon.files.sweep import Sweeper

# Some file systems keep times to the second or two, so a second write can leave a stamp as it was.
_COARSEST_TICK = 2_000_000_000
_LIMIT_REACHED = (
    "The inotify limits are used up, so the project is polled. Raise fs.inotify.max_user_watches and "
    "fs.inotify.max_user_instances with sysctl, then run `lidar-harness stop`."
)


@dataclass(slots=True)
class Changes:
    touched: set[str] = field(default_factory=set)
    came_or_went: set[str] = field(default_factory=set)
    # Their stamps are the same, but too young to prove it.
    suspect: set[str] = field(default_factory=set)
    root_replaced: bool = False


class FileIndex(tree.Walker):
    def __init__(self, root: str, *, use_inotify: bool) -> None:
        super().__init__(root)
        # Path -> its stamp, and when it was last touched.
        self.files: dict[str, tuple[int, int]] = {}
        # Folder -> its inotify watch, if it has one.
        self.folders: dict[str, int | None] = {}
        self.problem = ""
        self.last_change = 0
        self.sweep_seconds = 0.0
        self.events: Inotify | None = None
        self._watched: dict[int, set[str]] = {}
        self._sweeper = Sweeper(root)
        self._foreign: set[str] = set()
        # Links, hard or soft: they can be written through a folder that we don't watch.
        self._linked: set[str] = set()
        # Links to folders, with where each leads: no event says when that changes.
        self._folder_links: dict[str, str] = {}
        self._young: set[str] = set()
        self._ignored: dict[str, bool] = {}
        self._digests: dict[str, str] = {}
        self._clock = 0
        self._root_identity = self._identify_root()
        if use_inotify:
            try:
                self.events = Inotify()
            except OSError:
                self.problem = _LIMIT_REACHED
        self._scan_quietly({""})
        # Anything may have changed while nobody watched.
        self.scanned_at = self.last_change = self.now()

    @property
    def watches(self) -> int:
        return len(self._watched)

    def now(self) -> int:
        """Wall time that never repeats or runs backwards."""
        self._clock = max(self._clock + 1, time.time_ns())
        return self._clock

    def touched_at(self, path: str) -> int:
        known = self.files.get(path)
        return known[1] if known else self.last_change

    def digest(self, path: str) -> str | None:
        if path not in self._digests and path in self.files and (found := digest(f"{self.root}/{path}")):
            self._digests[path] = found
        return self._digests.get(path)

    def sync(self) -> Changes:
        """What changed since the last call, up to every write that has finished."""
        changes = Changes()
        identity = self._identify_root()
        changes.root_replaced, self._root_identity = identity != self._root_identity, identity
        began = time.monotonic()
        folders = self._read_events(changes)
        self.sweep_seconds = time.monotonic() - began
        if not self._is_covered():
            folders = {""}
        if folders or changes.root_replaced:
            self._rescan({""} if changes.root_replaced else folders, changes)
        if any(path.endswith(".gitignore") for path in changes.touched):
            self._ignored.clear()
            self._rescan({""}, changes)
        for path in changes.suspect:
            self._digests.pop(path, None)
        return changes

    def take_in(self, folders: set[str]) -> None:
        """Also watches these, though they look like build output. What they hold now is no change."""
        unwatched = folders - self.named - self.folders.keys()
        self.named |= folders
        self._scan_quietly(unwatched)

    def close(self) -> None:
        if self.events:
            self.events.close()
        self.events = None
        self._watched.clear()

    def before_listing(self, folder: str) -> None:
        self.folders[folder] = None
        if self.events is None:
            self._sweeper.remember(folder)
            return
        try:
            watch = self.folders[folder] = self.events.watch(f"{self.root}/{folder}")
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                self.problem = _LIMIT_REACHED
                self.close()
        else:
            self._watched.setdefault(watch, set()).add(folder)

    def found_foreign(self, folder: str) -> None:
        self._foreign.add(folder)

    def found_link(self, folder: str) -> None:
        self._folder_links[folder[:-1]] = self._destination(folder[:-1])

    def ignored(self, folders: list[str]) -> set[str]:
        # Remembered, so that a sweep starts no git.
        unknown = [folder for folder in folders if folder not in self._ignored]
        ignored = super().ignored(unknown)
        self._ignored.update((folder, folder in ignored) for folder in unknown)
        return {folder for folder in folders if self._ignored[folder]}

    def _identify_root(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self.root)
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _is_covered(self) -> bool:
        """False once the root has gone, since nothing tells of its return, and when the watches run out."""
        if self.events is not None:
            return self.folders.get("") is not None
        return "" in self.folders and self._sweeper.listings.keys() == self.folders.keys()

    def _destination(self, link: str) -> str:
        path = f"{self.root}/{link}"
        return os.path.realpath(path) if os.path.isdir(path) else ""

    def _events(self) -> Iterator[tuple[str, int, str]]:
        """Each (folder, mask, name), from the kernel or from a sweep."""
        if self.events is None:
            yield from ((folder, 0, name) for folder, name in self._sweeper.differences())
            return
        for watch, mask, name in self.events.drain():
            for folder in ("",) if mask & inotify.OVERFLOW else self._watched.get(watch, ()):
                yield folder, mask, name

    def _read_events(self, changes: Changes) -> set[str]:
        """Looks at each file that an event names, and returns the folders to list again."""
        changes.suspect, self._young = self._young, set()
        masks = dict.fromkeys((*self._linked, *changes.suspect), 0)
        for link, destination in list(self._folder_links.items()):
            if self._destination(link) != destination:
                del self._folder_links[link]
                masks[link] = 0
        folders: set[str] = set()
        for folder, mask, name in self._events():
            if mask & (inotify.FOLDER_LOST | inotify.OVERFLOW) or (folder and name in tree.MARKERS):
                folders.add(folder)
            # A new root may get the old one's inode.
            changes.root_replaced |= bool(mask & inotify.FOLDER_LOST) and not folder
            if name and folder not in self._foreign and not tree.is_never_source(name):
                masks[folder + name] = masks.get(folder + name, 0) | mask
        for path, mask in masks.items():
            status = _status(f"{self.root}/{path}")
            is_folder = status is not None and stat.S_ISDIR(status.st_mode)
            if is_folder or f"{path}/" in self.folders:
                folders.add(f"{path}/")
            if status is None or is_folder:
                self._remove([path] if path in self.files else [], changes)
            else:
                # A write within one clock tick of the last leaves the stamp as it was.
                written = bool(mask & ~(inotify.CLOSE_WRITE | inotify.ATTRIB))
                self._record(path, status, os.path.islink(f"{self.root}/{path}"), changes, written=written)
        return folders

    def _scan_quietly(self, folders: set[str]) -> None:
        self._quiet = True
        self._rescan(folders, Changes())
        self._quiet = False

    def _rescan(self, starts: Collection[str], changes: Changes) -> None:
        outermost = _outermost(starts)
        known = tuple(start for start in outermost if start in self.folders)
        before = self._detach(known)
        present: set[str] = set()
        for path, entry in self.walk(start for start in outermost if self._is_reachable(start)):
            try:
                status: os.stat_result | None = entry.stat()
            except OSError:
                status = _status(entry.path)
            if status is not None:
                present.add(path)
                self._record(path, status, entry.is_symlink(), changes, written=False)
        if known:
            self._remove([path for path in self.files.keys() - present if path.startswith(known)], changes)
        for watch in before:
            if self.events and not self._watched.get(watch):
                self._watched.pop(watch, None)
                self.events.unwatch(watch)

    def _is_reachable(self, folder: str) -> bool:
        parent = folder[: folder.rfind("/", 0, -1) + 1]
        inside = not folder or (parent in self.folders and parent not in self._foreign)
        return inside and os.path.isdir(f"{self.root}/{folder}")

    def _detach(self, starts: tuple[str, ...]) -> set[int]:
        """Forgets these folders and all below. Returns their watches, which the walk may take up again."""
        watches: set[int] = set()
        self._folder_links = {k: v for k, v in self._folder_links.items() if not f"{k}/".startswith(starts)}
        for folder in [folder for folder in self.folders if folder.startswith(starts)] if starts else ():
            self._foreign.discard(folder)
            self._sweeper.listings.pop(folder, None)
            if (watch := self.folders.pop(folder)) is not None:
                self._watched.get(watch, set()).discard(folder)
                watches.add(watch)
        return watches

    def _record(
        self, path: str, status: os.stat_result, is_link: bool, changes: Changes, *, written: bool
    ) -> None:
        stamp, known = stamp_of(status), self.files.get(path)
        if self.events is None and status.st_ctime_ns > time.time_ns() - _COARSEST_TICK:
            self._young.add(path)
        if known is not None and known[0] == stamp and not written:
            return
        if is_link or status.st_nlink > 1:
            self._linked.add(path)
        else:
            self._linked.discard(path)
        if self._quiet:
            self.files[path] = stamp, min(status.st_ctime_ns, time.time_ns())
            return
        self.last_change = self.now()
        self.files[path] = stamp, self.last_change
        self._digests.pop(path, None)
        changes.touched.add(path)
        if known is None:
            changes.came_or_went.add(path)

    def _remove(self, paths: Iterable[str], changes: Changes) -> None:
        for path in paths:
            del self.files[path]
            self._digests.pop(path, None)
            self._linked.discard(path)
            self._young.discard(path)
            self.last_change = self.now()
            changes.touched.add(path)
            changes.came_or_went.add(path)


def _status(path: str) -> os.stat_result | None:
    """Of what a link leads to; of the link itself if it dangles."""
    for follow in (True, False):
        try:
            return os.stat(path, follow_symlinks=follow)
        except OSError:
            continue
    return None


def _outermost(folders: Collection[str]) -> list[str]:
    kept: list[str] = []
    for folder in sorted(folders):
        if not kept or not folder.startswith(kept[-1]):
            kept.append(folder)
    return kept
