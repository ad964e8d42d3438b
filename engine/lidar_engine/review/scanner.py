"""The only place that knows Kingfisher. Its validation, which goes online, is a class that we never make."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from lidar_engine.core.places import cache_folder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Our own rules judge the first two, and know more placeholders. The rest are public by design.
_LEFT_OUT = (
    ".private-key",
    "generic-credential-uri",
    "mongodb-connection-string",
    "-client-id",
    "-access-id",
    "-api-id",
    "-pub-key",
    "-pub-api-key",
    "-public-key",
    "posthog-project-api-key",
    "new-relic-browser-api-token",
)


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    line: int
    value: str


@cache
def _load() -> "Scanner":
    """Seconds the first time on a machine, which compiles the rules; a fraction of one after that."""
    from kingfisher_sdk import Rules, Scanner

    # One cache for all projects, unless the user has named Kingfisher's own.
    return Scanner(Rules(cache_dir=os.environ.get("KF_RULE_CACHE_DIR") or cache_folder("secret-rules")))


@cache
def problem() -> str:
    """Loads the scanner, and says why if it can't."""
    try:
        _load()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        return str(error) or type(error).__name__
    return ""


def tokens_in(text: str) -> Iterator[Token]:
    """None if there is a `problem`."""
    for found in () if problem() else _load().scan(text.encode(errors="replace")):
        if found.visible and not found.rule_id.endswith(_LEFT_OUT):
            kind = found.rule_id.rpartition("/")[2].removeprefix("betterleaks.").partition(".")[0]
            yield Token(kind, found.location["line"], found.secret)
