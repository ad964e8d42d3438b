"""Rust: its workspaces, what their builds depend on, and its gates."""

import os
import posixpath
from collections.abc import Mapping
from typing import Any

from lidar_engine.checking.access import home_of
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Inputs
from lidar_engine.core import globs
from lidar_engine.core.paths import is_within, upward

_SETTINGS = ("Cargo.{toml,lock}", "rust-toolchain{,.toml}", ".cargo/config{,.toml}", "{,.}clippy.toml")
_SETTINGS_ABOVE = (
    ".cargo/config.toml",
    ".cargo/config",
    "rust-toolchain.toml",
    "rust-toolchain",
    "clippy.toml",
    ".clippy.toml",
)


@once_per_plan
def workspaces(project: Project) -> dict[str, list[str]]:
    """Each workspace's or lone package's folder, with the folders of the manifests that belong to it."""
    found: dict[str, list[str]] = {}
    tables: dict[str, Any] = {}
    for path in project.find("Cargo.toml"):
        folder = posixpath.dirname(path)
        if "{{" in folder:
            continue
        manifest = project.read_toml(path)
        above = (up for up in upward(folder) if up in tables and not _excludes(tables[up], up, folder))
        if manifest is not None and isinstance(manifest.get("workspace"), dict):
            tables[folder] = manifest["workspace"]
        elif manifest is None and "[workspace" in (project.read(path) or ""):  # broken; cargo will say how
            tables[folder] = {}
        found.setdefault(folder if folder in tables else next(above, folder), []).append(folder)
    return found


def _excludes(workspace: dict[str, Any], top: str, folder: str) -> bool:
    excluded = workspace.get("exclude")
    paths = (posixpath.normpath(posixpath.join(top, str(path))) for path in excluded or ())
    return isinstance(excluded, list) and any(is_within(folder, path) for path in paths)


def _inputs(project: Project, top: str) -> Inputs:
    home = project.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")
    rustup = project.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")
    # cargo, rustup and clippy also look above the project.
    above = (str(folder / name) for folder in project.root.parents for name in _SETTINGS_ABOVE)
    return Inputs(
        environment=globs.under(top, *(f"**/{name}" for name in _SETTINGS))
        + globs.under_each(upward(top), *_SETTINGS),
        # Every update of a toolchain passes through `tmp`.
        installed=(
            f"{home}/config.toml",
            f"{home}/config",
            f"{rustup}/settings.toml",
            f"{rustup}/tmp",
            *above,
        ),
    )


def stores(environ: Mapping[str, str]) -> list[str]:
    """Where cargo keeps what it fetches, and its locks. Its programs and settings stay closed."""
    home = environ.get("CARGO_HOME") or f"{home_of(environ)}/.cargo"
    return [f"{home}/{name}" for name in ("registry/", "git/", ".package-cache", ".package-cache-mutate")]


RUST = Ecosystem(
    language="rust",
    source_languages=("rust",),
    variables="""CARGO_* !CARGO_{TERM_*,LOG,INCREMENTAL,TARGET_DIR,BUILD_TARGET_DIR,BUILD_BUILD_DIR}
        !CARGO_BUILD_JOBS RUSTFLAGS RUSTC RUSTC_* RUSTUP_{TOOLCHAIN,HOME} CLIPPY_* HOME
        CC CXX AR CFLAGS CXXFLAGS PKG_CONFIG* OPENSSL_* LIBCLANG_PATH PROTOC PYO3_* SQLX_* DATABASE_URL""",
    starts="rustc cargo-clippy cc pkg-config",
    manifests=("Cargo.toml",),
    inputs=_inputs,
    install_advice=lambda *_: "get rustup from https://rustup.rs and run `rustup default stable`",
    gates=lambda project: {
        "format": "cargo fmt --all --check",
        "lint": "cargo clippy --workspace --all-targets -- -D warnings",
        "test": "cargo test --workspace",
    },
)
