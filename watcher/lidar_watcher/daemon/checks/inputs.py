"""One checker's inputs: what they were at its last run, and which have changed since."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import anyio

from lidar_engine.checking.spec import Spec
from lidar_engine.core.paths import relative_within
from lidar_engine.core.stamps import CLOCK_SLACK, digest, last_written, stamp_of
from lidar_engine.core.text import MAX_SOURCE_BYTES, read_source
from lidar_engine.delta.evidence import Edits
from lidar_engine.source.tree import is_installed
from lidar_watcher.daemon.files.changes import Changes
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.daemon.files.paths import Past

_LARGEST_SETTINGS = 128 * 1024
_DELETIONS_KEPT = 5000
_SHORTEST_LOG = 1000
_DIGESTS_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class RunInputs:
    """What a run is about to check."""

    snapshot: dict[str, str]
    changed: frozenset[str]
    environment_changed: bool
    # `changed`, less the paths that are only checked again. Those may never have existed.
    edited: frozenset[str]


class InputTracker:
    """Follows a checker's declared inputs, and the further dependencies that its runs report.

    Paths are relative to the project, or absolute outside it.
    """

    def __init__(self, spec: Spec, index: FileIndex) -> None:
        installed = tuple(map(spec.access.loan.real, spec.inputs.installed))
        self._inputs = replace(spec.inputs, installed=installed)
        self._index = index
        self.primed = False

        # The inputs as the last run took them.
        self._digests: dict[str, str] = {}
        self._last_taken: Collection[str] = ()
        self.settings: dict[str, str] = {}
        self.sources = 0
        self._environment = _fingerprint(spec.name, spec.identity)
        self._installed = set(map(self._name, installed))
        self._installed_fingerprint = 0
        self._installed_changed = True

        # The absolute paths that the last run reported.
        self.dependencies: frozenset[str] = frozenset()
        # Those of them that the index has, by their relative paths, unless they are declared inputs.
        self._indexed_dependencies: set[str] = set()
        # The absolute paths that the index watches for this checker, beyond the project's files.
        self._watched: set[str] = set()
        # Dependencies that have entered or left the index, and so have to be followed the other way.
        self._moved: set[str] = set()

        # When each input was touched since the last run began. `_forced` count whatever their content.
        self._pending: dict[str, int] = {}
        self._forced: dict[str, int] = {}
        # Inputs touched since the last run began, whatever their content. It may have read any version.
        self.dirty: set[str] = set()
        # These inputs were not edited, but the last run may have read another version of them.
        self._again: set[str] = set()
        # Counts the changes that may have mattered.
        self.change_count = 0

        self.edits = Edits()
        self._log: list[tuple[str, int]] = []
        self._compact_at = _SHORTEST_LOG

    @property
    def environment(self) -> int:
        return self._environment ^ self._installed_fingerprint

    def is_environment(self, path: str) -> bool:
        return is_installed(path) or path in self._installed or self._inputs.is_environment(path)

    def has_input(self, path: str) -> bool:
        return path in self._digests

    def depends_on(self, path: str) -> bool:
        if path in self._indexed_dependencies or self._inputs.includes(path):
            return True
        return os.path.normpath(self._absolute(path)) in self._watched

    async def prime(self) -> None:
        """Reads every input once, without holding up the questions that come meanwhile."""
        await self._watch({*self._inputs.installed}, self._index.now())
        paths = await anyio.to_thread.run_sync(self._inputs.select, list(self._index.files))
        await self._index.read_digests(paths)
        for count, path in enumerate(paths, 1):
            self._forced[path] = self._index.touched_at(path)
            self._record_digest(path)
            if count % _DIGESTS_AT_ONCE == 0:
                await anyio.lowlevel.checkpoint()
        self._forced |= self._pending  # a file that went before this would leave no other trace
        self.primed = True

    async def read_ahead(self) -> None:
        """Reads touched files on a thread, so that `has_changes` and `take` are quick after a checkout."""
        await self._index.read_digests(self._pending)

    def notice(self, changes: Changes) -> bool:
        """Takes note of changes, and says whether any of them may matter."""
        touched = self._select(changes.touched)
        for path in touched:
            self._pending[path] = self._index.touched_at(path)
            self.dirty.add(path)
        matters = bool(touched)

        for path in self._select(changes.suspect):
            # A file that has not been read yet can't differ from what was read.
            if self.has_input(path) and self._differs(path):
                self._pending.setdefault(path, self._index.now())
                matters = True

        for path in map(self._name, changes.paths_changed & self._watched):
            self._forced[path] = self._index.now()
            self.dirty.add(path)
            if path in self._installed:
                self._installed_changed = True
            matters = True

        # These were away for a while, and are back as they were.
        disturbed = changes.paths_disturbed & self._watched
        self.dirty.update(map(self._name, disturbed))
        self._moved.update(self.dependencies.intersection(map(self._absolute, changes.came_or_went)))
        if matters or disturbed:
            self.change_count += 1
        return matters

    def count_as_changed(self, paths: Iterable[str]) -> None:
        for path in paths:
            if os.path.isabs(path):
                self._forced[self._name(path)] = min(
                    last_written(Path(path)) + CLOCK_SLACK, self._index.now()
                )
            else:
                self._forced[path] = self._index.touched_at(path)

    def has_changes(self) -> bool:
        if self._forced or self._again:
            return True
        for path in list(self._pending):
            if self._differs(path):
                return True
            del self._pending[path]
        return False

    def take(self) -> RunInputs:
        """Hands the changes so far to a run that begins."""
        changed = {}
        for path, touched_at in self._pending.items():
            if self._differs(path):
                changed[path] = touched_at
        for path in changed:
            self._record_digest(path)
        for path, touched_at in self._forced.items():
            changed[path] = max(touched_at, self._pending.get(path, 0))
        self._last_taken = changed.keys()
        self._log_edits(changed)

        paths = frozenset({*changed, *self._again})
        self._pending = {}
        self._forced = {}
        self._again = set()
        self.dirty = set()
        return RunInputs(self.snapshot(), paths, any(map(self.is_environment, paths)), frozenset(changed))

    def snapshot(self) -> dict[str, str]:
        """Returns the digests of the declared inputs, as the last run took them."""
        declared = self._digests.copy()
        for path in self._indexed_dependencies:
            declared.pop(path, None)
        return declared

    def next_snapshot(self) -> dict[str, str]:
        """Returns the snapshot that `take` would give now."""
        declared = self.snapshot()
        for path in self._pending.keys() - self._indexed_dependencies:
            if (now := self._index.digest(path)) is None:
                declared.pop(path, None)
            else:
                declared[path] = now
        return declared

    def check_again(self, paths: Iterable[str]) -> None:
        """Makes the next run check files that were dirty during the last run."""
        for path in paths:
            # Its digest may have been read after this write, and then no later run would log the edit.
            if path in self._last_taken and self._absolute(path) not in self._watched:
                self._forced[path] = self._index.touched_at(path)
            self._again.add(path)

    async def learn_dependencies(self, reported: frozenset[str], run_started: int) -> None:
        """Follows the paths that a run reported. A path written during that run counts as changed."""
        if not self._moved and (reported is self.dependencies or reported == self.dependencies):
            self.dependencies = reported
            return
        dropped = (self.dependencies - reported) | self._moved
        added = (reported - self.dependencies) | (self._moved & reported)
        self.dependencies = reported
        self._moved = set()

        prefix = f"{self._index.root}/"
        for path in dropped:
            name = path.removeprefix(prefix)
            if name in self._indexed_dependencies:
                self._indexed_dependencies.remove(name)
                self._digests.pop(name, None)
        indexed = []
        beyond_index = set()
        for path in added:
            name = path.removeprefix(prefix)
            if name in self._index.files:
                indexed.append(name)
            else:
                beyond_index.add(path)

        await self._depend_on_unindexed(beyond_index, run_started)
        unwanted = (self._watched & dropped).difference(self._inputs.installed, beyond_index)
        self._watched -= unwanted
        self._index.unwatch(unwanted)
        await self._index.read_digests(indexed)
        for name in indexed:
            self._depend_on_indexed(name, run_started)

    async def read_installed(self) -> None:
        """Brings `environment` up to date with the tool and its packages' records."""
        if self._installed_changed:
            self._installed_changed = False
            self._installed_fingerprint = await anyio.to_thread.run_sync(self._fingerprint_installed)

    def close(self) -> None:
        self._index.unwatch(self._watched)
        self._watched = set()

    def _fingerprint_installed(self) -> int:
        contents = []
        for name in sorted(self._installed):
            contents.append((name, _content(self._absolute(name))))
        return _fingerprint("", ascii(contents))

    async def _watch(self, paths: set[str], since: int) -> Past:
        paths = paths - self._watched
        if not paths:
            return Past()
        past = await self._index.watch(paths, since)
        self._watched |= paths
        return past

    async def _depend_on_unindexed(self, paths: set[str], run_started: int) -> None:
        past = await self._watch(paths, run_started)
        for path, written in past.written.items():
            # Not now: a session that began since then would take it for an edit of its own time.
            self._forced.setdefault(self._name(path), min(max(written, run_started), self._index.now()))
        self.dirty.update(map(self._name, (*past.written, *past.replaced)))

    def _depend_on_indexed(self, path: str, run_started: int) -> None:
        if self._inputs.includes(path):
            return
        self._indexed_dependencies.add(path)
        self._digests[path] = self._index.digest(path) or ""
        if self._index.touched_at(path) > run_started:
            self._pending[path] = self._index.touched_at(path)
            self.dirty.add(path)

    def _log_edits(self, changed: dict[str, int]) -> None:
        self._log += sorted(changed.items(), key=itemgetter(1))
        if len(self._log) > self._compact_at:
            self._compact_log()
        self.edits = Edits(self._log, len(self._log))

    def _compact_log(self) -> None:
        """Keeps each path's last edit, and only the latest deletions. Earlier results keep the old list."""
        latest = dict(sorted(dict(self._log).items(), key=itemgetter(1)))
        deleted = [path for path in latest if path not in self._digests]
        for path in deleted[:-_DELETIONS_KEPT]:
            del latest[path]
        self._log = list(latest.items())
        self._compact_at = max(_SHORTEST_LOG, 2 * len(self._log))

    def _select(self, paths: Collection[str]) -> list[str]:
        if not paths:
            return []
        return [*self._inputs.select(paths), *self._indexed_dependencies.intersection(paths)]

    def _differs(self, path: str) -> bool:
        return self._index.digest(path) != self._digests.get(path)

    def _record_digest(self, path: str) -> None:
        before, now = self._digests.get(path), self._index.digest(path)
        if now is None:
            self._digests.pop(path, None)
        else:
            self._digests[path] = now
        if path in self._indexed_dependencies:
            return
        difference = _fingerprint(path, before) ^ _fingerprint(path, now)
        if not self.is_environment(path):
            self.sources ^= difference
            return
        self._environment ^= difference
        self._record_settings(path)

    def _record_settings(self, path: str) -> None:
        self.settings = self.settings.copy()  # earlier results keep theirs
        self.settings.pop(path, None)
        if "lock" in os.path.basename(path):
            return
        text = read_source(f"{self._index.root}/{path}")
        if text is not None and len(text) <= _LARGEST_SETTINGS:
            self.settings[path] = text

    def _name(self, path: str) -> str:
        """Returns the form in which an absolute path is tracked."""
        inside = relative_within(path, self._index.root)
        if inside is None:
            return path
        return inside or "."

    def _absolute(self, path: str) -> str:
        if path.startswith("/"):
            return path
        return f"{self._index.root}/{path}".removesuffix("/.")


def _content(path: str) -> str | int | None:
    """Returns a value that changes with the path's content. A new hard link moves a file's ctime too."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return stamp_of(status)
    text: str | None = ""
    if status.st_size <= MAX_SOURCE_BYTES:
        text = digest(path)
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size} {text}"


def _fingerprint(path: str, content: str | None) -> int:
    if content is None:
        return 0
    return int.from_bytes(hashlib.blake2b(os.fsencode(f"{path}\0{content}"), digest_size=7).digest())
