"""A workspace as cargo describes it, and a stand-in for it whose lock file cargo may write."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lidar_engine.process import Finished, ProcessError

_LIBRARIES = frozenset({"lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro"})


@dataclass(frozen=True, slots=True)
class CargoTarget:
    root: str  # its source file
    kind: str  # lib, bin, test, example, bench or custom-build
    has_tests: bool


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    manifest: str
    # Those that need no further features.
    targets: tuple[CargoTarget, ...]
    path_dependencies: tuple[str, ...]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.manifest)


@dataclass(frozen=True, slots=True)
class Metadata:
    folder: str
    members: tuple[Member, ...]


def read_metadata(done: Finished) -> Metadata:
    """From `cargo metadata --no-deps`, which is also the first to meet a broken manifest."""
    try:
        described = json.loads(done.stdout)
        return Metadata(described["workspace_root"], tuple(map(_member, described["packages"])))
    except (ValueError, KeyError, TypeError):
        raise ProcessError(describe_failure(done)) from None


def describe_failure(done: Finished) -> str:
    """cargo gives the cause first, and then much else."""
    start = done.err.find(b"error: ")
    done = Finished(done.status, b"", done.err)
    return done.describe(None if start < 0 else done.err[start:].splitlines())


def make_stand_in(workspace: Metadata, project: Path, stand_in: Path) -> None:
    """Links to all around the workspace, at the same paths below `stand_in`, but a copy of Cargo.lock."""
    dependencies = [path for member in workspace.members for path in member.path_dependencies]
    top = Path(os.path.commonpath([workspace.folder, project, *dependencies]))
    inner, lock = Path(workspace.folder), Path(workspace.folder, "Cargo.lock")
    for folder in (inner, *inner.parents):
        twin = Path(f"{stand_in}{folder}")
        twin.mkdir(parents=True, exist_ok=True)
        # Links that are there stay, since a newer one would make cargo run build scripts again.
        for link in [entry for entry in twin.iterdir() if not entry.exists()]:
            link.unlink()
        for entry in folder.iterdir():
            if entry != lock and entry.name != ".git" and not os.path.lexists(twin / entry.name):
                (twin / entry.name).symlink_to(entry)
        if folder == top:
            break
    # What cargo made of the same lock file stays too, or each run would ask the registry anew.
    copy, origin = Path(f"{stand_in}{lock}"), stand_in / "copied.lock"
    text = lock.read_bytes() if lock.exists() else b""
    if not origin.exists() or origin.read_bytes() != text:
        copy.write_bytes(text) if text else copy.unlink(missing_ok=True)
        origin.write_bytes(text)


def _member(package: Any) -> Member:
    targets = (
        CargoTarget(
            t["src_path"], "lib" if t["kind"][0] in _LIBRARIES else t["kind"][0], t.get("test", False)
        )
        for t in package["targets"]
        if not t.get("required-features")
    )
    return Member(
        package["name"],
        package["manifest_path"],
        tuple(targets),
        tuple(dependency["path"] for dependency in package["dependencies"] if "path" in dependency),
    )
