"""The errors of an earlier tree, such as a merge base or a session's start: checked in a copy, then kept."""

import os
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from anyio.to_thread import run_sync

from lidar_engine.checking.spec import Spec
from lidar_engine.config import Config
from lidar_engine.core.model import Diagnostic, SavedTree, Sighting
from lidar_engine.core.paths import is_within
from lidar_engine.git.export import export, ignored_entries, top_of
from lidar_engine.oneshot import Checked, scan
from lidar_engine.since.copy import TreeCopy, temporary_copy
from lidar_engine.since.results import BaseResult, ResultCache
from lidar_engine.since.saved import restore_files
from lidar_engine.since.unversioned import (
    add_unversioned,
    built_from_changes,
    redirected_environment,
    with_editable_installs,
)


@dataclass(frozen=True, slots=True)
class BaseTree:
    root: Path
    top: Path
    saved: SavedTree
    contents: Path  # of the saved files
    ignored: Sequence[Path]  # what git ignores in the work tree
    withheld: Sequence[Path]  # those of them that the copy must not have

    @classmethod
    async def of(
        cls, root: Path, saved: SavedTree, changed: Collection[str], contents: Path = Path()
    ) -> Self:
        """`changed` are the files that differ in the work tree."""
        top = await top_of(str(root))
        ignored = [top / entry for entry in await ignored_entries(top)]
        return cls(root, top, saved, contents, ignored, built_from_changes(root, ignored, changed))


@dataclass(frozen=True, slots=True)
class Checking:
    """How the work tree is checked, and so how its copy must be. No other process may be using `caches`."""

    config: Config
    caches: Path
    environ: Mapping[str, str]
    # The names of all of the work tree's checkers.
    names: Collection[str]
    commands: Sequence[str] | None = None


async def errors_of(base: BaseTree, now: Sequence[Checked], how: Checking) -> dict[str, list[BaseResult]]:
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
        checked = await check_copy(base, lambda old: any(stands_for(s, old.name, old.tool) for s in due), how)
        results = [BaseResult(each.spec.name, each.spec.tool, each.run, each.sightings) for each in checked]
        for spec in due:
            own = known[spec.name] = [each for each in results if stands_for(spec, each.name, each.tool)]
            if all(each.run.outcome != "failed" for each in own):
                await run_sync(cache.save, keys[spec.name], own)
    return known


@asynccontextmanager
async def copy_of(base: BaseTree, place: Path) -> AsyncIterator[TreeCopy]:
    """It lacks the project's folder if that began later."""
    async with temporary_copy(base.top, place) as tree_copy:
        top = tree_copy.copy_of(base.top)
        trees = await export(base.top, base.saved.commit, top)
        await run_sync(restore_files, base.saved, base.contents, base.top, top)
        if tree_copy.copy_of(base.root).is_dir():
            await add_unversioned(tree_copy, trees, base.withheld)
        yield tree_copy


async def check_copy(base: BaseTree, is_wanted: Callable[[Spec], bool], how: Checking) -> list[Checked]:
    """With paths as the project has them, and runs that hold no diagnostics."""
    async with copy_of(base, how.caches / "copy") as tree_copy:
        if not (copy := tree_copy.copy_of(base.root)).is_dir():
            return []
        environ = redirected_environment(tree_copy, how.environ)

        def adapt(spec: Spec) -> Spec | None:
            return with_editable_installs(tree_copy, spec, copy, environ) if is_wanted(spec) else None

        results = await scan(
            copy, how.config, how.caches / "checkers", environ, how.commands, adapt=adapt, original=base.root
        )
        return await run_sync(lambda: [_as_in_project(checked, tree_copy, base.root) for checked in results])


def _as_in_project(checked: Checked, tree_copy: TreeCopy, root: Path) -> Checked:
    def moved(found: Diagnostic) -> Diagnostic:
        file = found.file
        if file.startswith("../"):
            file = os.path.relpath(
                tree_copy.as_in_project(os.path.normpath(tree_copy.copy_of(root) / file)), root
            )
        return replace(found, file=file, message=tree_copy.as_in_project(found.message))

    run = replace(checked.run, diagnostics=(), message=tree_copy.as_in_project(checked.run.message))
    sightings = tuple(Sighting(moved(each.diagnostic), each.text) for each in checked.sightings)
    return replace(checked, run=run, sightings=sightings)


def _key(cache: ResultCache, base: BaseTree, checked: Checked, how: Checking) -> str:
    """Of all that the result depends on: the tree, the config, the toolchain and the unversioned inputs."""
    tree = (base.root, base.saved.commit, sorted(base.saved.files.items()), base.withheld)
    settings = (how.config.model_dump(include={"checkers", "exclude"}), how.commands, sorted(how.names))
    return cache.key((tree, settings, checked.spec.identity), set(_taken_from_now(base, checked)))


def _taken_from_now(base: BaseTree, checked: Checked) -> Iterator[str]:
    inputs, ignored = checked.spec.inputs, tuple(f"{path}/" for path in base.ignored)
    yield from (*inputs.installed, *checked.spec.argv[:1])
    yield from (f"{base.root}/{path}" for path in checked.snapshot if inputs.is_environment(path))
    for path in (*(f"{base.root}/{path}" for path in checked.snapshot), *checked.run.reads):
        if f"{path}/".startswith(ignored) or not is_within(path, base.top):
            yield path
