"""Ignored files, which git can't bring back. A rollback puts back those that have gone or were edited."""

import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import psutil

from lidar_engine.gates.rollback.state import PathState, State, differing, folders_of, with_folders

# Tools delete files in these all the time, and can make them again. Only the folder itself counts.
_MANAGED_NAMES = frozenset(("node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".gradle", ".tox"))
_MANAGED_MARKERS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg", ".git"))
# They belong to a program at work. An old SQLite journal beside a newer database would corrupt it.
_JOURNAL_ENDINGS = ("-wal", "-shm", "-journal")
_TRANSIENT_ENDINGS = (*_JOURNAL_ENDINGS, ".pid", ".swp")
MANAGED = "a tool manages it"


def list_ignored(top: str, outermost: Iterable[str]) -> tuple[dict[str, os.stat_result], set[str]]:
    """The files, links and folders at and below `outermost`; and the folders that were not gone into."""
    found, closed, pending = {}, set(), list(outermost)
    while pending:
        place = os.path.join(top, path := pending.pop())
        try:
            status = os.lstat(place)
            if stat.S_ISDIR(status.st_mode):
                found[path] = status
                names = os.listdir(place)
                if os.path.basename(path) in _MANAGED_NAMES or not _MANAGED_MARKERS.isdisjoint(names):
                    closed.add(path)
                else:
                    pending += (f"{path}/{name}" for name in names)
            elif stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK):
                found |= {} if path.endswith(_TRANSIENT_ENDINGS) else {path: status}
        except OSError:
            closed.add(path)
    return found, closed


@dataclass(frozen=True)
class Losses:
    """What became of the ignored paths of a tree's start."""

    # Gone or edited, and saved; with the ignored folders that they lay in.
    restorable: dict[str, PathState]
    # Gone, and not saved.
    lost: dict[str, PathState]
    # Edited, and left so: it is not saved, or a program has it open.
    rewritten: dict[str, PathState]
    # The restorable ones that were edited.
    edited: set[str]

    @classmethod
    def of(cls, top: str, ignored: Mapping[str, PathState]) -> "Losses":
        gone: dict[str, PathState] = {}
        rewritten = {}
        for path, entry in sorted(ignored.items()):
            try:
                status = os.lstat(os.path.join(top, path))
            except OSError:
                status = None
            was_folder = entry.kind == "folder" or entry.content == MANAGED
            if (
                status is None
                or os.path.dirname(path) in gone
                or was_folder != stat.S_ISDIR(status.st_mode)
                or os.path.realpath(os.path.dirname(f"{top}/{path}")) != os.path.dirname(f"{top}/{path}")
            ):
                gone[path] = entry
            elif not was_folder and (status.st_ino, status.st_size, status.st_mtime_ns) != entry.identity:
                rewritten[path] = entry
        lost = {path: entry for path, entry in gone.items() if entry.kind == "unsaved"}
        saved = {path for path, entry in rewritten.items() if entry.kind != "unsaved"}
        edited = saved - _in_use(top, saved)
        kept = with_folders(edited | (gone.keys() - lost.keys())) & ignored.keys()
        left = {path: entry for path, entry in rewritten.items() if path not in edited}
        return cls({path: ignored[path] for path in kept}, lost, left, edited)

    def left_edited(self) -> dict[str, str]:
        """Each ignored file that stays edited -> why."""
        return {
            path: entry.content if entry.kind == "unsaved" else "another program has it open"
            for path, entry in self.rewritten.items()
        }

    def added_to(self, start: State) -> State:
        return replace(start, files=self.restorable | start.files)

    def holders(self, start: State, left: State) -> dict[str, str]:
        """Paths that a rollback would change, but that may hold the only copy of an ignored one -> that."""
        by_inode = {entry.identity[0]: path for path, entry in self.lost.items()}
        by_size = {e.identity[1]: path for path, e in self.lost.items() if e.content != MANAGED}
        by_identity = {entry.identity: path for path, entry in self.rewritten.items()}
        by_content = {e.content: path for path, e in self.rewritten.items() if e.kind == "file" and e.content}
        found: dict[str, str] = {}
        for path in sorted(differing(start.files, left.files) & left.files.keys()):
            entry = left.files[path]
            origin = by_inode.get(entry.identity[0]) or by_identity.get(entry.identity)
            if entry.kind == "file":
                origin = origin or by_size.get(entry.identity[1]) or by_content.get(entry.content)
            if origin and not os.path.isabs(path) and found.keys().isdisjoint(folders_of(path)):
                found[path] = origin
        return found


def _in_use(top: str, paths: set[str]) -> set[str]:
    """A database with a journal beside it counts too, since its program may be in a container."""
    if not paths:
        return set()
    every = (each.info["open_files"] or () for each in psutil.process_iter(["open_files"]))
    opened = {file.path for files in every for file in files}
    return {
        path
        for path in paths
        if f"{top}/{path}" in opened or any(os.path.exists(f"{top}/{path}{end}") for end in _JOURNAL_ENDINGS)
    }
