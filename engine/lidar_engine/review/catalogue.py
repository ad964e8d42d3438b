"""Every rule's id and category, gravest first."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from lidar_engine.core.errors import ConfigError
from lidar_engine.review.findings import Category

RULES: dict[str, Category] = {
    "private-key": "security",
    "secret": "security",
    "url-password": "security",
    "shell-injection": "security",
    "sql-injection": "security",
    "eval": "security",
    "unsafe-deserialization": "security",
    "tls-off": "security",
    "raw-html": "security",
    "conflict-marker": "correctness",
    "silenced-error": "correctness",
    "loosened-config": "correctness",
    "deleted-test": "correctness",
    "focused-test": "correctness",
    "skipped-test": "correctness",
    "stub": "correctness",
    "empty-handler": "correctness",
    "debugger": "correctness",
    "suppression": "correctness",
    "lint": "style",
}
SECRET_RULES = frozenset({"private-key", "secret", "url-password"})
# A sentence in the summary, which `review.disable` can turn off as it does a rule.
UNCOMMITTED_NOTE = "uncommitted-files"


@dataclass(frozen=True, slots=True)
class Hit:
    """A rule's match in one text of a file, before it is known to be new."""

    rule: str
    message: str
    line: int
    last: int
    gist: str  # what matched, to know it again; never shown
    # Further lines whose change makes the match new, as the place where a query is built does.
    also: tuple[int, ...] = ()
    is_minor: bool = False


def check_ids(ids: Iterable[str]) -> None:
    known = [*RULES, UNCOMMITTED_NOTE]
    for unknown in sorted(set(ids).difference(known)):
        close = get_close_matches(unknown, known, 1)
        fix = f"did you mean {close[0]!r}?" if close else f"the ids are {', '.join(known)}"
        raise ConfigError(f"review.disable: there is no rule {unknown!r}; {fix}")
