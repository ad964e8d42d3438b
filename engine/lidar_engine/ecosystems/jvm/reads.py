"""What a compilation depends on beyond the sources and build files that detection can name."""

import os
from collections.abc import Collection, Iterable, Iterator

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Snapshot
from lidar_engine.core.paths import is_within
from lidar_engine.source.tree import list_files

_FOR_BROWSERS = frozenset({"webapp", "frontend", "static"})


def of_sources(
    setup: Setup, snapshot: Snapshot, module: str, output: str, sources: Iterable[str]
) -> set[str]:
    """All paths are absolute. `output` is the folder that the build of `module` writes in."""
    others = {path for path in sources if path.removeprefix(f"{setup.root}/") not in snapshot}
    generated = {path for path in others if is_within(path, output)}
    reads = {each for path in others - generated for each in (path, os.path.dirname(path))}
    return reads.union(_generator_inputs(setup, snapshot, f"{module}/src/main") if generated else ())


def _generator_inputs(setup: Setup, snapshot: Snapshot, folder: str) -> Iterator[str]:
    """We can't tell which files a plug-in makes sources from, so all that lie beside the sources count."""
    names = list_files(folder) if os.path.isdir(folder) else ()
    for path in (f"{folder}/{name}" for name in names if _FOR_BROWSERS.isdisjoint(name.split("/"))):
        if path.removeprefix(f"{setup.root}/") not in snapshot:
            yield from (path, os.path.dirname(path))


def of_class_path(entries: Collection[str]) -> set[str]:
    """The jars that can change: all but releases that were downloaded."""
    jars = {path for path in entries if path.endswith(".jar") and not _is_download(path)}
    return jars | set(map(os.path.dirname, jars))


def _is_download(jar: str) -> bool:
    folder = os.path.dirname(jar)
    is_installed = os.path.exists(f"{os.path.dirname(folder)}/maven-metadata-local.xml")
    in_repository = os.path.exists(f"{folder}/_remote.repositories")
    return "/caches/" in jar or (in_repository and not is_installed and not folder.endswith("SNAPSHOT"))
