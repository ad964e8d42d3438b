"""ESLint's own command line, kept in a Node process that lints again only what an edit can affect."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.node.reads import AccessedPaths, Reads
from lidar_engine.process import ProcessError
from lidar_engine.process.worker import Worker

_SCRIPT = str(Path(__file__).with_name("worker") / "main.cjs")


class ResidentEslint(Checker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._worker: Worker | None = None
        self._reads = Reads(setup, unchanging=self.spec.option("package"))
        self._accessed = AccessedPaths()
        self._inputs: set[str] = set()

    async def check(self, job: Job) -> Run:
        if job.environment_changed or not (self._worker and self._worker.running):
            await self.close()
        reply = await self._ask(job)
        if reply.get("restart"):
            await self.close()
            reply = await self._ask(job)
        if "failure" in reply:
            raise ProcessError(reply["failure"])
        if "paths" in reply:
            self._accessed = AccessedPaths(**reply["paths"])
        reads = self._reads.beyond_inputs([self._accessed], job.snapshot)
        found = [self._read(raw) for raw in reply["messages"]]
        if unparsed := {diagnostic.file for diagnostic in found if diagnostic.early}:
            return Run.partial(
                found, "a file that does not parse is not linted", unreached=unparsed, reads=reads
            )
        return Run.complete(found, reads=reads)

    async def close(self) -> None:
        if self._worker is not None:
            self._worker.end()
            self._worker = None

    def resident_pids(self) -> Sequence[int]:
        return [self._worker.pid] if self._worker else []

    async def _ask(self, job: Job) -> Any:
        if self._worker is None:
            arguments = json.loads(self.spec.option("arguments"))
            # Without --cache, ESLint deletes the file at this location, by default the user's .eslintcache.
            unused_cache = ("--cache-location", str(self.setup.cache / "unused"))
            argv = [*self.spec.argv, _SCRIPT, self.spec.option("package"), *unused_cache, *arguments]
            # typescript-eslint takes CI=true for a promise that no file is linted twice.
            env = self.environment(job, TSESTREE_SINGLE_RUN="false", JITI_FS_CACHE="false")
            self._worker = Worker(argv, cwd=self.setup.cwd, env=env)
        root, changed = self.setup.root, job.changed or ()
        edited = [path for path in changed if path in self._inputs and path in job.snapshot]
        self._inputs = set(job.snapshot)
        paths = {"changed": changed, "edited": edited}
        await self._worker.send({key: [str(root / path) for path in some] for key, some in paths.items()})
        return await self._worker.receive()

    def _read(self, raw: Mapping[str, Any]) -> Diagnostic:
        # With --max-warnings 0 a warning fails the project's command, as an error does.
        is_error = raw["severity"] == 2 or self.spec.option("max-warnings") == "0"
        return Diagnostic(
            self.setup.relative(raw["file"]),
            max(raw.get("line") or 1, 1),
            max(raw.get("column") or 1, 1),
            raw.get("ruleId") or ("parse-error" if raw.get("fatal") else "eslint"),
            raw["message"],
            "error" if is_error else "warning",
            early=bool(raw.get("fatal")),
        )
