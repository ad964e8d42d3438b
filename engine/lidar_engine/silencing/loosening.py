"""How a change to a checker's config made it find less, and which errors that can hide."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from lidar_engine.checking.leniency import Strictness
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic
from lidar_engine.silencing import strictness
from lidar_engine.silencing.strictness import RankedSetting
from lidar_engine.silencing.suppressions import rule_name
from lidar_engine.source.settings import read_settings

# Leaving these out hides nobody's mistakes.
_NOT_SOURCE = re.compile(
    r"(?:^|[/^(|])\.?(?:node_modules|dist|build|out|coverage|vendor|venv|next|nuxt|git|target|tmp|cache"
    r"|_*generated_*|__pycache__|\w+_cache|tox)(?:$|[/$)|])|\.min\.js"
)


@dataclass(frozen=True, slots=True)
class Loosening:
    file: str
    line: int | None  # None for what was removed
    setting: RankedSetting  # as it is now, or as it was if it is gone
    removed: bool = False

    @property
    def how(self) -> str:
        return self.setting.as_removed if self.removed else self.setting.as_written

    @property
    def is_blanket(self) -> bool:
        """Whether it is worth a word even in a new config, which has nothing to be laxer than."""
        return not self.setting.scope and self.setting.name == self.setting.of.blanket

    def hides(self, error: Diagnostic) -> bool:
        setting = self.setting
        if not re.search(setting.of.errors, f"{error.file} {error.code}"):
            return False
        path = posixpath.relpath(f"/{error.file}", posixpath.dirname(f"/{self.file}"))
        if setting.scope and not any(_covers(pattern, path, setting.of) for pattern in setting.scope):
            return False
        if setting.kind in ("excludes", "includes"):
            return _covers(setting.item, path, setting.of, is_exclusion=setting.kind == "excludes")
        if setting.kind in ("skips", "selects"):
            return _selects(setting.item, error.code) or setting.of.names_error(setting.item, error)
        if setting.kind == "level":
            # An error that became a warning still stands, so one that went was fixed.
            return (self.removed or setting.rank == 0) and rule_name(setting.name) == rule_name(error.code)
        if setting.kind == "count":
            return error.is_suppressed and setting.name == error.code
        if setting.kind == "flag":
            return error.severity == "warning"
        if setting.kind == "mode" and setting.rank == 0:
            return True
        # `allow_untyped_defs` is the other way to write `disallow_untyped_defs`.
        decided = setting.of.decides.get(setting.name) or setting.of.decides.get(f"dis{setting.name}", "")
        in_reach = re.search(setting.of.only_in.get(setting.name, ""), error.file)
        return bool(in_reach and re.match(decided, f"{error.code} {error.message}", re.DOTALL))


@lru_cache(maxsize=64)
def loosenings(path: str, before: str, after: str) -> tuple[Loosening, ...]:
    old, new = _ranked_in(path, before), _ranked_in(path, after)
    if old is None or new is None:
        return ()
    ranks = {setting.identity: setting.rank for setting in old}
    now = {setting.identity: setting for setting in new}
    # Without a rank of its own a setting has the tool's default, which only the lowest is surely under.
    lowered = [setting for setting in now.values() if setting.rank < ranks.get(setting.identity, 1)]
    found = [Loosening(path, _line_of(each, after), each) for each in lowered if not _is_idle(each, old)]
    if _bases(before) == _bases(after):  # else they may have moved to the config that it now extends
        gone = {setting.identity: setting for setting in old if setting.identity not in now}
        found += [Loosening(path, None, each, True) for each in gone.values() if _is_missed(each, new)]
    return tuple(found)


def standing(path: str, text: str, how: str) -> tuple[bool, int | None]:
    """Whether the loosening that was worded as `how` is still in `text`, and on which line."""
    present = _ranked_in(path, text) or ()
    if " removed" in how:
        return not any(setting.rank and setting.as_removed == how for setting in present), None
    setting = next((setting for setting in present if setting.as_written == how), None)
    return setting is not None, _line_of(setting, text) if setting else None


@lru_cache(maxsize=64)
def _ranked_in(path: str, text: str) -> tuple[RankedSetting, ...] | None:
    settings = read_settings(path, text) if strictness.is_config(path) else None
    return None if settings is None else tuple(strictness.ranked_settings(path, settings))


def _bases(text: str) -> list[str]:
    return re.findall(r"\bextends?\"?\s*[:=]\s*(\[[^\[\]]*\]|\S*[^\s,])|(?:\.\.\.|\bconfigs\.)(\w+)", text)


def _is_idle(setting: RankedSetting, old: tuple[RankedSetting, ...]) -> bool:
    """Whether writing the lowest rank changes nothing that matters."""
    if setting.kind == "excludes":
        return bool(_NOT_SOURCE.search(setting.item))
    if setting.kind == "script":
        return not any(other.identity == setting.identity for other in old)
    if setting.kind == "skips":
        wider = (other for other in old if other.kind == "skips" and other.scope in ((), setting.scope))
        return any(_selects(other.item, setting.item) for other in wider)
    return False


def _is_missed(setting: RankedSetting, new: tuple[RankedSetting, ...]) -> bool:
    """Whether the checker finds less without this setting."""
    peers = [other for other in new if (other.of, other.kind) == (setting.of, setting.kind)]
    if not setting.rank:
        return False
    if setting.kind == "on":
        is_strict = any(other.name == "strict" and other.rank for other in peers)
        is_implied = is_strict and setting.name in setting.of.implied_by_strict
        return not is_implied and not setting.name.endswith(setting.of.on_by_default)
    if setting.kind == "selects":
        return not any(_selects(other.item, setting.item) for other in peers)
    if setting.kind == "includes":
        # With no list at all, everything is included.
        sample = setting.item.replace("**/", "").replace("*", "a")
        inside = (sample, f"{sample}/a.ts")
        return bool(peers) and not any(_covers(d.item, path, d.of) for d in peers for path in inside)
    if setting.kind == "flag":
        return (
            not any(other.item in ("-Xlint", "-Xlint:all") for other in peers) or "Xlint" not in setting.item
        )
    if setting.kind == "level":
        return not any(other.name == setting.name for other in peers)  # else only its scope was reworded
    return setting.kind == "mode" and setting.rank > 2


def _line_of(setting: RankedSetting, text: str) -> int | None:
    """Parsers keep no positions, so this takes the first mention, after its scope's or its list's."""
    word = rf"(?<![\w/-]){re.escape(setting.item or setting.name.rpartition('.')[2])}(?![\w-])"
    pattern = re.compile(
        word if setting.item else rf"{word}[^\n]{{0,20}}?{re.escape(setting.value)}|{word}$", re.I
    )
    start = max(0, text.find(setting.scope[0] if setting.scope else setting.name if setting.item else ""))
    found = pattern.search(text, start) or pattern.search(text) or re.search(word, text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _selects(selector: str, code: str) -> bool:
    """ruff's `E` selects E501 and not ERA001; its `PL` selects PLR2004."""
    rest = code.removeprefix(selector)
    is_prefix = rest != code and (rest.isdigit() or (selector == "PL" and rest[:1] in "CERW"))
    return selector in (code, "ALL") or is_prefix


def _covers(pattern: str, path: str, known: Strictness, is_exclusion: bool = False) -> bool:
    if is_exclusion and known.excludes_by_regex:
        try:
            return bool(re.search(pattern, path))
        except re.error:
            return False
    return known.names_file(pattern, path) or bool(globs.matcher(globs.as_users_write([pattern]))(path))
