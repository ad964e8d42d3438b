"""Which files a build read, from the records that rustc and cargo leave in the build folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from lidar_engine.core.text import read_source
from lidar_engine.source.tree import list_files
from lidar_engine.tools.cargo.output import Build, CrateTarget

_RECORDS = ("*/deps/*.d", "*/examples/*.d", "*/build/*/*.d", "*/*/deps/*.d", "*/build/*/*/out/*.d")
_RERUN = re.compile(r"^cargo::?rerun-if-(changed|env-changed)=(.*)$", re.MULTILINE)
_VARIABLE = re.compile(r"^# env-dep:(\w+)", re.MULTILINE)
_PACKAGE_FOLDER = re.compile(r"path\+file://([^#)]*)")


def compiled_files(
    build_folder: Path, workspace: str, build: Build, started: int
) -> dict[CrateTarget, set[str]]:
    """Each target's modules and included files. `started` is when the build did, in nanoseconds."""
    names = set(build.local.values())
    by_root: dict[str, set[str]] = {}
    # Builds with other features leave their records too. A target that failed has no hash to go by.
    earlier: dict[str, set[str]] = {}
    for record in (path for pattern in _RECORDS for path in build_folder.glob(pattern)):
        name, _, suffix = record.stem.rpartition("-")
        if name in names:
            # It ends with a line `FILE:` for each, the crate's root first.
            lines = [line[:-1] for line in (read_source(record) or "").split("\n") if line.endswith(":")]
            files = [os.path.normpath(os.path.join(workspace, line.replace("\\ ", " "))) for line in lines]
            if files:
                is_current = suffix in build.hashes or record.stat().st_mtime_ns >= started
                (by_root if is_current else earlier).setdefault(files[0], set()).update(files)
    by_root = earlier | by_root
    return {target: by_root.get(os.path.normpath(target[1]), set()) | {target[1]} for target in build.local}


def variables_read(build_folder: Path, build: Build) -> Iterator[str]:
    """By `env!` in the project's crates, and by each build script that says so."""
    names = set(build.local.values())
    for record in (path for pattern in _RECORDS for path in build_folder.glob(pattern)):
        if record.stem.rpartition("-")[0] in names:
            yield from _VARIABLE.findall(read_source(record) or "")
    for folder in build.script_runs.values():
        yield from (name for kind, name in _reruns(folder) if kind == "env-changed")


def _reruns(run_folder: str) -> list[tuple[str, str]]:
    output = read_source(f"{run_folder}/output") or read_source(f"{run_folder}/run/stdout") or ""
    return _RERUN.findall(output)


def script_inputs(package_id: str, run_folder: str) -> Iterator[str]:
    """What makes cargo run a build script again: the paths that it names, else its whole package."""
    match = _PACKAGE_FOLDER.search(package_id)
    folder = unquote(match[1]) if match else ""
    named = _reruns(run_folder)
    paths = [path for kind, path in named if kind == "changed"] if named else [""]
    for path in paths if folder else ():
        yield from everything_at(os.path.normpath(os.path.join(folder, path)))


def everything_at(path: str) -> Iterator[str]:
    files = [f"{path}/{name}" for name in list_files(path)] if os.path.isdir(path) else []
    yield from (path, *files, *map(os.path.dirname, files))
