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
_BOOKED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class RunInputs:
    """What a run is about to check."""

    snapshot: dict[str, str]
    changed: frozenset[str]
    environment_changed: bool


class InputTracker:
    """Paths are relative to the project, or absolute outside it."""

    def __init__(self, spec: Spec, index: FileIndex) -> None:
        self._inputs = replace(
            spec.inputs, installed=tuple(map(spec.access.loan.real, spec.inputs.installed))
        )
        self._index = index
        self.primed = False
        # Counts the changes that may have mattered.
        self.notices = 0
        self.edits = Edits()
        self._log: list[tuple[str, int]] = []
        self._compact_at = _SHORTEST_LOG
        self.settings: dict[str, str] = {}
        # Inputs touched since the run began, whatever their content: it may have read any version.
        self.disturbed: set[str] = set()
        self.sources = 0
        self._environment = _fingerprint(spec.name, spec.identity)
        self._digests: dict[str, str] = {}
        self._installed = {self._name(path) for path in self._inputs.installed}
        self._installed_fingerprint, self._installed_changed = 0, True
        # The absolute paths that the index watches for it, beyond the project's files.
        self._watched: set[str] = set()
        self.reads: frozenset[str] = frozenset()
        self._read_here: set[str] = set()
        # Reads that have entered or left the index, and so have to be followed the other way.
        self._moved: set[str] = set()
        # Path -> when it was touched. `_forced` count as changed whatever their content.
        self._pending: dict[str, int] = {}
        self._forced: dict[str, int] = {}
        # No edits, but the last run may have read another version of them.
        self._again: set[str] = set()
        self._last_booked: Collection[str] = ()

    @property
    def environment(self) -> int:
        return self._environment ^ self._installed_fingerprint

    def is_environment(self, path: str) -> bool:
        return is_installed(path) or path in self._installed or self._inputs.is_environment(path)

    def has_input(self, path: str) -> bool:
        return path in self._digests

    def depends_on(self, path: str) -> bool:
        if path in self._read_here or self._inputs.includes(path):
            return True
        return os.path.normpath(self._absolute(path)) in self._watched

    async def prime(self) -> None:
        """Reads every input once, without holding up the questions that come meanwhile."""
        await self._watch({*self._inputs.installed}, self._index.now())
        paths = await anyio.to_thread.run_sync(self._inputs.select, list(self._index.files))
        await self._index.read_digests(paths)
        for count, path in enumerate(paths, 1):
            self._forced[path] = self._index.touched_at(path)
            self._book(path)
            if count % _BOOKED_AT_ONCE == 0:
                await anyio.lowlevel.checkpoint()
        self._forced |= self._pending  # a file that went before this would leave no other trace
        self.primed = True

    async def read_ahead(self) -> None:
        """So that `has_changes` and `take` are quick after a checkout or a formatter's run."""
        await self._index.read_digests(self._pending)

    def notice(self, changes: Changes) -> bool:
        """Whether any of these may matter."""
        touched = self._select(changes.touched)
        self.disturbed.update(touched)
        self._pending.update((path, self._index.touched_at(path)) for path in touched)
        # One that has not been read yet can't differ from what was read.
        suspect = [p for p in self._select(changes.suspect) if self.has_input(p) and self._differs(p)]
        self._pending.update((path, self._index.now()) for path in suspect if path not in self._pending)
        changed = [self._name(path) for path in changes.paths_changed & self._watched]
        self._forced.update((path, self._index.now()) for path in changed)
        self.disturbed.update(changed, map(self._name, changes.paths_disturbed & self._watched))
        self._moved.update(self.reads.intersection(map(self._absolute, changes.came_or_went)))
        if not self._installed.isdisjoint(changed):
            self._installed_changed = True
        matters = bool(touched or suspect or changed)
        self.notices += matters or not self._watched.isdisjoint(changes.paths_disturbed)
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
        changed = {path: at for path, at in self._pending.items() if self._differs(path)}
        for path in changed:
            self._book(path)
        changed |= {path: max(at, self._pending.get(path, 0)) for path, at in self._forced.items()}
        self._last_booked = changed.keys()
        self._log_edits(changed)
        paths = frozenset({*changed, *self._again})
        self._pending, self._forced, self._again, self.disturbed = {}, {}, set(), set()
        return RunInputs(self.snapshot(), paths, any(map(self.is_environment, paths)))

    def snapshot(self) -> dict[str, str]:
        """Of the declared inputs, as the last run took them."""
        declared = self._digests.copy()
        for path in self._read_here:
            declared.pop(path, None)
        return declared

    def next_snapshot(self) -> dict[str, str]:
        """What `take` would give now."""
        declared = self.snapshot()
        for path in self._pending.keys() - self._read_here:
            if (now := self._index.digest(path)) is None:
                declared.pop(path, None)
            else:
                declared[path] = now
        return declared

    def check_again(self, paths: Iterable[str]) -> None:
        for path in paths:
            # Its digest may have been read after this write, and then no later run would log the edit.
            if path in self._last_booked and self._absolute(path) not in self._watched:
                self._forced[path] = self._index.touched_at(path)
            self._again.add(path)

    async def learn_reads(self, reads: frozenset[str], run_started: int) -> None:
        """Takes on the further inputs that a run reported; one written during that run counts as changed."""
        if not self._moved and (reads is self.reads or reads == self.reads):
            self.reads = reads
            return
        moved, self._moved = self._moved, set()
        dropped, new = (self.reads - reads) | moved, (reads - self.reads) | (moved & reads)
        prefix, files = f"{self._index.root}/", self._index.files
        for path in self._read_here.intersection(path.removeprefix(prefix) for path in dropped):
            self._read_here.remove(path)
            self._digests.pop(path, None)
        indexed = {path: name for path in new if (name := path.removeprefix(prefix)) in files}
        self.reads = reads
        past = await self._watch(beyond := {*new} - indexed.keys(), run_started)
        for path, written in past.written.items():
            # Not now: a session that began since then would take it for an edit of its own time.
            self._forced.setdefault(self._name(path), min(max(written, run_started), self._index.now()))
        self.disturbed.update(map(self._name, (*past.written, *past.replaced)))
        unwanted = (self._watched & dropped).difference(self._inputs.installed, beyond)
        self._watched -= unwanted
        self._index.unwatch(unwanted)
        await self._index.read_digests(indexed.values())
        for name in indexed.values():
            self._watch_too(name, run_started)

    async def read_installed(self) -> None:
        """Brings `environment` up to date with the tool and its packages' records."""
        if self._installed_changed:
            self._installed_changed = False
            paths = sorted((path, self._absolute(path)) for path in self._installed)
            found = await anyio.to_thread.run_sync(lambda: [(name, _content(path)) for name, path in paths])
            self._installed_fingerprint = _fingerprint("", ascii(found))

    def close(self) -> None:
        watched, self._watched = self._watched, set()
        self._index.unwatch(watched)

    async def _watch(self, paths: set[str], since: int) -> Past:
        if not (paths := paths - self._watched):
            return Past()
        past = await self._index.watch(paths, since)
        self._watched |= paths
        return past

    def _log_edits(self, changed: dict[str, int]) -> None:
        self._log += sorted(changed.items(), key=itemgetter(1))
        if len(self._log) > self._compact_at:
            latest = sorted(dict(self._log).items(), key=itemgetter(1))
            forgotten = set([path for path, _ in latest if path not in self._digests][:-_DELETIONS_KEPT])
            self._log = [edit for edit in latest if edit[0] not in forgotten]
            self._compact_at = max(_SHORTEST_LOG, 2 * len(self._log))
        self.edits = Edits(self._log, len(self._log))

    def _watch_too(self, path: str, run_started: int) -> None:
        if not self._inputs.includes(path):
            self._read_here.add(path)
            self._digests[path] = self._index.digest(path) or ""
            if self._index.touched_at(path) > run_started:
                self._pending[path] = self._index.touched_at(path)
                self.disturbed.add(path)

    def _select(self, paths: Collection[str]) -> list[str]:
        return [*self._inputs.select(paths), *self._read_here.intersection(paths)] if paths else []

    def _differs(self, path: str) -> bool:
        return self._index.digest(path) != self._digests.get(path)

    def _book(self, path: str) -> None:
        before, now = self._digests.get(path), self._index.digest(path)
        if now is None:
            self._digests.pop(path, None)
        else:
            self._digests[path] = now
        if path in self._read_here:
            return
        difference = _fingerprint(path, before) ^ _fingerprint(path, now)
        if not self.is_environment(path):
            self.sources ^= difference
            return
        self._environment ^= difference
        self.settings = {name: text for name, text in self.settings.items() if name != path}
        text = None if "lock" in os.path.basename(path) else read_source(f"{self._index.root}/{path}")
        if text is not None and len(text) <= _LARGEST_SETTINGS:
            self.settings[path] = text

    def _name(self, path: str) -> str:
        inside = relative_within(path, self._index.root)
        return path if inside is None else inside or "."

    def _absolute(self, path: str) -> str:
        return path if path.startswith("/") else f"{self._index.root}/{path}".removesuffix("/.")


def _content(path: str) -> str | int | None:
    """For a file, all that shows a change but the ctime, which a new hard link moves too."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return stamp_of(status)
    text = digest(path) if status.st_size <= MAX_SOURCE_BYTES else ""
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size} {text}"


def _fingerprint(path: str, content: str | None) -> int:
    if content is None:
        return 0
    return int.from_bytes(hashlib.blake2b(os.fsencode(f"{path}\0{content}"), digest_size=7).digest())
