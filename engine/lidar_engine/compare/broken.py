"""Checkers that are broken in folders which a change has left alone. They hold nothing back."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lidar_engine.checking.spec import Spec
from lidar_engine.checking.trust import Condition, is_left_alone
from lidar_engine.git.command import GitError
from lidar_engine.git.history import files_between, uncommitted_files

_SITE = re.compile(r"(?:^|/)(?:docs?|documentation|(?:web)?site|www)(?:/|$)")


async def without_broken_ones(
    root: Path, conditions: Mapping[Spec, Condition], since: str | None
) -> Mapping[Spec, Condition]:
    """The conditions, with each such checker as not run.

    With no commit to compare with, all of the code is in question. Then only a documentation site is excused.
    """
    broken = [spec for spec, condition in conditions.items() if condition.state == "failed"]
    candidates = [spec for spec in broken if spec.folder and (since or _SITE.search(spec.folder))]
    if not candidates or len(broken) == len(conditions):
        return conditions
    try:
        changed = await uncommitted_files(str(root)) | await files_between(str(root), since or "HEAD", "HEAD")
    except GitError:
        return conditions
    excused = [spec for spec in candidates if is_left_alone(spec, changed)]
    return {**conditions, **{spec: replace(conditions[spec], state="not run") for spec in excused}}
