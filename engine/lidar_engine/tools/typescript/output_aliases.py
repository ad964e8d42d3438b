"""`paths` that lead to a referenced project's sources wherever an import would lead to its output."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.text import read_source
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.tools.typescript.configs import TsConfig


def aliases_to_sources(config: TsConfig, upstream: Sequence[TsConfig]) -> dict[str, list[str]]:
    aliases: dict[str, list[str]] = {}
    for project in upstream:
        for alias, source in _package_aliases(project, [config, *upstream]):
            aliases.setdefault(alias, [source])
    for alias, targets in table(config.options.get("paths")).items():
        aliases[alias] = [_source_in_any(target, upstream) for target in targets]
    return aliases


def _package_aliases(project: TsConfig, users: Sequence[TsConfig]) -> Iterator[tuple[str, str]]:
    """Yields each name under which the project's package can be imported, with the source behind it."""
    package = _package_of(project)
    if package is None:
        return
    manifest = read_table(read_source(f"{package}/package.json"))
    name = str(manifest.get("name"))
    if not _is_linked(package, name, users):
        return
    for subpath, value in _exports_of(manifest, project, package).items():
        for target in _strings_in(value):
            if source := _source_of(os.path.normpath(Path(package, target)), project):
                yield f"{name}{subpath[1:]}", source


def _package_of(project: TsConfig) -> str | None:
    for folder in upward(project.folder):
        if Path(folder, "package.json").exists():
            return folder
    return None


def _is_linked(package: str, name: str, users: Sequence[TsConfig]) -> bool:
    """Under pnpm, only a package that lists another has a link to it."""
    for user in users:
        for folder in upward(user.folder):
            if os.path.realpath(Path(folder, "node_modules", name)) == package:
                return True
    return False


def _exports_of(manifest: dict[str, Any], project: TsConfig, package: str) -> dict[str, Any]:
    """Returns the package's entry points by their subpath, in whichever form its manifest gives them."""
    exports = manifest.get("exports")
    if exports is None:
        exports = {".": [manifest.get("types"), manifest.get("typings"), manifest.get("main")]}
        if output := project.options.get("outDir"):
            inside = f"./{os.path.relpath(output, package)}/*"
            exports[inside] = inside
    if any(key.startswith(".") for key in table(exports)):
        return table(exports)
    return {".": exports}


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _strings_in(inner)


def _source_in_any(path: str, projects: Sequence[TsConfig]) -> str:
    """Returns the path itself if it is in no project's output."""
    for project in projects:
        if source := _source_of(path, project):
            return source
    return path


def _source_of(path: str, project: TsConfig) -> str | None:
    """Returns None unless the path is in the project's output. The compiler reads `.js` as its source."""
    for option in ("declarationDir", "outDir"):
        output = project.options.get(option)
        if output and is_within(path, output):
            source = str(project.options.get("rootDir") or project.folder) + path[len(output) :]
            return re.sub(r"\.d\.([cm]?)ts$", r".\1js", source)
    return None
