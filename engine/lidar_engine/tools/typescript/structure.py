"""Which files a config's program has, and what imports what."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from lidar_engine.tools.typescript.analysis.graph import UNNAMED_LINK, Links
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.output import Trace


class Traits(NamedTuple):
    module_format: object
    declares_globals: bool


@dataclass(frozen=True)
class Structure:
    # The state that the command last left.
    info: BuildInfo
    trace: Trace
    # In the program's order. A native library has a bare name.
    files: dict[str, Traits]
    links: dict[str, Links]
    # Whether the API has told of files or imports since, so that the command can't go on from `info`.
    is_ahead_of_state: bool = False

    @classmethod
    def of(cls, info: BuildInfo, trace: Trace) -> Self:
        links = {}
        for path in info.files:
            # The state leaves out the JSX runtime, and the trace leaves out what is no import.
            named: dict[str, tuple[str, ...]] = dict(trace.resolutions.get(path, {}))
            if unnamed := info.imports.get(path, frozenset()).difference(*named.values()):
                named[UNNAMED_LINK] = tuple(unnamed)
            links[path] = named
        return cls(info, trace, _traits_in(info), dict(links))

    @cached_property
    def own(self) -> list[str]:
        return [path for path in self.files if "/" in path and "/node_modules/" not in path]

    @cached_property
    def by_lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in self.files}

    @cached_property
    def importers(self) -> dict[str, list[str]]:
        importers = defaultdict(list)
        for path, links in self.links.items():
            for imported in set().union(*links.values()):
                importers[imported].append(path)
        return dict(importers)

    def is_like(self, other: BuildInfo) -> bool:
        has_same_files = list(self.files.items()) == list(_traits_in(other).items())
        return has_same_files and self.info.imports == other.imports


def _traits_in(info: BuildInfo) -> dict[str, Traits]:
    return {path: Traits(info.module_format(path), info.declares_globals(path)) for path in info.files}
