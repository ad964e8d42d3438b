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
    """They start no run by themselves. A cold run settles them before a session converges."""

    def __init__(self, spec: Spec, index: FileIndex) -> None:
        self._spec, self._index = spec, index
        self.has_hidden_inputs = False
        self.packages = (
            package_folders(map(spec.access.loan.real, spec.inputs.installed))
            if spec.origin.is_opaque
            else set()
        )
        # When the last cold run began, the files touched since, and those that are a doubt in any case.
        self.since = 0
        self._touched: set[str] = set()
        self._others: set[str] = set()
        self.known_kinds: set[str] = set()
        # Those that were touched during each of the last two cold runs. A log would else never let one count.
        self._during_last_run: set[str] = set()
        self.restless: set[str] = set()

    @property
    def paths(self) -> set[str]:
        is_any_a_doubt = self.has_hidden_inputs or not self._spec.extent.may_take_any_file
        return (self._others | self._touched if is_any_a_doubt else self._others) - self.restless

    def notice(self, changes: Changes) -> None:
        if self._spec.extent.may_take_any_file:
            self._touched |= changes.touched
            self._others -= changes.came_or_went  # an editor's temporary file
            self._others.update(filter(self._is_of_a_new_kind, changes.came_or_went))
        else:
            self._touched.update(self._spec.inputs.select_unsure(changes.touched))

    def add(self, paths: Collection[str]) -> None:
        """For files beyond the index that it may read."""
        self._others.update(paths)

    def begin_cold_run(self) -> None:
        self.since, self._touched, self._others = self._index.now(), set(), set()
        if self._spec.extent.may_take_any_file:
            self.known_kinds = set(map(_kind_of, self._index.files))

    def resume(self, made: Provenance) -> None:
        """For a stored result. Nobody has watched the files since its cold run."""
        self.since, self.known_kinds = made.cold_since, set(made.kinds)
        if self.has_hidden_inputs:
            self._others.add(".")
        elif self._spec.extent.may_take_any_file:
            self._others.update(filter(self._is_of_a_new_kind, self._index.files))

    def unsure_files(self) -> list[str]:
        """The ignored files that its command may read."""
        return [
            path for path in self._spec.inputs.select_unsure(self._index.files) if path not in self.restless
        ]

    def end_cold_run(self) -> None:
        during = self._touched.difference(self._spec.inputs.select(self._touched))
        self.restless, self._during_last_run = during & self._during_last_run, during

    def _is_of_a_new_kind(self, path: str) -> bool:
        is_unknown = _kind_of(path) not in self.known_kinds and not self._spec.inputs.includes(path)
        return is_unknown and path in self._index.files


async def doubt_edited_packages(every: Collection[Doubts]) -> None:
    """Installed packages are too many to watch, and a command does not say which of their files it read."""
    folders = {folder for doubts in every for folder in doubts.packages}
    edits = await run_sync(lambda: {folder: last_edit_in(folder) for folder in folders}) if folders else {}
    for doubts in every:
        for written, path in map(edits.__getitem__, doubts.packages):
            if doubts.since < written <= time.time_ns():
                doubts.add([path])


def _kind_of(path: str) -> str:
    return os.path.splitext(path)[1]
