"""What a mirror of the tree as it is now should hold, one folder at a time."""

import os
import stat
from collections.abc import Set
from contextlib import suppress
from functools import cache
from pathlib import Path

from lidar_engine.core.loan import NO_LOAN, Loan
from lidar_engine.core.paths import is_within, relative_within
from lidar_engine.core.places import is_work_tree, own_folders
from lidar_engine.core.stamps import stamp_of
from lidar_engine.git.command import GitError, git_now
from lidar_engine.git.ignored import ignored_entries
from lidar_engine.process import sandbox
from lidar_engine.source.tree import (
    MODULE_FOLDERS,
    is_build_folder,
    is_environment,
    is_never_source,
    is_submodule,
)
from lidar_engine.tree import installed
from lidar_engine.tree.entries import Entry, File, Folder, Kind, LenderPaths, Link, Listing, Paths

# They hold virtual environments, so they are no mere caches.
_HOMES_OF_ENVIRONMENTS = (".venv", ".tox", ".nox", ".direnv")
# Git-ignored data beyond these limits is linked, and so can only be read.
_MOST_FILES = 10_000
_MOST_BYTES = 128 * 1024 * 1024


def is_cache(folder: str) -> bool:
    """Whether a tool keeps its own state there. A mirror has its own, never the project's."""
    name = os.path.basename(folder)
    if name in _HOMES_OF_ENVIRONMENTS or name in MODULE_FOLDERS or is_environment(folder):
        return False
    return is_never_source(name) or is_build_folder(folder) or os.path.exists(f"{folder}/CACHEDIR.TAG")


class PresentTree:
    """Its methods block. Paths are the project's, and absolute."""

    def __init__(self, paths: Paths, needed: Set[str] = frozenset(), loan: Loan = NO_LOAN) -> None:
        """`needed` folders are copied even if they look like a tool's own."""
        self._paths, self._needed, self._loan = paths, needed, loan
        self._lender_paths = LenderPaths(loan.lender, paths) if loan else paths
        self._has_tracked_files = cache(self._ask_if_tracked)
        self._ours = set(own_folders(paths.top))
        self._large: set[str] = set()
        # What the mirror only links to: installed packages, other repositories and large data.
        self.left_in_place: set[str] = set()
        self.submodules: set[str] = set()
        # Only a sandbox keeps a command from writing through a link.
        if not sandbox.why_missing():
            with suppress(GitError):
                for entry in ignored_entries(paths.top):
                    self._measure(f"{paths.top}/{entry.rstrip('/')}")

    def listing(self, path: str, folder: Folder) -> Listing:
        entries: dict[str, Entry] = {}
        with (
            suppress(FileNotFoundError, NotADirectoryError, PermissionError),
            os.scandir(folder.source) as it,
        ):
            for found in it:
                with suppress(FileNotFoundError):
                    if (entry := self._entry_for(found, path, folder)) is not None:
                        entries[found.name] = entry
        for name, lent in self._loan.lent_in(path):
            if packages := self._packages_entry(f"{path}/{name}", os.path.realpath(lent)):
                entries[name] = packages
        if folder.kind is Kind.SURROUNDINGS:
            name = (relative_within(self._paths.top, path) or "").partition("/")[0]
            below = os.path.join(path, name)
            entries[name] = Folder(Kind.SOURCES if below == self._paths.top else Kind.SURROUNDINGS, below)
        return entries

    def link_entry(self, target: str) -> Link:
        """For a link of the project's own. The surroundings make a relative target mean what it did."""
        if not os.path.isabs(target):
            return Link(target)
        real = os.path.realpath(target)
        if is_within(target, self._paths.top):
            return Link(self._paths.in_mirror(target))
        leads_back = is_within(real, self._paths.top) or is_within(self._paths.top, real)
        return Link(self._paths.in_mirror(real) if leads_back else target)

    def _entry_for(self, found: os.DirEntry[str], path: str, folder: Folder) -> Entry | None:
        if found.name == ".git":
            return None
        if folder.kind is Kind.SURROUNDINGS:
            return self.link_entry(found.path) if found.is_symlink() else Link(found.path)
        if folder.kind is not Kind.SOURCES:
            is_borrowed = self._loan.real(path) != path
            return installed.entry_for(
                found, path, folder, self._lender_paths if is_borrowed else self._paths
            )
        if found.path in self._large:
            return self._leave_in_place(found.path)
        status = found.stat(follow_symlinks=False)
        if stat.S_ISREG(status.st_mode):
            return File(found.path, stamp_of(status), status.st_mode, status.st_mtime_ns, status.st_ctime_ns)
        if stat.S_ISDIR(status.st_mode):
            return self._folder_entry(found.path)
        if not stat.S_ISLNK(status.st_mode):
            return None
        real = os.path.realpath(found.path)
        if not is_within(real, self._paths.top) and (packages := self._packages_entry(found.path, real)):
            return packages
        return self.link_entry(os.readlink(found.path))

    def _folder_entry(self, path: str) -> Entry | None:
        if packages := self._packages_entry(path, path):
            return packages
        if path in self._ours or (is_cache(path) and not self._is_needed(path)):
            return None
        if is_environment(path):  # conda's, whose programs know their own path
            return self._leave_in_place(path)
        if is_work_tree(path):
            if not is_submodule(path):
                return self._leave_in_place(path)
            self.submodules.add(path)
        return Folder(Kind.SOURCES, path)

    def _is_needed(self, folder: str) -> bool:
        return folder in self._needed or (is_build_folder(folder) and self._has_tracked_files(folder))

    def _ask_if_tracked(self, folder: str) -> bool:
        try:
            return bool(git_now(folder, "ls-files", "-z"))
        except GitError:
            return False

    def _packages_entry(self, path: str, real: str) -> Folder | None:
        if os.path.basename(path) in MODULE_FOLDERS and os.path.isdir(real):
            kind = Kind.NODE_MODULES
        elif os.path.exists(f"{real}/pyvenv.cfg"):
            kind = Kind.ENVIRONMENT
        else:
            return None
        self.left_in_place.add(path)
        return Folder(kind, real)

    def _leave_in_place(self, path: str) -> Link:
        self.left_in_place.add(path)
        return Link(path)

    def _measure(self, path: str) -> tuple[int, int]:
        """The files and bytes to copy at or below `path`. What is too large is noted, as one link."""
        files, size = 1, 0
        with suppress(OSError):
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                size = status.st_size
            elif self._folder_entry(path) == Folder(Kind.SOURCES, path):
                for child in Path(path).iterdir():
                    more_files, more_bytes = self._measure(str(child))
                    files += more_files
                    size += more_bytes
                    if files > _MOST_FILES or size > _MOST_BYTES:
                        break
        if files > _MOST_FILES or size > _MOST_BYTES:
            self._large.add(path)
            return 1, 0
        return files, size
