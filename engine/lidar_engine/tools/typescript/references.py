"""Project references for a compiler that only reads the disk.

The projects that a config refers to are built as `tsc -b` would, but into a mirror of the disk in
the cache. Stand-in configs there extend the real ones and point at each other.
"""

import hashlib
import json
import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import anyio

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Snapshot
from lidar_engine.core.paths import is_within
from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import read_source
from lidar_engine.process import Finished, sandbox
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.configs import TsConfig
from lidar_engine.tools.typescript.output import read_errors

_locks: WeakValueDictionary[Path, anyio.Lock] = WeakValueDictionary()


class BuiltReferences:
    """Shared by the checkers of a workspace, so that each package is built once for all its users."""

    def __init__(self, setup: Setup, version: str) -> None:
        self._setup = setup
        compiler = _digest((setup.spec.argv, version, setup.spec.env, setup.spec.variables.values))
        self.folder = setup.cache.parent / f"references-{compiler[:12]}"
        self._lock = _locks.setdefault(self.folder, anyio.Lock())

    async def prepare(
        self,
        involved: Sequence[TsConfig],
        snapshot: Snapshot,
        compile_with: Callable[[Sequence[str]], Awaitable[Finished]],
    ) -> tuple[str, list[str]]:
        """Builds all but the last config. Returns the last one's stand-in, and what the builds read."""
        *upstream, checked = involved
        marks: dict[str, str] = {}
        read: list[str] = []
        async with self._lock:
            for config in filter(lambda config: os.path.exists(config.path), upstream):
                stand_in = self._write_stand_in(config, upstream, emits=True)
                record, state = Path(f"{stand_in}.built"), Path(f"{stand_in}.state")
                built = read_table(read_source(record))
                base = (read_source(stand_in), [marks.get(path) for path in config.references])
                listed = self._listed(config, snapshot)
                stamps = {path: stamp(path) for path in [*listed, *built.get("read", [])]}
                if built.get("mark") != _digest((base, listed, stamps)):
                    record.unlink(missing_ok=True)
                    state.unlink(missing_ok=True)
                    arguments = ["-p", stand_in, "--incremental", "--tsBuildInfoFile", str(state)]
                    with sandbox.allowing(str(self.folder)):
                        read_errors(await compile_with(arguments))
                    others = self._read_by(config, BuildInfo.read(state))
                    stamps = {path: stamps.get(path) or stamp(path) for path in [*listed, *others]}
                    built = {"mark": _digest((base, listed, stamps)), "read": others}
                    record.write_text(json.dumps(built))
                marks[config.path] = built["mark"]
                read += built["read"]
            os.makedirs(self.folder, exist_ok=True)
            os.utime(self.folder)
            return self._write_stand_in(checked, upstream, emits=False), read

    def _listed(self, config: TsConfig, snapshot: Snapshot) -> dict[str, str]:
        roots = tuple(f"{root}/" for root in config.roots())  # one test for all, on each file of the project
        paths = ((f"{self._setup.root}/{path}", digest) for path, digest in snapshot.items())
        return dict(sorted(entry for entry in paths if f"{entry[0]}/".startswith(roots)))

    def _read_by(self, config: TsConfig, info: BuildInfo | None) -> list[str]:
        files = [*info.files, *info.manifests] if info else []
        own = [path for path in files if "/node_modules/" not in path and not is_within(path, self.folder)]
        installs = [
            f"{up}/node_modules/.bin" for up in _upward(config.folder) if (up / "node_modules").is_dir()
        ]
        return [*config.chain, *own, *installs]

    def _place(self, path: str, emits: bool) -> str:
        return f"{self.folder}{path}.{'build' if emits else 'check'}.json"

    def _write_stand_in(self, config: TsConfig, upstream: Sequence[TsConfig], emits: bool) -> str:
        real = config.options
        # Spelled out, since their defaults and `${configDir}` would mean the mirror.
        options: dict[str, Any] = {
            key: real[key]
            for key in ("outDir", "declarationDir", "rootDir", "rootDirs", "typeRoots", "composite")
            if key in real
        }
        outputs = [real[key] for key in ("outDir", "declarationDir") if real.get(key)]
        if outputs or real.get("composite"):
            options.setdefault("rootDir", config.folder)
        options["paths"] = _aliases(config, upstream)
        if emits:
            options |= {"rootDir": "/", "outDir": str(self.folder), "declarationDir": None, "outFile": None}
            options |= {"noEmit": False, "noEmitOnError": False, "declarationMap": False}
            options |= {"declaration": True, "emitDeclarationOnly": True}
        references = [self._place(path, True) if os.path.exists(path) else path for path in config.references]
        settings = {"include": config.include, "exclude": outputs} | config.lists
        settings_and_rest = settings | {"extends": config.path, "compilerOptions": options}
        text = json.dumps(settings_and_rest | {"references": [{"path": path} for path in references]})
        stand_in = self._place(config.path, emits)
        if read_source(stand_in) != text:
            os.makedirs(os.path.dirname(stand_in), exist_ok=True)
            Path(f"{stand_in}.new").write_text(text)
            os.replace(f"{stand_in}.new", stand_in)
        for folder in _upward(config.folder):
            for name in ("node_modules", "package.json"):
                link = f"{self.folder}{folder / name}"
                if (folder / name).exists() and not os.path.lexists(link):
                    os.symlink(folder / name, link)
        return stand_in


def _aliases(config: TsConfig, upstream: Sequence[TsConfig]) -> dict[str, list[str]]:
    """`paths` that lead to a referenced project's sources wherever an import would lead to its output."""
    aliases: dict[str, list[str]] = {}
    for project in upstream:
        package = next((up for up in _upward(project.folder) if (up / "package.json").exists()), None)
        manifest = read_table(read_source(package / "package.json")) if package else {}
        name = manifest.get("name")
        # Under pnpm, only the package that lists it has a link to it.
        users = {up for each in (config, *upstream) for up in _upward(each.folder)}
        links = (up / "node_modules" / str(name) for up in users)
        if package is None or not any(os.path.realpath(link) == str(package) for link in links):
            continue
        for subpath, target in _entry_points(manifest, project, package):
            if source := _source_of(os.path.normpath(package / target), project):
                aliases.setdefault(f"{name}{subpath[1:]}", [source])
    for alias, targets in table(config.options.get("paths")).items():
        aliases[alias] = [
            next(filter(None, (_source_of(to, each) for each in upstream)), to) for to in targets
        ]
    return aliases


def _entry_points(manifest: dict[str, Any], project: TsConfig, package: Path) -> Iterator[tuple[str, str]]:
    def targets(value: object) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from targets(inner)

    exports = manifest.get("exports")
    if exports is None:
        exports = {".": [manifest.get(key) for key in ("types", "typings", "main")]}
        if output := project.options.get("outDir"):
            inside = f"./{os.path.relpath(output, package)}/*"
            exports[inside] = inside
    by_subpath = exports if any(key.startswith(".") for key in table(exports)) else {".": exports}
    return ((subpath, target) for subpath, value in by_subpath.items() for target in targets(value))


def _source_of(path: str, project: TsConfig) -> str | None:
    """None unless the path is in the project's output. The compiler reads `.js` as its source."""
    for output in filter(None, map(project.options.get, ("declarationDir", "outDir"))):
        if is_within(path, output):
            source = str(project.options.get("rootDir") or project.folder) + path[len(output) :]
            return re.sub(r"\.d\.([cm]?)ts$", r".\1js", source)
    return None


def _upward(folder: str) -> tuple[Path, ...]:
    return (Path(folder), *Path(folder).parents)


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).hexdigest()
