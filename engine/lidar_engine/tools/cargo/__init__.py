"""Rust: `cargo check`, or clippy where the project configures it. One checker a workspace."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.tools.cargo.checker import Cargo

PROGRAMS = ("cargo",)

_SETTINGS = ("Cargo.{toml,lock}", "rust-toolchain{,.toml}", ".cargo/config{,.toml}", "{,.}clippy.toml")
_CLIPPY_LINTS = re.compile(r"^\s*(\[(workspace\.)?lints\.clippy\b|(lints\.)?clippy\s*[.=])", re.MULTILINE)
_FLAGS = Flags(
    switches="""--workspace --all --all-{targets,features} --no-default-features --lib --bins --tests
        --examples --benches -r --release --offline --no-deps""",
    valued="-p --package --exclude -F --features --bin --test --example --bench --profile --target",
    dropped_switches="""--fix --allow-{dirty,staged,no-vcs} --broken-code -q --quiet -v -vv --verbose
        --keep-going --locked --frozen --timings --future-incompat-report""",
    dropped_valued="--message-format --color --target-dir -j --jobs --manifest-path",
)
_LINT_FLAGS = re.compile(r"((-[ADWF] ?|--(allow|deny|warn|forbid)[ =])[\w:-]+( |$))*")


def detect(project: Project) -> Iterator[Spec]:
    workspaces = _workspaces(project)
    for folder, packages in workspaces.items():
        verb = "clippy" if _wants_clippy(project, packages) else "check"
        others = [other for other in workspaces if other != folder]
        yield _spec(project, folder, folder, [verb, "--workspace"], others)


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    words = list(argv[1:])
    toolchain = [words.pop(0)] if words and re.fullmatch(r"\+[\w.-]+", words[0]) else []
    split = words.index("--") if "--" in words else len(words)
    arguments, lints = _FLAGS.sift(words[:split]), words[split + 1 :]
    if arguments is None or arguments.targets not in (("check",), ("c",), ("clippy",)):
        return None
    # Other flags for the compiler could name a linker, or a file to write.
    if not _LINT_FLAGS.fullmatch(" ".join(lints)):
        return None
    if named := Flags(switches="-*", valued="--manifest-path").sift(words[:split]):
        for path in named.values("--manifest-path"):
            folder = os.path.relpath((project.root / folder / path).parent, project.root)
            folder = "" if folder == "." else folder
    if folder.startswith(".."):
        return None
    workspaces = _workspaces(project)
    top = next((up for up in project.upward(folder) if up in workspaces), folder)
    verb = "clippy" if arguments.targets == ("clippy",) else "check"
    command = [*toolchain, verb, *Arguments(arguments.options).flags, *(["--", *lints] if lints else [])]
    return [_spec(project, folder, top, command, [])]


def _workspaces(project: Project) -> dict[str, list[str]]:
    """Each workspace's or lone package's folder, with the folders of the manifests that belong to it."""
    found: dict[str, list[str]] = {}
    tables: dict[str, Any] = {}
    for path in project.find("Cargo.toml"):
        folder = posixpath.dirname(path)
        if "{{" in folder:
            continue
        manifest = project.read_toml(path)
        above = (
            up for up in project.upward(folder) if up in tables and not _excludes(tables[up], up, folder)
        )
        if manifest is not None and isinstance(manifest.get("workspace"), dict):
            tables[folder] = manifest["workspace"]
        elif manifest is None and "[workspace" in (project.read(path) or ""):  # broken; cargo will say how
            tables[folder] = {}
        found.setdefault(folder if folder in tables else next(above, folder), []).append(folder)
    return found


def _excludes(workspace: dict[str, Any], top: str, folder: str) -> bool:
    excluded = workspace.get("exclude")
    paths = (posixpath.normpath(posixpath.join(top, str(path))) for path in excluded or ())
    return isinstance(excluded, list) and any(f"{folder}/".startswith(f"{path}/") for path in paths)


def _wants_clippy(project: Project, folders: Sequence[str]) -> bool:
    return any(
        project.has(posixpath.join(folder, "clippy.toml"))
        or project.has(posixpath.join(folder, ".clippy.toml"))
        or _CLIPPY_LINTS.search(project.read(posixpath.join(folder, "Cargo.toml")) or "")
        for folder in folders
    )


def _spec(project: Project, folder: str, top: str, command: Sequence[str], others: Sequence[str]) -> Spec:
    cargo = project.which("cargo")
    home = project.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")
    rustup = project.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")
    problem = ""
    if cargo is None:
        problem = "cargo is not on PATH; get rustup from https://rustup.rs and run `rustup default stable`"
    elif "clippy" in command and not project.which("cargo-clippy"):
        problem = "clippy is not installed; run `rustup component add clippy`"
    nested = [other for other in others if not top or other.startswith(f"{top}/")]
    inputs = Inputs(
        sources=globs.under(top, "**/*.rs"),
        environment=(
            *globs.under(top, *(f"**/{name}" for name in _SETTINGS)),
            *(pattern for up in project.upward(top) for pattern in globs.under(up, *_SETTINGS)),
        ),
        # If one of these is a path dependency, the run says which of its files it read.
        ignore=tuple(pattern for other in nested for pattern in globs.under(other, "**")),
        installed=(
            *filter(None, [cargo]),
            f"{home}/config.toml",
            f"{rustup}/settings.toml",
            f"{rustup}/tmp",  # every update of a toolchain passes through it
        ),
    )
    return Spec(
        name=checker_name("cargo", folder),
        tool="cargo",
        folder=folder,
        kind="types",
        label=shlex.join(["cargo", *command]),
        inputs=inputs,
        open=Cargo,
        argv=(cargo or "cargo", *command),
        options=(("others", json.dumps(others)),),
        problem=problem,
        reason=f"{posixpath.join(top, 'Cargo.toml')} makes it a Rust package or workspace",
        version_argv=(cargo, "--version") if cargo else (),
    )
