"""What both routes have in common: a checker's configs, one after the other, make one run."""

import os
import re
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Literal

from lidar_engine.checking.checker import Checker, Job, NearestResult, Setup
from lidar_engine.core.model import Diagnostic, Run, pointer
from lidar_engine.ecosystems.node.reads import AccessedPaths, Reads
from lidar_engine.tools.typescript.pointers import Pointers

Stage = Literal["config", "syntax", "setup", "types", "declarations"]

# A cycle of types is reported, and cut, where the compiler happens to enter it. So a file with one of these
# errors is never checked alone.
CIRCULAR = (2303, 2310, 2313, 2456, 2502, 2506, 2577, 2615, 2716, 4109, 4110, 7022, 7023, 7024)
CIRCULAR_CODES = frozenset(f"TS{code}" for code in CIRCULAR)
_SOURCE = re.compile(r"(?!\.\./|.*node_modules/).*\.[cm]?[jt]sx?")

_WHY_PARTIAL: dict[Stage, str] = {
    "syntax": "a syntax error hides the type errors",
    "setup": "an error in the set-up hides the type errors",
    "types": "type errors hide the errors in declarations",
}


@dataclass(slots=True)
class Findings:
    """One config's errors. tsc ends a run with the first stage that finds any, its config's aside."""

    staged: list[tuple[Stage, Diagnostic]] = field(default_factory=list)
    stopped_at: Stage | None = None  # set where that came before the type errors
    has_both_stages: bool = False  # whether type errors have not hidden those in declarations
    accessed: AccessedPaths = field(default_factory=AccessedPaths)
    program: Collection[str] = ()  # the absolute paths of its files


@dataclass(frozen=True, slots=True)
class TscOptions:
    configs: tuple[str, ...]  # as seen from its folder; "" where the command names its files
    flags: tuple[str, ...]
    roots: tuple[str, ...]  # where the configs look for sources
    package: str
    version: str
    unreported: str = ""  # errors that only a lack of generated types causes, as "CODE message"


class TscChecker(Checker[TscOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.configs = [path and os.path.normpath(setup.cwd / path) for path in self.options.configs]
        self._roots = [os.path.normpath(setup.root / path) for path in self.options.roots]
        self._reads = Reads(setup, unchanging=self.options.package)
        self._pointers = Pointers(setup.root)
        self._files_with_declaration_errors: dict[str, set[str]] = {}

    @abstractmethod
    async def check_config(self, config: str, job: Job) -> Findings: ...

    async def check(self, job: Job) -> Run:
        results: list[Findings] = []
        diagnostics: list[Diagnostic] = []
        hidden: set[str] = set()
        for config in self.configs:
            results.append(result := await self.check_config(config, job))
            diagnostics += (found for _, found in result.staged if self._is_reported(found))
            hidden |= self._hidden(config, result)
        diagnostics = self._pointers.followed(diagnostics, job.changed or ())
        reads = self._reads_of(results, job)
        stops = [result.stopped_at for result in results if result.stopped_at]
        if stops:
            run = Run.partial(diagnostics, _WHY_PARTIAL[stops[0]], reads=reads)
        elif hidden:
            run = Run.partial(diagnostics, _WHY_PARTIAL["types"], unreached=hidden, reads=reads)
        else:
            run = Run.complete(diagnostics, reads=reads)
        return replace(run, checked=self.checked.among(*(each.program for each in results)))

    async def nearest_result(self, job: Job) -> NearestResult | None:
        """Returns another tree's result, if that proves each file clean for which it lists no error."""
        filters = self.spec.filters
        drops_errors = filters.ignored or filters.noise or filters.left_out or self.options.unreported
        if job.find_nearest is None or drops_errors or (nearest := await job.find_nearest()) is None:
            return None
        for found in nearest.run.diagnostics:
            if found.code in CIRCULAR_CODES or not _SOURCE.fullmatch(found.file):
                return None
        return nearest if all(map(_SOURCE.fullmatch, nearest.contents)) else None

    def diagnostic(
        self,
        config: str,
        stage: Stage,
        file: str | None,
        at: tuple[int, int],
        code: int,
        message: str,
        related: tuple[str, int] | None = None,
    ) -> Diagnostic:
        path = self.setup.relative(file or config or "package.json")
        other = pointer(self.setup.relative(related[0]), related[1], path, at[0]) if related else ""
        return Diagnostic(path, *at, f"TS{code}", message, is_first_stage=stage == "syntax", related=other)

    def _is_reported(self, found: Diagnostic) -> bool:
        unreported = self.options.unreported
        return not unreported or not re.match(unreported, f"{found.code} {found.message}")

    def _reads_of(self, results: list[Findings], job: Job) -> frozenset[str]:
        accessed = [AccessedPaths(missing=list(filterfalse(os.path.exists, self._roots)))]
        accessed += (each.accessed for each in results)
        return self._reads.beyond_inputs(accessed, job.snapshot, job.changed)

    def _hidden(self, config: str, result: Findings) -> set[str]:
        """Returns the files that had errors in their declarations, where this run did not get that far."""
        has_type_errors = any(stage == "types" for stage, _ in result.staged)
        if result.stopped_at is None and (result.has_both_stages or not has_type_errors):
            files = {found.file for stage, found in result.staged if stage == "declarations"}
            self._files_with_declaration_errors[config] = files
            return set()
        return self._files_with_declaration_errors.get(config, set())
