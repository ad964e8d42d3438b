"""The errors of several sessions as one list. Pure."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from lidar_engine.core.model import Diagnostic
from lidar_engine.delta.early import Preview
from lidar_engine.delta.session import Session, Tracked
from lidar_engine.delta.telling import reopen

# Sessions that have taken in the same run hold the same diagnostics. The number tells twins apart.
Key = tuple[str, Diagnostic, int]


@dataclass(slots=True)
class Listed:
    id: str
    error: Tracked
    agents: list[str] = field(default_factory=list)

    @classmethod
    def own(cls, error: Tracked) -> Self:
        """An error of the dashboard's own session, whose number is its id."""
        return cls(str(error.id), error)

    @property
    def is_own(self) -> bool:
        return self.id == str(self.error.id)


def keyed(errors: Iterable[Tracked]) -> Iterator[tuple[Key, Tracked]]:
    seen: Counter[tuple[str, Diagnostic]] = Counter()
    for error in errors:
        seen[same := (error.checker, error.diagnostic)] += 1
        yield (*same, seen[same]), error


def with_open_errors_of(own: Session, others: Iterable[Session]) -> Session:
    """What is open for an agent is open on the dashboard, as if that had been watching all along."""
    for other in others:
        theirs = dict(keyed(error for error in other.beyond_baseline() if error.standing == "open"))
        if not theirs.keys() <= dict(keyed(own.beyond_baseline())).keys():
            errors = keyed(sorted(own.errors(), key=lambda error: error.standing == "baseline"))
            own = reopen(own, ((e, theirs[k]) for k, e in errors if e.standing == "baseline" and k in theirs))
    return own


def beyond_baselines(own: Session, agents: Mapping[str, Session]) -> list[Listed]:
    """With the errors that only an agent's checkers find: it may have other `commands`, or other tools."""
    listed = {key: Listed.own(error) for key, error in keyed(own.beyond_baseline())}
    for label, session in agents.items():
        # Such an error has no lasting number, as the dashboard looks ahead of the agent's session.
        alike: Counter[str] = Counter()
        for key, error in keyed(session.beyond_baseline()):
            if key not in listed:
                found = error.diagnostic
                alike[name := f"{error.checker} {found.file} {found.code} {hash(found.message)}"] += 1
                listed[key] = Listed(f"{name} {alike[name]}", error)
            listed[key].agents.append(label)
    return list(listed.values())


def early_errors(preview: Preview) -> list[Listed]:
    return [Listed(f"early {early.error.id}", early.error) for early in preview.errors]


def gone_from_agents(before: list[Listed], now: list[Listed], agents: Mapping[str, Session]) -> list[Listed]:
    """Of the errors that only agents had, those that are fixed: not forgiven, nor left behind."""
    ids = {each.id for each in now}
    gone = [each for each in before if not each.is_own and each.id not in ids]
    errors = (error for session in agents.values() for error in session.errors()) if gone else ()
    standing = {(error.checker, error.diagnostic) for error in errors}
    return [
        each
        for each in gone
        if agents.keys() & each.agents and (each.error.checker, each.error.diagnostic) not in standing
    ]
