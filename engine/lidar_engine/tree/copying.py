"""Makes a mirror's folders hold what they should, and touches nothing that is right already.

Commands write in a mirror, so nothing found there is trusted, and no link there is ever followed.
"""

import filecmp
import marshal
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from lidar_engine import __version__
from lidar_engine.core.stamps import CLOCK_SLACK, stamp, stamp_of
from lidar_engine.git.ignored import ignored_among
from lidar_engine.tree.entries import File, Folder, Kind, Link, Listing, Paths
from lidar_engine.tree.present import is_cache

# Some build tools compare times to the millisecond.
_TIME_STEP = 1_000_000
_LONGEST_LEAD = 100 * _TIME_STEP


class CopySource(Protocol):
    def listing(self, path: str, folder: Folder) -> Listing: ...


# For a file: its source's stamp, whether that stamp was old enough to trust, its own stamp, and its time.
# None for a link or a folder. It is a plain tuple so that `marshal` can store it.
_Record = tuple[int, bool, int, int] | None


class _Write(NamedTuple):
    folder: str
    name: str
    file: File
    # The time that it had before a command changed it; None if it is the source that changed.
    time_before: int | None


class Copier:
    """Its methods block. Paths are the project's, and absolute."""

    def __init__(self, paths: Paths, before_listing: Callable[[str], None]) -> None:
        self._paths, self._before_listing = paths, before_listing
        self._folders = {"/": Folder(Kind.SURROUNDINGS, "/")}
        # Folder -> name -> what we put there.
        self._records: dict[str, dict[str, _Record]] = {}
        # Git-ignored files that commands made, such as their caches. A folder ends in "/".
        self._leftovers: set[str] = set()
        self._owner: str | None = None
        # Of the update that is under way.
        self._is_first = self._is_whole = self._has_lost_files = False
        self._visited: set[str] = set()
        self._writes: list[_Write] = []
        self._strangers: list[str] = []

    def load(self, file: Path) -> None:
        """The file goes, so that records are never taken for whole after a kill."""
        with suppress(OSError, ValueError, EOFError, TypeError):
            version, records, leftovers, owner = marshal.loads(file.read_bytes())
            if version == __version__:
                self._records, self._leftovers, self._owner = records, leftovers, owner
        file.unlink(missing_ok=True)

    def save(self, file: Path) -> None:
        file.write_bytes(marshal.dumps((__version__, self._records, self._leftovers, self._owner)))

    def disown(self) -> None:
        """The next update keeps nothing that commands left behind."""
        self._owner = None

    def update(self, source: CopySource, owner: str, shallow: Collection[str], deep: Collection[str]) -> bool:
        """Looks at the `shallow` folders, and at all below the `deep` ones. False if a source was torn.

        What commands left behind is kept only for the same `owner`, so that no check sees another's files.
        """
        self._is_first = not os.path.isdir(self._paths.in_mirror(self._paths.top))
        self._is_whole, self._has_lost_files = True, False
        self._writes, self._strangers = [], []
        self._visited = set()
        for path in sorted({*shallow, *deep}):
            if path in self._folders and path not in self._visited:
                self._update_folder(source, path, is_deep=path in deep)
        # A cache may vouch for output that is about to be put back as the user has it.
        is_restoring = any(write.time_before is not None for write in self._writes)
        # And few builds remove the output of a source that has gone.
        self._clear_away(keep_ignored=owner == self._owner and not is_restoring and not self._has_lost_files)
        self._owner = owner
        self._write_files()
        return self._is_whole

    def _update_folder(self, source: CopySource, path: str, *, is_deep: bool) -> None:
        place, folder = self._paths.in_mirror(path), self._folders[path]
        self._visited.add(path)
        self._before_listing(path)
        wanted = source.listing(path, folder)
        if not os.access(place, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(place, stat.S_IRWXU)
        with os.scandir(place) as listing:
            found = {entry.name: entry for entry in listing}
        records = self._records.setdefault(path, {})

        for name in found.keys() - wanted.keys():
            if name in records:
                self._remove(os.path.join(path, name))
            elif not self._is_the_mirrors_own(path, folder, found[name]):
                self._strangers.append(os.path.join(path, name) + "/" * _is_folder(found[name]))
        for name in records.keys() - wanted.keys():
            del records[name]
            self._has_lost_files = True
            self._forget(os.path.join(path, name))

        for name, entry in wanted.items():
            if isinstance(entry, File):
                self._update_file(path, name, entry, found.get(name))
                continue
            below = os.path.join(path, name)
            records[name] = None
            is_new = self._make(below, entry, found.get(name))
            if isinstance(entry, Folder) and (is_new or is_deep):
                self._update_folder(source, below, is_deep=True)
        if self._is_first:
            self._write_files()  # no file needs a new time, so none need be held back in memory

    def _is_the_mirrors_own(self, path: str, folder: Folder, found: os.DirEntry[str]) -> bool:
        if found.name == ".git":
            return not found.is_symlink()
        if folder.kind is Kind.NODE_MODULES:
            return found.name.startswith(".")
        # Python trusts bytecode whose source has the same size, and the same time to the second.
        return _is_folder(found) and found.name != "__pycache__" and is_cache(found.path)

    def _make(self, path: str, entry: Folder | Link, found: os.DirEntry[str] | None) -> bool:
        """Whether the link or folder is new, or stands for something else than it did."""
        place = self._paths.in_mirror(path)
        if isinstance(entry, Link):
            if found is not None and found.is_symlink() and os.readlink(place) == entry.target:
                return False
            if found is not None:
                self._remove(path)
            os.symlink(entry.target, place)
            return True
        is_there = found is not None and _is_folder(found)
        if found is not None and not is_there:
            self._remove(path)
        if not is_there:
            os.mkdir(place)
        is_known = self._folders.get(path) == entry
        self._folders[path] = entry
        return not (is_there and is_known)

    def _update_file(self, folder: str, name: str, file: File, found: os.DirEntry[str] | None) -> None:
        record = self._records[folder].get(name)
        is_same_source = record is not None and record[0] == file.stamp
        if found is not None:
            status = found.stat(follow_symlinks=False)
            is_intact = record is not None and record[2] == stamp_of(status)
            if record is not None and is_same_source and is_intact and record[1]:
                return
            is_trusted = _is_settled(file)
            if _has_content(found.path, status, file):
                self._records[folder][name] = file.stamp, is_trusted, stamp_of(status), status.st_mtime_ns
                return
            is_same_source = is_same_source and not is_intact
            self._remove(os.path.join(folder, name))
        self._records[folder][name] = None
        self._writes.append(_Write(folder, name, file, record[3] if record and is_same_source else None))

    def _write_files(self) -> None:
        """Build tools go by file times. So a changed file is later than any build, and order is kept."""
        writes, self._writes = sorted(self._writes, key=lambda write: write.file.modified), []
        step = min(_TIME_STEP, _LONGEST_LEAD // max(1, len(writes)))
        last_modified, given = None, time.time_ns() - step
        for write in writes:
            modified = write.file.modified
            if self._is_first:
                given = modified
            elif modified != last_modified:
                given = max(modified, given + step)
            last_modified = modified
            self._is_whole &= self._write(write, given if write.time_before is None else write.time_before)

    def _write(self, write: _Write, modified: int) -> bool:
        """Whether the source was still as it had been listed."""
        file, place = write.file, f"{self._paths.base}{write.folder}/{write.name}"
        is_trusted = _is_settled(file)
        try:
            original = open(file.source, "rb", buffering=0, opener=_without_waiting)  # noqa: SIM115
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return False
        except PermissionError:
            os.symlink(file.source, place)  # a tool must fail on it as it would in the project
            return True
        with original, open(place, "xb") as copy:
            if file.rewrite is None:
                shutil.copyfileobj(original, copy)
            else:
                copy.write(file.rewrite(original.read()))
            copy.flush()
            os.chmod(copy.fileno(), stat.S_IMODE(file.mode) & 0o777)
            os.utime(copy.fileno(), ns=(modified, modified))
            record = file.stamp, is_trusted, stamp_of(os.fstat(copy.fileno())), modified
        self._records[write.folder][write.name] = record
        return stamp(file.source) == file.stamp

    def _clear_away(self, *, keep_ignored: bool) -> None:
        """Removes what commands made, unless git ignores it."""
        new = [path for path in self._strangers if path not in self._leftovers]
        top = f"{self._paths.top}/"
        if keep_ignored:
            inside = [path.removeprefix(top) for path in new if path.startswith(top)]
            names = [path for path in inside if "__pycache__" not in path and not _is_installed(path)]
            self._leftovers.update(top + path for path in ignored_among(self._paths.top, names))
            unwanted = [path for path in new if path not in self._leftovers]
        else:
            unwanted = [path for path in {*new, *self._leftovers} if self._is_leftover(path)]
            self._leftovers = set()
        for path in unwanted:
            self._remove(path.rstrip("/"))

    def _is_leftover(self, path: str) -> bool:
        """It is none once the project has a file of that name, or no longer has its folder."""
        folder, name = os.path.split(path.rstrip("/"))
        return folder in self._folders and name not in self._records[folder]

    def _remove(self, path: str) -> None:
        self._forget(path)
        remove(self._paths.in_mirror(path))

    def _forget(self, path: str) -> None:
        self._folders.pop(path, None)
        for name, record in self._records.pop(path, {}).items():
            if record is None:
                self._forget(f"{path}/{name}")


def remove(path: str | Path) -> None:
    """A file, a link or a whole folder, even one that a tool left read-only. It follows no link."""
    if os.path.islink(path) or not os.path.isdir(path):
        Path(path).unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        os.chmod(path, stat.S_IRWXU)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)


def _without_waiting(path: str, flags: int) -> int:
    """The file may have been replaced by a pipe since it was listed."""
    return os.open(path, flags | os.O_NONBLOCK)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _is_installed(path: str) -> bool:
    return not {"node_modules", "site-packages"}.isdisjoint(path.split("/"))


def _is_settled(file: File) -> bool:
    """Whether any later write must change its stamp."""
    return file.changed < time.time_ns() - CLOCK_SLACK


def _has_content(place: str, status: os.stat_result, file: File) -> bool:
    if not stat.S_ISREG(status.st_mode) or (status.st_mode ^ file.mode) & 0o777:
        return False
    try:
        if file.rewrite is not None:
            return Path(place).read_bytes() == file.rewrite(Path(file.source).read_bytes())
        filecmp.clear_cache()  # it remembers verdicts by size and time
        return filecmp.cmp(place, file.source, shallow=False)
    except OSError:
        return False
