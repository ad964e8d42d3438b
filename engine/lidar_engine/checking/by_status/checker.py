"""Runs one of the project's commands in a mirror, after the builds and generators that come before it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.by_status.obstacles import find_obstacle
from lidar_engine.checking.by_status.options import FileFilter, Invocation, StatusOptions
from lidar_engine.checking.by_status.orphans import remove_orphans
from lidar_engine.checking.by_status.verdict import CommandOutcome, judge, output_lines
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.in_mirror import InMirror
from lidar_engine.checking.programs import search_path
from lidar_engine.core.model import Run, Snapshot
from lidar_engine.core.paths import as_argument, relative_to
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
_NOTHING_RAN = process.Finished(0, b"", b"")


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
        mirror = self.setup.mirror
        progress = Progress(job.moment)
        if mirror is not None:
            progress = _progress_towards(self.options, mirror, job) or progress
            mirror.progress = None
        progress = await self._prepare(job, progress)

        began = self._now()
        done = await self._run_check(job)
        rewritten = await self._rewritten_since(began, job.snapshot)
        if mirror is not None and self.options.prepares:
            mirror.progress = self._after(progress, self.options.command, done, rewritten)
        elif mirror is not None and not rewritten:
            mirror.progress = progress

        if done.status == 0:
            lines = output_lines(done, self.setup)[:_USUAL_LINES_KEPT]
            self._usual_lines = frozenset(map(made_alike, lines))
        outcome = CommandOutcome(done, rewritten, progress.rewriters, progress.obstacle)
        return await run_sync(judge, outcome, self.setup, self._usual_lines)

    async def _prepare(self, job: Job, progress: Progress) -> Progress:
        """Runs the commands that come before the check. One that fails is told as a check of its own."""
        for earlier in self.options.before[len(progress.ran) :]:
            began = self._now()
            done = _NOTHING_RAN
            if (self.setup.root / earlier.folder).is_dir():
                done = await self._run(job, earlier)
            rewritten = await self._rewritten_since(began, job.snapshot)
            progress = self._after(progress, earlier, done, rewritten)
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
        if self.options.files is not None:
            return await self._run_hook(job, self.options.files)
        command = self.options.command
        done = await self._run(job, command)
        if done.status > 0 and self.options.keep_going:
            whole = await self._run(job, replace(command, argv=self.options.keep_going))
            return replace(whole, status=done.status)
        return done

    async def _run_hook(self, job: Job, files: FileFilter) -> process.Finished:
        """Runs a commit hook on its files, in as many batches as the command line needs."""
        chosen = await run_sync(self._files_of_hook, files, job.snapshot)
        if not chosen and not files.always_runs:
            return _NOTHING_RAN
        if not files.passes_files:
            chosen = []
        command = self.options.command
        done = _NOTHING_RAN
        for batch in _batches(chosen):
            more = await self._run(job, replace(command, argv=(*command.argv, "sh", *batch)))
            done = process.Finished(done.status or more.status, done.out + more.out, done.err + more.err)
        return done

    async def _run(self, job: Job, command: Invocation) -> process.Finished:
        folder = self.setup.root / command.folder
        argv = list(command.argv)
        if (mirror := self.setup.mirror) is not None:
            argv = list(map(mirror.paths.redirect, argv))
            if command.outputs:
                await run_sync(remove_orphans, self.setup.root, command.outputs, job.snapshot)

        variables = {}
        if self.spec.is_ci:
            variables = {**_CI_VARIABLES, CHECKED_TREE: str(self.setup.root)}
        variables["PWD"] = str(folder)
        variables["PATH"] = search_path(command.path, job.environ)
        variables.update(command.env)
        return await process.run(argv, cwd=folder, env=self.environment(job, **variables))

    def _files_of_hook(self, files: FileFilter, snapshot: Snapshot) -> list[str]:
        chosen = files.select(self.setup.root, snapshot)
        ignored = ignored_among(str(self.setup.root), chosen)
        return [as_argument(relative_to(path, self.spec.folder)) for path in chosen if path not in ignored]

    def _now(self) -> int:
        """Returns the time by the clock of the file system, which lags behind the system's."""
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
    """Returns what has run in the mirror, if that was on this tree and is how this command's steps begin."""
    progress = mirror.progress
    if not isinstance(progress, Progress) or progress.moment != job.moment:
        return None
    if options.before[: len(progress.ran)] != progress.ran:
        return None
    return progress


def _rewritten(root: Path, began: int, snapshot: Snapshot) -> list[str]:
    """Returns the project's files whose content has changed since `began`."""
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
    """Yields at least one batch of files, each short enough for a command line."""
    batch: list[str] = []
    size = 0
    for path in files:
        if batch and size + len(path) > _MOST_ARGUMENT_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(path)
        size += len(path) + 1
    yield batch
