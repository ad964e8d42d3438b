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
        """It has no sources of its own, so checking it alone would find nothing."""
        listed = self.lists.get("files") or self.lists.get("include")
        return bool(self.references) and not listed and not self.takes_everything

    @property
    def include(self) -> list[str]:
        return [self.folder] if self.takes_everything else self.lists.get("include", [])

    def roots(self) -> list[str]:
        """The files and folders in which its sources lie."""
        fixed_parts = (re.split(r"/[^/]*[*?]", pattern)[0] or "/" for pattern in self.include)
        return list(dict.fromkeys([*self.lists.get("files", []), *fixed_parts]))


def config_path(path: str) -> str:
    """What `-p` or a reference means by a path."""
    return os.path.normpath(path if path.endswith(".json") else os.path.join(path, "tsconfig.json"))


def load(path: str, read: Read) -> TsConfig:
    folder = os.path.dirname(path)
    chain: list[str] = []
    options: dict[str, Any] = {}
    lists: dict[str, list[str]] = {}

    def apply(layer: str, above: tuple[str, ...]) -> dict[str, Any]:
        def absolute(value: str, base: str = os.path.dirname(layer)) -> str:
            return os.path.normpath(os.path.join(base, value.replace("${configDir}", folder, 1)))

        chain.append(layer)
        raw = read_table(read(layer))
        for name in _strings(raw.get("extends")):
            base = _find_base(name, os.path.dirname(layer), read, chain)
            if base is not None and base not in (*above, layer):
                apply(base, (*above, layer))
        for key in ("files", "include", "exclude"):
            if isinstance(raw.get(key), list):
                lists[key] = [absolute(value) for value in _strings(raw[key])]
        own = table(raw.get("compilerOptions"))
        options.update(_JSCONFIG_DEFAULTS if os.path.basename(layer) == "jsconfig.json" else {}, **own)
        options.update({key: absolute(own[key]) for key in _PATH_OPTIONS if isinstance(own.get(key), str)})
        for key in filter(own.get, _PATH_LIST_OPTIONS):
            options[key] = [absolute(value) for value in _strings(own[key])]
        if own.get("paths"):
            base = str(options.get("baseUrl") or os.path.dirname(layer))
            aliases = table(own["paths"]).items()
            options["paths"] = {key: [absolute(to, base) for to in _strings(value)] for key, value in aliases}
        return raw

    listed = apply(path, ()).get("references")
    targets = _strings([table(entry).get("path") for entry in listed]) if isinstance(listed, list) else []
    references = tuple(config_path(os.path.join(folder, target)) for target in targets)
    return TsConfig(path, tuple(chain), options, lists, references)


def with_references(paths: Iterable[str], load_one: Callable[[str], TsConfig]) -> list[TsConfig]:
    """These configs and all that they refer to, each after those that it needs."""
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
