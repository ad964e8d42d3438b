"""The files in a command's targets, for a tool that would walk into dependencies and ignored folders."""

import os
from collections.abc import Callable, Iterable, Sequence

from lidar_engine.checking.checker import Setup
from lidar_engine.core.paths import as_argument, is_within, relative_to
from lidar_engine.git.ignored import ignored_among


def files_in(
    setup: Setup, inputs: Iterable[str], targets: Sequence[str], is_wanted: Callable[[str, str], bool]
) -> list[str]:
    """Returns the targets' files, as seen from where the tool runs. Blocks.

    A target that is no folder stays as it is. `is_wanted` is given a file and its target, as the project
    names them.
    """
    arguments = []
    folders = []
    for target in targets:
        if os.path.isdir(setup.cwd / target):
            folders.append(setup.relative(target).removesuffix("."))
        else:
            arguments.append(target)

    found = set()
    for path in inputs:
        for folder in folders:
            if is_within(path, folder) and is_wanted(path, folder):
                found.add(path)
    for path in sorted(found - ignored_among(str(setup.root), found)):
        arguments.append(as_argument(relative_to(path, setup.spec.folder)))
    return list(dict.fromkeys(arguments))
