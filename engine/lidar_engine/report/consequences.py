"""The errors that only follow from a broken import, since what it names has lost its type."""

import re
from collections.abc import Sequence

from lidar_engine.core.model import Diagnostic
from lidar_engine.delta.tracks import Tracked

# The codes of tsc, mypy and pyright.
_BROKEN_IMPORT = re.compile(r"TS(?:1192|2305|2307|2459|2613|2614|2724)|import-not-found|reportMissingImports")
_LOST_TYPE = re.compile(
    r"TS(?:2347|2571|2578|2698|7006|7019|7031|7053|18046)"
    r"|no-any-return|no-any-unimported|untyped-decorator|unused-ignore|reportUnknown\w+|reportUntyped\w+"
)


def consequences(errors: Sequence[Tracked]) -> list[Tracked]:
    """Returns the errors that complain of a missing type, in a file where an import is broken."""
    broken = set()
    for error in errors:
        if _is_broken_import(error.diagnostic):
            broken.add((error.checker, error.diagnostic.file))
    following = []
    for error in errors:
        if (error.checker, error.diagnostic.file) in broken and _LOST_TYPE.fullmatch(error.diagnostic.code):
            following.append(error)
    return following


def _is_broken_import(found: Diagnostic) -> bool:
    lacks_the_name = found.code == "attr-defined" and found.message.startswith('Module "')
    return lacks_the_name or bool(_BROKEN_IMPORT.fullmatch(found.code))
