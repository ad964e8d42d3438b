"""Results on an earlier tree, kept by content, so that all worktrees of a repository share them.

A `Shelf` finds a run by the files that it read. These are found by a commit, before there is any mirror
to read, and so they also hold the text in which each error stood.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from lidar_engine import __version__
from lidar_engine.checking.stored.places import Places
from lidar_engine.compare.scan import Checked
from lidar_engine.core.model import Diagnostic, Run, Sighting
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.storage import keep_newest, write_atomically
from lidar_engine.git.history import repository_cache

_RESULTS_KEPT = 512
# Stands for the work tree's path, in JSON and in keys.
_TOP = "\\u0000top"


@dataclass(frozen=True, slots=True)
class BaseResult:
    """One checker's result on the base, with paths as the project has them."""

    name: str
    tool: str
    run: Run  # without diagnostics
    sightings: tuple[Sighting, ...]

    @classmethod
    def of(cls, checked: Checked) -> Self:
        return cls(
            checked.spec.name, checked.spec.tool, replace(checked.run, diagnostics=()), checked.sightings
        )


class ResultCache:
    """It blocks. A result that is missing or damaged is none, and one that can't be saved is not kept."""

    def __init__(self, top: Path, fallback: Path) -> None:
        self._top, self._top_in_json = top, json.dumps(str(top))[1:-1]
        self._content = cache(Places(str(top)).content)
        try:
            self._folder = Path(make_private(str(repository_cache(str(top)) / "results")))
        except OSError:  # a sandbox
            self._folder = Path(make_private(str(fallback)))

    def key(self, facts: object, paths: Iterable[str]) -> str:
        """Of the facts, and of what lies at these absolute paths."""
        every = (__version__, facts, [(path, self._content(path)) for path in sorted(paths)])
        return digest_of(ascii(every).replace(ascii(str(self._top))[1:-1], _TOP).encode())

    def load(self, key: str) -> list[BaseResult] | None:
        try:
            stored = json.loads((self._folder / key).read_text().replace(_TOP, self._top_in_json))
            (self._folder / key).touch()
            return [_restored(entry, stored["texts"]) for entry in stored["checkers"]]
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def save(self, key: str, results: Sequence[BaseResult]) -> None:
        texts = {each.diagnostic.file: each.text for result in results for each in result.sightings}
        checkers = [
            {
                "name": result.name,
                "tool": result.tool,
                "outcome": result.run.outcome,
                "message": result.run.message,
                "unreached": sorted(result.run.unreached),
                "reached": sorted(result.run.reached),
                "errors": [astuple(each.diagnostic) for each in result.sightings],
            }
            for result in results
        ]
        text = json.dumps({"texts": texts, "checkers": checkers}).replace(self._top_in_json, _TOP)
        with suppress(OSError):
            write_atomically(self._folder / key, text.encode())
            keep_newest(self._folder, _RESULTS_KEPT)


def _restored(entry: Mapping[str, Any], texts: Mapping[str, str]) -> BaseResult:
    unreached, reached = frozenset(entry["unreached"]), frozenset(entry["reached"])
    run = Run(entry["outcome"], (), entry["message"], unreached, reached)
    found = (Diagnostic(*fields) for fields in entry["errors"])
    return BaseResult(entry["name"], entry["tool"], run, tuple(Sighting(d, texts[d.file]) for d in found))
