"""Runs a checker against the output that the packages below it would have if they were built now.

What tsc makes is made in the cache, and shown to the checker in its usual place. Any other output is
read from the disk, and the run says so if that is older than its sources.
"""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import anyio
from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.stamps import digest_of, stamp
from lidar_engine.core.text import read_source
from lidar_engine.process import sandbox
from lidar_engine.source.jsonc import read_table
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.output import read_errors
from lidar_engine.tools.typescript.package_builds import PackageBuild

_PRELOAD = str(Path(__file__).with_name("fresh_outputs.cjs"))
_COMPILED = re.compile(r".*\.(?:d\.[cm]?ts|[cm]?jsx?)")
_locks: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()


@dataclass(frozen=True, slots=True)
class AfterBuildsOptions:
    open: Callable[[Setup], Checker[Any]]
    options: Hashable
    # Those below its package, each after those that it needs.
    builds: tuple[PackageBuild, ...]
    # Each package of the workspace that we can compile: its name, a folder of output, and `is_whole`.
    # It is the same for all checkers, so that they still share a worker. Empty if the checker sees the disk.
    shown: tuple[tuple[str, str, bool], ...]
    # The folders of output that the checker makes itself, for its project references.
    referenced: tuple[str, ...]
    # Its own package's, if that is shown. It is built only for a checker that turns out to read it.
    own: PackageBuild | None


class AfterBuilds(Checker[AfterBuildsOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._mirror = str(setup.cache.parent.resolve() / "built-packages")
        self._compiled = [build for build in self.options.builds if build.compilations and self.options.shown]
        spec = replace(self.spec, open=self.options.open, options=self.options.options)
        if self.options.shown:
            spec = spec.with_env(self._showing({}))
        self._inner = self.options.open(replace(setup, spec=spec))
        # Each built file, by its place in the project, as it was when the last run began.
        self._stamps: dict[str, int | None] = {}
        self._reads: frozenset[str] = frozenset()
        self._read_outputs: set[str] = set()

    async def close(self) -> None:
        await self._inner.close()

    def resident_pids(self) -> Sequence[int]:
        return self._inner.resident_pids()

    async def check(self, job: Job) -> Run:
        reads = [path for build in self._compiled for path in await self._bring_up_to_date(build, job)]
        before, self._stamps = self._stamps, await run_sync(self._built_stamps, self._compiled)
        if job.changed is not None:
            rebuilt = {self.setup.relative(path) for path, _ in before.items() ^ self._stamps.items()}
            job = replace(job, changed=job.changed | rebuilt)
        run = await self._inner.check(job)
        if run.outcome == "failed":
            return run
        read = await run_sync(self._among_outputs, run.reads.union(reads))
        own = self.options.own
        # ESLint looks for the folder itself in any case.
        sought = [f"{path}/" for path in read] if self.spec.kind == "types" else read
        if (
            own
            and own not in self._compiled
            and any(_is_below(path, own.compiled_folders) for path in sought)
        ):
            self._compiled.append(own)
            return await self.check(replace(job, changed=frozenset(), environment_changed=True))
        return await run_sync(self._judged, run, job, reads, read)

    def _showing(self, instead: Mapping[str, tuple[str, bool]]) -> dict[str, str]:
        """The variables with which Node sees our output."""
        shown = self.options.shown
        folders = {folder: (self._mirror + folder, is_whole) for _, folder, is_whole in shown}
        own = dict(self.spec.variables + self.spec.env).get("NODE_OPTIONS", "")
        return {
            "NODE_OPTIONS": f"{own} --require {json.dumps(_PRELOAD, ensure_ascii=False)}",
            "LIDAR_OUTPUTS": json.dumps(
                {"names": [row[0] for row in shown], "folders": {**folders, **instead}}
            ),
        }

    async def _bring_up_to_date(self, build: PackageBuild, job: Job) -> list[str]:
        """Returns what its compiler read. One checker builds a package for all its users."""
        work = f"{self._mirror}/.work-{digest_of(os.fsencode(build.folder))}"
        record = Path(f"{work}.json")
        async with _locks.setdefault(work, anyio.Lock()):
            built = read_table(read_source(record))
            read: list[str] = built.get("read", [])
            listed = [str(self.setup.root / path) for path in sorted(build.inputs.select(job.snapshot))]
            below = await run_sync(self._built_stamps, [b for b in self._compiled if b.folder in build.needs])
            stamps = await run_sync(lambda: {path: stamp(path) for path in [*listed, *read]})
            if built.get("mark") != _mark(build, below, stamps):
                record.unlink(missing_ok=True)
                read = await self._compile(build, job, work)
                stamps = {path: stamps.get(path) or stamp(path) for path in [*listed, *read]}
                record.write_text(json.dumps({"mark": _mark(build, below, stamps), "read": read}))
            os.utime(self._mirror)
            return read

    async def _compile(self, build: PackageBuild, job: Job, work: str) -> list[str]:
        await run_sync(lambda: shutil.rmtree(work, ignore_errors=True))
        os.makedirs(work)
        # With another outDir, tsc would take the old output for sources.
        env = self.environment(job) | self._showing({up: (work + up, True) for up in build.compiled_folders})
        home, read = self.setup.root / build.folder, set[str]()
        for number, each in enumerate(build.compilations):
            state = Path(f"{work}/{number}.tsbuildinfo")
            argv = [*each.argv, "--pretty", "false", "--noEmit", "false", "--noEmitOnError", "false"]
            argv += ["--incremental", "--tsBuildInfoFile", str(state)]
            argv += [word for option, folder in each.outputs for word in (f"--{option}", work + folder)]
            with sandbox.allowing(work):
                errors = read_errors(await process.run(argv, cwd=home, env=env))
            if (info := await run_sync(BuildInfo.read, state)) is None:
                raise process.ProcessError(f"could not build {build.name}: {errors and errors[0].message}")
            read.update(path for path in info.files if path.startswith("/") and "/node_modules/" not in path)
        for folder in build.compiled_folders:
            await run_sync(_copy_differences, work + folder, self._mirror + folder)
        # Where a package below has no output, its absence is all that was read.
        below = (up for other in self.options.builds if other.folder in build.needs for up in other.outputs)
        read.update(up for up in below if not os.path.exists(up))
        installs = (f"{up}/node_modules/.bin" for up in upward(str(home)))
        return sorted({*read, *filter(os.path.exists, installs)})

    def _built_stamps(self, builds: Iterable[PackageBuild]) -> dict[str, int | None]:
        files = (p for build in builds for up in build.compiled_folders for p in _files_in(self._mirror + up))
        return {path.removeprefix(self._mirror): stamp(path) for path in files}

    def _judged(self, run: Run, job: Job, reads: list[str], from_disk: set[str]) -> Run:
        reasons = []
        for build in self.options.builds:
            # A step that we can't trace may have read anything.
            is_blind = self.spec.is_opaque and self.spec.kind == "types" and build not in self._compiled
            if is_blind or any(self._is_on_disk(path, build) for path in from_disk):
                files = [path for folder in build.outputs for path in _files_in(folder)]
                reads += [*build.outputs, *files]
                if _newest(files) <= _newest(self._sources(build, job)):
                    state = "is older than its sources" if files else "is missing"
                    reasons.append(f"the output of {build.name} {state}; run `{build.command}`")
        known = {up for build in (*self.options.builds, *self._compiled) for up in build.outputs}
        for name, folder, _ in self.options.shown:
            if folder not in known and any(_is_below(path, [folder]) for path in from_disk):
                reasons.append(f"it imports {name}, which its package.json does not list")
        run = replace(run, reads=run.reads.union(reads))
        if not reasons:
            return run
        message = f"the use of another package is not checked: {reasons[0]}"
        return replace(
            run, outcome="partial", message=message, unreached=frozenset({""}), reached=frozenset()
        )

    def _among_outputs(self, reads: frozenset[str]) -> set[str]:
        """The real paths of those that may lie in any output."""
        if reads != self._reads:
            folders = [up for build in self.options.builds for up in build.outputs]
            names = {os.path.basename(up) for up in (*folders, *(row[1] for row in self.options.shown))}
            near = (path for path in reads if not names.isdisjoint(path.split("/")))
            real, own = set(map(os.path.realpath, near)), self.options.referenced
            self._reads = reads
            self._read_outputs = {path for path in real if not any(is_within(path, up) for up in own)}
        return self._read_outputs

    def _is_on_disk(self, path: str, build: PackageBuild) -> bool:
        """Whether the checker got this part of the build's output from the disk, or missed it there."""
        if not any(is_within(path, up) for up in build.outputs):
            return False
        compiled = build.compiled_folders if build in self._compiled else []
        if not any(is_within(path, up) or is_within(up, path) for up in compiled):
            return True
        is_script = bool(_COMPILED.fullmatch(path)) and os.path.isfile(path)
        return is_script and not build.is_whole and path not in self._stamps

    def _sources(self, build: PackageBuild, job: Job) -> list[str]:
        """With their folders, whose times show that a file has gone. A bundle holds the packages below."""
        builds = [build, *(other for other in self.options.builds if other.folder in build.needs)]
        paths = {
            up
            for each in builds
            for path in each.inputs.select(job.snapshot)
            for up in upward(path)
            if up.startswith(f"{each.folder}/")
        }
        files = (str(self.setup.root / path) for path in paths)
        return [path for path in files if not any(is_within(path, up) for b in builds for up in b.outputs)]


def _mark(build: PackageBuild, *stamps: Mapping[str, int | None]) -> str:
    return digest_of(ascii((build.compilations, [sorted(each.items()) for each in stamps])).encode())


def _is_below(path: str, folders: Iterable[str]) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def _files_in(folder: str) -> list[str]:
    return [f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names]


def _newest(paths: Iterable[str]) -> int:
    return max((os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)), default=0)


def _copy_differences(new: str, old: str) -> None:
    """A file that is as it was keeps its stamp, so that its users are not checked or built again."""
    wanted = {old + path.removeprefix(new): path for path in _files_in(new)}
    for path in set(_files_in(old)) - wanted.keys():
        os.unlink(path)
    for path, source in wanted.items():
        if not (os.path.exists(path) and filecmp.cmp(source, path, shallow=False)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            shutil.copyfile(source, f"{source}.copy")
            os.replace(f"{source}.copy", path)
