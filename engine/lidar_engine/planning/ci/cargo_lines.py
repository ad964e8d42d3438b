"""What a project's cargo commands say beyond their verb."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from lidar_engine.checking.project import Project
from lidar_engine.ecosystems import rust

_DENIED = re.compile(r"(?:-D ?|--deny[ =])warnings\b")


def denies_warnings(variables: Mapping[str, str]) -> bool:
    return (
        bool(_DENIED.search(variables.get("RUSTFLAGS", "")))
        or variables.get("CARGO_BUILD_WARNINGS") == "deny"
    )


def without_denial(variables: Mapping[str, str]) -> dict[str, str]:
    """With warnings denied, cargo would stop at the first crate that has one. We raise them afterwards."""
    kept = dict(variables)
    kept.pop("CARGO_BUILD_WARNINGS", None)
    if flags := _DENIED.sub("", kept.pop("RUSTFLAGS", "")).strip():
        kept["RUSTFLAGS"] = flags
    return kept


def compiles_everything(project: Project, folder: str, words: Sequence[str]) -> bool:
    flags = {word.partition("=")[0] for word in words}
    if "--all-targets" not in flags or flags & {"-p", "--package", "--exclude"}:
        return False
    manifest = project.read_toml(posixpath.join(folder, "Cargo.toml")) or {}
    # In a workspace's top package, cargo takes that package alone.
    has_members = "package" in manifest and len(rust.workspaces(project).get(folder, ())) > 1
    return not has_members or bool(flags & {"--workspace", "--all"})
