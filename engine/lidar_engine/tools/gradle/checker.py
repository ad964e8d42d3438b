"""Runs Gradle on a daemon of our own, with every output in the cache folder."""

import json
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.core.model import Run
from lidar_engine.ecosystems.jvm import javac
from lidar_engine.ecosystems.jvm.coverage import COMPILED, Coverage
from lidar_engine.tools.gradle.daemons import Daemons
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

    async def check(self, job: Job) -> Run:
        cache = self.setup.cache
        order = self._write_order(job)
        done = await self._build(
            [
                *self.spec.argv,
                *_FLAGS,
                f"--project-cache-dir={cache / 'project'}",
                f"-Dorg.gradle.daemon.registry.base={self._registry}",
                f"-Pkotlin.project.persistent.dir={cache / 'kotlin'}",
            ],
            self.environment(job, LIDAR_GRADLE_ORDER=str(order)),
        )
        records = map(json.loads, self._report.read_bytes().splitlines())
        sources = {record["task"]: [*map(self.setup.relative, record["files"])] for record in records}
        compilations = read_compilations(done, sources, self.setup.relative)
        if not any(c.sources for c in compilations) and any(p.endswith(COMPILED) for p in job.snapshot):
            return Run.failed("the build compiles none of the Java or Kotlin sources here")
        run = self._coverage.settle(compilations, job.snapshot, succeeded=done.status == 0)
        compiled = {f"{self.setup.root}/{path}" for each in compilations for path in each.sources}
        return replace(run, checked=self.checked.among(compiled))

    async def close(self) -> None:
        await self._daemons.stop()
        shutil.rmtree(self._registry, ignore_errors=True)

    def resident_pids(self) -> Sequence[int]:
        return self._daemons.pids()

    def _write_order(self, job: Job) -> Path:
        """What the init script needs to know."""
        self._registry.mkdir(exist_ok=True)
        self._report.write_bytes(b"")
        order = {
            "task": COMPILE_ALL,
            "builds": str(self.setup.cache / "builds"),
            "report": str(self._report),
            "javac": javac.NO_LIMITS,
            "salt": self._salt,
            "digests": {f"{self.setup.root}/{path}": digest for path, digest in job.snapshot.items()},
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
        return process.Finished(status, bytes(output), b"")
