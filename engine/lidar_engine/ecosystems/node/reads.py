"""Cuts all that a Node tool looked at down to the few paths that are worth a stat with each question."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lidar_engine.checking.checker import Setup
from lidar_engine.core.model import Snapshot
from lidar_engine.core.paths import is_within

# A package manager's work shows in `Inputs.installed`. These catch a package edited by hand or by a
# generator, whose first files read are its manifest and entry points.
_FILES_PER_INSTALLED_PACKAGE = 8
_MODULES = "/node_modules/"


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
        self._asked: object = None
        self._paths: frozenset[str] = frozenset()
        self._missing: list[str] = []

    def beyond_inputs(self, accessed: Sequence[AccessedPaths], snapshot: Snapshot) -> frozenset[str]:
        if self._asked != (accessed, snapshot.keys()) or any(map(os.path.exists, self._missing)):
            paths = self._select(accessed, {self._prefix + path for path in snapshot})
            self._asked = accessed, set(snapshot)
            self._paths = frozenset(
                path for path in paths if not any(is_within(path, up) for up in self._skipped)
            )
            self._missing = [path for path in self._paths if not os.path.exists(path)]
        return self._paths

    def _select(self, accessed: Sequence[AccessedPaths], inputs: set[str]) -> Iterator[str]:
        watched = {self._prefix[:-1]}
        for path in inputs:
            while (path := os.path.dirname(path)) not in watched:
                watched.add(path)

        def is_declared(path: str) -> bool:
            """Whether a file made there would be an input."""
            return os.path.dirname(path) in watched and self._inputs.includes(path.removeprefix(self._prefix))

        taken: Counter[str] = Counter()
        for path in dict.fromkeys(path for each in accessed for path in each.files if path not in inputs):
            package = _installed_package(path)
            taken[package] += 1
            if taken[package] <= _FILES_PER_INSTALLED_PACKAGE if package else not is_declared(path):
                yield path
        yield from {folder for each in accessed for folder in each.folders} - watched
        missing = {_first_missing(path) for each in accessed for path in each.missing}
        for path in missing:
            parent, name = os.path.split(path)
            if name == "node_modules":
                # Resolution tries one in every folder, but installs make them only beside a manifest.
                if os.path.exists(f"{parent}/package.json") and _MODULES not in path:
                    yield path
            elif os.path.basename(parent).startswith("@") and _installed_package(path) == path:
                yield parent
            elif package := _installed_package(path):
                # Each import of a package is first tried as a lone file, which no install makes.
                is_lone_script = package.endswith(".js") and package.removesuffix(".js") in missing
                if not is_lone_script and not package.endswith((".ts", ".tsx", ".jsx")):
                    yield path if os.path.islink(package) else package
            elif not is_declared(path) or not os.path.splitext(path)[1]:
                yield path


def _installed_package(path: str) -> str:
    """The folder of the package in node_modules that holds the path; "" if there is none."""
    above, found, inside = path.rpartition(_MODULES)
    return above + found + "/".join(inside.split("/")[: 1 + inside.startswith("@")]) if found else ""


def _first_missing(path: str) -> str:
    while not os.path.exists(parent := os.path.dirname(path)) and parent != path:
        path = parent
    return path
