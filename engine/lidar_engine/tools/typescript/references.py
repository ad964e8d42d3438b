"""Project references for a compiler that only reads the disk.

The projects that a config refers to are built as `tsc -b` would, but into a mirror of the disk in
the cache. Wrapper configs there extend the real ones and point at each other.
"""

import hashlib
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import anyio

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Snapshot
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.stamps import stamp
from lidar_engine.core.storage import write_atomically
from lidar_engine.core.text import read_source
from lidar_engine.process import Finished, sandbox
from lidar_engine.source.jsonc import read_table
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.configs import TsConfig
from lidar_engine.tools.typescript.output import read_errors
from lidar_engine.tools.typescript.output_aliases import aliases_to_sources

Compile = Callable[[Sequence[str]], Awaitable[Finished]]

# Their defaults, and `${configDir}` in them, would mean the mirror.
_SPELLED_OUT = ("outDir", "declarationDir", "rootDir", "rootDirs", "typeRoots", "composite")
_ONLY_DECLARATIONS = {
    "declaration": True,
    "emitDeclarationOnly": True,
    "noEmit": False,
    "noEmitOnError": False,
    "declarationMap": False,
    "declarationDir": None,
    "outFile": None,
}

_locks: WeakValueDictionary[Path, anyio.Lock] = WeakValueDictionary()


class _Build(NamedTuple):
    # A digest of all that went into the build, and the paths that it read.
    mark: str
    read: list[str]


class BuiltReferences:
    """Shared by the checkers of a workspace, so that each package is built once for all its users."""

    def __init__(self, setup: Setup, version: str) -> None:
        self._setup = setup
        compiler = _digest((setup.spec.argv, version, setup.spec.env, setup.spec.variables.values))
        self.folder = setup.cache.parent / f"references-{compiler[:12]}"
        self._lock = _locks.setdefault(self.folder, anyio.Lock())

    async def prepare(
        self, involved: Sequence[TsConfig], snapshot: Snapshot, compile_with: Compile
    ) -> tuple[str, list[str]]:
        """Builds all but the last config. Returns the last one's wrapper, and what the builds read."""
        *upstream, checked = involved
        builds: dict[str, _Build] = {}
        read: list[str] = []
        async with self._lock:
            for config in upstream:
                if not os.path.exists(config.path):
                    continue
                wrapper = self._write_wrapper(config, upstream, emits=True)
                needed = [builds.get(path) for path in config.references]
                builds[config.path] = await self._build(config, wrapper, needed, snapshot, compile_with)
                read += builds[config.path].read
            os.makedirs(self.folder, exist_ok=True)
            os.utime(self.folder)
            return self._write_wrapper(checked, upstream, emits=False), read

    async def _build(
        self,
        config: TsConfig,
        wrapper: str,
        needed: list[_Build | None],
        snapshot: Snapshot,
        compile_with: Compile,
    ) -> _Build:
        """Emits one project's declarations, unless nothing has changed since it last did."""
        record, state = Path(f"{wrapper}.built"), Path(f"{wrapper}.state")
        stored = read_table(read_source(record))
        last = _Build(stored.get("mark", ""), stored.get("read", []))
        base = (read_source(wrapper), [build and build.mark for build in needed])
        listed = self._listed(config, snapshot)
        stamps = {path: stamp(path) for path in [*listed, *last.read]}
        if last.mark == _digest((base, listed, stamps)):
            return last

        record.unlink(missing_ok=True)
        state.unlink(missing_ok=True)
        with sandbox.allowing(str(self.folder)):
            read_errors(await compile_with(["-p", wrapper, "--incremental", "--tsBuildInfoFile", str(state)]))
        read = self._read_by(config, BuildInfo.read(state))
        # A stamp from before the build shows a write during it.
        stamps = {path: stamps.get(path) or stamp(path) for path in [*listed, *read]}
        build = _Build(_digest((base, listed, stamps)), read)
        record.write_text(json.dumps(build._asdict()))
        return build

    def _listed(self, config: TsConfig, snapshot: Snapshot) -> dict[str, str]:
        """Returns the inputs that lie where the config looks for sources, with their digests."""
        roots = tuple(f"{root}/" for root in config.roots())
        listed = {}
        for name, digest in snapshot.items():
            path = f"{self._setup.root}/{name}"
            if f"{path}/".startswith(roots):
                listed[path] = digest
        return dict(sorted(listed.items()))

    def _read_by(self, config: TsConfig, info: BuildInfo | None) -> list[str]:
        read = list(config.chain)
        if info is not None:
            for path in (*info.files, *info.manifests):
                if "/node_modules/" not in path and not is_within(path, self.folder):
                    read.append(path)
        for folder in map(Path, upward(config.folder)):
            if (folder / "node_modules").is_dir():
                read.append(f"{folder}/node_modules/.bin")  # it changes with each install
        return read

    def _wrapper_path(self, config_path: str, *, emits: bool) -> str:
        purpose = "build" if emits else "check"
        return f"{self.folder}{config_path}.{purpose}.json"

    def _write_wrapper(self, config: TsConfig, upstream: Sequence[TsConfig], *, emits: bool) -> str:
        wrapper = self._wrapper_path(config.path, emits=emits)
        text = json.dumps(self._wrapper_of(config, upstream, emits=emits))
        if read_source(wrapper) != text:
            os.makedirs(os.path.dirname(wrapper), exist_ok=True)
            write_atomically(Path(wrapper), text.encode())
        for folder in map(Path, upward(config.folder)):
            for name in ("node_modules", "package.json"):
                link = f"{self.folder}{folder / name}"
                if (folder / name).exists() and not os.path.lexists(link):
                    os.symlink(folder / name, link)
        return wrapper

    def _wrapper_of(self, config: TsConfig, upstream: Sequence[TsConfig], *, emits: bool) -> dict[str, Any]:
        real = config.options
        options = {key: real[key] for key in _SPELLED_OUT if key in real}
        outputs = [real[key] for key in ("outDir", "declarationDir") if real.get(key)]
        if outputs or real.get("composite"):
            options.setdefault("rootDir", config.folder)
        options["paths"] = aliases_to_sources(config, upstream)
        if emits:
            options |= _ONLY_DECLARATIONS | {"rootDir": "/", "outDir": str(self.folder)}
        references = []
        for path in config.references:
            if os.path.exists(path):
                references.append({"path": self._wrapper_path(path, emits=True)})
            else:
                references.append({"path": path})  # so that tsc names it in its error
        sources = {"include": config.include, "exclude": outputs} | config.lists
        return sources | {"extends": config.path, "compilerOptions": options, "references": references}


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).hexdigest()
