"""How a change to a checker's config made it find less, and which errors that can hide."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic
from lidar_engine.silencing import strictness
from lidar_engine.silencing.strictness import Dial
from lidar_engine.silencing.suppressions import rule_name
from lidar_engine.source.settings import read_settings

# Leaving these out hides nobody's mistakes.
_NOT_SOURCE = re.compile(
    r"(?:^|[/^(|])\.?(?:node_modules|dist|build|out|coverage|vendor|venv|next|nuxt|git|target|tmp|cache"
    r"|_*generated_*|__pycache__|\w+_cache|tox)(?:$|[/$)|])|\.min\.js"
)
_IN_A_LIST = ("skips", "selects", "excludes", "includes", "flag")


@dataclass(frozen=True, slots=True)
class Loosening:
    file: str
    line: int | None  # None for what was removed
    dial: Dial  # as it is now, or as it was if it is gone
    removed: bool = False

    @property
    def how(self) -> str:
        return _removal(self.dial) if self.removed else _wording(self.dial)

    @property
    def is_blanket(self) -> bool:
        """Whether it is worth a word even in a new config, which has nothing to be laxer than."""
        return not self.dial.scope and self.dial.name in ("ignore_errors", "noCheck", "typeCheckingMode")

    def hides(self, error: Diagnostic) -> bool:
        dial = self.dial
        if not re.search(strictness.ERRORS_OF[dial.tool], f"{error.file} {error.code}"):
            return False
        path = posixpath.relpath(f"/{error.file}", posixpath.dirname(f"/{self.file}"))
        if dial.scope and not any(_covers(pattern, path, dial.tool) for pattern in dial.scope):
            return False
        if dial.kind in ("excludes", "includes"):
            return _covers(dial.item, path, dial.tool, is_regex=dial.kind == "excludes")
        if dial.kind in ("skips", "selects"):
            return _selects(dial.item, error.code)
        if dial.kind == "level":
            # An error that became a warning still stands, so one that went was fixed.
            return (self.removed or dial.rank == 0) and rule_name(dial.name) == rule_name(error.code)
        if dial.kind == "flag":
            return error.severity == "warning"
        if dial.kind == "mode":
            return dial.rank == 0 or bool(re.match("report(Unknown|Missing[TP]|Private|Un[nu])", error.code))
        if dial.kind == "script" or dial.tool == "harness":
            return False  # these remove a checker, and none of its errors is seen to go
        # `allow_untyped_defs` is the other way to write `disallow_untyped_defs`.
        decided = strictness.DECIDES.get(dial.name) or strictness.DECIDES.get(f"dis{dial.name}", "")
        in_reach = re.search(strictness.ONLY_IN.get(dial.name, ""), error.file)
        return bool(in_reach and re.match(decided, f"{error.code} {error.message}", re.DOTALL))


@lru_cache(maxsize=64)
def loosenings(path: str, before: str, after: str) -> tuple[Loosening, ...]:
    old, new = _dials(path, before), _dials(path, after)
    if old is None or new is None:
        return ()
    ranks = {dial.identity: dial.rank for dial in old}
    now = {dial.identity: dial for dial in new}
    # Without a rank of its own a dial has the tool's default, which only the lowest is surely under.
    lowered = [dial for dial in now.values() if dial.rank < ranks.get(dial.identity, 1)]
    found = [Loosening(path, _line_of(dial, after), dial) for dial in lowered if not _is_idle(dial, old)]
    if _bases(before) == _bases(after):  # else they may have moved to the config that it now extends
        gone = {dial.identity: dial for dial in old if dial.identity not in now}
        found += [Loosening(path, None, dial, True) for dial in gone.values() if _is_missed(dial, new)]
    return tuple(found)


def standing(path: str, text: str, how: str) -> tuple[bool, int | None]:
    """Whether the loosening that was worded as `how` is still in `text`, and on which line."""
    present = _dials(path, text) or ()
    if " removed" in how:
        return not any(dial.rank and _removal(dial) == how for dial in present), None
    dial = next((dial for dial in present if _wording(dial) == how), None)
    return dial is not None, _line_of(dial, text) if dial else None


@lru_cache(maxsize=64)
def _dials(path: str, text: str) -> tuple[Dial, ...] | None:
    settings = read_settings(path, text) if strictness.is_config(path) else None
    return None if settings is None else tuple(strictness.dials(path, settings))


def _bases(text: str) -> list[str]:
    return re.findall(r"\bextends?\"?\s*[:=]\s*(\[[^\]]*\]|\S*[^\s,])|(?:\.\.\.|\bconfigs\.)(\w+)", text)


def _is_idle(dial: Dial, old: tuple[Dial, ...]) -> bool:
    """Whether writing the lowest rank changes nothing that matters."""
    if dial.kind == "excludes":
        return bool(_NOT_SOURCE.search(dial.item))
    if dial.kind == "script":
        return not any(other.identity == dial.identity for other in old)
    if dial.kind == "skips":
        wider = (other for other in old if other.kind == "skips" and other.scope in ((), dial.scope))
        return any(_selects(other.item, dial.item) for other in wider)
    return False


def _is_missed(dial: Dial, new: tuple[Dial, ...]) -> bool:
    """Whether the checker finds less without this dial."""
    peers = [other for other in new if (other.tool, other.kind) == (dial.tool, dial.kind)]
    if not dial.rank:
        return False
    if dial.kind == "on":
        implied = dial.name in strictness.TS_STRICT or dial.name in strictness.MYPY_STRICT
        on_by_default = dial.name.endswith(("enabled", "recommended", "_optional", "warn_no_return"))
        return not on_by_default and not (implied and any(d.name == "strict" and d.rank for d in peers))
    if dial.kind == "selects":
        return not any(_selects(other.item, dial.item) for other in peers)
    if dial.kind == "includes":
        # With no list at all, everything is included.
        sample = dial.item.replace("**/", "").replace("*", "a")
        inside = (sample, f"{sample}/a.ts")
        return bool(peers) and not any(_covers(d.item, path, d.tool) for d in peers for path in inside)
    if dial.kind == "flag":
        return not any(other.item in ("-Xlint", "-Xlint:all") for other in peers) or "Xlint" not in dial.item
    if dial.kind == "level":
        return not any(other.name == dial.name for other in peers)  # else only its scope was reworded
    return dial.kind == "mode" and dial.rank > 2


def _wording(dial: Dial) -> str:
    where = f" for {', '.join(dial.scope)}" if dial.scope else ""
    if dial.kind in _IN_A_LIST:
        return f"{dial.item} added to {dial.name}{where}"
    return f"{dial.name} = {dial.value}{where}"


def _removal(dial: Dial) -> str:
    where = f" for {', '.join(dial.scope)}" if dial.scope else ""
    return f"{dial.item} removed from {dial.name}{where}" if dial.item else f"{dial.name} removed{where}"


def _line_of(dial: Dial, text: str) -> int | None:
    """Parsers keep no positions, so this takes the first mention, after its scope's or its list's."""
    word = rf"(?<![\w/-]){re.escape(dial.item or dial.name.rpartition('.')[2])}(?![\w-])"
    pattern = re.compile(word if dial.item else rf"{word}[^\n]{{0,20}}?{re.escape(dial.value)}|{word}$", re.I)
    start = max(0, text.find(dial.scope[0] if dial.scope else dial.name if dial.item else ""))
    found = pattern.search(text, start) or pattern.search(text) or re.search(word, text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _selects(selector: str, code: str) -> bool:
    """ruff's `E` selects E501 and not ERA001; its `PL` selects PLR2004."""
    rest = code.removeprefix(selector)
    is_prefix = rest != code and (rest.isdigit() or (selector == "PL" and rest[:1] in "CERW"))
    return selector in (code, "ALL") or is_prefix


def _covers(pattern: str, path: str, tool: str, is_regex: bool = False) -> bool:
    if tool == "mypy" and not is_regex:
        # The import root is unknown, so any tail of the path may be the module's name.
        parts = re.sub(r"(/__init__)?\.pyi?$", "", path).split("/")
        modules = (".".join(parts[start:]) for start in range(len(parts)))
        if any(fnmatchcase(module, pattern) or f"{module}.*" == pattern for module in modules):
            return True
    elif tool in ("mypy", "golangci") and is_regex:
        try:
            return bool(re.search(pattern, path))
        except re.error:
            return False
    return bool(globs.matcher(globs.as_users_write([pattern]))(path))
