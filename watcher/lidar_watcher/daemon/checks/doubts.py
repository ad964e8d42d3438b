"""Changes that are no known input of a checker, and that may still have altered its result."""

import os
import time
from collections.abc import Collection

from anyio.to_thread import run_sync

from lidar_engine.checking.spec import Spec
from lidar_engine.checking.stored.record import Provenance
from lidar_engine.tree.installed import last_edit_in, package_folders
from lidar_watcher.daemon.files.changes import Changes
from lidar_watcher.daemon.files.index import FileIndex


class Doubts:
    """One checker's doubts. They start no run, but a cold run settles them before a session converges."""

    def __init__(self, spec: Spec, index: FileIndex) -> None:
        self._spec = spec
        self._index = index
        self.has_hidden_inputs = False
        # The folders of the installed packages that a command may read.
        self.packages: set[str] = set()
        if spec.origin.is_opaque:
            self.packages = package_folders(map(spec.access.loan.real, spec.inputs.installed))
        # When the last cold run began, and the extensions of the project's files then.
        self.since = 0
        self.known_kinds: set[str] = set()
        # The files touched since then, and the files that are a doubt whatever the checker reads.
        self._touched: set[str] = set()
        self._others: set[str] = set()
        # A file that was touched during each of the last two cold runs, such as a log, is no doubt.
        self._during_last_run: set[str] = set()
        self._self_written: set[str] = set()

    @property
    def paths(self) -> set[str]:
        if self._spec.extent.may_take_any_file and not self.has_hidden_inputs:
            return self._others - self._self_written
        return (self._others | self._touched) - self._self_written

    def notice(self, changes: Changes) -> None:
        if self._spec.extent.may_take_any_file:
            self._touched |= changes.touched
            self._others -= changes.came_or_went  # an editor's temporary file
            self._others.update(filter(self._is_of_a_new_kind, changes.came_or_went))
        else:
            self._touched.update(self._spec.inputs.select_unsure(changes.touched))

    def add(self, paths: Collection[str]) -> None:
        """Adds files beyond the index that the checker may read."""
        self._others.update(paths)

    def begin_cold_run(self) -> None:
        self.since = self._index.now()
        self._touched = set()
        self._others = set()
        if self._spec.extent.may_take_any_file:
            self.known_kinds = set(map(_kind_of, self._index.files))

    def resume(self, made: Provenance) -> None:
        """Goes on from a stored result. Nobody has watched the files since its cold run."""
        self.since = made.cold_since
        self.known_kinds = set(made.kinds)
        if self.has_hidden_inputs:
            self._others.add(".")
        elif self._spec.extent.may_take_any_file:
            self._others.update(filter(self._is_of_a_new_kind, self._index.files))

    def unsure_files(self) -> list[str]:
        """Returns the ignored files that the checker's command may read."""
        unsure = self._spec.inputs.select_unsure(self._index.files)
        return [path for path in unsure if path not in self._self_written]

    def end_cold_run(self) -> None:
        during = self._touched.difference(self._spec.inputs.select(self._touched))
        self._self_written = during & self._during_last_run
        self._during_last_run = during

    def _is_of_a_new_kind(self, path: str) -> bool:
        is_unknown = _kind_of(path) not in self.known_kinds and not self._spec.inputs.includes(path)
        return is_unknown and path in self._index.files


async def doubt_edited_packages(every: Collection[Doubts]) -> None:
    """Installed packages are too many to watch, and a command does not say which of their files it read."""
    folders: set[str] = set()
    for doubts in every:
        folders |= doubts.packages
    if not folders:
        return
    last_edits = await run_sync(lambda: {folder: last_edit_in(folder) for folder in folders})
    for doubts in every:
        for folder in doubts.packages:
            written, path = last_edits[folder]
            if doubts.since < written <= time.time_ns():
                doubts.add([path])


def _kind_of(path: str) -> str:
    return os.path.splitext(path)[1]
