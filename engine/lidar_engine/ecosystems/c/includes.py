"""What a translation unit depends on: the files that it read, and the places where it found none."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.stamps import CLOCK_SLACK
from lidar_engine.core.text import read_source

# The names of the files that are declared inputs.
WATCHED = "*.{c,cc,cpp,cxx,c++,C,m,mm,h,hh,hpp,hxx,h++,H,inc,inl,ipp,tpp,tcc,def}"
_is_watched_name = globs.matcher((WATCHED,))
# A macro's value counts, since an #include or a __has_include may name it.
_NAMED = re.compile(
    r"""(?:#\s*(?:include(?:_next)?|import|embed)|(?:has|HAS)_\w{1,60}+\s*\(|#\s*define\s+\w+\s(?=\s*\S+\.\w+[">]))"""
    r"""\s*([<"])([^<>"\n\0]{1,255})[>"]"""
)
_COMPUTED = re.compile(r"#\s*include(?:_next)?\s+\w")


@dataclass(frozen=True, slots=True)
class IncludeReach:
    """Paths are absolute. Tuples, since a large project has thousands of these."""

    files: tuple[str, ...]
    # Where headers were sought, and by which last names. A new file there may shadow one that was read.
    folders: tuple[str, ...]
    names: tuple[str, ...]

    def is_affected(self, paths: Set[str], places: Sequence[tuple[str, str]]) -> bool:
        """`places` are the paths again, split into folder and name."""
        return (
            not paths.isdisjoint(self.files)
            or not paths.isdisjoint(self.folders)
            or any(name in self.names and folder in self.folders for folder, name in places)
        )


class Includes:
    """Its methods block."""

    def __init__(self, root: str) -> None:
        self._root = root
        # File -> the headers that it names, each with whether it is sought beside the file too.
        self._named: dict[str, list[tuple[bool, str]]] = {}
        # Of the folders that no watch covers. None if a run may have seen another.
        self._listings: dict[str, frozenset[str] | None] = {}
        self._real: dict[str, str] = {}

    def what_changed(self, changed: Iterable[str]) -> set[str]:
        """A folder whose earlier listing is known gives way to the entries that came or went."""
        self._real = {}
        paths = set()
        for path in changed:
            self._named.pop(path, None)
            before = self._listings.pop(path, None)
            if before is None or (now := _listing(path)) is None:
                paths.add(path)
            else:
                self._listings[path] = now
                paths.update(f"{path}/{name}" for name in before ^ now)
        return paths

    def reach(self, read: Collection[str], search: Collection[str], others: Iterable[str]) -> IncludeReach:
        """`read` and `search` are as the compiler spelled them. `others` are no source files."""
        tops = {os.path.normpath(folder) for folder in search}
        files = {each for path in read for each in (os.path.normpath(path), self._realpath(path))}
        names, beside = set(), set()
        for path in files:
            for is_quoted, name in self._named_in(path):
                names.add(name)
                if not name:
                    tops.add(os.path.dirname(path))
                elif is_quoted:
                    beside.add(os.path.dirname(os.path.join(os.path.dirname(path), name)))
        # Those that a macro or a flag named.
        names.update(path[len(top) + 1 :] for top in tops for path in files if path.startswith(f"{top}/"))
        below = {os.path.dirname(name) for name in names}
        folders = set(map(self._realpath, {*beside, *(os.path.join(t, sub) for t in tops for sub in below)}))
        folders.update([*map(_first_missing, folders)])
        last_names = {os.path.basename(name) for name in names if name}
        return IncludeReach(
            *(tuple(map(sys.intern, each)) for each in (files.union(others), folders, last_names))
        )

    def may_read(self, starts: Iterable[str], search: Collection[str]) -> list[str]:
        """For a compiler that gave up before it said: all that these name, whatever the conditions."""

        def found(path: str) -> Iterator[str]:
            for is_quoted, name in self._named_in(path):
                folders = [os.path.dirname(path), *search] if is_quoted else search
                yield from filter(os.path.isfile, (os.path.normpath(os.path.join(f, name)) for f in folders))

        return reachable(starts, found)

    def unwatched(self, reaches: Collection[IncludeReach], watched: Set[str], run_started: int) -> set[str]:
        """For `Run.reads`. `watched` are the declared inputs."""
        files = set[str]().union(*(reach.files for reach in reaches))
        folders = set[str]().union(*(reach.folders for reach in reaches))
        self._named = {path: named for path, named in self._named.items() if path in files}
        homes = {os.path.dirname(path) for path in watched}
        covered = {up for home in homes for up in upward(home) if is_within(up, self._root)} & folders
        beyond = {_first_missing(folder) for folder in folders - covered}
        self._listings = {
            path: self._listings[path] if path in self._listings else _listing(path, run_started)
            for path in beyond
        }
        # In a watched folder, only a name such as `vector` could appear unnoticed.
        names = set[str]().union(*(reach.names for reach in reaches))
        odd = {name for name in names if not _is_watched_name(name)}
        sought = {
            (frozenset(covered.intersection(r.folders)), frozenset(odd.intersection(r.names)))
            for r in reaches
        }
        places = {f"{folder}/{name}" for near, named in sought for folder in near for name in named}
        return (files - watched) | beyond | (places - covered - homes)

    def _named_in(self, path: str) -> list[tuple[bool, str]]:
        """An #include of a macro has no name."""
        if (named := self._named.get(path)) is None:
            text = (read_source(path) or "").replace("\\\n", "")
            named = [(mark == '"', name) for mark, name in _NAMED.findall(text)]
            named = self._named[path] = named + [(True, "")] * bool(_COMPUTED.search(text))
        return named

    def _realpath(self, path: str) -> str:
        if path not in self._real:
            self._real[path] = os.path.realpath(path)
        return self._real[path]


def _first_missing(folder: str) -> str:
    """The folder itself if it is there; else the one that must appear first."""
    while not os.path.exists(parent := os.path.dirname(folder)):
        folder = parent
    return folder


def _listing(folder: str, unchanged_since: int | None = None) -> frozenset[str] | None:
    try:
        names = frozenset(os.listdir(folder))
        is_sure = unchanged_since is None or os.stat(folder).st_ctime_ns < unchanged_since - CLOCK_SLACK
    except OSError:
        return None
    return names if is_sure else None
