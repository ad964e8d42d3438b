"""The state of all that a project's tests may read, to know when a run still holds."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from lidar_engine.checking.project import Project
from lidar_engine.config import Config, TestSettings
from lidar_engine.core.stamps import stamp
from lidar_engine.source.tree import list_files
from lidar_engine.suites.detection import find_suites
from lidar_engine.suites.model import Suite

# These differ between one client's calls, and no test should rest on them.
_PASSING_VARIABLES = ("PWD", "OLDPWD", "SHLVL", "_", "LIDAR_HARNESS_CALLER")
_MOST_BUILT = 20_000


@dataclass(frozen=True, slots=True)
class State:
    settings: TestSettings
    environ: Mapping[str, str]
    suites: Sequence[Suite]
    # Path -> stamp: of the project's files, and by absolute paths of what is installed or built.
    stamps: Mapping[str, int | None]

    @classmethod
    def of(cls, root: Path, config: Config, environ: Mapping[str, str]) -> Self:
        """It blocks."""
        stamps = {path: stamp(f"{root}/{path}") for path in list_files(str(root))}
        suites = find_suites(Project(root, set(stamps), config, environ))
        packages = (root / path for path in stamps if path.rpartition("/")[2] == "package.json")
        built = (
            f"{up}/{name}"
            for each in packages
            for up, _, names in os.walk(each.with_name("dist"))
            for name in names
        )
        others = [*(path for suite in suites for path in suite.installed), *islice(built, _MOST_BUILT)]
        lasting = {name: value for name, value in environ.items() if name not in _PASSING_VARIABLES}
        return cls(config.tests, lasting, suites, stamps | {path: stamp(path) for path in others})

    @property
    def files(self) -> list[str]:
        return [path for path in self.stamps if not path.startswith("/")]

    def asks_the_same(self, other: "State") -> bool:
        return (self.settings, self.environ, self.suites) == (other.settings, other.environ, other.suites)

    def changes_in(self, later: "State", ignored: Collection[str] = ()) -> set[str]:
        return {path for path, _ in self.stamps.items() ^ later.stamps.items() if path not in ignored}
