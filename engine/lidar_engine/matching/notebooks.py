"""A notebook's errors are placed by cell. For matching, its code cells make one Python file."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from lidar_engine.core.model import Sighting

_CELL = re.compile(r" \(cell (\d{1,9})\)$")


def as_scripts(sightings: Sequence[Sighting]) -> Sequence[Sighting]:
    if not any(each.diagnostic.file.endswith(".ipynb") for each in sightings):
        return sightings
    return [_in_script(each) if each.diagnostic.file.endswith(".ipynb") else each for each in sightings]


def script_texts(texts: Mapping[str, str]) -> Mapping[str, str]:
    return dict(
        (f"{path}.py", _script(text)[0]) if path.endswith(".ipynb") else (path, text)
        for path, text in texts.items()
    )


def _in_script(sighting: Sighting) -> Sighting:
    found, (script, starts) = sighting.diagnostic, _script(sighting.text)
    cell = _CELL.search(found.message)
    line = found.line + (starts.get(int(cell[1]), 0) if cell else 0)
    moved = replace(found, file=f"{found.file}.py", line=line, message=_CELL.sub("", found.message))
    return Sighting(moved, script)


@lru_cache(maxsize=64)
def _script(notebook: str) -> tuple[str, dict[int, int]]:
    """The code, and for each code cell's number how many lines come before it."""
    lines: list[str] = []
    starts = {}
    try:
        for number, cell in enumerate(json.loads(notebook)["cells"], 1):
            if cell["cell_type"] == "code":
                starts[number] = len(lines)
                lines += "".join(cell["source"]).split("\n")
    except (ValueError, LookupError, TypeError, RecursionError):
        return notebook, {}
    return "\n".join(lines), starts
