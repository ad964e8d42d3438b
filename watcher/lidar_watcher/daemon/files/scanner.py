"""Looks at the disk where a lead says to. It blocks, and changes nothing that the event loop reads."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from lidar_engine.core.paths import as_spelled_on_disk
from lidar_engine.core.stamps import COARSEST_TICK, stamp_of
from lidar_engine.source import tree
from lidar_engine.source.inotify import InotifyQueue, Lead
from lidar_watcher.daemon.files.sweep import Sweep


@dataclass(slots=True)
class Differences:
    """How the disk differs from the index."""

    # Path -> its stamp and its ctime; None if it has gone.
    files: dict[str, tuple[int, int] | None] = field(default_factory=dict)
    # Folders that have to be listed anew.
    folders: set[str] = field(default_factory=set)
    suspect: set[str] = field(default_factory=set)
    root_replaced: bool = False


class Scanner(tree.Walker):
    def __init__(self, root: str, known: Mapping[str, tuple[int, int]], *, use_inotify: bool) -> None:
        super().__init__(root)
        self.folders: set[str] = set()
        self.proof: InotifyQueue | Sweep = Sweep(root)
        self.out_of_watches = False
        self._known = known
        self._foreign: set[str] = set()
        # Links, hard or soft: they can be written through a folder that we don't watch.
        self._linked: set[str] = set()
        # Links to folders, with where each leads: no event says when that changes.
        self._folder_links: dict[str, str] = {}
        self._young: set[str] = set()
        self._ignored: dict[str, bool] = {}
        self._proof_is_new = False
        self._root_identity = self._identify_root()
        try:
            self.proof = InotifyQueue(root) if use_inotify else self.proof
        except OSError:
            self.out_of_watches = True

    @property
    def polled(self) -> int:
        """How many paths `examine` looks at with no lead."""
        return len(self._linked) + len(self._folder_links) + len(self._young)

    def examine(self, leads: Iterable[Lead]) -> Differences:
        """Looks at each file that a lead names. `list_folders` has to follow if it finds folders."""
        identity = self._identify_root()
        found = Differences(suspect=self._young, root_replaced=identity != self._root_identity)
        self._young, self._root_identity = set(), identity
        written = dict.fromkeys((*self._linked, *found.suspect), False)
        for link, destination in list(self._folder_links.items()):
            if self._destination(link) != destination:
                del self._folder_links[link]
                written[link] = False
        for lead in leads:
            if lead.list_again or (lead.folder and lead.name in tree.MARKERS):
                found.folders.add(lead.folder)
            # A new root may get the old one's inode.
            found.root_replaced |= lead.folder_lost and not lead.folder
            if lead.name and lead.folder not in self._foreign and not tree.is_never_source(lead.name):
                path = lead.folder + lead.name
                written[path] = written.get(path) or lead.written
        for path in written:
            status = _status(f"{self.root}/{path}") if self._is_its_name(path) else None
            is_folder = status is not None and stat.S_ISDIR(status.st_mode)
            if is_folder or f"{path}/" in self.folders:
                found.folders.add(f"{path}/")
            if status is None or is_folder:
                self._note_gone(path, found)
            else:
                self._note(path, status, os.path.islink(f"{self.root}/{path}"), found, written=written[path])
        # Nothing tells of a lost root's return, and a new proof knows no folder yet.
        if found.root_replaced or "" not in self.proof or self._proof_is_new or _changes_ignore_rules(found):
            found.folders.add("")
        return found

    def list_folders(self, found: Differences) -> None:
        had_new_rules = _changes_ignore_rules(found)
        if "" in found.folders:
            self._proof_is_new = False
        if had_new_rules:
            self._ignored.clear()
        self.list_below(found.folders, found)
        if _changes_ignore_rules(found) and not had_new_rules:
            self._ignored.clear()
            self.list_below([""], found)

    def give_up_inotify(self) -> None:
        self.close()
        self.proof, self.out_of_watches, self._proof_is_new = Sweep(self.root), True, True

    def close(self) -> None:
        if isinstance(self.proof, InotifyQueue):
            self.proof.close()

    def before_listing(self, folder: str) -> None:
        self.folders.add(folder)
        try:
            self.proof.add(folder)
        except OSError:
            self.give_up_inotify()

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
        status = _status(self.root)
        return status and (status.st_dev, status.st_ino)

    def _destination(self, link: str) -> str:
        path = f"{self.root}/{link}"
        return os.path.realpath(path) if os.path.isdir(path) else ""

    def list_below(self, starts: Collection[str], found: Differences) -> None:
        outermost = _outermost(starts)
        listed_before = tuple(start for start in outermost if start in self.folders)
        self._forget(listed_before)
        present: set[str] = set()
        for path, entry in self.walk(start for start in outermost if self._is_reachable(start)):
            try:
                status: os.stat_result | None = entry.stat()
            except OSError:
                status = _status(entry.path)
            if status is not None:
                present.add(path)
                self._note(path, status, entry.is_symlink(), found, written=False)
        for path in (*self._known, *found.files) if listed_before else ():
            if path not in present and path.startswith(listed_before):
                self._note_gone(path, found)
        if isinstance(self.proof, InotifyQueue):
            self.proof.release_unused()

    def _is_reachable(self, folder: str) -> bool:
        parent = folder[: folder.rfind("/", 0, -1) + 1]
        inside = not folder or (parent in self.folders and parent not in self._foreign)
        return inside and os.path.isdir(f"{self.root}/{folder}") and self._is_its_name(folder.rstrip("/"))

    def _is_its_name(self, path: str) -> bool:
        """Where case is ignored, the old name still opens after a rename that changed only that."""
        place = f"{self.root}/{path}"
        return not path or as_spelled_on_disk(place, self.root) == place

    def _forget(self, starts: tuple[str, ...]) -> None:
        """These folders and all below. The walk may take them up again."""
        self._folder_links = {k: v for k, v in self._folder_links.items() if not f"{k}/".startswith(starts)}
        for folder in [folder for folder in self.folders if folder.startswith(starts)] if starts else ():
            self.folders.remove(folder)
            self._foreign.discard(folder)
            self.proof.discard(folder)

    def _note(
        self, path: str, status: os.stat_result, is_link: bool, found: Differences, *, written: bool
    ) -> None:
        stamp, known = stamp_of(status), found.files.get(path, self._known.get(path))
        if isinstance(self.proof, Sweep) and status.st_ctime_ns > time.time_ns() - COARSEST_TICK:
            self._young.add(path)
        if known is None or known[0] != stamp or written:
            (self._linked.add if is_link or status.st_nlink > 1 else self._linked.discard)(path)
            found.files[path] = stamp, status.st_ctime_ns

    def _note_gone(self, path: str, found: Differences) -> None:
        if path in self._known or path in found.files:
            found.files[path] = None
            self._linked.discard(path)
            self._young.discard(path)


def _changes_ignore_rules(found: Differences) -> bool:
    return any(path.endswith(".gitignore") for path in found.files)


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
