"""The first errors of a wide edit on TypeScript 7, which prints nothing until it has checked everything.

A second tsc gets a copy of the state in which the edit seems to be known and only a few files are
unchecked. It reads the same disk with the same flags, so the guess at those files can make its
answer short, but not wrong.
"""

import codecs
import re
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

import xxhash

from lidar_engine.core.text import read_source
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.exports import Exports

# With fewer, the whole run is about as quick.
_FEWEST_DEPENDENTS = 16
_MOST_SEARCHED = 300
# The users that are checked make up at most this share of the program's text.
_SHARE = 1 / 40


class EarlyErrors:
    def __init__(self, folder: Path) -> None:
        self.state = folder / "early.json"
        self._exports: dict[str, Exports] = {}

    def note(self, info: BuildInfo, changed: Collection[str]) -> None:
        """Takes note of the files of the latest run."""
        known = {path: exports for path, exports in self._exports.items() if path not in changed}
        own = (path for path in info.files if "/node_modules/" not in path)
        self._exports = {path: known.get(path) or Exports.of(read_source(path) or "") for path in own}

    def prepare(self, info: BuildInfo, changed: Collection[str]) -> bool:
        """Writes `state`. False if the edit looks narrow, or if tsc would see through the copy."""
        edited = info.files.keys() & changed
        if not edited <= self._exports.keys():
            return False
        names: set[str] = set()
        for path in edited:
            before, after = self._exports[path], Exports.of(read_source(path) or "")
            if before.imports != after.imports or not after.size:
                return False
            names |= before.reshaped_in(after)
        dependents = info.dependents(edited) if names else []
        users = self._users(names, dependents) if len(dependents) >= _FEWEST_DEPENDENTS else []
        # An untouched file shows whether this tsc still hashes as we do.
        if not users or _version(users[0]) != info.version(users[0]):
            return False
        info.write_variant(self.state, {path: _version(path) for path in edited}, [*edited, *users])
        return True

    def _users(self, names: Collection[str], dependents: Iterable[str]) -> list[str]:
        mention = re.compile(rf"(?:{'|'.join(map(re.escape, names))})(?![\w$])")
        budget = _SHARE * sum(exports.size for exports in self._exports.values())
        users: list[str] = []
        for path in islice(filter(self._exports.__contains__, dependents), _MOST_SEARCHED):
            size = self._exports[path].size
            if (size <= budget or not users) and mention.search(read_source(path) or ""):
                users.append(path)
                budget -= size
        return users


def _version(path: str) -> str:
    return xxhash.xxh3_128_hexdigest(Path(path).read_bytes().removeprefix(codecs.BOM_UTF8))
