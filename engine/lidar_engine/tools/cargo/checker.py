"""One `cargo check` a run, in a build folder of our own. cargo knows which crates an edit reaches."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.output import Unreadable
from lidar_engine.checking.scope import belongs_to
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within, upward
from lidar_engine.process import sandbox
from lidar_engine.tools.cargo import sources, targets
from lidar_engine.tools.cargo.conditions import conditions_of, is_dropped
from lidar_engine.tools.cargo.freshness import Freshness
from lidar_engine.tools.cargo.metadata import Metadata, describe_failure, make_stand_in, read_metadata
from lidar_engine.tools.cargo.output import Build, CrateTarget, read_build

_CLIPPY_MISSING = ("no such command: `clippy`", "'cargo-clippy' is not installed")
NO_CLIPPY = "clippy is not installed; run `rustup component add clippy`"


@dataclass(frozen=True, slots=True)
class CargoOptions:
    others: tuple[str, ...]  # the folders of the workspaces that have checkers of their own
    # Its `--all-targets` is our choice, so it gives way where some of them can't be built.
    may_narrow: bool = False


class CargoChecker(Checker[CargoOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        program, *words = self.spec.argv
        self._cargo = [program, words.pop(0)] if words[0].startswith("+") else [program]
        self._verb, *self._words = words
        self._build_folder = setup.cache / "target"
        self._freshness = Freshness(setup.cache / "sources.json", self._build_folder)
        self._stand_in = setup.cache / "stand-in"
        self._lock_is_behind = False
        self._started = 0
        self._workspace: Metadata | None = None
        self._described_among: Set[str] = frozenset()
        self._unsupported: set[str] = set()
        # Path -> its digest, and the conditions that it begins with.
        self._conditions: dict[str, tuple[str, list[str]]] = {}

    def owns(self, path: str) -> bool:
        return belongs_to(path, self.spec.folder, self.options.others)

    def cached_files(self, job: Job) -> Iterable[str]:
        return job.snapshot

    async def invalidate(self, dirty: frozenset[str]) -> None:
        await anyio.to_thread.run_sync(self._freshness.distrust, dirty)

    async def check(self, job: Job) -> Run:
        self._started = time.time_ns()
        # The manifests and the names of the files decide which targets there are.
        if self._workspace is None or job.environment_changed or job.snapshot.keys() != self._described_among:
            self._workspace = read_metadata(
                await self._run(job, "metadata", "--no-deps", "--format-version=1")
            )
            self._described_among, self._unsupported = set(job.snapshot), set()
            self._lock_is_behind &= not job.environment_changed
        workspace = self._workspace
        changed = {os.path.join(self.setup.root, path) for path in job.changed or ()}
        known = {f"{self.setup.root}/{path}": digest for path, digest in job.snapshot.items()}
        await anyio.to_thread.run_sync(
            self._freshness.begin, known, changed, [m.name for m in workspace.members]
        )
        has_scripts = any(t.kind == "custom-build" for member in workspace.members for t in member.targets)
        if has_scripts and self.setup.mirror is not None:
            # A mirror does not keep what they wrote among the sources, and cargo would not notice.
            await anyio.to_thread.run_sync(self._freshness.forget_local_builds)
        return await self._check(job, workspace)

    async def _check(self, job: Job, workspace: Metadata) -> Run:
        if not self._lock_is_behind:
            done = await self._build(job, workspace, "--locked")
            self._lock_is_behind = bool(done.status) and not done.out and "--locked" in done.stderr
        base = workspace.folder
        if self._lock_is_behind:
            # The lock file is missing or behind the manifests, and it is not ours to write.
            make_stand_in(workspace, self.setup.root, self._stand_in)
            base = f"{self._stand_in}{base}"
            done = await self._build(
                job, workspace, f"--manifest-path={self._stand_in}{self._nearest_manifest()}"
            )
        if any(text in done.stderr for text in _CLIPPY_MISSING):
            return Run.failed(NO_CLIPPY)
        manifest = self.setup.relative(f"{workspace.folder}/Cargo.toml")
        try:
            build = read_build(done, lambda path: self._locate(os.path.join(base, path), job), manifest)
        except Unreadable:
            return Run.failed(describe_failure(done).replace(str(self._stand_in), ""))
        for message in build.failed_scripts.values():
            if sandbox.refusal_in(message, self.setup.cwd):
                return Run.failed(message)
        if self.options.may_narrow and not build.unsupported <= self._unsupported:
            self._unsupported |= build.unsupported
            return await self._check(job, workspace)
        return await anyio.to_thread.run_sync(self._conclude, build, workspace, base, job)

    async def _build(self, job: Job, workspace: Metadata, locking: str) -> process.Finished:
        words = targets.without(self._words, self._unsupported, workspace)
        offline = [] if "--offline" in words else ["--offline"]
        build = [self._verb, locking, *offline, "--keep-going", "--message-format=json", *words]
        # Build scripts and macros get no network. cargo has it to fetch, which runs none of them.
        if locking == "--locked" or not offline:
            done = await self._run(job, *build)
            if done.status == 0 or done.out or not offline:
                return done
        manifest = [word for word in words if word.startswith("--manifest-path=")]
        with sandbox.allowing(network=True):
            fetched = await self._run(job, "fetch", locking, *manifest)
        done = await self._run(job, *build)
        return fetched if fetched.status and done.status and not done.out else done

    async def _run(self, job: Job, *words: str) -> process.Finished:
        return await self.execute(
            job,
            [*self._cargo, *words],
            # With either of these left to the project, we would wait on the user's builds, and they on us.
            CARGO_TARGET_DIR=str(self._build_folder),
            CARGO_BUILD_BUILD_DIR=str(self._build_folder),
            CARGO_TERM_COLOR="never",
            CARGO_TERM_PROGRESS_WHEN="never",
            RUSTUP_AUTO_INSTALL="0",
        )

    def _nearest_manifest(self) -> str:
        candidates = (folder / "Cargo.toml" for folder in (self.setup.cwd, *self.setup.cwd.parents))
        return str(next(path for path in candidates if path.exists()))

    def _real(self, path: str) -> str:
        return os.path.normpath(path.removeprefix(str(self._stand_in)))

    def _locate(self, path: str, job: Job) -> str | None:
        real = self._real(path)
        home = job.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")
        foreign = (
            any(is_within(real, up) for up in (self.setup.cache, home, "/rustc")) or "/lib/rustlib/" in real
        )
        return None if foreign or real.endswith(">") else self.setup.relative(real)

    def _conclude(self, build: Build, workspace: Metadata, base: str, job: Job) -> Run:
        compiled = sources.compiled_files(self._build_folder, base, build, self._started)
        files = {target: set(map(self._real, paths)) for target, paths in compiled.items()}
        found = list(build.diagnostics)
        reads = {path for paths in files.values() for path in paths}
        reads.update(self._real(manifest) for manifest, _ in build.local)
        reads.update(self._real(os.path.join(base, path)) for path in build.missing_files)
        for package_id, folder in build.script_runs.items():
            reads.update(sources.script_inputs(package_id.replace(str(self._stand_in), ""), folder))
        members = {member.name: member.folder for member in workspace.members}
        for name, message in build.failed_scripts.items():
            manifest = self.setup.relative(f"{members.get(name, workspace.folder)}/Cargo.toml")
            found.append(Diagnostic(manifest, 1, 1, "build-script", message))
            reads.update(sources.everything_at(members[name]) if name in members else ())
        reads = {path for path in reads if not is_within(path, self.setup.cache)}
        # A module that is declared but missing may turn up in a folder that is not among the inputs.
        reads.update(
            os.path.dirname(path)
            for t in build.stopped
            for path in files.get(t, ())
            if self._unwatched(path, job)
        )
        self._freshness.end(set(filter(os.path.isfile, reads)), build.local_packages)
        reads = {path for path in reads if self._unwatched(path, job)}
        own = [diagnostic for diagnostic in found if self.owns(diagnostic.file)]
        checked = self.checked.among(set(self._not_dropped(build, files, job)))
        unreached = self._unreached(build, workspace, files, job)
        variables = frozenset(sources.variables_read(self._build_folder, build))
        if not unreached:
            return replace(Run.complete(own, reads=reads), checked=checked, variables=variables)
        cause = min(diagnostic.file for diagnostic in found if diagnostic.severity == "error")
        message = f"an error in {cause} kept it from some lints or crates"
        typed = build.stopped - build.stopped_before_types
        started = {self.setup.relative(path) for target in typed for path in files.get(target, ())}
        run = Run.partial(own, message, unreached=unreached, unstarted=unreached - started, reads=reads)
        return replace(run, checked=checked, variables=variables)

    def _not_dropped(self, build: Build, files: Mapping[CrateTarget, set[str]], job: Job) -> Iterator[str]:
        names_target = any(word.startswith("--target=") for word in self._words)
        for_host = not names_target and not any(self._build_folder.glob("*/*/deps"))
        prefix = f"{self.setup.root}/"
        for target, paths in files.items():
            variants = None if target in build.stopped else build.variants.get(target)
            for path in paths:
                digest = job.snapshot.get(path.removeprefix(prefix), "")
                if digest and self._conditions.get(path, ("",))[0] != digest:
                    self._conditions[path] = digest, conditions_of(path)
                conditions = self._conditions[path][1] if digest else []
                if not (
                    conditions and variants and all(is_dropped(conditions, *v, for_host) for v in variants)
                ):
                    yield path

    def _unreached(
        self, build: Build, workspace: Metadata, files: Mapping[CrateTarget, set[str]], job: Job
    ) -> set[str]:
        """The files of each package with a stopped or unbuilt target, less those of its sound targets."""
        if build.succeeded:
            return set()
        kinds = targets.kinds_built(targets.without(self._words, self._unsupported, workspace))
        wanted = {m.folder: [t for t in m.targets if t.kind in kinds] for m in workspace.members}
        variants = {self._real(root): built for (_, root), built in build.variants.items()}
        every = (target for each in wanted.values() for target in each)
        waiting = {t.root for t in every if targets.lacks_unit_tests(t, kinds, variants.get(t.root, ()))}
        sound = {target for target in build.linted - build.stopped if self._real(target[1]) not in waiting}
        finished = {self._real(root) for _, root in sound}
        folders = {folder: all(t.root in finished for t in each) for folder, each in wanted.items()}
        folders |= {
            os.path.dirname(self._real(manifest)): False for manifest, _ in build.stopped & files.keys()
        }
        candidates = {f"{self.setup.root}/{path}" for path in job.snapshot}
        hidden = {
            path
            for path in candidates
            if not _nearest(path, folders) and path.endswith((".rs", "Cargo.toml"))
        }
        hidden -= {path for target in sound for path in files.get(target, ())}
        hidden |= {path for target in build.stopped for path in files.get(target, ())}
        return {self.setup.relative(path) for path in hidden if not is_within(path, self.setup.cache)}

    def _unwatched(self, path: str, job: Job) -> bool:
        return path.removeprefix(f"{self.setup.root}/") not in job.snapshot


def _nearest(path: str, folders: Mapping[str, bool]) -> bool:
    """The value for the innermost of `folders` that holds `path`; true if none does."""
    return next((folders[up] for up in upward(path)[1:] if up in folders), True)
