"""How far a run can be trusted, above all one that stopped early. Pure."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal, Self

from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within

# "waiting": it runs only before a finish, and is due.
State = Literal["ok", "partial", "running", "waiting", "failed", "not run"]
_STATES: dict[str, State] = {"complete": "ok", "partial": "partial", "failed": "failed"}


@dataclass(frozen=True, slots=True)
class Condition:
    """How far one checker's part of an answer can be trusted."""

    name: str
    state: State
    message: str = ""
    # A partial run that did not reach a file which was changed.
    misses_edits: bool = False
    # It runs only before a finish, so nobody waits for it after an edit.
    is_for_stop: bool = False

    @classmethod
    def after(cls, spec: Spec, run: Run, changed: Iterable[str] = ()) -> Self:
        state = "not run" if run.is_not_run else _STATES[run.outcome]
        if spec.origin.is_guess and state == "partial":
            return cls(spec.name, "ok")
        misses_edits = state == "partial" and bool(unreached(run, changed))
        return cls(spec.name, state, run.message, misses_edits, spec.when == "stop")

    @property
    def finished(self) -> bool:
        return self.state in ("ok", "partial", "not run") and not self.misses_edits

    @property
    def why_not_run(self) -> str:
        """Why the checker was not run, or why a part of a CI check was not; "" if it ran in full."""
        if self.state == "not run":
            return self.message
        if self.state == "ok" and self.is_for_stop and self.message:
            return f"in part, as {self.message}"
        return ""


def has_checker(conditions: Iterable[Condition]) -> bool:
    return any(condition.state != "not run" for condition in conditions)


def is_left_alone(spec: Spec, changed: Collection[str], *, was_broken: bool = False) -> bool:
    """Whether a broken checker's folder lies below the top and is unchanged.

    Unless it is known that it `was_broken` before, none of its other inputs may have changed either.
    """
    if not spec.folder or any(is_within(path, spec.folder) for path in changed):
        return False
    return was_broken or not spec.inputs.select(changed)


def unreached(run: Run, changed: Iterable[str]) -> list[str]:
    """Returns the changed files that a run did not reach. It vouches for a change only if there are none."""
    if run.outcome == "complete":
        return []
    return sorted(path for path in changed if not run.covers(path))


def may_hide_effects(
    run: Run, changed: Collection[str], *, per_file: bool, is_environment: Callable[[str], bool]
) -> bool:
    """Whether a partial run may have missed what a change broke, even in a file that did not change.

    This is stricter than `unreached`, for a verdict that no later run corrects. With `per_file`, a file's
    findings depend on that file and the settings alone.
    """
    if run.outcome != "partial":
        return False
    reaches_others = any(map(is_environment, changed)) if per_file else bool(changed)
    return reaches_others or bool(unreached(run, changed))
