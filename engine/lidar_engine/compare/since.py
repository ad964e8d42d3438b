"""The errors that the work tree has and a commit did not."""

import os
from collections.abc import Sequence
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.compare.comparison import Comparison, compare
from lidar_engine.compare.dependencies import dependency_lists
from lidar_engine.compare.earlier import Checking, errors_of
from lidar_engine.compare.results import BaseResult
from lidar_engine.compare.scan import Checked
from lidar_engine.compare.unchecked import name_unchecked
from lidar_engine.config import Config
from lidar_engine.core.model import SavedTree
from lidar_engine.core.notices import DependenciesChanged, OutputWithheld
from lidar_engine.git.history import files_between, uncommitted_files
from lidar_engine.tree.earlier import EarlierTree


async def errors_since(
    root: Path, commit: str, now: Sequence[Checked], config: Config, caches: Path
) -> Comparison:
    """`now` is a scan of `root`. No other process may be using `caches`."""
    changed = await files_between(str(root), commit, "HEAD") | await uncommitted_files(str(root))
    before: dict[str, BaseResult] = {}
    withheld: Sequence[Path] = ()
    # A tool that finds nothing now has nothing to excuse, and need not run on the earlier tree.
    if tools := {checked.spec.tool for checked in now if checked.sightings}:
        tree = await EarlierTree.of(root, SavedTree(commit), changed)
        how = Checking(config, caches, os.environ, [checked.spec.name for checked in now])
        due = [each for each in now if (each.sightings if each.spec.is_ci else each.spec.tool in tools)]
        found = await errors_of(tree, due, how)
        before = {each.name: each for results in found.values() for each in results}
        withheld = tree.withheld

    result = await run_sync(compare, list(before.values()), now, root, changed)
    if now:
        result.notes[:0] = await run_sync(name_unchecked, root, changed, now, config)
    if withheld and any(checked.sightings for checked in result.checked):
        result.notes.append(OutputWithheld(tuple(str(folder.relative_to(root)) for folder in withheld)))
    if result.older and (lists := dependency_lists(changed)):
        result.notes.append(DependenciesChanged(lists[0]))
    return result
