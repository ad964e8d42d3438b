"""Stores a checker's results by content, and finds one that saves it a run."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import NearestResult
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.stored.record import Provenance, StoredRun
from lidar_engine.checking.stored.shelf import Shelf
from lidar_engine.compare.results import BaseResult
from lidar_engine.config import Config
from lidar_engine.core.model import Sighting, Snapshot
from lidar_engine.core.stamps import EXECUTABLE, digest_of
from lidar_engine.core.text import decode
from lidar_engine.git.worktree import resolve_commit_now
from lidar_engine.process.slots import Slots
from lidar_watcher.daemon.checks.warm import WarmChecker
from lidar_watcher.daemon.files.index import FileIndex


class StoredResults:
    """`sync` makes the checkers take in every finished write."""

    def __init__(self, index: FileIndex, repository: Path, sync: Callable[[], Awaitable[None]]) -> None:
        self._index, self._repository, self._sync = index, repository, sync

    async def key_of(self, checker: WarmChecker, snapshot: Snapshot, commit: str = "HEAD") -> str:
        unsure = checker.doubts.unsure_files()
        return await run_sync(lambda: self._shelf(checker).key(snapshot, unsure, commit))

    def alone_with(self, key: str) -> AbstractAsyncContextManager[int]:
        """Of the daemons that need the same run, one makes it while the others wait for its result."""
        return Slots(self._repository / "turns", key, 1).hold()

    async def find(self, checker: WarmChecker, key: str) -> StoredRun | None:
        return await run_sync(self._shelf(checker).find, key, checker.environ, abandon_on_cancel=True)

    async def on_earlier_tree(
        self, checker: WarmChecker, commit: str, contents: Mapping[str, bytes | None], config: Config
    ) -> BaseResult | None:
        """For the tree that had these `contents` in the files that differ now, or lacked those files."""
        spec, snapshot, notices = checker.spec, checker.inputs.next_snapshot(), checker.inputs.notices
        declared = spec.inputs.select(contents)
        if any(map(spec.inputs.is_environment, declared)):
            return None  # that tree may have had another checker
        for path in declared:
            if (content := contents[path]) is None:
                snapshot.pop(path, None)
            elif snapshot.get(path, "").removesuffix(EXECUTABLE) == digest_of(content):
                return None  # only its mode has changed
            else:
                snapshot[path] = digest_of(content) + EXECUTABLE * snapshot.get(path, "").endswith(EXECUTABLE)
        if (record := await self.find(checker, await self.key_of(checker, snapshot, commit))) is None:
            return None

        run, root = record.run_in(self._shelf(checker).places), Path(self._index.root)
        # What else it read was compared as it is now.
        others = {
            str(each) for path in contents.keys() - declared for each in (root / path, (root / path).parent)
        }
        if not others.isdisjoint(run.reads):
            return None
        reports = await run_sync(file_reports, run, root, config.is_excluded)
        sightings = []
        for path, report in reports.items():
            text = decode(contents[path] or b"") if path in contents else report.text
            sightings += [Sighting(found, text) for found in report.diagnostics]
        await self._sync()
        if checker.inputs.notices != notices:
            return None
        return BaseResult(spec.name, spec.tool, replace(run, diagnostics=()), tuple(sightings))

    async def nearest(self, checker: WarmChecker, snapshot: Snapshot) -> NearestResult | None:
        return await run_sync(self._shelf(checker).nearest, snapshot, checker.environ, abandon_on_cancel=True)

    async def keep(self, checker: WarmChecker) -> None:
        """Only a run during and after which nothing was touched is of what the disk now holds."""
        run = checker.unstored
        if run is None or not self._is_settled(checker):
            return
        shelf, snapshot, doubts = self._shelf(checker), checker.inputs.snapshot(), checker.doubts
        key, notices = await self.key_of(checker, snapshot), checker.inputs.notices
        paths = [*checker.spec.inputs.installed, *(f"{self._index.root}/{p}" for p in doubts.unsure_files())]
        how = (doubts.since, tuple(doubts.known_kinds), checker.warm_runs > 0, checker.duration or 0.0)

        def describe(environ: Mapping[str, str]) -> StoredRun:
            provenance = Provenance(
                shelf.places.top,
                resolve_commit_now(self._index.root, "HEAD") or "",
                str(checker.runner.cache),
                *how,
            )
            return StoredRun.of(run, snapshot, paths, environ, provenance, shelf.places)

        record = await run_sync(describe, checker.environ, abandon_on_cancel=True)
        await self._sync()
        if checker.unstored is run and checker.inputs.notices == notices and self._is_settled(checker):
            checker.unstored = None
            await run_sync(shelf.keep, key, record)

    def _is_settled(self, checker: WarmChecker) -> bool:
        return checker.current and not (checker.spec.origin.is_opaque and checker.doubts.paths)

    def _shelf(self, checker: WarmChecker) -> Shelf:
        if checker.shelf is None:
            checker.shelf = Shelf(self._repository / "checked", self._index.root, checker.spec)
        return checker.shelf
