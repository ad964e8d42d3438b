"""The paths on which a config's result depends, from what the command has told of its program."""

import os
from collections.abc import Sequence
from pathlib import Path

from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.tools.typescript.configs import TsConfig
from lidar_engine.tools.typescript.structure import Structure


def accessed_paths(
    structure: Structure | None, involved: Sequence[TsConfig], upstream_reads: list[str], cwd: Path
) -> AccessedPaths:
    """`structure` is None if the command stopped before it had a program."""
    accessed = AccessedPaths()
    roots = []
    for config in involved:
        accessed.files += config.chain
        roots += config.roots()
    accessed.files += upstream_reads
    folders = set(filter(os.path.isdir, roots))
    for parent in (cwd, *cwd.parents):
        if os.path.isdir(typings := f"{parent}/node_modules/@types"):
            folders.add(typings)
    if structure is not None:
        program = [path for path in (*structure.info.manifests, *structure.files) if "/" in path]
        accessed.files += [*program, *sorted(structure.trace.found)]
        accessed.missing = list(structure.trace.failed_lookups)
        folders |= _folders_below(roots, program)
    accessed.folders = sorted(folders)
    return accessed


def _folders_below(roots: Sequence[str], paths: Sequence[str]) -> set[str]:
    """Returns the folders from the roots down to the project's own files, whose listings tsc has read."""
    inside = tuple(f"{root}/" for root in roots)
    folders = set()
    for path in paths:
        if "/node_modules/" in path:
            continue
        while path.startswith(inside) and (path := os.path.dirname(path)) not in folders:
            folders.add(path)
    return folders
