"""TypeScript 5 and 6, kept in a Node process that the packages of a workspace share."""

import itertools
import time
import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job, NearestResult, Setup
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import decode
from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.process import Child, ProcessError, usable_cores
from lidar_engine.process.worker import Worker
from lidar_engine.tools.typescript.early_errors import EarlyErrors, early_errors
from lidar_engine.tools.typescript.findings import CIRCULAR, Findings, TscChecker
from lidar_engine.tools.typescript.worker_analysis import WorkerAnalysis

_SCRIPT = str(Path(__file__).with_name("worker") / "main.cjs")
# A larger young generation saves the type checker about a tenth of its time.
_NODE_FLAGS = ("--max-semi-space-size=32",)
_MOST_PROCESSES = 4

_numbers = itertools.count()


@dataclass(slots=True)
class _SharedWorker:
    worker: Worker = field(default_factory=Worker)
    # The numbers of its checkers, and of those that have closed since it was last told.
    users: set[int] = field(default_factory=set)
    closed: set[int] = field(default_factory=set)
    analysis: WorkerAnalysis = field(default_factory=WorkerAnalysis)
    # The longest first check of a config.
    cold_seconds: float = 0.0


_shared: dict[Hashable, _SharedWorker] = {}


class ResidentTsc(TscChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        spec = setup.spec
        lane = zlib.crc32(ascii(spec.name).encode()) % max(1, min(usable_cores() // 2, _MOST_PROCESSES))
        # A checker with a cache folder elsewhere (another tree, a cold audit) gets a process of its own.
        self._key = (
            setup.cache.parent,
            spec.argv,
            self.options.package,
            self.options.version,
            spec.env,
            spec.variables.values,
            lane,
        )
        self._number = next(_numbers)
        self._shared = _shared.setdefault(self._key, _SharedWorker())
        self.worker: Worker = self._shared.worker
        self._shared.users.add(self._number)
        self._accessed: dict[str, AccessedPaths] = {}
        self._programs: dict[str, list[str]] = {}
        self._errors: dict[str, list[Diagnostic]] = {}

    async def check_config(self, config: str, job: Job) -> Findings:
        is_first = config not in self._accessed
        request = self._request(config, job, is_first=is_first)
        if is_first and (nearest := await self.nearest_result(job)):
            request["nearest"] = self._nearest_tree(nearest)
        started = time.monotonic()
        async with early_errors(job) as early:
            on_early = partial(self._take_early, config, early)
            reply = await self.worker.ask(partial(self._launch, job), request, on_early, self._answer)
        self._shared.closed.difference_update(request["closed"])
        if "failure" in reply:
            raise ProcessError(reply["failure"])
        if is_first:
            self._shared.cold_seconds = max(self._shared.cold_seconds, time.monotonic() - started)
        self._shared.analysis.keep_only(reply["analysed"])
        if "paths" in reply:
            self._programs[config] = reply["program"]
            self._accessed[config] = _accessed_paths(reply["paths"])
        staged = [(each["stage"], self._read(config, each)) for each in reply["diagnostics"]]
        self._errors[config] = [found for _, found in staged]
        accessed, program = self._accessed[config], self._programs[config]
        return Findings(staged, reply.get("stoppedAt"), accessed=accessed, program=program)

    def _launch(self, job: Job) -> Child:
        self._shared.analysis = WorkerAnalysis()
        argv = [*self.spec.argv, *_NODE_FLAGS, _SCRIPT, self.options.package]
        return Child(argv, cwd="/", env=self.environment(job))

    def _request(self, config: str, job: Job, *, is_first: bool) -> dict[str, Any]:
        return {
            "closed": sorted(self._shared.closed),
            "checker": self._number,
            "config": config,
            "cwd": str(self.setup.cwd),
            "flags": self.options.flags,
            "changed": [str(self.setup.root / path) for path in job.changed or ()],
            "fresh": is_first,
            "circularCodes": CIRCULAR,
        }

    def _nearest_tree(self, nearest: NearestResult) -> object:
        root = self.setup.root
        return {
            "texts": {str(root / path): decode(content) for path, content in nearest.contents.items()},
            "failing": sorted({str(root / each.file) for each in nearest.run.diagnostics}),
        }

    def _take_early(self, config: str, early: EarlyErrors, message: Any) -> None:
        """The message has all the errors of one file."""
        errors = [self._read(config, each) for each in message["early"]]
        path = errors[0].file
        early.add(path, errors, known=[each for each in self._errors.get(config, ()) if each.file == path])

    async def _answer(self, question: Any) -> object:
        return await run_sync(self._shared.analysis.answer, question, self._shared.cold_seconds)

    async def close(self) -> None:
        self._shared.users.discard(self._number)
        self._shared.closed.add(self._number)
        if not self._shared.users and _shared.get(self._key) is self._shared:
            _shared.pop(self._key).worker.end()

    def _read(self, config: str, raw: Mapping[str, Any]) -> Diagnostic:
        at = raw["line"], raw["column"]
        found = self.diagnostic(
            config, raw["stage"], raw.get("file"), at, raw["code"], raw["message"], raw.get("related")
        )
        return replace(found, severity="warning") if raw["warning"] else found


def _accessed_paths(of_projects: Sequence[Mapping[str, list[str]]]) -> AccessedPaths:
    accessed = AccessedPaths()
    for paths in of_projects:
        accessed.files += paths["files"]
        accessed.folders += paths["folders"]
        accessed.missing += paths["missing"]
    return accessed
