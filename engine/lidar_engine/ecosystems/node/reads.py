"""Of all that a Node tool looked at, the paths that its declared inputs do not cover."""

import os
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Snapshot
from lidar_engine.core.paths import is_within


@dataclass(slots=True)
class AccessedPaths:
    """Absolute paths."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


class Reads:
    def __init__(self, setup: Setup, unchanging: str) -> None:
        """Files under `unchanging` are the tool's own, and change only with its version."""
        self._inputs = setup.spec.inputs
        self._prefix = f"{setup.root}/"
        self._skipped = [folder for folder in (unchanging, str(setup.cache.parent)) if folder]
        self._accessed: Sequence[AccessedPaths] | None = None
        self._declared: Set[str] = frozenset()
        self._paths: frozenset[str] = frozenset()

    def beyond_inputs(
        self, accessed: Sequence[AccessedPaths], snapshot: Snapshot, changed: Set[str] | None
    ) -> frozenset[str]:
        """`changed` is as a job has it, so that mere edits to the inputs cost nothing."""
        only_edits = changed is not None and all(
            path in snapshot and path in self._declared for path in changed
        )
        if not only_edits or accessed != self._accessed:
            self._accessed, self._declared = accessed, frozenset(snapshot)
            paths = self._select(accessed, {self._prefix + path for path in snapshot})
            self._paths = frozenset(
                path for path in paths if not any(is_within(path, up) for up in self._skipped)
            )
        return self._paths

    def _select(self, accessed: Sequence[AccessedPaths], inputs: set[str]) -> Iterator[str]:
        watched = {self._prefix[:-1]}
        for path in inputs:
            while (path := os.path.dirname(path)) not in watched:
                watched.add(path)

        def is_declared(path: str) -> bool:
            """Whether a file made there would be an input."""
            return os.path.dirname(path) in watched and self._inputs.includes(path.removeprefix(self._prefix))

        files = {path for each in accessed for path in each.files} - inputs
        yield from (path for path in files if not is_declared(path))
        yield from {folder for each in accessed for folder in each.folders} - watched
        for path in {_first_missing(path) for each in accessed for path in each.missing}:
            if not is_declared(path) or not os.path.splitext(path)[1]:
                yield path


def _first_missing(path: str) -> str:
    while not os.path.exists(parent := os.path.dirname(path)) and parent != path:
        path = parent
    return path
