"""A config's files and their texts, as one run of tsc saw them."""

import codecs
import hashlib
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import xxhash

from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import read_source
from lidar_engine.tools.typescript.analysis.ambience import declares_for_others, may_declare_for_others
from lidar_engine.tools.typescript.analysis.graph import Links
from lidar_engine.tools.typescript.structure import Structure

Hash = Callable[[bytes], str]

_COMMONJS = 1


def version_hash(is_native: bool) -> Hash:
    return xxhash.xxh3_128_hexdigest if is_native else lambda data: hashlib.sha256(data).hexdigest()


@dataclass(frozen=True, slots=True)
class SourceText:
    """One of the project's own files, as we read it."""

    stamp: int | None
    version: str
    size: int
    packed: bytes

    @classmethod
    def read(cls, path: str, hash_of: Hash) -> Self | None:
        """Returns None unless the file is there, and in UTF-8."""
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
class Program:
    """A `ModuleGraph`."""

    structure: Structure
    versions: dict[str, str]
    # Of the project's own files, those whose text is shown to be what tsc read.
    sources: dict[str, SourceText]
    hash_of: Hash
    # (path, version) -> whether the file declares something for files that do not import it. Handed on.
    _ambient: dict[tuple[str, str], bool]

    @classmethod
    def read(cls, structure: Structure, hash_of: Hash, earlier: Self | None) -> Self:
        versions, sources = structure.info.versions(), {}
        for path in structure.own:
            source = earlier.sources.get(path) if earlier else None
            if source is None or (source.version, source.stamp) != (versions[path], stamp(path)):
                source = SourceText.read(path, hash_of)
            if source and source.version == versions[path]:
                sources[path] = source
        ambient = {}
        for (path, version), is_ambient in earlier._ambient.items() if earlier else ():
            if versions.get(path) == version:
                ambient[path, version] = is_ambient
        return cls(structure, versions, sources, hash_of, ambient)

    def with_sources(self, sources: Mapping[str, SourceText], structure: Structure | None = None) -> Self:
        """Without a `structure`, this guesses that the sources import what they did."""
        versions = dict(self.versions)
        for path, source in sources.items():
            if versions.get(path, source.version) != source.version:
                self._ambient.pop((path, versions[path]), None)
            versions[path] = source.version
        sources = {**self.sources, **sources}
        if structure is not None:
            versions = {path: versions[path] for path in structure.files}
            sources = {path: source for path, source in sources.items() if path in versions}
        return replace(self, structure=structure or self.structure, versions=versions, sources=sources)

    def size_of(self, paths: Collection[str]) -> int:
        return sum(self.sources[path].size for path in paths if path in self.sources)

    def links_of(self, path: str) -> Links:
        return self.structure.links.get(path, {})

    def importers_of(self, path: str) -> Collection[str]:
        return self.structure.importers.get(path, ())

    def is_commonjs(self, path: str) -> bool:
        return self.structure.files[path].module_format == _COMMONJS

    def version_of(self, path: str) -> str:
        # An import may lead nowhere, or to a script that the program leaves out.
        return self.versions.get(path, "")

    def text_of(self, path: str) -> str | None:
        return self.sources[path].text if path in self.sources else None

    def is_ambient(self, path: str) -> bool:
        """Also true where the file's text is lost."""
        if "/" not in path or self.structure.files[path].declares_globals:
            return True
        if (key := (path, self.versions[path])) not in self._ambient:
            self._ambient[key] = self._declares_for_others(path)
        return self._ambient[key]

    def _declares_for_others(self, path: str) -> bool:
        """tsc's own flag knows only of globals, and of no edit since its last run."""
        if "/node_modules/" in path:  # too large to parse
            text = read_source(path)
            return text is None or may_declare_for_others(text)
        text = self.text_of(path)
        return text is None or declares_for_others(path, text)

    def ambient_files(self) -> list[str]:
        """Returns them in their order, which decides among overloads."""
        return list(filter(self.is_ambient, self.versions))
