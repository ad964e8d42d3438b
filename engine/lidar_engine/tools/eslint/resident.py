"""ESLint's own command line, kept in a Node process that lints again only what an edit can affect."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Checker, Job, Setup, run_of
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.node.reads import AccessedPaths, Reads
from lidar_engine.process import Child, ProcessError
from lidar_engine.process.worker import Worker

_SCRIPT = str(Path(__file__).with_name("worker") / "main.cjs")


@dataclass(frozen=True, slots=True)
class EslintOptions:
    package: str
    install: str  # under Plug'n'Play, so that each install makes another spec
    arguments: Arguments


class ResidentEslint(Checker[EslintOptions]):
    worker: Worker

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._reads = Reads(setup, unchanging=self.options.package)
        self._accessed = AccessedPaths()
        self._linted: list[str] = []
        self._inputs: set[str] = set()

    async def check(self, job: Job) -> Run:
        if job.environment_changed:
            await self.close()
        root, changed = self.setup.root, job.changed or ()
        edited = [path for path in changed if path in self._inputs and path in job.snapshot]
        self._inputs = set(job.snapshot)
        request = {"changed": [str(root / p) for p in changed], "edited": [str(root / p) for p in edited]}
        reply = await self.worker.ask(lambda: self._launch(job), request)
        if "failure" in reply:
            raise ProcessError(reply["failure"])
        if "paths" in reply:
            self._accessed, self._linted = AccessedPaths(**reply["paths"]), reply["linted"]
        reads = self._reads.beyond_inputs([self._accessed], job.snapshot)
        found = [self._read(raw) for raw in reply["messages"]]
        run = run_of(found, reads, "a file that does not parse is not linted")
        return replace(run, checked=self.checked.among(self._linted))

    def _launch(self, job: Job) -> Child:
        # Without --cache, ESLint deletes the file at this location, by default the user's .eslintcache.
        unused_cache = ("--cache-location", str(self.setup.cache / "unused"))
        argv = [*self.spec.argv, _SCRIPT, self.options.package, *unused_cache, *self.options.arguments.words]
        # typescript-eslint takes CI=true for a promise that no file is linted twice.
        env = self.environment(job, TSESTREE_SINGLE_RUN="false", JITI_FS_CACHE="false")
        return Child(argv, cwd=self.setup.cwd, env=env)

    def _read(self, raw: Mapping[str, Any]) -> Diagnostic:
        # With --max-warnings 0 a warning fails the project's command, as an error does.
        is_error = raw["severity"] == 2 or self.options.arguments.last("--max-warnings") == "0"
        return Diagnostic(
            self.setup.relative(raw["file"]),
            max(raw.get("line") or 1, 1),
            max(raw.get("column") or 1, 1),
            raw.get("ruleId") or ("parse-error" if raw.get("fatal") else "eslint"),
            raw["message"],
            "error" if is_error else "warning",
            early=bool(raw.get("fatal")),
        )
