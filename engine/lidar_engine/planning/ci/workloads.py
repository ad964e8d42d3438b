"""How much of a tool's work one command does, so that a second command runs only for the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.project import Project
from lidar_engine.core.paths import is_within
from lidar_engine.tools import registry

_NARROWING_FLAGS = ("--select", "--enable-only", "-p", "--package", "-m", "--module", "--project")


@dataclass(frozen=True, slots=True)
class Workload:
    # "" is everything. None stands for a path outside the project.
    paths: tuple[str | None, ...] = ("",)
    arguments: Arguments = Arguments()  # noqa: RUF009

    def meets(self, other: "Workload") -> bool:
        """Whether both could report one error."""
        is_alike = self.arguments.values(*_NARROWING_FLAGS) == other.arguments.values(*_NARROWING_FLAGS)
        return is_alike and any(map(self.meets_folder, other._inside))

    def meets_folder(self, folder: str) -> bool:
        return any(is_within(folder, path) or is_within(path, folder) for path in self._inside)

    def includes(self, other: "Workload") -> bool:
        is_wider = all(any(is_within(path, mine) for mine in self._inside) for path in other._inside)
        return is_wider and set(self.arguments.options) == set(other.arguments.options)

    @property
    def _inside(self) -> list[str]:
        return [path for path in self.paths if path is not None]


def workload_of(project: Project, folder: str, words: Sequence[str]) -> Workload:
    paths = tuple(project.locate(folder, target) for target in targets(words))
    return Workload(paths or (folder,), _sifted(words).without("--force-exclude"))


def targets(words: Sequence[str]) -> list[str]:
    """Of a glob or a package pattern, the folder that it starts in."""
    found = () if words[0] in ("cargo", "go") else _sifted(words).targets
    return [re.sub(r"(?<![^/])[^/]*(?:[*?{\[]|\.\.\.).*", "", target) for target in found]


def _sifted(words: Sequence[str]) -> Arguments:
    # What follows `--` in a cargo command is for the compiler.
    own = words[: words.index("--")] if words[0] == "cargo" and "--" in words else words
    return registry.BY_PROGRAM[words[0]].flags.sift(own[1:]) or Arguments()
