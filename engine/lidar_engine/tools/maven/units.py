"""A module's main or test sources: what each depends on, and what Maven keeps of it in `target/`."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from lidar_engine.core.model import Snapshot
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.tools.maven.log import CompilerStep
from lidar_engine.tools.maven.reactor import MavenModule, upstream_of

# A module's main sources (False) or its test sources (True).
Unit = tuple[MavenModule, bool]


def files_by_unit(modules: list[MavenModule], snapshot: Snapshot) -> defaultdict[Unit, list[str]]:
    innermost_first = sorted(modules, key=lambda module: -len(module.folder))
    files = defaultdict(list)
    for path in snapshot:
        if owner := next((module for module in innermost_first if is_within(path, module.folder)), None):
            files[owner, owner.is_test(path)].append(path)
    return files


def fingerprints_of(
    modules: list[MavenModule], files: defaultdict[Unit, list[str]], snapshot: Snapshot
) -> dict[Unit, int]:
    """Of all that each compilation can depend on."""
    own = {
        unit: hash(frozenset((path, snapshot[path]) for path in files[unit]))
        for module in modules
        for unit in ((module, False), (module, True))
    }
    # Sources outside every compiling module may be shared by any of them.
    shared = [module for module in modules if not module.compiles]
    fingerprints = {}
    for module in modules:
        if module.compiles:
            others = tuple(
                own[m, test] for m in (*upstream_of(module, modules), *shared) for test in (False, True)
            )
            fingerprints[module, False] = hash((others, own[module, False]))
            fingerprints[module, True] = hash((others, own[module, False], own[module, True]))
    return fingerprints


def reached_by(paths: Collection[str], modules: list[MavenModule]) -> set[Unit]:
    """Those whose compilation can depend on one of these files of the project."""
    marked = dict.fromkeys(paths, "")
    with_them, without = (fingerprints_of(modules, files_by_unit(modules, s), s) for s in (marked, {}))
    return {unit for unit in with_them if with_them[unit] != without[unit]}


def depends_on(unit: Unit, other: Unit, modules: list[MavenModule]) -> bool:
    return unit[1] and not other[1] if unit[0] == other[0] else other[0] in upstream_of(unit[0], modules)


def given_to(
    root: Path, step: CompilerStep, unit: Unit, modules: list[MavenModule], candidates: set[str]
) -> list[str]:
    """The absolute paths of a compiler's sources: by its own list, else by the folders in the POMs."""
    if step.extension == ".java" and (lists := list(_input_lists(root, unit))):
        return [path for each in lists for path in (read_source(each) or "").splitlines()]
    module = unit[0]
    parents = (other for other in upstream_of(module, modules) if not other.compiles)
    named = (folder for each in (module, *parents) for folder in each.source_folders)
    home = root / module.folder
    folders = tuple(f"{os.path.normpath(home / f)}/" for f in ("src/main/java", "src/test/java", *named))
    paths = (f"{root}/{path}" for path in candidates)
    return [path for path in paths if path.startswith(folders)]


def _input_lists(root: Path, unit: Unit) -> Iterator[Path]:
    module, is_test = unit
    status = root / module.folder / module.target / "maven-status/maven-compiler-plugin"
    return status.glob(f"{'testCompile' if is_test else 'compile'}/*/inputFiles.lst")


def force_compilation(root: Path, unit: Unit, ours: str) -> None:
    """Maven misses some effects of an edit, and repeats no warning of a module that it takes as compiled.

    Only classes within the folder `ours` are deleted.
    """
    for listed in list(_input_lists(root, unit)):
        listed.unlink(missing_ok=True)  # one that exists is not always brought up to date
    module, is_test = unit
    output = (root / module.folder / (module.test_classes if is_test else module.classes)).resolve()
    for folder, _, names in os.walk(output) if is_within(output, ours) else ():
        for name in names:
            if name.endswith(".class"):
                Path(folder, name).unlink(missing_ok=True)
