"""A config's files as one run of tsc saw them, and which of them a change can reach."""

import codecs
import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import xxhash

from lidar_engine.core.graphs import reachable
from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import read_source
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.output import Trace

Hash = Callable[[bytes], str]

# tsc's own flag leaves out all of these but the first, and knows no edit since its last run.
_DECLARES_FOR_OTHERS = re.compile(
    r"""declare\s+(?:global\b|module\s*["'])|\n[ \t]*(?:global\s*\{|module\s*["'])|export\s+as\s+namespace"""
)


def version_hash(is_native: bool) -> Hash:
    return xxhash.xxh3_128_hexdigest if is_native else lambda data: hashlib.sha256(data).hexdigest()


@dataclass(frozen=True, slots=True)
class Source:
    """One of the project's own files, as we read it."""

    stamp: int | None
    version: str
    size: int
    packed: bytes

    @classmethod
    def read(cls, path: str, hash_of: Hash) -> Self | None:
        """None unless it is there, and in UTF-8."""
        stamped = stamp(path)
        try:
            return cls.of(Path(path).read_bytes(), stamped, hash_of)
        except OSError:
            return None

    @classmethod
    def of(cls, content: bytes, stamped: int | None, hash_of: Hash) -> Self | None:
        data = content.removeprefix(codecs.BOM_UTF8)
        try:
            data.decode()
        except UnicodeError:
            return None
        return cls(stamped, hash_of(data), len(data), zlib.compress(data, 1))

    @property
    def text(self) -> str:
        return zlib.decompress(self.packed).decode()


@dataclass(frozen=True)
class Structure:
    """Which files there are, and what imports what."""

    info: BuildInfo
    trace: Trace

    @cached_property
    def own(self) -> list[str]:
        return [path for path in self.info.files if "/" in path and "/node_modules/" not in path]

    @cached_property
    def importers(self) -> dict[str, list[str]]:
        """tsc's state leaves out the JSX runtime, and an import of a file that is no module."""
        traced = self.trace.resolutions
        importers = defaultdict(list)
        for path in self.info.files:
            targets = (target for targets in traced.get(path, {}).values() for target in targets)
            for imported in self.info.imports.get(path, frozenset()).union(targets):
                importers[imported].append(path)
        return dict(importers)

    def with_dependents(self, paths: Collection[str]) -> list[str]:
        """Nearest first."""
        return reachable(paths, lambda path: self.importers.get(path, ()))

    def is_like(self, other: BuildInfo) -> bool:
        def traits(info: BuildInfo) -> object:
            return [(path, info.module_format(path), info.declares_globals(path)) for path in info.files]

        return traits(self.info) == traits(other) and self.info.imports == other.imports

    def redirected_in(self, later: "Structure", edited: Collection[str]) -> set[str]:
        """The later one's files that are new, or have an import that means something else than before."""

        def is_redirected(path: str) -> bool:
            was, now = (each.trace.resolutions.get(path, {}) for each in (self, later))
            return (
                self.info.module_format(path) != later.info.module_format(path)
                or any(was.get(name, targets) != targets for name, targets in now.items())
                or (path not in edited and self.info.imports.get(path) != later.info.imports.get(path))
            )

        return {path for path in later.info.files if path not in self.info.files or is_redirected(path)}


@dataclass(frozen=True)
class Program:
    structure: Structure
    versions: dict[str, str]
    # Of the project's own files, those whose text is shown to be what tsc read.
    sources: dict[str, Source]
    hash_of: Hash
    # (path, version) -> whether it declares something for files that do not import it. Handed on.
    _ambient: dict[tuple[str, str], bool]

    @classmethod
    def read(cls, structure: Structure, hash_of: Hash, earlier: Self | None) -> Self:
        versions, sources = structure.info.versions(), {}
        for path in structure.own:
            source = earlier.sources.get(path) if earlier else None
            if source is None or (source.version, source.stamp) != (versions[path], stamp(path)):
                source = Source.read(path, hash_of)
            if source and source.version == versions[path]:
                sources[path] = source
        known = earlier._ambient.items() if earlier else ()
        ambient = {key: value for key, value in known if versions.get(key[0]) == key[1]}
        return cls(structure, versions, sources, hash_of, ambient)

    def with_sources(self, sources: Mapping[str, Source]) -> Self:
        """On the guess that they import what they did."""
        versions = {path: source.version for path, source in sources.items()}
        for path, version in versions.items():
            if version != self.versions[path]:
                self._ambient.pop((path, self.versions[path]), None)
        return replace(self, versions=self.versions | versions, sources={**self.sources, **sources})

    def size_of(self, paths: Collection[str]) -> int:
        return sum(self.sources[path].size for path in paths if path in self.sources)

    def is_ambient(self, path: str) -> bool:
        """Whether files that do not import it can see what it declares. True where its text is lost."""
        if "/" not in path or self.structure.info.declares_globals(path):
            return True
        if (key := (path, self.versions[path])) not in self._ambient:
            source = self.sources.get(path)
            text = source.text if source else read_source(path) if "/node_modules/" in path else None
            self._ambient[key] = text is None or bool(_DECLARES_FOR_OTHERS.search(f"x\n{text}"))
        return self._ambient[key]

    def reached_in(self, later: "Program", edited: Collection[str], visible: set[str]) -> list[str] | None:
        """The later one's files whose meaning may differ, nearest first; None for all.

        `visible` are those of the `edited` files whose edit other files may be able to tell.
        """
        if later.structure is not self.structure:
            visible = visible | self.structure.redirected_in(later.structure, edited)
            if (
                list(self.versions) != list(later.versions)
                and self._ambient_files() != later._ambient_files()
            ):
                return None
        reached = later.structure.with_dependents(sorted(visible))
        was_ambient = any(self.is_ambient(path) for path in visible if path in self.versions)
        return None if was_ambient or any(map(later.is_ambient, reached)) else reached

    def _ambient_files(self) -> list[str]:
        """In their order, which decides among overloads."""
        return list(filter(self.is_ambient, self.versions))
