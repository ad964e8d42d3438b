"""The project's files as they are on disk. Events only say where to look; the disk decides."""

import os
import time
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import Self
from weakref import WeakSet

import anyio
from anyio.to_thread import run_sync

from lidar_engine.core.places import own_folders
from lidar_engine.core.stamps import digest_with_mode
from lidar_engine.source.inotify import InotifyQueue, Lead
from lidar_watcher.daemon.files.changes import ChangeFeed, Changes
from lidar_watcher.daemon.files.paths import Past, PathChanges, WatchedPaths
from lidar_watcher.daemon.files.scanner import Differences, Scanner
from lidar_watcher.daemon.notifier import Notifier

# Looking at this many paths is quicker than handing the work to a thread.
_FEW = 64
_DIGESTS_AT_ONCE = 256
_LIMIT_REACHED = (
    "The inotify limits are used up, so the project is polled. Raise fs.inotify.max_user_watches and "
    "fs.inotify.max_user_instances with sysctl, then run `lidar-harness stop`."
)
_FEW_WATCHES_LEFT = (
    "There are too few inotify watches for the installed files that the checkers read, so some are polled. "
    "Raise fs.inotify.max_user_watches with sysctl, then run `lidar-harness stop`."
)


class FileIndex:
    def __init__(self, root: str, *, use_inotify: bool, own: Collection[str] = ()) -> None:
        """`own` names folders of ours besides the usual ones. Nothing in them is ever a change."""
        self.root = root
        # Path -> its stamp, and when it was last touched. The latest comes last.
        self.files: dict[str, tuple[int, int]] = {}
        # Each ends in "/", but for the root, which is "".
        self.folders: frozenset[str] = frozenset()
        self.folders_changed = Notifier()
        self.scanned_at = self.last_change = 0
        self._scanner = Scanner(root, self.files, use_inotify=use_inotify)
        self._paths = WatchedPaths((*own_folders(root), *own))
        self._lock = anyio.Lock(fast_acquire=True)
        self._feeds: WeakSet[ChangeFeed] = WeakSet()
        self._digests: dict[str, str] = {}
        self._clock = self._syncs = 0

    async def __aenter__(self) -> Self:
        await self._add_quietly({""})
        await run_sync(self._paths.start, self._queue, self.root)
        # Anything may have changed while nobody watched.
        self.scanned_at = self.last_change = self.now()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._scanner.close()

    @property
    def uses_inotify(self) -> bool:
        return self._queue is not None

    @property
    def _queue(self) -> InotifyQueue | None:
        return proof if isinstance(proof := self._scanner.proof, InotifyQueue) else None

    @property
    def problem(self) -> str:
        if self._scanner.out_of_watches:
            return _LIMIT_REACHED
        return _FEW_WATCHES_LEFT if self._paths.out_of_watches else ""

    def subscribe(self) -> ChangeFeed:
        """Every change from now on, for as long as the feed is held."""
        self._feeds.add(feed := ChangeFeed())
        return feed

    def now(self) -> int:
        """Wall time that never repeats or runs backwards."""
        self._clock = max(self._clock + 1, time.time_ns())
        return self._clock

    def catch_up(self, moment: int) -> None:
        """For a time from a stored session, in case the clock has been set back since."""
        if moment > self.now():
            self._clock = moment
            self.last_change = self.now()

    def touched_at(self, path: str) -> int:
        known = self.files.get(path)
        return known[1] if known else self.last_change

    def touched_after(self, moment: int) -> list[str]:
        """Of the files that exist."""
        return list(takewhile(lambda path: self.files[path][1] > moment, reversed(self.files)))

    def digest(self, path: str) -> str | None:
        if (
            path not in self._digests
            and path in self.files
            and (found := digest_with_mode(f"{self.root}/{path}"))
        ):
            self._digests[path] = found
        return self._digests.get(path)

    async def read_digests(self, paths: Collection[str]) -> None:
        """Where they are many, reads on a thread what `digest` would read on the event loop."""
        unread = [p for p in paths if p not in self._digests and p in self.files] if len(paths) > _FEW else []
        for start in range(0, len(unread), _DIGESTS_AT_ONCE):
            async with self._lock:
                await run_sync(list, map(self.digest, unread[start : start + _DIGESTS_AT_ONCE]))

    async def sync(self, only: Sequence[Lead] | None = None, *, age: float = 0) -> None:
        """Hands the feeds every write that has finished. With `only`, it may look at no more than those.

        `age` is how long ago, at least, the writes happened.
        """
        syncs_before, scanner = self._syncs, self._scanner
        async with self._lock:
            if self._syncs > syncs_before:
                return  # a whole one began after this call, and has ended
            self._syncs += only is None
            # A lead that was taken and then dropped would be a missed write.
            with anyio.CancelScope(shield=True):
                leads = scanner.proof.leads() if self.uses_inotify else only
                if leads is not None and len(leads) + scanner.polled <= _FEW:
                    found = scanner.examine(leads)
                else:
                    found = await run_sync(
                        lambda: scanner.examine(scanner.proof.leads() if leads is None else leads)
                    )
                if found.folders:
                    await run_sync(scanner.list_folders, found)
                    self._publish_folders()
                beyond = await self._examine_paths(poll=only is None)
            if changes := self._apply(found, beyond, time.monotonic() - age):
                for feed in self._feeds:
                    feed.add(changes)

    async def watch(self, paths: Collection[str], since: int) -> Past:
        """Tells the feeds of these absolute paths too, wherever they lie. A folder stands for its listing.

        It can't be cancelled, so that the caller knows what it has to `unwatch`.
        """
        with anyio.CancelScope(shield=True):
            async with self._lock:
                self._paths.hear(self._queue)
                past = await run_sync(self._paths.hold, paths, since)
        return past

    def unwatch(self, paths: Collection[str]) -> None:
        if paths:
            self._paths.release(paths)

    async def include(self, folders: set[str]) -> None:
        """Also indexes these, though they look like build output. What they hold now is no change."""
        unknown = folders - self._scanner.named - self.folders
        present = {folder for folder in unknown if os.path.isdir(f"{self.root}/{folder}")}
        self._scanner.named |= folders - present
        if present:
            await self.sync()  # a folder that is merely new is a change like any other
            await self._add_quietly(present)

    async def give_up_inotify(self) -> None:
        """Frees the proof's watches. From now on each question sweeps."""
        async with self._lock:
            self._scanner.give_up_inotify()

    async def _examine_paths(self, *, poll: bool) -> PathChanges:
        self._paths.hear(self._queue)
        if self._paths.is_quick(_FEW, poll=poll):
            return self._paths.examine(poll=poll)
        return await run_sync(lambda: self._paths.examine(poll=poll))

    async def _add_quietly(self, folders: set[str]) -> None:
        async with self._lock:
            self._scanner.named |= folders
            found = Differences()
            await run_sync(self._scanner.list_below, folders - self.folders, found)
            now = time.time_ns()
            added = ((path, (it[0], min(it[1], now))) for path, it in found.files.items() if it)
            ordered = await run_sync(
                lambda: sorted([*self.files.items(), *added], key=lambda each: each[1][1])
            )
            self.files.clear()
            self.files.update(ordered)
            self._publish_folders()

    def _publish_folders(self) -> None:
        self.folders = frozenset(self._scanner.folders)
        self.folders_changed.fire()

    def _apply(self, found: Differences, beyond: PathChanges, at: float) -> Changes:
        changes = Changes(suspect=found.suspect, root_replaced=found.root_replaced, at=at)
        changes.paths_changed, changes.paths_disturbed = beyond.changed, beyond.disturbed
        for path, seen in found.files.items():
            if seen is None and path not in self.files:
                continue
            if seen is None or path not in self.files:
                changes.came_or_went.add(path)
            changes.touched.add(path)
            self.last_change = self.now()
            self.files.pop(path, None)
            if seen is not None:
                self.files[path] = seen[0], self.last_change
        for path in (*changes.touched, *changes.suspect):
            self._digests.pop(path, None)
        return changes
