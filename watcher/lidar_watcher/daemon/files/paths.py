"""Single paths that the index does not list: installed files, missing ones, and folders for their listing.

A path can change by any name on the way to it, so each of those is watched too, and so is the way to where
each link leads. A file is watched by its inode, which also hears a write through another hard link. What
can't be watched is polled. All of this blocks, and changes nothing that the event loop reads.
"""

import errno
import os
import stat
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache

from lidar_engine.core.stamps import CLOCK_SLACK, COARSEST_TICK, digest, stamp_of
from lidar_engine.source import inotify
from lidar_engine.source.inotify import InotifyQueue, PathEvent

_NAMES_REMEMBERED = 4096


@dataclass(eq=False, slots=True)
class _Node:
    # As it was spelled, since only the kernel can say where ".." leads. "" is the root.
    path: str
    name: str
    parent: "_Node | None"
    children: "dict[str, _Node]" = field(default_factory=dict)
    # Where it leads if it is a link, and the links that lead here.
    target: "_Node | None" = None
    links: "tuple[_Node, ...]" = ()
    holders: int = 0
    is_own: bool = False
    watch: int | None = None
    # Its watch has been up since it was last looked at, and no event was lost.
    heard_all: bool = False
    # Of what it leads to. The stamp is None if that is nothing.
    stamp: int | None = None
    inode: tuple[int, int, int] | None = None
    written: tuple[int, int] = (0, 0)
    ctime: int = 0
    # For a file that is polled: its content, and whether a write might still leave its stamp as it is.
    digest: str | None = None
    young: bool = False
    # For a missing name that is polled: a stamp of its folder that proves it missing.
    missing_at: int | None = None
    # The name has meant the same thing since this time.
    placed: int = 0
    # For a watched folder: no name in it has come or gone since this time, but those listed.
    quiet_since: int = 0
    replaced: dict[str, int] | None = None

    @property
    def is_folder(self) -> bool:
        return self.inode is not None and stat.S_ISDIR(self.inode[2])


@dataclass(slots=True)
class PathChanges:
    changed: set[str] = field(default_factory=set)
    # These are as they were, but may have been otherwise in between.
    disturbed: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Past:
    """What may have happened to some paths between a given time and when they were held."""

    written: dict[str, int] = field(default_factory=dict)
    # It may have gone, or a folder or link on the way may have been swapped.
    replaced: set[str] = field(default_factory=set)
    # No event will tell of these: they lie in our own folders, or are polled.
    unheard: set[str] = field(default_factory=set)


class WatchedPaths:
    def __init__(self, own_folders: Collection[str]) -> None:
        self.out_of_watches = False
        self._own_folders = own_folders
        self._own_inodes: set[tuple[int, int]] = set()
        self._queue: InotifyQueue | None = None
        self._nodes: dict[str, _Node] = {}
        self._by_watch: dict[int, tuple[_Node, ...]] = {}
        self._polled: set[_Node] = set()
        self._is_local: dict[int, bool] = {}
        # To be looked at: by themselves; with all that is reached through them; as surely written.
        self._stale: set[_Node] = set()
        self._replaced: set[_Node] = set()
        self._written: set[_Node] = set()
        self._released: list[Iterable[str]] = []
        self._found = PathChanges()

    def start(self, queue: InotifyQueue | None, root: str) -> None:
        """The way to the project is watched for good, so that its past is known when a run reports a path."""
        self._queue = queue
        self._own_inodes = {(it.st_dev, it.st_ino) for it in map(_status, self._own_folders) if it}
        self._node(f"{root}/.")

    def hold(self, paths: Iterable[str], since: int) -> Past:
        """Tells of these from now on, until each is released as often as it was held."""
        past = Past()
        placed: dict[_Node, int] = {}
        for path in paths:
            node = self._node(path)
            node.holders += 1
            if node.is_own or (self._polled and self._rests_on_polling(node)):
                past.unheard.add(path)
            if node.is_own:
                continue
            if node.holders == 1:
                if node.is_folder:  # its stamp is kept up only while it is held
                    status = _status(path)
                    if status and _inode(status) == node.inode:
                        self._note_state(node, status)
                self._read_if_polled(node)
            if node.ctime > since - CLOCK_SLACK:
                past.written[path] = node.ctime
            elif _last_placed(node, placed) > since:
                past.replaced.add(path)
        return past

    def release(self, paths: Iterable[str]) -> None:
        """This alone is safe on the event loop. It takes effect at the next `examine`."""
        self._released.append(paths)

    def hear(self, queue: InotifyQueue | None) -> None:
        """Takes the events that the queue's last drain set aside. Call it before `hold` and `examine`."""
        if self._queue is None:
            return
        if queue is not self._queue:
            self._queue, self._by_watch = None, {}
            self._doubt_all()
            return
        for event in queue.take_path_events():
            if event.overflowed:
                self._doubt_all()
            for node in self._by_watch.get(event.watch, ()):
                self._hear(node, event)

    def is_quick(self, few: int, *, poll: bool) -> bool:
        """Whether `examine` will look at no more than a few paths."""
        wide = self._released or any(node.children or node.links for node in self._replaced)
        return not wide and len(self._stale) + len(self._replaced) + poll * len(self._polled) <= few

    def examine(self, *, poll: bool) -> PathChanges:
        """What has happened to the paths that are held. Without `poll`, only to those with a watch."""
        while self._released:
            for path in self._released.pop():
                self._nodes[path].holders -= 1
                self._prune(self._nodes[path])
        if poll:
            self._poll()
        pending = list(self._replaced)
        while pending:
            node = pending.pop()
            beyond = {*node.children.values(), *node.links} - self._replaced
            self._replaced |= beyond
            pending += beyond
        self._stale |= self._replaced
        while self._stale:
            for node in list(self._stale):
                self._refresh(node)
        found, self._found = self._found, PathChanges()
        return found

    def _rests_on_polling(self, node: _Node) -> bool:
        return node in self._polled or (node.parent is not None and self._rests_on_polling(node.parent))

    def _hear(self, node: _Node, event: PathEvent) -> None:
        if not event.name:
            # A folder's mode decides what can be reached through it.
            (self._replaced if event.replaced or node.is_folder else self._stale).add(node)
            if event.written:
                self._written.add(node)
        elif event.replaced:
            if node.replaced is None or len(node.replaced) > _NAMES_REMEMBERED:
                node.quiet_since, node.replaced = time.time_ns() if node.replaced else node.quiet_since, {}
            node.replaced[event.name] = time.time_ns()
            if child := node.children.get(event.name):
                self._replaced.add(child)
            if node.holders:
                self._stale.add(node)
                self._written.add(node)

    def _doubt_all(self) -> None:
        """Events were lost. The watches stay: ending each is an event, and those could overflow again."""
        self._is_local.clear()
        for node in self._nodes.values():
            node.heard_all = False
        self._replaced.update(self._nodes.values())

    def _poll(self) -> None:
        settled_stamp = cache(_settled_stamp)
        for node in self._polled:
            if node.stamp is None and node.parent and (folder := settled_stamp(node.parent.path)) is not None:
                if node.missing_at != folder:
                    node.missing_at = None if _status(node.path, follow=False) else folder
                if node.missing_at == folder and node.target is None:
                    continue
            status = _status(node.path)
            if (status and stamp_of(status)) != node.stamp:
                if (status and _inode(status)) != node.inode:
                    self._replaced.add(node)
                elif node.holders or not node.is_folder:
                    self._stale.add(node)
            elif node.young and node.holders:
                self._stale.add(node)

    def _node(self, path: str) -> _Node:
        if (node := self._nodes.get(path)) is None:
            above, _, name = path.rpartition("/")
            parent = self._node(above) if path else None
            # A link on the way may lead to this very path.
            if (node := self._nodes.get(path)) is None:
                node = self._nodes[path] = _Node(path, name, parent)
                if parent:
                    parent.children[name] = node
                self._look(node)
        self._refresh(node)
        return node

    def _refresh(self, node: _Node) -> None:
        if node not in self._stale:
            return
        self._stale.remove(node)
        if node.parent:
            self._refresh(node.parent)
        stamp, inode, written, content = node.stamp, node.inode, node.written, node.digest
        was_young, watch = node.young, node.watch if node.heard_all else None
        self._look(node)
        if node.holders and not node.is_own:
            self._read_if_polled(node)
            if node.stamp == stamp:
                same = not was_young or node.digest == content
            else:
                # A new hard link moves the ctime alone, but so does a write whose mtime is put back.
                unwritten = node.watch == watch if watch is not None else content and node.digest == content
                same = bool(unwritten) and (node.inode, node.written) == (inode, written)
            if not same or node in self._written:
                self._found.changed.add(node.path)
            elif node in self._replaced:
                self._found.disturbed.add(node.path)
        self._replaced.discard(node)
        self._written.discard(node)

    def _look(self, node: _Node) -> None:
        """Each watch is up before the look that it vouches for, so no write falls between the two."""
        parent, path = node.parent, node.path or "/"
        node.is_own = parent is not None and parent.is_own
        reachable = parent is None or (parent.is_folder and not node.is_own)
        status = entry = _status(path, follow=False) if reachable else None
        is_link = entry is not None and stat.S_ISLNK(entry.st_mode)
        destination = _destination(path) if is_link else None
        self._set_target(node, None if destination is None else self._node(destination))
        status = _status(path) if is_link else status
        if (node.target and node.target.is_own) or (status and _inode(status)[:2] in self._own_inodes):
            node.is_own, status = True, None
        watch = self._watch(path, status) if status else None
        is_new, node.heard_all = watch != node.watch or not node.heard_all, True
        self._set_watch(node, watch)
        self._note_state(node, status if watch is None else _status(path))
        now = time.time_ns()
        if is_new:
            node.quiet_since, node.replaced = min(node.ctime + CLOCK_SLACK, now), None
        node.placed = min(self._placed(node, entry), now) if reachable else 0
        heard = (parent is None or parent.watch is not None) and (status is None or watch is not None)
        unheard = reachable and not node.is_own and not (heard and is_link == bool(node.target))
        (self._polled.add if unheard else self._polled.discard)(node)

    def _note_state(self, node: _Node, status: os.stat_result | None) -> None:
        node.stamp, node.inode = status and stamp_of(status), status and _inode(status)
        node.written = (status.st_mtime_ns, status.st_size) if status else (0, 0)
        node.ctime = status.st_ctime_ns if status else 0

    def _read_if_polled(self, node: _Node) -> None:
        node.digest, node.young = None, False
        if node.watch is None and node.stamp is not None:
            node.young = abs(time.time_ns() - node.ctime) < COARSEST_TICK
            node.digest = _listing(node.path) if node.is_folder else digest(node.path)

    def _placed(self, node: _Node, entry: os.stat_result | None) -> int:
        """Giving a name to something moves its ctime and its folder's; taking one away moves the latter."""
        if node.parent is None or node.name in ("", ".", ".."):
            return 0
        folder, own = node.parent, [entry.st_ctime_ns + CLOCK_SLACK] if entry else []
        if folder.watch is not None:
            return max(min([folder.quiet_since, *own]), (folder.replaced or {}).get(node.name, 0))
        status = _status(folder.path)
        return min([status.st_ctime_ns + CLOCK_SLACK if status else time.time_ns(), *own])

    def _watch(self, path: str, status: os.stat_result) -> int | None:
        if self._queue is None:
            return None
        if status.st_dev not in self._is_local:
            self._is_local[status.st_dev] = inotify.is_on_local_disk(os.path.realpath(path))
        if not self._is_local[status.st_dev]:
            return None
        try:
            return self._queue.watch_path(path, is_folder=stat.S_ISDIR(status.st_mode))
        except OSError:
            self.out_of_watches = True
            return None

    def _set_watch(self, node: _Node, watch: int | None) -> None:
        before, node.watch = node.watch, watch
        if before == watch:
            return
        if watch is not None:
            self._by_watch[watch] = (*self._by_watch.get(watch, ()), node)
        if before is not None and self._queue is not None:
            if others := tuple(each for each in self._by_watch.pop(before) if each is not node):
                self._by_watch[before] = others
            else:
                self._queue.release_path(before)

    def _set_target(self, node: _Node, target: _Node | None) -> None:
        before, node.target = node.target, target
        if before is not target:
            if target:
                target.links += (node,)
            if before:
                before.links = tuple(link for link in before.links if link is not node)
                self._prune(before)

    def _prune(self, node: _Node) -> None:
        while node.parent and node.path in self._nodes and not (node.holders or node.children or node.links):
            del self._nodes[node.path], node.parent.children[node.name]
            for nodes in (self._polled, self._stale, self._replaced, self._written):
                nodes.discard(node)
            self._set_watch(node, None)
            self._set_target(node, None)
            node = node.parent


def _last_placed(node: _Node | None, known: dict[_Node, int]) -> int:
    """Of all the names that lead to it."""
    if node is None:
        return 0
    if node not in known:
        known[node] = node.placed  # links may go round
        known[node] = max(node.placed, _last_placed(node.parent, known), _last_placed(node.target, known))
    return known[node]


def _destination(link: str) -> str | None:
    """None for one that goes round, or has gone."""
    try:
        os.stat(link)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENAMETOOLONG):
            return None
    try:
        return os.path.join(os.path.dirname(link), os.readlink(link)).rstrip("/")
    except OSError:
        return None


def _settled_stamp(path: str) -> int | None:
    status = _status(path)
    return stamp_of(status) if status and time.time_ns() - status.st_ctime_ns > COARSEST_TICK else None


def _listing(folder: str) -> str | None:
    try:
        return str(hash(frozenset(os.listdir(folder))))
    except OSError:
        return None


def _inode(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_dev, status.st_ino, status.st_mode


def _status(path: str, *, follow: bool = True) -> os.stat_result | None:
    try:
        return os.stat(path or "/", follow_symlinks=follow)
    except (OSError, ValueError):
        return None
