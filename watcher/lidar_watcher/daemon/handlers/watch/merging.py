"""The errors of several sessions as one list. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from lidar_engine.core.model import Diagnostic
from lidar_engine.delta.early import Preview
from lidar_engine.delta.session import Session
from lidar_engine.delta.telling import reopen
from lidar_engine.delta.tracks import Tracked, ids_of

# Sessions that have taken in the same run hold the same diagnostics. The number tells twins apart.
Key = tuple[str, Diagnostic, int]


@dataclass(slots=True)
class Listed:
    """An error on the dashboard, with the labels of the agents for whom it is open."""

    id: str
    error: Tracked
    agents: list[str] = field(default_factory=list)

    @classmethod
    def own(cls, error: Tracked) -> Self:
        """Lists an error of the dashboard's own session, whose number is its id."""
        return cls(str(error.id), error)

    @property
    def is_own(self) -> bool:
        return self.id == str(self.error.id)


def keyed(errors: Iterable[Tracked]) -> dict[Key, Tracked]:
    seen: Counter[tuple[str, Diagnostic]] = Counter()
    by_key = {}
    for error in errors:
        twin = error.checker, error.diagnostic
        seen[twin] += 1
        by_key[error.checker, error.diagnostic, seen[twin]] = error
    return by_key


def with_open_errors_of(own: Session, others: Iterable[Session]) -> Session:
    """What is open for an agent is open on the dashboard, as if that had been watching all along."""
    for other in others:
        theirs = keyed(error for error in other.beyond_baseline() if error.standing == "open")
        if theirs.keys() <= keyed(own.beyond_baseline()).keys():
            continue
        open_first = sorted(own.errors(), key=lambda error: error.standing == "baseline")
        pairs = []
        for key, error in keyed(open_first).items():
            if error.standing == "baseline" and key in theirs:
                pairs.append((error, theirs[key]))
        own = reopen(own, pairs)
    return own


def beyond_baselines(own: Session, agents: Mapping[str, Session]) -> list[Listed]:
    """Lists the open errors, even those that only an agent's checkers find: it may have other tools."""
    listed = {}
    for key, error in keyed(own.beyond_baseline()).items():
        listed[key] = Listed.own(error)
    for label, session in agents.items():
        # Such an error has no lasting number, as the dashboard looks ahead of the agent's session.
        alike: Counter[str] = Counter()
        for key, error in keyed(session.beyond_baseline()).items():
            if key not in listed:
                found = error.diagnostic
                name = f"{error.checker} {found.file} {found.code} {hash(found.message)}"
                alike[name] += 1
                listed[key] = Listed(f"{name} {alike[name]}", error)
            listed[key].agents.append(label)
    return list(listed.values())


def early_errors(preview: Preview) -> list[Listed]:
    return [Listed(f"early {early.error.id}", early.error) for early in preview.errors]


def baseline_errors(own: Session) -> list[Listed]:
    return [Listed.own(error) for error in own.errors() if error.standing == "baseline"]


def gone_from_own(before: Session, now: Session) -> list[Listed]:
    if now.tracks is before.tracks:
        return []
    standing = ids_of(now.errors())
    return [Listed.own(error) for error in before.errors() if error.id not in standing]


def gone_from_agents(before: list[Listed], now: list[Listed], agents: Mapping[str, Session]) -> list[Listed]:
    """Lists the fixed errors that only agents had. A forgiven error, or one whose agent left, is none."""
    ids = {each.id for each in now}
    gone = []
    for each in before:
        if not each.is_own and each.id not in ids and agents.keys() & each.agents:
            gone.append(each)
    if not gone:
        return []
    standing = set()
    for session in agents.values():
        for error in session.errors():
            standing.add((error.checker, error.diagnostic))
    return [each for each in gone if (each.error.checker, each.error.diagnostic) not in standing]
