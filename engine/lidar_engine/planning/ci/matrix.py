"""The legs of a GitHub job's matrix."""

import re
from collections.abc import Mapping
from itertools import islice, product
from typing import Any

from lidar_engine.planning.ci.lines import items
from lidar_engine.source.jsonc import table

Leg = Mapping[str, Any]

_MOST_LEGS = 256
_PLATFORM = re.compile(
    r"[v^~>=]*\d.*|(?:py|pypy|node|graalpy|lts|ubuntu|linux|macos|windows)(?:[\d/_-].*)?"
    r"|(?:old)?stable|beta|nightly.*|latest|current|msrv|tip|temurin|zulu|x64|arm64|true|false",
    re.IGNORECASE,
)
_UNSETTLED = re.compile(r"nightly|beta|tip|pypy|graalpy|-dev|arm|^true$", re.IGNORECASE)


def legs_of(matrix: Any) -> list[Leg]:
    """Returns at least one leg. Those on a usual, stable platform come first."""
    matrix = table(matrix)
    axes = {}
    for name, values in matrix.items():
        if name not in ("include", "exclude") and isinstance(values, list):
            axes[name] = values
    legs = _combinations(axes, list(map(table, items(matrix.get("exclude")))))

    added = []
    for extra in map(table, items(matrix.get("include"))[:_MOST_LEGS]):
        extended = [leg for leg in legs if _agrees(leg, extra, axes.keys() & extra.keys())]
        for leg in extended:
            leg.update(extra)
        if not extended:
            added.append(extra)
    return sorted([*legs, *added], key=_is_unsettled) or [{}]


def _combinations(axes: Mapping[str, list[Any]], excluded: list[Leg]) -> list[dict[str, Any]]:
    if not axes:
        return []
    legs = []
    for values in islice(product(*axes.values()), _MOST_LEGS):
        leg = dict(zip(axes, values, strict=True))
        if not any(each and _agrees(leg, each, each) for each in excluded):
            legs.append(leg)
    return legs


def work_of(leg: Leg) -> tuple[tuple[str, str], ...]:
    """Returns what a leg does, apart from the version or the system that it does it on."""
    return tuple((key, value) for key, value in _scalars(leg) if not _PLATFORM.fullmatch(value))


def _agrees(leg: Leg, other: Leg, keys: Any) -> bool:
    return all(leg.get(key) == other[key] for key in keys)


def _is_unsettled(leg: Leg) -> bool:
    return any(_UNSETTLED.search(value) for _, value in _scalars(leg))


def _scalars(leg: Leg) -> list[tuple[str, str]]:
    pairs = [(key, value) for key, value in leg.items() if isinstance(value, str)]
    for key, inner in leg.items():
        for name, value in table(inner).items():
            if isinstance(value, str):
                pairs.append((f"{key}.{name}", value))
    return pairs
