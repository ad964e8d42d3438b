"""The files in a command's targets, for a tool that would walk into dependencies and ignored folders."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence

from lidar_engine.checking.checker import Setup
from lidar_engine.core.paths import is_within
from lidar_engine.git.ignored import ignored_among


def files_in(
    setup: Setup, inputs: Iterable[str], targets: Sequence[str], is_wanted: Callable[[str, str], bool]
) -> list[str]:
    """As seen from where the tool runs. A target that is no folder stays as it is. It blocks.

    `is_wanted` is given a file and its target, as the project names them.
    """
    named = [target for target in targets if not os.path.isdir(setup.cwd / target)]
    folders = [setup.relative(target).removesuffix(".") for target in targets if target not in named]
    found = {path for path in inputs for top in folders if is_within(path, top) and is_wanted(path, top)}
    kept = sorted(found - ignored_among(str(setup.root), found))
    seen_from_there = (posixpath.relpath(f"/{path}", f"/{setup.spec.folder}") for path in kept)
    return list(dict.fromkeys([*named, *(f"./{p}" if p.startswith("-") else p for p in seen_from_there)]))
