"""Finds out whether a script's step writes, by running it in a copy, where nobody else does."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from lidar_engine.checking.spec import Spec
from lidar_engine.core.errors import UserError
from lidar_engine.git.command import git, split_paths
from lidar_engine.git.history import mark
from lidar_engine.planning.writing_steps import record_writes
from lidar_engine.since.base import BaseTree, Checking, check_copy
from lidar_engine.since.saved import save_tree


async def leave_out_if_it_writes(
    root: Path, step: Spec, suspects: Sequence[str], files: Collection[str], how: Checking
) -> bool | None:
    """`suspects` changed while it ran. None if none of them is tracked, or if no copy can be had."""
    try:
        head = (await mark(str(root))).head
        tracked = set(split_paths(await git(root, "ls-tree", "-r", "-z", "--name-only", head or "HEAD")))
        if tracked.isdisjoint(suspects):
            return None
        contents = how.caches / "saved"
        base = await BaseTree.of(
            root, await save_tree(str(root), head, files, contents, time.time_ns()), (), contents
        )
        # The copy has the suspects as they were committed: what was deleted can't be deleted again.
        undone = {root / path for path in suspects}
        before = {path: was for path, was in base.saved.files.items() if base.top / path not in undone}
        base = replace(base, saved=replace(base.saved, files=before))
        found = await check_copy(
            base, lambda spec: (spec.folder, spec.label) == (step.folder, step.label), how
        )
        if written := sorted(tracked.intersection(path for each in found for path in each.wrote)):
            record_writes(root, step.step_key, written)
    except (UserError, OSError):
        return None
    return bool(written)
