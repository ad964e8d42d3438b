"""Which modules a Python file names in its import statements. It may name too many, never too few."""

import re
from collections.abc import Iterable, Iterator

from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import read_source

_NAMES = re.compile(r'import\b((?:\\\n|[^\n(;#"])*(?:\((?:[^)#]|#.*)*+)?)')
# In a notebook, a line starts after a quote or a written-out line end.
_BEFORE = re.compile(r'(?:^|[;:"]|\\n)[ \t]*(?:lazy +)?(?:from\b[\s\\]*([\w.]+)[\s\\]*)?\Z', re.MULTILINE)
_FIRST_WORDS = re.compile(r"(?:^|,)[\s\\(]*([\w.]+)")
_COMMENT = re.compile("#.*")


def imported_modules(text: str) -> Iterator[str]:
    """Dotted names; a relative one starts with dots. `from a import b` gives both `a` and `a.b`."""
    for found in _NAMES.finditer(text):
        line = text.rfind("\n", 0, found.start()) + 1
        while text.endswith("\\\n", 0, line):
            line = text.rfind("\n", 0, line - 1) + 1
        if before := _BEFORE.search(text, max(line, found.start() - 500), found.start()):
            names = _FIRST_WORDS.findall(_COMMENT.sub("", found[1]))
            if package := before[1]:
                yield package
                names = [package + name if package.endswith(".") else f"{package}.{name}" for name in names]
            yield from names


class Imports:
    """Reads a file again only once it has changed. Paths are absolute, and its methods block."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[int | None, frozenset[str]]] = {}

    def of(self, path: str) -> frozenset[str]:
        now = stamp(path)
        if path not in self._known or self._known[path][0] != now:
            self._known[path] = (now, frozenset(imported_modules(read_source(path) or "")))
        return self._known[path][1]

    def words_of(self, path: str) -> set[str]:
        """Every part of those names."""
        return set(".".join(self.of(path)).split("."))

    def invalidate(self, paths: Iterable[str]) -> None:
        """Two writes within one tick of the clock can leave one stamp."""
        for path in paths:
            self._known.pop(path, None)
