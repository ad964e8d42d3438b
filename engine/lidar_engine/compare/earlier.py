"""The errors of an earlier tree, such as a merge base or a session's start. They are kept once found."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.checking.spec import Spec
from lidar_engine.compare.dependencies import is_for_lack_of, removed_packages
from lidar_engine.compare.results import BaseResult, ResultCache
from lidar_engine.compare.scan import Checked, scan
from lidar_engine.config import Config
from lidar_engine.core.paths import is_within
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.pool import MirrorPool


@dataclass(frozen=True, slots=True)
class Checking:
    """How the work tree is checked, and so how its mirror must be. No other process may be using `caches`."""

    config: Config
    caches: Path
    environ: Mapping[str, str]
    # The names of all of the work tree's checkers.
    names: Collection[str]
    commands: Sequence[str] | None = None
    # Waits for a turn among other processes.
    core: Callable[[], AbstractAsyncContextManager[object]] = nullcontext


async def errors_of(base: EarlierTree, now: Sequence[Checked], how: Checking) -> dict[str, list[BaseResult]]:
    """For each of `now`, by name: its result on the base, and those of its tool's checkers that have gone."""
    cache = await run_sync(ResultCache, base.top, how.caches / "results")
    keys = await run_sync(lambda: {each.spec.name: _key(cache, base, each, how) for each in now})
    known = await run_sync(
        lambda: {name: kept for name in keys if (kept := cache.load(keys[name])) is not None}
    )
    due = [each.spec for each in now if each.spec.name not in known]

    def stands_for(spec: Spec, name: str, tool: str) -> bool:
        # A package that was moved or split gives its checker another name.
        return name == spec.name or (tool == spec.tool and name not in how.names)

    if due:
        results = await _check(base, lambda old: any(stands_for(s, old.name, old.tool) for s in due), how)
        for spec in due:
            own = known[spec.name] = [each for each in results if stands_for(spec, each.name, each.tool)]
            if all(each.run.outcome != "failed" for each in own):
                await run_sync(cache.save, keys[spec.name], own)
    removed = await removed_packages(base)
    return {name: [_without_missing_imports(each, removed) for each in known[name]] for name in known}


async def _check(tree: EarlierTree, is_wanted: Callable[[Spec], bool], how: Checking) -> list[BaseResult]:
    async with MirrorPool.of_earlier(tree, how.caches) as (pool, mirror):
        if not os.path.isdir(mirror.paths.in_mirror(tree.root)):
            return []
        given = (tree.root, how.config, how.caches / "checkers", how.environ, how.commands)
        return list(map(BaseResult.of, await scan(*given, is_wanted=is_wanted, earlier=pool, core=how.core)))


def _without_missing_imports(result: BaseResult, packages: Collection[str]) -> BaseResult:
    kept = (each for each in result.sightings if not is_for_lack_of(each.diagnostic, packages))
    return replace(result, sightings=tuple(kept))


def _key(cache: ResultCache, base: EarlierTree, checked: Checked, how: Checking) -> str:
    """Of all that the result depends on: the tree, the config, the toolchain and the unversioned inputs."""
    tree = (base.root, base.saved.commit, sorted(base.saved.files.items()), base.withheld)
    settings = (how.config.model_dump(include={"checkers", "exclude"}), how.commands, sorted(how.names))
    return cache.key((tree, settings, checked.spec.identity), set(_taken_from_now(base, checked)))


def _taken_from_now(base: EarlierTree, checked: Checked) -> Iterator[str]:
    inputs, ignored = checked.spec.inputs, tuple(f"{path}/" for path in base.ignored)
    yield from map(checked.spec.access.loan.real, (*inputs.installed, *checked.spec.argv[:1]))
    yield from (f"{base.root}/{path}" for path in checked.snapshot if inputs.is_environment(path))
    for path in (*(f"{base.root}/{path}" for path in checked.snapshot), *checked.run.reads):
        if f"{path}/".startswith(ignored) or not is_within(path, base.top):
            yield path
