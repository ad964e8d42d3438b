"""Which test files are the likeliest to fail. It only orders the work: every way of selecting misses some."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from lidar_engine.core.text import read_source
from lidar_engine.review.paths import is_test
from lidar_engine.source.languages import source_language
from lidar_engine.source.lines import LineMap
from lidar_engine.source.symbols import parsed_outline

_WORD = re.compile(r"\w+")
_AFFIX = re.compile(r"^test_?|[._-]?(?:[tT]ests?|[sS]pec)$")
_MOST_READ = 5000


def likely_first(
    root: Path, files: Collection[str], edited: Mapping[str, str], failed: Collection[str]
) -> list[str]:
    """`edited` has the earlier text of each changed file, and `failed` the files whose tests failed last."""
    tests = [path for path in files if is_test(path) and source_language(path)]
    sources = [path for path in edited if not is_test(path)]
    stems = {_stem(path) for path in sources}
    names = stems.union(*(_edited_names(root, path, edited[path]) for path in sources))
    mentions = {
        path: Counter(word for word in _WORD.findall(read_source(root / path) or "") if word in names)
        for path in (tests if names and len(tests) <= _MOST_READ else ())
    }
    spread = Counter(name for found in mentions.values() for name in found)

    def nearness(path: str) -> float:
        """A name that few test files mention says most."""
        by_names = sum((1 + math.log(count)) / spread[name] for name, count in mentions.get(path, {}).items())
        shared = max((len(posixpath.commonpath([path, each]).split("/")) for each in sources), default=0)
        return by_names + (_AFFIX.sub("", _stem(path)) in stems) + shared / 100

    return sorted(tests, key=lambda path: (path not in failed, path not in edited, -nearness(path)))


def _stem(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.rpartition(".")[0] or name
    return posixpath.basename(folder) if stem in ("__init__", "index", "mod") else stem.lstrip("_")


def _edited_names(root: Path, path: str, before: str) -> set[str]:
    """Of the definitions around the lines that changed."""
    text = read_source(root / path) or ""
    if (outline := parsed_outline(path, text)) is None:
        return set()
    lines = text.split("\n")
    blocks = LineMap(before.split("\n"), lines).blocks
    changed = (
        index
        for (_, start, size), (_, end, _) in pairwise(blocks)
        for index in range(start + size, min(max(end, start + size + 1), len(lines)))
    )
    symbols = {outline.at(index + 1, len(lines[index]) or 1).symbol for index in changed}
    return {name for symbol in symbols for name in symbol if not name.startswith("__")}
