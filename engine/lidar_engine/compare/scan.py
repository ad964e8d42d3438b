"""Checking a tree once, with no daemon."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job
from lidar_engine.checking.project import Project
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.spec import Spec
from lidar_engine.checking.variables import all_with_variables
from lidar_engine.config import Config
from lidar_engine.core.model import Run, Sighting, Snapshot
from lidar_engine.core.notices import Notice
from lidar_engine.core.stamps import digest
from lidar_engine.planning.borrowing import plan_once
from lidar_engine.planning.plan import make_plan
from lidar_engine.process import usable_cores
from lidar_engine.source.tree import list_files
from lidar_engine.tree.pool import MirrorPool


@dataclass(frozen=True, slots=True)
class Checked:
    spec: Spec
    # Python 3.11's asyncio takes the repr of what a main task returns, and these would cost it seconds.
    run: Run = field(repr=False)
    # The run's diagnostics, less those that the config excludes.
    sightings: tuple[Sighting, ...] = field(repr=False)
    snapshot: Snapshot = field(default_factory=dict)


async def scan(
    root: Path,
    config: Config,
    caches: Path,
    environ: Mapping[str, str] = os.environ,
    commands: Sequence[str] | None = None,
    *,
    is_wanted: Callable[[Spec], bool] = lambda spec: True,
    warn: Callable[[Notice], object] = lambda notice: None,
    progress: Callable[[Spec, Run | None], object] = lambda spec, run: None,
    earlier: MirrorPool | None = None,
    core: Callable[[], AbstractAsyncContextManager[object]] = nullcontext,
) -> list[Checked]:
    """Runs each of the tree's checkers once. No other process may be using `caches`.

    `progress` hears of each start and end. With `earlier`, it checks that mirror in place of the project.
    `core` waits for a turn among other processes.
    """
    mirrors, tree = earlier or MirrorPool.of_present(root, caches), root
    if mirrors.earlier is not None:
        tree, environ = Path(mirrors.earlier.paths.in_mirror(root)), mirrors.earlier.redirected(environ)
    files = set(await run_sync(list_files, str(tree)))
    project = await run_sync(Project, tree, files, config, environ, root)
    plan = await (run_sync(make_plan, project, commands) if earlier else plan_once(project, commands, caches))
    specs = list(all_with_variables(filter(is_wanted, plan.specs), environ))
    cores = anyio.Semaphore(usable_cores())
    results: dict[str, Checked] = {}

    async def check(spec: Spec) -> None:
        async with cores, core():
            snapshot = await run_sync(_snapshot, tree, spec, files)
            runner = Runner(spec, tree, caches, mirrors)
            progress(spec, None)
            try:
                run = await runner.run(Job(snapshot, None, True, environ))
            finally:
                await runner.close()
            progress(spec, run)
        await mirrors.restore()
        reports = (await run_sync(file_reports, run, tree, config.is_excluded)).values()
        sightings = tuple(Sighting(found, report.text) for report in reports for found in report.diagnostics)
        results[spec.name] = Checked(spec, run, sightings, snapshot)

    async def in_turn(group: Sequence[Spec]) -> None:
        for spec in group:
            await check(spec)

    # An earlier tree has one mirror, which no checker may change while another reads it.
    writers = [spec for spec in specs if earlier and (spec.access.writes or spec.access.builds)]
    groups: dict[str, list[Spec]] = {}
    for spec in specs:
        if spec not in writers:
            groups.setdefault(spec.access.mirror_group or spec.name, []).append(spec)
    try:
        async with anyio.create_task_group() as tasks:
            for group in groups.values():
                tasks.start_soon(in_turn, group)
        await in_turn(writers)
    finally:
        if earlier is None:
            await mirrors.close()
    for warning in plan.warnings:
        warn(warning)
    return [results[spec.name] for spec in specs]


def _snapshot(root: Path, spec: Spec, files: set[str]) -> Snapshot:
    return {path: digest(f"{root}/{path}") or "" for path in spec.inputs.select(files)}
