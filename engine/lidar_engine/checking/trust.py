"""How far a run can be trusted, above all one that stopped early. Pure."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal, Self

from lidar_engine.core.model import Run

State = Literal["ok", "partial", "running", "failed"]
_STATES: dict[str, State] = {"complete": "ok", "partial": "partial", "failed": "failed"}


@dataclass(frozen=True, slots=True)
class Condition:
    """How far one checker's part of an answer can be trusted."""

    name: str
    state: State
    message: str = ""
    # A partial run that did not reach a file which was changed.
    misses_edits: bool = False

    @classmethod
    def after(cls, name: str, run: Run, changed: Iterable[str] = ()) -> Self:
        return cls(name, _STATES[run.outcome], run.message, bool(unreached(run, changed)))

    @property
    def finished(self) -> bool:
        return self.state in ("ok", "partial") and not self.misses_edits


def unreached(run: Run, changed: Iterable[str]) -> list[str]:
    """A run that stopped early vouches for a change only if this is empty."""
    return [] if run.outcome == "complete" else sorted(path for path in changed if not run.covers(path))


def may_hide_effects(
    run: Run, changed: Collection[str], *, per_file: bool, is_environment: Callable[[str], bool]
) -> bool:
    """Stricter, for a verdict that no later run corrects: a change may also break a file out of reach.

    `per_file`: a file's findings depend on that file and the settings alone.
    """
    reaches_others = any(map(is_environment, changed)) if per_file else bool(changed)
    return run.outcome == "partial" and (reaches_others or bool(unreached(run, changed)))
