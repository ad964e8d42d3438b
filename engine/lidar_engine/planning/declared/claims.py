"""How much of a tool's work one command does, so that a second command runs only for the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.project import Project
from lidar_engine.core.paths import is_within
from lidar_engine.tools import registry

_RULE_FLAGS = ("--select", "--enable-only")
_PACKAGE_FLAGS = ("-p", "--package", "-m", "--module", "--project")


@dataclass(frozen=True, slots=True)
class Claim:
    # Which of the project's files has the command, counted in the order of reading.
    source: int
    # "" is everything. None stands for a path outside the project.
    paths: tuple[str | None, ...] = ("",)
    arguments: Arguments = Arguments()  # noqa: RUF009

    def meets(self, other: "Claim") -> bool:
        """Whether both could report one error. Two files may name one package in different ways."""
        apart = (*_RULE_FLAGS, *(_PACKAGE_FLAGS if self.source == other.source else ()))
        return self.arguments.values(*apart) == other.arguments.values(*apart) and any(
            is_within(one, two) or is_within(two, one) for one in self._inside for two in other._inside
        )

    def includes(self, other: "Claim") -> bool:
        is_wider = all(any(is_within(path, mine) for mine in self._inside) for path in other._inside)
        return is_wider and set(self.arguments.options) == set(other.arguments.options)

    def beyond(self, other: "Claim") -> str:
        """A word for what sets it apart."""
        flags = [
            flag for flag, value in self.arguments.options if (flag, value) not in other.arguments.options
        ]
        words = (*flags, *(path for path in self._inside if path not in other.paths))
        return re.sub(r"\W+", "-", next(iter(words), "")).strip("-") or "again"

    @property
    def _inside(self) -> list[str]:
        return [path for path in self.paths if path is not None]


def claim_of(project: Project, source: int, folder: str, words: Sequence[str]) -> Claim:
    paths = tuple(project.locate(folder, target) for target in targets(words))
    return Claim(source, paths or ("",), _sifted(words).without("--force-exclude"))


def targets(words: Sequence[str]) -> list[str]:
    """Of a glob or a package pattern, the folder that it starts in."""
    found = () if words[0] in ("cargo", "go") else _sifted(words).targets
    return [re.sub(r"[^/]*(?:[*?{\[]|\.\.\.).*", "", target) for target in found]


def _sifted(words: Sequence[str]) -> Arguments:
    # What follows `--` in a cargo command is for the compiler.
    own = words[: words.index("--")] if words[0] == "cargo" and "--" in words else words
    return registry.BY_PROGRAM[words[0]].flags.sift(own[1:]) or Arguments()
