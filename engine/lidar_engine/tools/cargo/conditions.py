"""Files that begin with `#![cfg(...)]`. rustc lists one as read although it drops all that is in it."""

import re
import sys
from collections.abc import Collection, Iterator

from lidar_engine.core.text import read_source

_HEAD = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/|#!\[[^\]]*+\])*+", re.DOTALL)
_CONDITION = re.compile(r"^[ \t]*#!\[cfg\(([^\]]*)\)\]", re.MULTILINE)
_TOKEN = re.compile(r'\w+(?:\s*=\s*"[^"]*")?|\)')
_HOST = {"unix": True, "windows": False, "target_family=unix": True, "target_family=windows": False}
_HOST_SYSTEM = {"darwin": "macos"}.get(sys.platform, sys.platform)


def conditions_of(path: str) -> list[str]:
    head = _HEAD.match(read_source(path) or "")
    return _CONDITION.findall(head[0]) if head else []


def is_dropped(conditions: list[str], features: Collection[str], is_test: bool, for_host: bool) -> bool:
    """False where a condition is one that we can't judge."""

    def values(tokens: Iterator[str]) -> Iterator[bool | None]:
        for token in tokens:
            if token == ")":
                return
            key, _, value = (part.strip(' "') for part in token.partition("="))
            if key in ("all", "any", "not"):
                inner, decisive = list(values(tokens)), key != "all"
                result = decisive if decisive in inner else None if None in inner else not decisive
                yield result if key != "not" or result is None else not result
            elif key in ("feature", "test"):
                yield is_test if key == "test" else value in features
            elif not for_host:
                yield None
            else:
                yield value == _HOST_SYSTEM if key == "target_os" else _HOST.get(f"{key}={value}".rstrip("="))

    return any(False in values(iter(_TOKEN.findall(condition))) for condition in conditions)
