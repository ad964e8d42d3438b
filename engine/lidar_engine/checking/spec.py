"""What planning finds: one checker of one project, and what its result depends on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from lidar_engine.core import globs

if TYPE_CHECKING:
    from lidar_engine.checking.checker import Checker, Setup

DEFAULT_TIMEOUT = 600.0


@dataclass(frozen=True, slots=True)
class Inputs:
    """What a result depends on. Globs are relative to the project, and see git-ignored files too."""

    sources: tuple[str, ...] = ()
    # Manifests, lock files and the tool's config. Wins over `sources`.
    environment: tuple[str, ...] = ()
    # Never inputs, whatever else matches.
    ignore: tuple[str, ...] = ()
    # Absolute paths that are not watched but looked at with each question, as environment:
    # the tool itself, `node_modules`, `site-packages`. A folder or missing path stands for its listing.
    installed: tuple[str, ...] = ()

    def includes(self, path: str) -> bool:
        return bool(globs.matcher(self.sources + self.environment)(path)) and not self._ignores(path)

    def select(self, paths: Iterable[str]) -> list[str]:
        wanted = filter(globs.matcher(self.sources + self.environment), paths)
        return [path for path in wanted if not self._ignores(path)] if self.ignore else list(wanted)

    def is_environment(self, path: str) -> bool:
        return bool(globs.matcher(self.environment)(path))

    def _ignores(self, path: str) -> bool:
        return bool(globs.matcher(self.ignore)(path))


@dataclass(frozen=True, slots=True)
class Spec:
    """One checker of one project. Equal specs share one warm checker, whichever client asks."""

    # `tool`, or `tool:folder` in a monorepo. Sessions keep their baselines under it.
    name: str
    tool: str
    # The folder that it runs in, relative to the project; "" for the project itself.
    folder: str
    # "lint" findings are what the review calls style.
    kind: Literal["types", "lint"]
    # The command that a person would type for the same errors.
    label: str
    inputs: Inputs
    open: "Callable[[Setup], Checker]"
    # The absolute path of the program, then its arguments.
    argv: tuple[str, ...] = ()
    # Anything more that the tool's module wants to hand to its checker.
    options: tuple[tuple[str, str], ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    # If set, the checker can't run: this says why, with the command that installs it.
    problem: str = ""
    # For `doctor`: why it was detected, and the command that prints its version.
    reason: str = field(default="", compare=False)
    version_argv: tuple[str, ...] = field(default=(), compare=False)

    @property
    def identity(self) -> str:
        """All that decides what it runs, as text that is the same in every process."""
        return ascii((self.name, self.argv, self.options, self.env))

    def option(self, key: str, default: str = "") -> str:
        return dict(self.options).get(key, default)


def checker_name(tool: str, folder: str) -> str:
    return f"{tool}:{folder}" if folder else tool
