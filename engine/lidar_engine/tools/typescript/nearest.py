"""Plans a first run as if the files had been edited from those of the nearest checked tree."""

import os

from lidar_engine.checking.checker import NearestResult
from lidar_engine.tools.typescript.change import ProgramChange
from lidar_engine.tools.typescript.plan import RecheckPlan
from lidar_engine.tools.typescript.program import Program, SourceText


def plan_from(nearest: NearestResult, now: Program, root: str) -> RecheckPlan | None:
    """Returns None unless the other tree differs only by edits that leave all imports alone."""
    # tsc may know a file by another name, through a link.
    if any(os.path.realpath(path) != path for path in now.structure.own):
        return None
    old_sources = {}
    for name, content in nearest.contents.items():
        if (source := SourceText.of(content, None, now.hash_of)) is None:
            return None
        if (path := f"{root}/{name}") in now.versions:
            old_sources[path] = source
    before = now.with_sources(old_sources)
    change = ProgramChange.read(before, old_sources)
    change.compare()
    # The survey shows only what the present texts import.
    if not change.keeps_structure or not all(change.edits.values()):
        return None
    return RecheckPlan.without_survey(change)
