"""An earlier tree is checked with the packages of today, so it lacks those that have been removed since."""

import posixpath
import re
from collections.abc import Collection, Iterable

from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import decode, read_source
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.saved import content_at

_DEPENDENCY_LIST = re.compile(
    r"package\.json|pyproject\.toml|requirements.*\.txt|.*\.lockb?|.*-lock\.(?:json|yaml)"
)
_MISSING_IMPORT = frozenset(
    ["TS2307", "TS7016", "import-not-found", "reportMissingImports", "unresolved-import", "missing-import"]
)
_QUOTED_PACKAGE = re.compile(r"""['"`](@[\w.-]+/[\w.-]+|\w[\w-]*)""")


def dependency_lists(paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if _DEPENDENCY_LIST.fullmatch(posixpath.basename(path)))


async def removed_packages(tree: EarlierTree) -> set[str]:
    """The words that have left a list of dependencies."""
    removed: set[str] = set()
    for path in dependency_lists(tree.changed):
        before = decode(await content_at(str(tree.root), tree.saved, tree.contents, path) or b"")
        removed |= _package_names(before) - _package_names(read_source(tree.root / path) or "")
    return removed


def is_for_lack_of(found: Diagnostic, packages: Collection[str]) -> bool:
    named = _QUOTED_PACKAGE.search(found.message) if found.code in _MISSING_IMPORT else None
    return named is not None and any(name in packages for name in _package_names(named[1]))


def _package_names(text: str) -> set[str]:
    words = re.findall(r"[@\w/.-]+", text)
    return {word.lower().replace("-", "_").removeprefix("@types/") for word in words}
