"""TypeScript 5 and 6, kept in a Node process that the packages of a workspace share."""

import itertools
import zlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import decode
from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.process import Child, ProcessError, usable_cores
from lidar_engine.process.worker import Worker
from lidar_engine.tools.typescript.findings import CIRCULAR, Findings, TscChecker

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

    async def check_config(self, config: str, job: Job) -> Findings:
        def launch() -> Child:
            argv = [*self.spec.argv, *_NODE_FLAGS, _SCRIPT, self.options.package]
            return Child(argv, cwd="/", env=self.environment(job))

        def report_early(reply: Any) -> None:
            found = [self._read(config, each) for each in reply["early"]]
            # Another config may have more to say about the same files.
            reached = map(self.setup.relative, reply["reached"]) if len(self.configs) == 1 else ()
            job.report_early(
                Run.partial(found, "the edited files and their users are checked", reached=reached)
            )

        closed = sorted(self._shared.closed)
        request = {
            "closed": closed,
            "checker": self._number,
            "config": config,
            "cwd": str(self.setup.cwd),
            "flags": self.options.flags,
            "changed": [str(self.setup.root / path) for path in job.changed or ()],
            "fresh": config not in self._accessed,
            "circularCodes": CIRCULAR,
        }
        if config not in self._accessed and (nearest := await self.nearest_result(job)):
            request["nearest"] = {
                "texts": {str(self.setup.root / p): decode(data) for p, data in nearest.contents.items()},
                "failing": sorted({str(self.setup.root / each.file) for each in nearest.run.diagnostics}),
            }
        reply = await self.worker.ask(launch, request, report_early)
        self._shared.closed.difference_update(closed)
        if "failure" in reply:
            raise ProcessError(reply["failure"])
        if "paths" in reply:
            self._programs[config] = reply["program"]
            kinds = ("files", "folders", "missing")
            self._accessed[config] = AccessedPaths(
                *([p for each in reply["paths"] for p in each[kind]] for kind in kinds)
            )
        staged = [(each["stage"], self._read(config, each)) for each in reply["diagnostics"]]
        return Findings(staged, reply.get("stoppedAt"), self._accessed[config], self._programs[config])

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
