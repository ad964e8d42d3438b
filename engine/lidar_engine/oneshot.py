"""Checking a tree once, with no daemon, and comparing two such scans."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job
from lidar_engine.checking.project import Project
from lidar_engine.checking.result import file_reports
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.side_effects import name_writes, written_between
from lidar_engine.checking.spec import Spec
from lidar_engine.checking.variables import all_with_variables
from lidar_engine.config import Config
from lidar_engine.core.model import Diagnostic, Run, Sighting, Snapshot
from lidar_engine.core.stamps import digest, stamp
from lidar_engine.core.text import read_source
from lidar_engine.matching import match
from lidar_engine.matching.allowances import Allowances
from lidar_engine.matching.measures import is_worse, measure
from lidar_engine.planning.plan import make_plan
from lidar_engine.process import usable_cores
from lidar_engine.source.tree import list_files


@dataclass(frozen=True, slots=True)
class Checked:
    spec: Spec
    # Python 3.11's asyncio takes the repr of what a main task returns, and these would cost it seconds.
    run: Run = field(repr=False)
    # The run's diagnostics, less those that the config excludes.
    sightings: tuple[Sighting, ...] = field(repr=False)
    snapshot: Snapshot = field(default_factory=dict)
    # The files that came, went or changed while it ran.
    wrote: tuple[str, ...] = ()


async def scan(
    root: Path,
    config: Config,
    caches: Path,
    environ: Mapping[str, str] = os.environ,
    commands: Sequence[str] | None = None,
    *,
    adapt: Callable[[Spec], Spec | None] = lambda spec: spec,
    warn: Callable[[str], object] = lambda text: None,
    progress: Callable[[Spec, Run | None], object] = lambda spec, run: None,
    original: Path | None = None,
) -> list[Checked]:
    """Runs each of the tree's checkers once. No other process may be using `caches`.

    `adapt` may change a checker, or leave it out by returning None. `warn` hears of checkers that write,
    and `progress` of each start and end. `original` is the project, if `root` is a copy of it.
    """
    files = set(await run_sync(list_files, str(root)))
    plan = await run_sync(lambda: make_plan(Project(root, files, config, environ, original), commands))
    specs = list(all_with_variables(filter(None, map(adapt, plan.specs)), environ))
    cores = anyio.Semaphore(usable_cores())
    results: dict[str, Checked] = {}
    may_write = any(spec.is_opaque for spec in specs)
    stamps = await run_sync(_stamps, root, files if may_write else ())
    spans: dict[str, tuple[int, int]] = {}

    async def check(spec: Spec) -> None:
        async with cores:
            snapshot = await run_sync(
                lambda: {p: digest(f"{root}/{p}") or "" for p in spec.inputs.select(files)}
            )
            runner, began = Runner(spec, root, caches), time.time_ns()
            progress(spec, None)
            try:
                run = await runner.run(Job(snapshot, None, True, environ))
            finally:
                await runner.close()
            progress(spec, run)
            spans[spec.name] = began, time.time_ns()
        reports = (await run_sync(file_reports, run, root, config.is_excluded)).values()
        sightings = tuple(Sighting(found, report.text) for report in reports for found in report.diagnostics)
        results[spec.name] = Checked(spec, run, sightings, snapshot)

    async with anyio.create_task_group() as tasks:
        for spec in specs:
            tasks.start_soon(check, spec)
    after = await run_sync(lambda: _stamps(root, list_files(str(root)) if may_write else ()))
    touched = {path for path, _ in stamps.items() ^ after.items()}
    for each in (results[spec.name] for spec in specs if spec.is_opaque):
        changed = (path for path in touched if digest(f"{root}/{path}") != each.snapshot.get(path, ""))
        results[each.spec.name] = replace(each, wrote=written_between(root, changed, *spans[each.spec.name]))
    for warning in (*plan.warnings, *(name_writes(name, c.wrote) for name, c in results.items() if c.wrote)):
        warn(warning)
    return [results[spec.name] for spec in specs]


def _stamps(root: Path, paths: Iterable[str]) -> dict[str, int | None]:
    return {path: stamp(f"{root}/{path}") for path in paths}


def paired(
    before: Sequence[Sighting], after: Sequence[Sighting], root: Path, changed: Iterable[str] = ()
) -> dict[int, int]:
    """Index in `after` -> index in `before`, for one checker's errors. `root` has the tree as it is after."""
    paths = {sighting.diagnostic.file for sighting in before}
    texts = {path: text for path in paths if (text := read_source(root / path)) is not None}
    return match(before, after, texts, lambda: {path: read_source(root / path) or "" for path in changed})


def introduced(
    before: Sequence[Sighting], after: Sequence[Sighting], root: Path, changed: Iterable[str] = ()
) -> list[Sighting]:
    """The errors that it did not have before, or that have grown worse."""
    pairs, allowances = paired(before, after, root, changed), Allowances(each.diagnostic for each in before)

    def is_new(index: int, found: Diagnostic) -> bool:
        if index not in pairs:
            return not allowances.was_raised_for(found)
        was = before[pairs[index]].diagnostic
        is_reworded = was.message != found.message and not found.is_suppressed
        return (is_reworded and is_worse(found, measure(was))) or allowances.was_lowered_for(found)

    return [each for index, each in enumerate(after) if is_new(index, each.diagnostic)]
