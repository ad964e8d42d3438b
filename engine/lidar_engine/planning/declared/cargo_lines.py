"""What a project's cargo commands say beyond their verb."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from lidar_engine.checking.project import Project
from lidar_engine.ecosystems import rust

_DENIED = re.compile(r"(?:-D ?|--deny[ =])warnings\b")
_FEATURES = re.compile(r"--(?:all-|no-default-)?features\b.*|-F.*")


def denies_warnings(variables: Mapping[str, str]) -> bool:
    return (
        bool(_DENIED.search(variables.get("RUSTFLAGS", "")))
        or variables.get("CARGO_BUILD_WARNINGS") == "deny"
    )


def features(words: Sequence[str]) -> set[str]:
    return set(filter(_FEATURES.fullmatch, words[: words.index("--")] if "--" in words else words))


def finds_other_errors(words: Sequence[str], variables: Mapping[str, str]) -> bool:
    """Whether it is a check that a build of all targets with the default features does not replace."""
    if words[1:2] == ["check"]:
        return bool(features(words))
    return "".join(words[1:2]).startswith("doc") and bool(_DENIED.search(variables.get("RUSTDOCFLAGS", "")))


def compiles_everything(project: Project, folder: str, words: Sequence[str]) -> bool:
    flags = {word.partition("=")[0] for word in words}
    if "--all-targets" not in flags or flags & {"-p", "--package", "--exclude"}:
        return False
    manifest = project.read_toml(posixpath.join(folder, "Cargo.toml")) or {}
    # In a workspace's top package, cargo takes that package alone.
    has_members = "package" in manifest and len(rust.workspaces(project).get(folder, ())) > 1
    return not has_members or bool(flags & {"--workspace", "--all"})
