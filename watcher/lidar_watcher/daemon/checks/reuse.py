"""Stores a checker's results by content, and finds a stored result that saves a run."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import NearestResult
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.stored.record import Provenance, StoredRun
from lidar_engine.checking.stored.shelf import Shelf
from lidar_engine.compare.results import BaseResult
from lidar_engine.config import Config
from lidar_engine.core.model import Run, Sighting, Snapshot
from lidar_engine.core.stamps import EXECUTABLE, digest_of
from lidar_engine.core.text import decode
from lidar_engine.git.worktree import resolve_commit_now
from lidar_engine.process.slots import Slots
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex

# What an earlier tree had in each file that differs now. None stands for a file that it lacked.
Contents = Mapping[str, bytes | None]


def can_be_stored(checker: WarmChecker) -> bool:
    """Whether the checker's last run is of what the disk now holds, and is not yet in the store."""
    return checker.unstored is not None and checker.current and not checker.is_doubted_command


class StoredResults:
    """The daemon's access to the results that all worktrees of a repository share."""

    def __init__(self, index: FileIndex, repository: Path, sync: Callable[[], Awaitable[None]]) -> None:
        """`sync` makes the checkers take in every finished write."""
        self._index = index
        self._repository = repository
        self._sync = sync
        self._shelves: WeakKeyDictionary[WarmChecker, Shelf] = WeakKeyDictionary()

    async def key_of(self, checker: WarmChecker, snapshot: Snapshot, commit: str = "HEAD") -> str:
        unsure = checker.doubts.unsure_files()
        return await run_sync(
            lambda: self._shelf(checker).key(snapshot, unsure, partial(self._resolve, commit))
        )

    def alone_with(self, key: str) -> AbstractAsyncContextManager[int]:
        """Of the daemons that need the same run, one makes it while the others wait for its result."""
        return Slots(self._repository / "turns", key, 1).hold()

    async def find(self, checker: WarmChecker, key: str) -> StoredRun | None:
        return await run_sync(self._shelf(checker).find, key, checker.environ, abandon_on_cancel=True)

    async def nearest(self, checker: WarmChecker, snapshot: Snapshot) -> NearestResult | None:
        return await run_sync(self._shelf(checker).nearest, snapshot, checker.environ, abandon_on_cancel=True)

    async def as_run_here(self, checker: WarmChecker, stored: StoredRun) -> Run:
        """Returns a stored run with this worktree's paths."""
        return await run_sync(stored.run_in, self._shelf(checker).places)

    async def on_earlier_tree(
        self, checker: WarmChecker, commit: str, contents: Contents, config: Config
    ) -> BaseResult | None:
        """Returns a stored result for the tree that had these `contents`, if there is one."""
        spec, change_count = checker.spec, checker.inputs.change_count
        declared = spec.inputs.select(contents)
        if any(map(spec.inputs.is_environment, declared)):
            return None  # that tree may have had another checker
        snapshot = _earlier_snapshot(checker.inputs.next_snapshot(), declared, contents)
        if snapshot is None:
            return None
        stored = await self.find(checker, await self.key_of(checker, snapshot, commit))
        if stored is None:
            return None

        run, root = await self.as_run_here(checker, stored), Path(self._index.root)
        # The run's other dependencies were compared as they are now, so none of them may differ.
        for path in contents.keys() - declared:
            if str(root / path) in run.reads or str((root / path).parent) in run.reads:
                return None

        sightings = []
        reports = await run_sync(file_reports, run, root, config.is_excluded)
        for path, report in reports.items():
            text = report.text
            if path in contents:
                text = decode(contents[path] or b"")
            for found in report.diagnostics:
                sightings.append(Sighting(found, text))
        await self._sync()
        if checker.inputs.change_count != change_count:
            return None
        return BaseResult(spec.name, spec.tool, replace(run, diagnostics=()), tuple(sightings))

    async def keep(self, checker: WarmChecker) -> None:
        """Stores the checker's last run, unless an input is touched before its proof has been read."""
        run = checker.unstored
        if run is None or not can_be_stored(checker):
            return
        shelf, snapshot = self._shelf(checker), checker.inputs.snapshot()
        change_count = checker.inputs.change_count
        unsure = checker.doubts.unsure_files()
        paths = list(checker.spec.inputs.installed)
        for path in unsure:
            paths.append(f"{self._index.root}/{path}")
        provenance = Provenance(
            top=shelf.places.top,
            commit="",
            cache=str(checker.runner.cache),
            cold_since=checker.doubts.since,
            kinds=tuple(checker.doubts.known_kinds),
            is_warm=checker.warm_runs > 0,
            seconds=checker.duration or 0.0,
        )

        def read_proof() -> tuple[str, StoredRun]:
            head = self._resolve("HEAD")
            made = replace(provenance, commit=head)
            stored = StoredRun.of(run, snapshot, paths, checker.environ, made, shelf.places)
            return shelf.key(snapshot, unsure, lambda: head), stored

        key, stored = await run_sync(read_proof, abandon_on_cancel=True)
        await self._sync()
        if checker.unstored is run and checker.inputs.change_count == change_count and can_be_stored(checker):
            checker.unstored = None
            await run_sync(shelf.keep, key, stored)

    def _resolve(self, commit: str) -> str:
        return resolve_commit_now(self._index.root, commit) or ""

    def _shelf(self, checker: WarmChecker) -> Shelf:
        if checker not in self._shelves:
            self._shelves[checker] = Shelf(self._repository / "checked", self._index.root, checker.spec)
        return self._shelves[checker]


def _earlier_snapshot(
    snapshot: dict[str, str], paths: Collection[str], contents: Contents
) -> Snapshot | None:
    """Puts the earlier contents of `paths` into a snapshot. None if a file's earlier mode is unknown."""
    for path in paths:
        content = contents[path]
        if content is None:
            snapshot.pop(path, None)
            continue
        digest, present = digest_of(content), snapshot.get(path, "")
        if present.removesuffix(EXECUTABLE) == digest:
            return None  # only its mode has changed
        if present.endswith(EXECUTABLE):
            digest += EXECUTABLE
        snapshot[path] = digest
    return snapshot
