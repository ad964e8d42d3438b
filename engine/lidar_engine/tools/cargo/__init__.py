"""Rust: `cargo check`, or clippy where the project configures it. One checker a workspace."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from lidar_engine.checking.access import Access
from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.leniency import Strictness
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import inside
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.checking.variables import mentioned_in
from lidar_engine.core import globs
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import rust
from lidar_engine.source.jsonc import table
from lidar_engine.tools.cargo.checker import NO_CLIPPY, CargoChecker, CargoOptions
from lidar_engine.tools.cargo.targets import ALL_TARGETS

_CLIPPY_LINTS = re.compile(r"^[ \t]*(\[(workspace\.)?lints\.clippy\b|(lints\.)?clippy\s*[.=])", re.MULTILINE)
_LINT_FLAGS = re.compile(r"((-[ADWF] ?|--(allow|deny|warn|forbid)[ =])[\w:-]+( |$))*")


class Cargo(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        workspaces = rust.workspaces(project)
        for folder, packages in workspaces.items():
            verb = "clippy" if _wants_clippy(project, packages) else "check"
            others = tuple(other for other in workspaces if other != folder)
            yield self._spec(
                project, folder, folder, [verb, "--workspace", ALL_TARGETS], CargoOptions(others, True)
            )

    def from_command(self, project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
        words = list(argv[1:])
        toolchain = [words.pop(0)] if words and re.fullmatch(r"\+[\w.-]+", words[0]) else []
        split = words.index("--") if "--" in words else len(words)
        arguments, lints = self.flags.sift(words[:split]), words[split + 1 :]
        # Other flags for the compiler could name a linker, or a file to write.
        if arguments is None or arguments.targets or not _LINT_FLAGS.fullmatch(" ".join(lints)):
            return None
        home = project.locate(folder, *map(os.path.dirname, arguments.values("--manifest-path")))
        if home is None:
            return None
        top = next((up for up in upward(home) if up in rust.workspaces(project)), home)
        command = [
            *toolchain,
            *arguments.without("--manifest-path").words,
            *(["--", *lints] if lints else []),
        ]
        return [self._spec(project, home, top, command, CargoOptions(()))]

    def _spec(
        self, project: Project, folder: str, top: str, words: Sequence[str], options: CargoOptions
    ) -> Spec:
        program, problem = self.ecosystem.find_program(project, folder, "cargo"), ""
        if program is None:
            problem = f"cargo is not on PATH; {self.ecosystem.install_advice(project, folder, 'cargo')}"
        elif "clippy" in words and not project.which("cargo-clippy"):
            problem = NO_CLIPPY
        # If a nested one is a path dependency, the run says which of its files it read.
        inputs = Inputs(
            globs.under(top, "**/*.rs"), ignore=globs.under_each(inside(top, options.others), "**")
        )
        inputs += self.ecosystem.inputs(project, top)
        reason = f"{posixpath.join(top, 'Cargo.toml')} makes it a Rust package or workspace"
        scripts = (_build_script(project, package) for package in rust.workspaces(project).get(top, ()))
        mentioned = mentioned_in(project, scripts)
        return self.spec(
            folder, program, words, inputs, mentioned, options=options, problem=problem, reason=reason
        )


def _build_script(project: Project, folder: str) -> str:
    manifest = project.read_toml(posixpath.join(folder, "Cargo.toml")) or {}
    named = table(manifest.get("package")).get("build")
    return posixpath.join(folder, named if isinstance(named, str) else "build.rs")


def _wants_clippy(project: Project, folders: Sequence[str]) -> bool:
    return any(
        project.has(posixpath.join(folder, "clippy.toml"))
        or project.has(posixpath.join(folder, ".clippy.toml"))
        or _CLIPPY_LINTS.search(project.read(posixpath.join(folder, "Cargo.toml")) or "")
        for folder in folders
    )


TOOL = Cargo(
    name="cargo",
    ecosystem=rust.RUST,
    flags=Flags(
        switches="""--workspace --all --all-{targets,features} --no-default-features --lib --bins --tests
            --examples --benches -r --release --offline --no-deps""",
        valued="""-p --package --exclude -F --features --bin --test --example --bench --profile --target
            --manifest-path""",
        dropped_switches="""--fix --allow-{dirty,staged,no-vcs} --broken-code -q --quiet -v -vv --verbose
            --keep-going --locked --frozen --timings --future-incompat-report""",
        dropped_valued="--message-format --color --target-dir -j --jobs",
        verbs={"check": "check", "c": "check", "clippy": "clippy"},
    ),
    access=Access(builds=True, stores=rust.stores),
    checker=CargoChecker,
    strictness=Strictness(
        errors=r"\.rs ", files={r"Cargo\.toml": r"(workspace\.)?lints\."}, keys={r"\w+\..+": "level"}
    ),
)
