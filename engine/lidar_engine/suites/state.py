"""The state of all that a project's tests may read, to know when a run still holds."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

from lidar_engine.checking.project import Project
from lidar_engine.config import Config, TestSettings
from lidar_engine.core.stamps import CLOCK_SLACK, digest, last_written, stamp
from lidar_engine.source.tree import list_files
from lidar_engine.suites.detection import find_suites
from lidar_engine.suites.model import Suite

# These differ between one client's calls, and no test should rest on them.
_PASSING_VARIABLES = ("PWD", "OLDPWD", "SHLVL", "_", "LIDAR_HARNESS_CALLER")
_BUILD_FOLDERS = ("dist", "build", "out")
_MOST_BUILT = 20_000


@dataclass(frozen=True, slots=True)
class ProjectState:
    settings: TestSettings
    environ: Mapping[str, str]
    suites: Sequence[Suite]
    # Path -> stamp: of the project's files, and by absolute paths of what is installed or built.
    stamps: Mapping[str, int | None]
    # Of the project's files.
    digests: Mapping[str, str | None] = field(compare=False)
    taken_at: int = field(compare=False)

    @classmethod
    def of(cls, root: Path, config: Config, environ: Mapping[str, str], last: "ProjectState | None") -> Self:
        """It takes from the `last` one what still holds. It blocks."""
        began = time.time_ns()
        own = {path: stamp(f"{root}/{path}") for path in list_files(str(root))}
        lasting = {name: value for name, value in environ.items() if name not in _PASSING_VARIABLES}
        known = last._digests_holding(root, own) if last else {}
        digests = {path: known.get(path) or digest(f"{root}/{path}") for path in own}

        is_as_before = last and (last.settings, last.environ, last.digests) == (
            config.tests,
            lasting,
            digests,
        )
        if last and is_as_before and last._is_installed_as_before():
            suites = last.suites
        else:
            suites = find_suites(Project(root, set(own), config, environ))

        packages = ((root / path).parent for path in own if path.rpartition("/")[2] == "package.json")
        folders = (package / name for package in packages for name in _BUILD_FOLDERS)
        built = (f"{up}/{name}" for folder in folders for up, _, names in os.walk(folder) for name in names)
        unlisted = (path for path in built if os.path.relpath(path, root) not in own)
        others = [*(path for suite in suites for path in suite.installed), *islice(unlisted, _MOST_BUILT)]
        return cls(
            config.tests, lasting, suites, own | {path: stamp(path) for path in others}, digests, began
        )

    @property
    def files(self) -> list[str]:
        return list(self.digests)

    @property
    def installed(self) -> set[str]:
        return {path for suite in self.suites for path in suite.installed}

    def asks_the_same(self, other: "ProjectState") -> bool:
        return (self.settings, self.environ, self.suites) == (other.settings, other.environ, other.suites)

    def changes_in(self, later: "ProjectState") -> set[str]:
        return {path for path, _ in self.stamps.items() ^ later.stamps.items()}

    def has_same_content(self, later: "ProjectState", path: str) -> bool:
        return path in self.digests and self.digests[path] == later.digests.get(path)

    def _digests_holding(self, root: Path, stamps: Mapping[str, int | None]) -> dict[str, str | None]:
        """A file that was written as this state was taken may have changed again under the same stamp."""
        unchanged = (path for path in self.digests if stamps.get(path) == self.stamps[path])
        settled = self.taken_at - CLOCK_SLACK
        return {path: self.digests[path] for path in unchanged if last_written(root / path) < settled}

    def _is_installed_as_before(self) -> bool:
        has_problem = any(suite.command.problem for suite in self.suites)
        return not has_problem and all(stamp(path) == self.stamps[path] for path in self.installed)
