"""Which of the errors that stand now are errors that stood before."""

from collections.abc import Mapping, Sequence

from lidar_engine.model import Sighting


def match(old: Sequence[Sighting], new: Sequence[Sighting], texts: Mapping[str, str]) -> dict[int, int]:
    """Pairs one checker's errors one to one: index in `new` -> index in `old`. What is left is new.

    Callers pass only the files whose text or errors changed. `texts` has the present text of each file
    of `old` that still exists. Sightings of one file in `old` may come from several versions of it.
    """
    unused = {sighting: index for index, sighting in enumerate(old)}
    return {index: unused.pop(sighting) for index, sighting in enumerate(new) if sighting in unused}
