"""Reads the settings that make a checker strict or lax, by what the tools' records say of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lidar_engine.checking.leniency import SettingKind, Strictness
from lidar_engine.source.settings import Setting
from lidar_engine.tools import others, registry

_KNOWN = (*filter(None, (tool.strictness for tool in registry.TOOLS)), *others.STRICTNESS)
_IN_A_LIST = ("skips", "selects", "excludes", "includes", "flag")
_LEVELS = {
    **dict.fromkeys(("off", "0", "false", "none", "ignore", "allow"), 0),
    **dict.fromkeys(("warn", "warning", "1", "info", "information", "hint"), 1),
    **dict.fromkeys(("error", "2", "true", "on", "deny", "forbid"), 2),
}


@dataclass(frozen=True, slots=True)
class RankedSetting:
    """A setting that bears on strictness. At rank 0 it hides errors; a higher rank finds more."""

    of: Strictness
    kind: SettingKind
    name: str  # the option, the rule, or the list
    item: str  # in a list: the code or the path
    scope: tuple[str, ...]
    value: str
    rank: int

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for the same setting at another rank. `select` and `extend-select` are one list."""
        return self.of, self.kind, self.item or self.name, self.scope

    @property
    def where(self) -> str:
        return f" for {', '.join(self.scope)}" if self.scope else ""

    @property
    def as_written(self) -> str:
        what = (
            f"{self.item} added to {self.name}" if self.kind in _IN_A_LIST else f"{self.name} = {self.value}"
        )
        return what + self.where

    @property
    def as_removed(self) -> str:
        return (f"{self.item} removed from {self.name}" if self.item else f"{self.name} removed") + self.where


def is_config(path: str) -> bool:
    return any(re.fullmatch(file, path.rpartition("/")[2]) for known in _KNOWN for file in known.files)


def ranked_settings(path: str, settings: list[Setting]) -> Iterator[RankedSetting]:
    name = path.rpartition("/")[2]
    for known in _KNOWN:
        for start in (start for file, start in known.files.items() if re.fullmatch(file, name)):
            kinds = [(re.compile(f"{start}(?:{key})"), kind) for key, kind in known.keys.items()]
            for setting in settings:
                kind = next((kind for key, kind in kinds if key.fullmatch(setting.key)), None)
                if (
                    kind
                    and (usual := known.normalise(setting, kind))
                    and (ranked := _ranked(known, kind, usual))
                ):
                    yield ranked


def _ranked(known: Strictness, kind: SettingKind, setting: Setting) -> RankedSetting | None:
    name, value = setting.name, setting.value
    item, rank = "", None
    if kind in ("on", "off") and value.lower() in ("true", "false"):
        rank = int((value.lower() == "true") == (kind == "on"))
    elif kind == "level":
        # A rule's own options come after its level, or under its name.
        if setting.position or name == "priority" or ".options." in setting.key:
            return None
        name = setting.key.split(".")[-2] if name == "level" else name
        rank = _LEVELS.get(value.lower())
    elif kind == "mode":
        rank = known.modes.get(value)
    elif kind == "count":
        rank = -int(value) if value.isdecimal() and len(value) < 10 else None
    elif kind == "script":
        rank = int(
            not re.search(r"\|\|\s*(true|:|exit 0|echo)|--noCheck|^(true|exit 0|echo [^&;|]*)$", value)
        )
    elif kind == "flag":
        item, rank = value, 0 if re.search(r"nowarn|:none|[:,]-|Error>false|Warning>false", value) else 1
    elif kind in ("skips", "selects", "excludes", "includes"):
        item, rank = value.lstrip("!"), int(kind in ("selects", "includes"))
    return None if rank is None else RankedSetting(known, kind, name, item, setting.scope, value, rank)
