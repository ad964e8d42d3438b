"""Which rules a project's Biome configs turn on by name, and whether they turn on others unseen."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from lidar_engine.core.text import read_source
from lidar_engine.source.jsonc import parse_jsonc, table

# Biome scans the whole project for a rule in one of these domains, and for no other.
SCANNING_DOMAINS = ("project", "types")


class _MayLookAcrossFiles(Exception):
    pass


def named_rules(configs: Iterable[str]) -> set[str] | None:
    """The rules that the configs at these absolute paths turn on, beyond the recommended ones.

    None if that is not all: they have a plug-in, a scanning domain, a whole group, or a base in a package.
    """
    rules: set[str] = set()
    try:
        for path in configs:
            for settings in _with_bases(path):
                for section in [settings, *(settings.get("overrides") or [])]:
                    rules.update(_rules_in(table(section)))
    except _MayLookAcrossFiles:
        return None
    return rules


def _with_bases(path: str) -> Iterator[dict[str, Any]]:
    """Biome does not follow a base's own `extends`."""
    settings = _read(path)
    yield settings
    bases = settings.get("extends") or []
    for base in [bases] if isinstance(bases, str) else bases:
        if base != "//":  # the root config, which is read anyway
            yield _read(os.path.join(os.path.dirname(path), base))


def _read(path: str) -> dict[str, Any]:
    try:
        return table(parse_jsonc(read_source(path) or ""))
    except (ValueError, RecursionError):
        raise _MayLookAcrossFiles from None


def _rules_in(section: dict[str, Any]) -> Iterator[str]:
    linter = table(section.get("linter"))
    domains = table(linter.get("domains"))
    if section.get("plugins") or any(domains.get(name, "none") != "none" for name in SCANNING_DOMAINS):
        raise _MayLookAcrossFiles
    for group, setting in table(linter.get("rules")).items():
        if isinstance(setting, dict):
            yield from _rules_in_group(group, setting)
        elif not _is_off(setting) and not _is_recommended_set(group, setting):
            raise _MayLookAcrossFiles


def _rules_in_group(group: str, settings: dict[str, Any]) -> Iterator[str]:
    for name, setting in settings.items():
        if _is_off(setting) or (group != "nursery" and _is_recommended_set(name, setting)):
            continue
        if name in ("recommended", "preset", "all"):
            raise _MayLookAcrossFiles
        yield name


def _is_off(setting: object) -> bool:
    level = setting.get("level") if isinstance(setting, dict) else setting
    return level in ("off", "none", False)


def _is_recommended_set(key: str, setting: object) -> bool:
    """That set has no rule of a scanning domain."""
    return key == "recommended" or (key == "preset" and setting == "recommended")
