"""Runs Gradle on a daemon of our own, with every output in the cache folder."""

import json
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.jvm import javac, reads
from lidar_engine.ecosystems.jvm.coverage import COMPILED, Coverage
from lidar_engine.process import sandbox
from lidar_engine.tools.gradle.daemons import Daemons
from lidar_engine.tools.gradle.incremental import KeptWarnings, LocalEdits
from lidar_engine.tools.gradle.log import read_compilations

# The init script adds it to every project.
COMPILE_ALL = "lidarHarnessCompile"

_FLAGS = (
    "--console=plain",
    "--continue",
    "--daemon",
    "--no-parallel",
    "--no-build-cache",
    "--no-scan",
    f"--init-script={Path(__file__).with_name('init.gradle')}",
    # As properties, which a Gradle too old to know them passes over.
    "-Dorg.gradle.configuration-cache=false",
    "-Dorg.gradle.unsafe.isolated-projects=false",
    "-Dorg.gradle.configureondemand=false",
    "-Dorg.gradle.vfs.watch=false",  # its watcher may lag behind ours
    "-Dorg.gradle.problems.report=false",
    "-Dorg.gradle.logging.level=lifecycle",
    "-Dorg.gradle.welcome=never",
    "-Pkotlin.compiler.execution.strategy=in-process",
    "-Pkotlin.incremental=false",
)
# The client lives for a second, and would spend half of its processor time on optimising its own code.
_QUICK_CLIENT = "-XX:TieredStopAtLevel=1"


class GradleChecker(Checker[None]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._coverage = Coverage()
        self._daemons = Daemons()
        # Part of every compile task's inputs: a new instance has seen no warnings, so all must run once.
        self._salt = uuid.uuid4().hex
        # With a registry of its own, our daemon serves no build of the user's, and theirs none of ours.
        self._registry = setup.cache / f"daemons-{self._salt[:8]}"
        self._report = self._registry / "tasks.jsonl"
        # Gradle hashes a task's inputs before it runs. So a compiler also depends on how often each source
        # has changed, local edits aside, and any other task on a key that is renewed when another file
        # changed under a run.
        self._edits: Counter[str] = Counter()
        self._key = setup.cache / "key"
        self._local_edits, self._warnings = LocalEdits(setup.root), KeptWarnings()
        # Whether every change since the last build that succeeded was a local edit.
        self._is_incremental = False
        self._was_dirty = False

    def cached_files(self, job: Job) -> Iterable[str]:
        return job.snapshot

    async def invalidate(self, dirty: frozenset[str]) -> None:
        self._edits.update(dirty)
        self._local_edits.invalidate(map(self.setup.relative, dirty))
        self._was_dirty = True
        if not all(path.endswith(COMPILED) for path in dirty):
            self._key.write_text(uuid.uuid4().hex)
            self._salt = uuid.uuid4().hex

    async def check(self, job: Job) -> Run:
        cache = self.setup.cache
        are_local = job.will_run_again and await anyio.to_thread.run_sync(self._local_edits.take, job)
        if self._was_dirty or not are_local:
            self._is_incremental = self._was_dirty = False
        if not self._is_incremental:
            self._edits.update(str(self.setup.root / path) for path in job.changed or ())
        order = self._write_order(job)
        environment = self.environment(job, LIDAR_GRADLE_ORDER=str(order))
        environment["GRADLE_OPTS"] = f"{_QUICK_CLIENT} {environment.get('GRADLE_OPTS', '')}"
        done = await self._build(
            [
                *self.spec.argv,
                *_FLAGS,
                f"--project-cache-dir={cache / 'project'}",
                f"-Dorg.gradle.daemon.registry.base={self._registry}",
                f"-Pkotlin.project.persistent.dir={cache / 'kotlin'}",
            ],
            environment,
        )
        records = [*map(json.loads, self._report.read_bytes().splitlines())]
        sources = {record["task"]: [*map(self.setup.relative, record["files"])] for record in records}
        compilations = read_compilations(done, sources, self.setup.relative)
        if not any(c.sources for c in compilations) and any(p.endswith(COMPILED) for p in job.snapshot):
            return Run.failed("the build compiles none of the Java or Kotlin sources here")
        compilations = self._warnings.complete(
            compilations, job.snapshot, is_incremental=self._is_incremental
        )
        if done.status == 0:
            self._is_incremental = True
        run = self._coverage.settle(compilations, job.snapshot, succeeded=done.status == 0)
        compiled = {f"{self.setup.root}/{path}" for each in compilations for path in each.sources}
        return replace(
            run,
            checked=self.checked.among(compiled),
            reads=await anyio.to_thread.run_sync(self._reads, records, job),
        )

    def _reads(self, records: Sequence[Any], job: Job) -> frozenset[str]:
        cache = str(self.setup.cache)
        found = reads.of_class_path({jar for each in records for jar in each["libraries"]})
        for each in records:
            found |= reads.of_sources(self.setup, job.snapshot, each["project"], cache, each["files"])
        return frozenset(path for path in found if not is_within(path, cache))

    async def close(self) -> None:
        await self._daemons.stop()
        shutil.rmtree(self._registry, ignore_errors=True)

    def resident_pids(self) -> Sequence[int]:
        return self._daemons.pids()

    def _write_order(self, job: Job) -> Path:
        """What the init script needs to know."""
        self._registry.mkdir(exist_ok=True)
        self._report.write_bytes(b"")
        # What generators may read.
        others = [
            (p, d)
            for p, d in job.snapshot.items()
            if not (p.endswith(COMPILED) or self.spec.inputs.is_environment(p))
        ]
        order = {
            "task": COMPILE_ALL,
            "builds": str(self.setup.cache / "builds"),
            "report": str(self._report),
            "javac": javac.NO_LIMITS,
            "salt": self._salt,
            "edits": self._edits,
            "incremental": self._is_incremental,
            "key": digest_of(ascii((read_source(self._key), sorted(others))).encode()),
        }
        path = self._registry / "order.json"
        path.write_text(json.dumps(order))
        return path

    async def _build(self, argv: list[str], environment: dict[str, str]) -> process.Finished:
        # Task names come on one stream and their errors on the other.
        client = process.Child(argv, cwd=self.setup.cwd, env=environment, merge_stderr=True)
        output = bytearray()

        def keep(chunk: bytes) -> None:
            if len(output) < process.MAX_OUTPUT_BYTES:  # a log cut short has no verdict, and so fails
                output.extend(chunk)

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._daemons.watch, client.pid)
                status = await client.communicate(b"", keep, keep)
                tasks.cancel_scope.cancel()
        finally:
            if client.running:
                self._daemons.adopt_from(client.pid)
            client.end()
        if status:
            sandbox.note_failure(output, bytearray(), self.setup.cwd)
        return process.Finished(status, bytes(output), b"")
