"""A Node tool's command, run so that we learn all that it reads, and it can't write in the project."""

import json
import os
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import CommandChecker, CommandOptions
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems.node.reads import AccessedPaths, Reads
from lidar_engine.source.tree import USUALLY_BUILT, is_never_source

_PRELOAD = str(Path(__file__).with_name("trace.cjs"))
_Options = TypeVar("_Options", bound=CommandOptions)
# A kind of note, as file_access.cjs names them -> absolute paths.
Notes = defaultdict[str, set[str]]


class TracedCommand(CommandChecker[_Options]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._reads = Reads(setup, unchanging="")
        self._log = setup.cache / "access.log"
        self._overlay = setup.cache.resolve() / "overlay"
        # Folders of which the tool sees only what it has written itself.
        self.hidden: tuple[str, ...] = ()

    async def check(self, job: Job) -> Run:
        await self.empty_overlay()
        run = await super().check(job)
        return await self.with_reads(run, job, await self.take_notes())

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        env = super().environment(job, **extra)
        hidden = [str(self.setup.cwd / name) for name in self.hidden]
        overlay = {"root": str(self.setup.root), "folder": str(self._overlay), "hidden": hidden}
        preload = f"--require {json.dumps(_PRELOAD, ensure_ascii=False)}"
        return env | {
            "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {preload}",
            "LIDAR_ACCESS_LOG": str(self._log),
            "LIDAR_OVERLAY": json.dumps(overlay),
        }

    async def empty_overlay(self) -> None:
        self._log.unlink(missing_ok=True)
        await run_sync(lambda: shutil.rmtree(self._overlay, ignore_errors=True))

    async def take_notes(self) -> Notes:
        """Of the commands that have run since the last call."""

        def read() -> Notes:
            notes: Notes = defaultdict(set)
            with self._log.open("a+b") as log:
                log.seek(0)
                for kind, path in (json.loads(line) for line in log if line.endswith(b"\n")):
                    notes[kind].add(path)
            self._log.unlink()
            return notes

        return await run_sync(read)

    async def with_reads(self, run: Run, job: Job, notes: Notes) -> Run:
        def select() -> frozenset[str]:
            # Our own paths stand for nothing, and the tool's own caches would make each run call for another.
            skipped = (f"{self._overlay}/", "/proc/", "/sys/", "/dev/")
            looked_at = {path for kind in ("read", "stat", "probe", "list") for path in notes[kind]}
            paths = sorted(path for path in looked_at - notes["write"] if not path.startswith(skipped))
            accessed = AccessedPaths(
                files=list(filter(os.path.isfile, paths)),
                missing=[path for path in paths if not os.path.exists(path)],
                folders=sorted(filter(self._is_beyond_index, notes["search"])),
            )
            reads = self._reads.beyond_inputs([accessed], job.snapshot, job.changed)
            return reads | notes["list"].intersection(paths)

        if run.outcome == "failed":
            return run
        return replace(run, reads=run.reads | await run_sync(select), variables=frozenset(notes["variable"]))

    def _is_beyond_index(self, folder: str) -> bool:
        """Elsewhere, a source that appears is seen anyway."""
        path = os.path.relpath(folder, self.setup.root)
        return is_within(path, "") and any(
            name in USUALLY_BUILT or is_never_source(name) for name in path.split("/")
        )
