"""TypeScript 5 and 6, kept in a Node process that the packages of a workspace share."""

import contextlib
import itertools
import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.process import ProcessError, usable_cores
from lidar_engine.process.worker import Worker
from lidar_engine.tools.typescript.findings import Findings, TscChecker

_SCRIPT = str(Path(__file__).with_name("worker") / "main.cjs")
# A larger young generation saves the type checker about a tenth of its time.
_NODE_FLAGS = ("--max-semi-space-size=32",)
_MOST_PROCESSES = 4

_numbers = itertools.count()


class _Shared:
    """A worker that serves its checkers one request at a time."""

    def __init__(self) -> None:
        self.users: set[int] = set()
        self.closed: list[int] = []
        self.worker: Worker | None = None
        self._turn = anyio.Lock()

    async def ask(
        self, start: Callable[[], Worker], request: Mapping[str, Any], on_early: Callable[[Any], None]
    ) -> Any:
        async with self._turn:
            if self.worker is not None:
                # It may have died while idle, or of another package's work.
                with contextlib.suppress(ProcessError):
                    return await self._exchange(self.worker, request, on_early)
            self.worker = start()
            return await self._exchange(self.worker, request, on_early)

    async def _exchange(
        self, worker: Worker, request: Mapping[str, Any], on_early: Callable[[Any], None]
    ) -> Any:
        closed, self.closed = self.closed, []
        try:
            await worker.send({**request, "closed": closed})
            while "early" in (reply := await worker.receive()):
                on_early(reply)
            if "crash" in reply:
                raise ProcessError(f"crashed: {reply['crash']}")
        except BaseException:
            self.end()
            raise
        return reply

    def end(self) -> None:
        if self.worker is not None:
            self.worker.end()
            self.worker = None


_shared: dict[Hashable, _Shared] = {}


class ResidentTsc(TscChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        spec = setup.spec
        lane = zlib.crc32(ascii(spec.name).encode()) % max(1, min(usable_cores() // 2, _MOST_PROCESSES))
        # A checker with a cache folder elsewhere (another tree, a cold audit) gets a process of its own.
        self._key = (
            setup.cache.parent,
            spec.argv,
            spec.option("package"),
            spec.option("version"),
            spec.env,
            lane,
        )
        self._number = next(_numbers)
        self._shared = _shared.setdefault(self._key, _Shared())
        self._shared.users.add(self._number)
        self._accessed: dict[str, AccessedPaths] = {}

    async def check_config(self, config: str, job: Job) -> Findings:
        def start() -> Worker:
            argv = [*self.spec.argv, *_NODE_FLAGS, _SCRIPT, self.spec.option("package")]
            return Worker(argv, cwd="/", env=self.environment(job))

        def report_early(reply: Any) -> None:
            found = [self._read(config, each) for each in reply["early"]]
            # Another config may have more to say about the same files.
            reached = map(self.setup.relative, reply["reached"]) if len(self.configs) == 1 else ()
            job.report_early(
                Run.partial(found, "the edited files and their users are checked", reached=reached)
            )

        request = {
            "checker": self._number,
            "config": config,
            "cwd": str(self.setup.cwd),
            "flags": self.flags,
            "changed": [str(self.setup.root / path) for path in job.changed or ()],
            "fresh": config not in self._accessed,
        }
        reply = await self._shared.ask(start, request, report_early)
        if "failure" in reply:
            raise ProcessError(reply["failure"])
        if "paths" in reply:
            kinds = ("files", "folders", "missing")
            self._accessed[config] = AccessedPaths(
                *([p for each in reply["paths"] for p in each[kind]] for kind in kinds)
            )
        staged = [(each["stage"], self._read(config, each)) for each in reply["diagnostics"]]
        return Findings(staged, reply.get("stoppedAt"), self._accessed[config])

    async def close(self) -> None:
        self._shared.users.discard(self._number)
        self._shared.closed.append(self._number)
        if not self._shared.users and _shared.get(self._key) is self._shared:
            _shared.pop(self._key).end()

    def resident_pids(self) -> Sequence[int]:
        return [self._shared.worker.pid] if self._shared.worker else []

    def _read(self, config: str, raw: Mapping[str, Any]) -> Diagnostic:
        at = raw["line"], raw["column"]
        found = self.diagnostic(config, raw["stage"], raw.get("file"), at, raw["code"], raw["message"])
        return replace(found, severity="warning") if raw["warning"] else found
