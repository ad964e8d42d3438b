"""What a project's cargo commands say beyond their verb."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from lidar_engine.checking.project import Project
from lidar_engine.ecosystems import rust

_DENIED = re.compile(r"(?:-D ?|--deny[ =])warnings\b")
_COMPILING = ("check", "build", "test", "nextest", "hack")
_TURNING_OFF = ("--no-default-features", "--feature-powerset", "--each-feature")


def denies_warnings(variables: Mapping[str, str]) -> bool:
    return (
        bool(_DENIED.search(variables.get("RUSTFLAGS", "")))
        or variables.get("CARGO_BUILD_WARNINGS") == "deny"
    )


def chooses_features(words: Sequence[str]) -> bool:
    """Whether it compiles code that the default features leave out."""
    return "".join(words[1:2]) in _COMPILING and bool(_features(words))


def has_features_of(argv: Sequence[str], words: Sequence[str]) -> bool:
    ours, theirs = _features(argv), _features(words)
    return ours == theirs or ("--all-features" in ours and not theirs.intersection(_TURNING_OFF))


def lints_documentation(words: Sequence[str], variables: Mapping[str, str]) -> bool:
    return "".join(words[1:2]).startswith("doc") and bool(_DENIED.search(variables.get("RUSTDOCFLAGS", "")))


def compiles_everything(project: Project, folder: str, words: Sequence[str]) -> bool:
    flags = {word.partition("=")[0] for word in words}
    if "--all-targets" not in flags or flags & {"-p", "--package", "--exclude"}:
        return False
    manifest = project.read_toml(posixpath.join(folder, "Cargo.toml")) or {}
    # In a workspace's top package, cargo takes that package alone.
    has_members = "package" in manifest and len(rust.workspaces(project).get(folder, ())) > 1
    return not has_members or bool(flags & {"--workspace", "--all"})


def _features(words: Sequence[str]) -> set[str]:
    line = " ".join(words).partition(" -- ")[0]
    lists = re.findall(r" (?:--features[ =]|-F ?)(.*?)(?= -|$)", line)
    return {
        *re.findall(r"[^\s,]+", " ".join(lists)),
        *{"--all-features", *_TURNING_OFF}.intersection(line.split()),
    }
