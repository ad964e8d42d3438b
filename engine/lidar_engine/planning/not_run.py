"""Checks that the project calls for and that we don't run. They are named, and fail nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lidar_engine.checking.spec import Spec
from lidar_engine.core.notices import CheckNotRun, MoreNotRun, Notice

NEEDS_CI = "they need a service, an environment or a runner that only CI sets up"
TESTS_ARE_OFF = "they are off; `enabled = true` under [tests] in lidar-harness.toml turns them on"
_EXPLAINED = 3


@dataclass(frozen=True, slots=True)
class NotRun:
    # The name that it would have as a checker, and that the config knows it by.
    name: str
    # The project's own command, and what calls for it, as in "the `lint` target in Makefile".
    command: str
    origin: str
    # Why it is not run, and what would let it run.
    advice: str

    @classmethod
    def of(cls, spec: Spec, advice: str) -> Self:
        return cls(spec.name, spec.label, spec.origin.reason or "detected", advice)


def notices(checks: Sequence[NotRun]) -> list[Notice]:
    """Returns a few notices, however many checks there are."""
    by_cause: dict[tuple[str, str], NotRun] = {}
    for check in checks:
        by_cause.setdefault((check.name.partition("#")[0], check.advice), check)
    explained = list(by_cause.values())[:_EXPLAINED]
    found: list[Notice] = [CheckNotRun(each.name, each.origin, each.advice) for each in explained]
    if rest := [check for check in checks if check not in explained]:
        found.append(MoreNotRun(tuple(check.name for check in rest)))
    return found
