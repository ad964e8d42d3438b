"""How much of a tool's work one command does, so that a second command runs only for the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.project import Project
from lidar_engine.core.paths import are_nested, is_within
from lidar_engine.tools import registry

_NARROWING_FLAGS = ("--select", "--enable-only", "-p", "--package", "-m", "--module", "--project")


@dataclass(frozen=True, slots=True)
class Workload:
    # "" is everything. None stands for a path outside the project.
    paths: tuple[str | None, ...] = ("",)
    arguments: Arguments = Arguments()  # noqa: RUF009

    def meets(self, other: "Workload") -> bool:
        """Whether both commands could report the same error."""
        is_alike = self.arguments.values(*_NARROWING_FLAGS) == other.arguments.values(*_NARROWING_FLAGS)
        return is_alike and any(map(self.meets_folder, other._inside))

    def meets_folder(self, folder: str) -> bool:
        return any(are_nested(folder, path) for path in self._inside)

    def includes(self, other: "Workload") -> bool:
        """Whether this command checks all that the other does, with the same flags."""
        for path in other._inside:
            if not any(is_within(path, mine) for mine in self._inside):
                return False
        return set(self.arguments.options) == set(other.arguments.options)

    @property
    def _inside(self) -> list[str]:
        return [path for path in self.paths if path is not None]


def workload_of(project: Project, folder: str, words: Sequence[str]) -> Workload:
    paths = tuple(project.locate(folder, target) for target in targets(words))
    return Workload(paths or (folder,), _sifted(words).without("--force-exclude"))


def targets(words: Sequence[str]) -> list[str]:
    """Returns a command's targets. For a glob or a package pattern, that is the folder where it starts."""
    if words[0] in ("cargo", "go"):
        return []
    return [re.sub(r"(?<![^/])[^/]*(?:[*?{\[]|\.\.\.).*", "", target) for target in _sifted(words).targets]


def _sifted(words: Sequence[str]) -> Arguments:
    if words[0] == "cargo" and "--" in words:
        words = words[: words.index("--")]  # the rest is for the compiler
    return registry.BY_PROGRAM[words[0]].flags.sift(words[1:]) or Arguments()
