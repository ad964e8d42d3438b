"""Removes compiled files that their tool would wrongly take for current, since it goes by a source's time.

`cp -p` and `mv` leave a changed file with an old time, and Python compares times only to the second.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.suites.model import SuiteJob

_BYTECODE_MARGIN_NS = 2 * 10**9
_PACKAGE = re.compile(r'^\[package\][^\[]*?^name\s*=\s*"([^"]+)"', re.MULTILINE)
_BUILT_FROM = {"Cargo.toml": (".rs",), "pom.xml": ("",), "build.gradle": ("",), "build.gradle.kts": ("",)}


def drop_stale_builds(job: SuiteJob, env: Mapping[str, str]) -> None:
    """It blocks."""
    _drop_bytecode(job, env.get("PYTHONPYCACHEPREFIX", ""))
    manifests = [path for path in job.files if posixpath.basename(path) in _BUILT_FROM]
    backdated = list(_backdated(job)) if manifests else []
    for manifest in manifests if backdated else ():
        folder, name = posixpath.split(manifest)
        times = [
            each for path, each in backdated if is_within(path, folder) and path.endswith(_BUILT_FROM[name])
        ]
        for output in _outputs(job, manifest, manifests, env) if times else ():
            built = _last_written(output)
            if any(status.st_mtime_ns <= built <= status.st_ctime_ns for status in times):
                shutil.rmtree(output, ignore_errors=True)


def _drop_bytecode(job: SuiteJob, prefix: str) -> None:
    for folder in {posixpath.dirname(f"{job.root}/{path}") for path in job.files if path.endswith(".py")}:
        cache = f"{prefix}{folder}" if prefix else f"{folder}/__pycache__"
        for name in os.listdir(cache) if os.path.isdir(cache) else ():
            with suppress(OSError):
                changed = os.stat(f"{folder}/{name.partition('.')[0]}.py").st_ctime_ns
                if (
                    name.endswith(".pyc")
                    and changed > os.stat(f"{cache}/{name}").st_mtime_ns - _BYTECODE_MARGIN_NS
                ):
                    os.unlink(f"{cache}/{name}")


def _backdated(job: SuiteJob) -> Iterator[tuple[str, os.stat_result]]:
    for path in job.files:
        with suppress(OSError):
            status = os.stat(f"{job.root}/{path}")
            if status.st_mtime_ns < status.st_ctime_ns:
                yield path, status


def _outputs(
    job: SuiteJob, manifest: str, manifests: Sequence[str], env: Mapping[str, str]
) -> Iterator[Path]:
    """The folders without which this package is compiled anew."""
    folder = (job.root / manifest).parent
    if manifest.endswith("pom.xml"):
        yield from (folder / "target" / name for name in ("classes", "test-classes"))
    elif not manifest.endswith("Cargo.toml"):
        yield from folder.glob(".gradle/*/fileHashes")
    else:
        above = (
            (job.root / other).parent for other in manifests if is_within(manifest, posixpath.dirname(other))
        )
        targets = [*(each / "target" for each in above), folder / env.get("CARGO_TARGET_DIR", "target")]
        for name in _PACKAGE.findall(read_source(job.root / manifest) or ""):
            for target in set(targets):
                yield from target.glob(f"*/.fingerprint/{name}-{'?' * 16}")


def _last_written(folder: Path) -> int:
    return max((path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()), default=0)
