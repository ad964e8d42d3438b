"""Runs one of the project's commands in a mirror, after the builds and generators that come before it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.by_status.obstacles import find_obstacle
from lidar_engine.checking.by_status.options import Invocation, StatusOptions
from lidar_engine.checking.by_status.orphans import remove_orphans
from lidar_engine.checking.by_status.verdict import CommandOutcome, judge, output_lines
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.in_mirror import InMirror
from lidar_engine.checking.programs import search_path
from lidar_engine.core.model import Run, Snapshot
from lidar_engine.core.places import CHECKED_TREE
from lidar_engine.core.stamps import digest
from lidar_engine.core.text import one_line
from lidar_engine.git.ignored import ignored_among
from lidar_engine.matching.outputs import made_alike
from lidar_engine.tree.mirror import Mirror

# As on a CI runner. With no network, a tool should give up at once, and not try again for minutes.
_CI_VARIABLES = {
    "CI": "true",
    "GITHUB_ENV": os.devnull,
    "GITHUB_PATH": os.devnull,
    "GITHUB_OUTPUT": os.devnull,
    "GITHUB_STEP_SUMMARY": os.devnull,
    "CARGO_NET_OFFLINE": "true",
    "RUSTUP_AUTO_INSTALL": "0",
    "GOPROXY": "off",
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "npm_config_offline": "true",
    "npm_config_yes": "false",
    "npm_config_manage_package_manager_versions": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    # A daemon would outlive the run, or be the user's own, which is not confined.
    "TURBO_DAEMON": "false",
    "NX_DAEMON": "false",
    "NX_ISOLATE_PLUGINS": "false",
    "DO_NOT_TRACK": "1",
    "NEXT_TELEMETRY_DISABLED": "1",
    "ASTRO_TELEMETRY_DISABLED": "1",
}
_STAGE_WORK = ("git", "reset", "--quiet", "--soft", "PROJECT_HEAD")
_MOST_ARGUMENT_BYTES = 100_000
_USUAL_LINES_KEPT = 2000


@dataclass(frozen=True, slots=True)
class Progress:
    """The commands that have run in a mirror since it was brought up to date."""

    moment: int
    ran: tuple[Invocation, ...] = ()
    rewriters: tuple[Invocation, ...] = ()
    # Why one of them could not work here.
    obstacle: str = ""


class ByStatus(Checker[StatusOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._usual_lines: frozenset[str] = frozenset()

    async def check(self, job: Job) -> Run:
        mirror, command = self.setup.mirror, self.options.command
        progress = (mirror and _progress_towards(self.options, mirror, job)) or Progress(job.moment)
        if mirror is not None:
            mirror.progress = None
        progress = await self._prepare(job, progress)

        began = self._now()
        done = await self._run_check(job)
        rewritten = await self._rewritten_since(began, job.snapshot)
        if mirror is not None and self.options.prepares:
            mirror.progress = self._after(progress, command, done, rewritten)
        elif mirror is not None and not rewritten:
            mirror.progress = progress

        if done.status == 0:
            self._usual_lines = frozenset(map(made_alike, output_lines(done, self.setup)[:_USUAL_LINES_KEPT]))
        outcome = CommandOutcome(done, rewritten, progress.rewriters, progress.obstacle)
        return await run_sync(judge, outcome, self.setup, self._usual_lines)

    async def _prepare(self, job: Job, progress: Progress) -> Progress:
        """A command that fails here is a check too, and is told as that."""
        for earlier in self.options.before[len(progress.ran) :]:
            began, done = self._now(), process.Finished(0, b"", b"")
            if (self.setup.root / earlier.folder).is_dir():
                done = await self._run(job, earlier)
            progress = self._after(progress, earlier, done, await self._rewritten_since(began, job.snapshot))
        if self.options.stages_work and self.setup.mirror is not None:
            await self._run(job, Invocation("", ("sh", "-c", '"$@"', "sh", *_STAGE_WORK)))
        return progress

    def _after(
        self, progress: Progress, command: Invocation, done: process.Finished, rewritten: Sequence[str]
    ) -> Progress:
        progress = replace(progress, ran=(*progress.ran, command))
        if rewritten:
            progress = replace(progress, rewriters=(*progress.rewriters, command))
        if done.status and find_obstacle("\n".join(output_lines(done, self.setup)), self.setup.cwd):
            why = f"it comes after `{one_line(command.label, 60)}`, which can't work here"
            progress = replace(progress, obstacle=why)
        return progress

    async def _run_check(self, job: Job) -> process.Finished:
        command, files = self.options.command, self.options.files
        if files is None:
            done = await self._run(job, command)
            if done.status > 0 and self.options.keep_going:
                whole = await self._run(job, replace(command, argv=self.options.keep_going))
                return replace(whole, status=done.status)
            return done

        chosen = await run_sync(self._files_of_hook, job.snapshot)
        done = process.Finished(0, b"", b"")
        for batch in _batches(chosen if files.passes_files else []) if chosen or files.always_runs else ():
            more = await self._run(job, replace(command, argv=(*command.argv, "sh", *batch)))
            done = process.Finished(done.status or more.status, done.out + more.out, done.err + more.err)
        return done

    async def _run(self, job: Job, command: Invocation) -> process.Finished:
        folder, mirror = self.setup.root / command.folder, self.setup.mirror
        if mirror is not None and command.outputs:
            await run_sync(remove_orphans, self.setup.root, command.outputs, job.snapshot)
        usual = {**_CI_VARIABLES, CHECKED_TREE: str(self.setup.root)} if self.spec.is_ci else {}
        extra = {
            **usual,
            "PWD": str(folder),
            "PATH": search_path(command.path, job.environ),
            **dict(command.env),
        }
        argv = command.argv if mirror is None else list(map(mirror.paths.redirect, command.argv))
        return await process.run(argv, cwd=folder, env=self.environment(job, **extra))

    def _files_of_hook(self, snapshot: Snapshot) -> list[str]:
        assert self.options.files is not None
        chosen = self.options.files.select(self.setup.root, snapshot)
        ignored = ignored_among(str(self.setup.root), chosen)
        named = (
            os.path.relpath(f"/{path}", f"/{self.spec.folder}") for path in chosen if path not in ignored
        )
        return [f"./{path}" if path.startswith("-") else path for path in named]

    def _now(self) -> int:
        """By the clock of the file system, which lags behind the system's."""
        mark = self.setup.cache / "began"
        mark.touch()
        return mark.stat().st_ctime_ns

    async def _rewritten_since(self, began: int, snapshot: Snapshot) -> list[str]:
        if self.setup.mirror is None or not self.spec.is_ci:
            return []
        return await run_sync(_rewritten, self.setup.root, began, snapshot)


class MirroredByStatus(InMirror):
    inner = ByStatus
    shares_mirrors = True

    def resumption(self, job: Job) -> Callable[[Mirror], bool] | None:
        options = cast(StatusOptions, self.options)
        if not (options.before or options.prepares):
            return None
        return lambda mirror: bool(options.before) and _progress_towards(options, mirror, job) is not None


def _progress_towards(options: StatusOptions, mirror: Mirror, job: Job) -> Progress | None:
    """What has run in the mirror, if that was on the same tree, and is how this command's own steps begin."""
    progress = mirror.progress
    if isinstance(progress, Progress) and progress.moment == job.moment:
        return progress if options.before[: len(progress.ran)] == progress.ran else None
    return None


def _rewritten(root: Path, began: int, snapshot: Snapshot) -> list[str]:
    changed = []
    for path, content in snapshot.items():
        place = f"{root}/{path}"
        try:
            is_touched = os.lstat(place).st_ctime_ns >= began
        except OSError:
            is_touched = True
        if is_touched and (digest(place) or "") != content:
            changed.append(path)
    return sorted(set(changed) - ignored_among(str(root), changed))


def _batches(files: Sequence[str]) -> Iterator[list[str]]:
    """At least one, and each short enough for a command line."""
    batch: list[str] = []
    size = 0
    for path in files:
        if batch and size + len(path) > _MOST_ARGUMENT_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(path)
        size += len(path) + 1
    yield batch
