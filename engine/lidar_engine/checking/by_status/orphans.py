"""Build output whose source has gone. Few builds remove it, and CI's fresh checkout would not have it."""

import os
import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

from lidar_engine.core.paths import is_within


def remove_orphans(root: Path, outputs: Iterable[str], sources: Collection[str]) -> None:
    """Removes each file that no source of its package is named like. The build makes anew those it needs.

    `root` lies in a mirror, so no link is followed. Blocks.
    """
    for output in outputs:
        package = posixpath.dirname(output)
        stems = {_stem(posixpath.basename(path)) for path in sources if is_within(path, package)}
        if os.path.realpath(root / output) != str(root / output):
            continue
        for folder, _, names in os.walk(root / output):
            for name in names:
                if _stem(name) not in stems:
                    os.unlink(os.path.join(folder, name))


def _stem(name: str) -> str:
    return name.partition(".")[0]
