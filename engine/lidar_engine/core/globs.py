"""Project-relative globs: `*` and `?` stay within a name, `**` crosses folders, `{a,b}` is either."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from lidar_engine.core.paths import upward

_TOKEN = re.compile(r"\\.|\*\*/|\*\*|\[[^\]/]{1,255}+\]|.", re.DOTALL)
_WILD = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def escape(path: str) -> str:
    return re.sub(r"([\\*?\[\]{},])", r"\\\1", path)


def under(folder: str, *patterns: str) -> tuple[str, ...]:
    """`patterns` moved into `folder`, which is "" for the project itself."""
    start = f"{escape(folder)}/" if folder else ""
    return tuple(start + pattern for pattern in patterns)


def under_each(folders: Iterable[str], *patterns: str) -> tuple[str, ...]:
    return tuple(moved for folder in folders for moved in under(folder, *patterns))


def folders_named(patterns: Iterable[str]) -> set[str]:
    """The folders, each ending in "/", that the patterns spell out before their first wildcard."""
    starts = (re.split(r"[\\*?\[{]", pattern, maxsplit=1)[0] for pattern in patterns)
    return {start[: end + 1] for start in starts for end, char in enumerate(start) if char == "/"}


@lru_cache(maxsize=1024)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """A test, truthy for a path that any pattern matches whole."""
    either = "|".join(_translate(pattern) for pattern in patterns) if patterns else "(?!)"
    return re.compile(either, re.DOTALL).fullmatch


def as_users_write(patterns: Iterable[str]) -> tuple[str, ...]:
    """Config globs follow .gitignore: no slash means any depth, and a folder means all in it."""
    widened: list[str] = []
    for pattern in patterns:
        anywhere = "/" not in pattern.rstrip("/")
        bare = pattern.removeprefix("./").strip("/")
        if bare in ("", "."):
            bare = "**"
        elif anywhere:
            bare = f"**/{bare}"
        widened += [bare, f"{bare}/**"]
    return tuple(widened)


@lru_cache(maxsize=256)
def last_match(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """A test for a list in the manner of .gitignore, where `!` takes back what earlier lines matched."""
    if not any(pattern.startswith("!") for pattern in patterns):
        return matcher(as_users_write(patterns))
    rules = [
        (number, matcher(as_users_write([pattern.removeprefix("!")])[:1]), pattern)
        for number, pattern in enumerate(patterns)
    ][::-1]

    def is_listed(path: str) -> bool:
        listed_by = -1
        for part in upward(path)[-2::-1]:
            for number, matches, pattern in rules:
                if matches(part) and not (part == path and pattern.endswith("/")):
                    if not pattern.startswith("!"):
                        listed_by = max(listed_by, number)
                    elif number > listed_by:
                        listed_by = -1
                    break
        return listed_by >= 0

    return is_listed


def _translate(pattern: str) -> str:
    tokens = _TOKEN.findall(pattern)
    parts: list[str] = []
    depth = 0
    for position, token in enumerate(tokens):
        if token in _WILD:
            parts.append(_WILD[token])
        elif token == "{" and tokens[position:].count("}") > depth:
            depth += 1
            parts.append("(?:")
        elif token == "}" and depth:
            depth -= 1
            parts.append(")")
        elif token == "," and depth:
            parts.append("|")
        elif token[0] == "[" and len(token) > 2:
            parts.append(_character_class(token))
        else:
            parts.append(re.escape(token[-1]))
    return f"(?:{''.join(parts)}{')' * depth})"


def _character_class(token: str) -> str:
    negated = token[1] in "!^" and len(token) > 3
    members = re.escape(token[1 + negated : -1]).replace(r"\-", "-")
    either = f"[{'^/' if negated else ''}{members}]"
    try:
        re.compile(either)
    except re.error:
        return re.escape(token)
    # Route folders such as `[id]` are written unescaped more often than not.
    return f"(?:{either}|{re.escape(token)})"


def with_alternatives(escaped: str) -> str:
    """Turns each `{a,b}` in a glob that `re.escape` has escaped into a regular expression's group."""
    return re.sub(r"\\\{([^{}]*)\\\}", lambda either: f"(?:{either[1].replace(',', '|')})", escaped)
