"""As much of a tsconfig as it takes to know what it covers. Judging it is left to the compiler."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from lidar_engine.core.paths import upward
from lidar_engine.source.jsonc import read_table, table

Read = Callable[[str], str | None]

_PATH_OPTIONS = ("outDir", "declarationDir", "rootDir", "baseUrl")
_PATH_LIST_OPTIONS = ("typeRoots", "rootDirs")
_JSCONFIG_DEFAULTS = {"allowJs": True, "maxNodeModuleJsDepth": 2, "skipLibCheck": True, "noEmit": True}


@dataclass(frozen=True, slots=True)
class TsConfig:
    """With `extends` applied, and every path absolute."""

    path: str
    chain: tuple[str, ...]  # itself, all that it extends, and where those were sought in vain
    options: dict[str, Any]
    lists: dict[str, list[str]]  # those of `files`, `include` and `exclude` that are given
    references: tuple[str, ...]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def is_for_javascript(self) -> bool:
        return os.path.basename(self.path) == "jsconfig.json"

    @property
    def takes_everything(self) -> bool:
        return "files" not in self.lists and "include" not in self.lists

    @property
    def is_solution(self) -> bool:
        """Whether the config has no sources of its own, so that checking it alone would find nothing."""
        listed = self.lists.get("files") or self.lists.get("include")
        return bool(self.references) and not listed and not self.takes_everything

    @property
    def include(self) -> list[str]:
        return [self.folder] if self.takes_everything else self.lists.get("include", [])

    def roots(self) -> list[str]:
        """Returns the files and folders in which the config's sources lie."""
        fixed_parts = (re.split(r"/[^/]*[*?]", pattern)[0] or "/" for pattern in self.include)
        return list(dict.fromkeys([*self.lists.get("files", []), *fixed_parts]))


def config_path(path: str) -> str:
    """Returns the config that `-p` or a reference means by a path."""
    return os.path.normpath(path if path.endswith(".json") else os.path.join(path, "tsconfig.json"))


def load(path: str, read: Read) -> TsConfig:
    layers = _Layers(os.path.dirname(path), read)
    listed = layers.apply(path, extended_by=()).get("references")
    references = []
    for entry in listed if isinstance(listed, list) else ():
        if isinstance(target := table(entry).get("path"), str):
            references.append(config_path(os.path.join(layers.folder, target)))
    return TsConfig(path, tuple(layers.chain), layers.options, layers.lists, tuple(references))


class _Layers:
    """A config's settings, as each config that it extends and then the config itself are applied."""

    def __init__(self, folder: str, read: Read) -> None:
        self.folder, self._read = folder, read
        self.chain: list[str] = []
        self.options: dict[str, Any] = {}
        self.lists: dict[str, list[str]] = {}

    def apply(self, layer: str, extended_by: tuple[str, ...]) -> dict[str, Any]:
        """Returns the layer as it is written."""
        self.chain.append(layer)
        written, home = read_table(self._read(layer)), os.path.dirname(layer)
        for name in _strings(written.get("extends")):
            base = _find_base(name, home, self._read, self.chain)
            if base is not None and base not in (*extended_by, layer):
                self.apply(base, (*extended_by, layer))
        for key in ("files", "include", "exclude"):
            if isinstance(written.get(key), list):
                self.lists[key] = self._absolute(written[key], home)
        if os.path.basename(layer) == "jsconfig.json":
            self.options.update(_JSCONFIG_DEFAULTS)
        self._apply_options(table(written.get("compilerOptions")), home)
        return written

    def _apply_options(self, own: dict[str, Any], home: str) -> None:
        self.options.update(own)
        for key in _PATH_OPTIONS:
            if isinstance(own.get(key), str):
                (self.options[key],) = self._absolute(own[key], home)
        for key in filter(own.get, _PATH_LIST_OPTIONS):
            self.options[key] = self._absolute(own[key], home)
        if own.get("paths"):
            base = str(self.options.get("baseUrl") or home)
            self.options["paths"] = {}
            for alias, targets in table(own["paths"]).items():
                self.options["paths"][alias] = self._absolute(targets, base)

    def _absolute(self, paths: object, base: str) -> list[str]:
        absolute = []
        for path in _strings(paths):
            absolute.append(
                os.path.normpath(os.path.join(base, path.replace("${configDir}", self.folder, 1)))
            )
        return absolute


def with_references(paths: Iterable[str], load_one: Callable[[str], TsConfig]) -> list[TsConfig]:
    """Returns these configs and all that they refer to, each after those that it needs."""
    seen: set[str] = set()
    ordered: list[TsConfig] = []

    def visit(path: str) -> None:
        if path not in seen:
            seen.add(path)
            config = load_one(path)
            for reference in config.references:
                visit(reference)
            ordered.append(config)

    for path in paths:
        visit(path)
    return ordered


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _find_base(name: str, folder: str, read: Read, sought: list[str]) -> str | None:
    if name.startswith(("./", "../", "/")):
        path = os.path.normpath(os.path.join(folder, name))
        return path if path.endswith(".json") or read(path) else f"{path}.json"
    for parent in upward(folder):
        path = os.path.join(parent, "node_modules", name)
        for candidate in [path] if name.endswith(".json") else [f"{path}.json", f"{path}/tsconfig.json"]:
            if read(candidate):
                return os.path.realpath(candidate)
            sought.append(candidate)
    return None
