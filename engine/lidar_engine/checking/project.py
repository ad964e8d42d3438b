"""Detection's view of a project. It notes what was looked at, so we know when to detect again."""

import os
import posixpath
import stat
import tomllib
from collections.abc import Callable, Collection, Mapping, Set
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from lidar_engine.config import Config
from lidar_engine.core import globs
from lidar_engine.core.paths import relative_within, upward
from lidar_engine.core.stamps import stamp_of
from lidar_engine.core.text import read_source
from lidar_engine.git.ignored import ignored_among
from lidar_engine.source.tree import is_submodule

# All of a client's environment that detection sees. Clients that agree on these share a plan.
PLANNING_VARIABLES = (
    "PATH",
    "VIRTUAL_ENV",
    "HOME",
    "MYPYPATH",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "POETRY_CACHE_DIR",
    "POETRY_CONFIG_DIR",
    "POETRY_VIRTUALENVS_PATH",
    "HATCH_DATA_DIR",
    "PRE_COMMIT_HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GRADLE_USER_HOME",
    "MAVEN_USER_HOME",
)
THIRD_PARTY_FOLDERS = frozenset(
    ["vendor", "vendored", "_vendor", "third_party", "third-party", "site-packages"]
)
_NOT_PACKAGES = THIRD_PARTY_FOLDERS.union(
    [
        "fixtures",
        "fixture",
        "__fixtures__",
        "test-fixtures",
        "test_fixtures",
        "testdata",
        "test-data",
        "test_data",
        "__mocks__",
    ]
)


_Answer = TypeVar("_Answer")
_Rest = ParamSpec("_Rest")


def once_per_plan(
    ask: "Callable[Concatenate[Project, _Rest], _Answer]",
) -> "Callable[Concatenate[Project, _Rest], _Answer]":
    """Keeps the answers on the project, so plans share nothing. A caller must not change one."""

    def remembered(project: "Project", /, *rest: _Rest.args, **named: _Rest.kwargs) -> _Answer:
        key = (ask, rest, *named.items())
        if key not in project.answers:
            project.answers[key] = ask(project, *rest, **named)
        return cast(_Answer, project.answers[key])

    return remembered


class Project:
    """Paths are relative to the root, and "" is the root. Detection reads the disk only through this."""

    def __init__(
        self,
        root: Path,
        files: Collection[str],
        config: Config,
        environ: Mapping[str, str],
        original: Path | None = None,
    ) -> None:
        self.root = root
        # The project that this is a copy of, else itself. Some environments are found by its path.
        self.original = original or root
        self.config = config
        self.environ = {name: environ[name] for name in PLANNING_VARIABLES if name in environ}
        self.answers: dict[object, object] = {}
        self._files = files
        self._by_name: dict[str, list[str]] = {}
        for path in files:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self._names_sought: set[str] = set()
        self._folders_seen: dict[tuple[str, ...], set[str]] = {}
        self._paths_sought: set[str] = set()
        self._texts: dict[str, str | None] = {}
        self._probes: dict[str, int | None] = {}
        self._ignored = {"/": False}
        self._holds_packages = {"": True}

    @once_per_plan
    def find(self, *names: str) -> list[str]:
        """Returns the files with one of these names (globs), shallowest first, where packages can lie."""
        found = [path for path in self._named(names) if self._can_be_package(posixpath.dirname(path))]
        return self._not_ignored(found)

    def find_anywhere(self, *names: str) -> list[str]:
        """Returns what `find` does, and the files in fixtures and vendored code too."""
        return self._not_ignored(self._named(names))

    def ignored_folders_with(self, *names: str) -> list[str]:
        """Returns the git-ignored folders at or above such files. Only a new folder can change them."""
        holding = set(map(posixpath.dirname, self._matching(names)))
        self._folders_seen[names] = holding
        folders = {f"{above}/" for folder in holding for above in upward(folder) if above}
        return sorted(folder.removesuffix("/") for folder in ignored_among(str(self.root), folders))

    def _named(self, names: tuple[str, ...]) -> list[str]:
        self._names_sought.update(names)
        return self._matching(names)

    def _matching(self, names: tuple[str, ...]) -> list[str]:
        paths = []
        for name in filter(globs.matcher(names), self._by_name):
            paths += self._by_name[name]
        return paths

    def _not_ignored(self, found: list[str]) -> list[str]:
        unknown = {posixpath.dirname(path) + "/" for path in found} - self._ignored.keys()
        ignored = ignored_among(str(self.root), unknown)
        for folder in unknown:
            self._ignored[folder] = folder in ignored
        kept = (path for path in found if not self._ignored[posixpath.dirname(path) + "/"])
        return sorted(kept, key=lambda path: (path.count("/"), path))

    def folders_with(self, *names: str) -> list[str]:
        """Returns the folders of the files that `find` gives."""
        return list(dict.fromkeys(map(posixpath.dirname, self.find(*names))))

    def find_below(self, folder: str, *names: str) -> list[str]:
        """Returns the files that `find` gives in this folder, at any depth."""
        return self._by_folder(*names).get(folder, [])

    @once_per_plan
    def _by_folder(self, *names: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.find(*names):
            for folder in upward(path)[1:]:
                found.setdefault(folder, []).append(path)
        return found

    def nearest(self, folder: str, *names: str) -> str | None:
        """Returns the nearest folder, from this one upward, that has a file of one of these names."""
        for above in upward(folder):
            for name in names:
                if self.has(posixpath.join(above, name)):
                    return above
        return None

    def locate(self, *parts: str) -> str | None:
        """Returns the joined path as the project names it, or None if it lies outside."""
        return relative_within(self.absolute(*parts), self.root)

    def absolute(self, *parts: str) -> str:
        return os.path.normpath(os.path.join(self.root, *parts))

    def has(self, path: str) -> bool:
        """Whether this is a file of the project, outside its dependency and build folders."""
        self._paths_sought.add(path)
        return path in self._files

    @once_per_plan
    def read(self, path: str) -> str | None:
        """Returns any file's text, by a relative or absolute path, or None if it is missing."""
        absolute = self.absolute(path)
        relative = self.locate(path) or os.path.relpath(absolute, self.root)
        if relative not in self._texts:
            if not self.has(relative):
                self.exists(absolute)
            self._texts[relative] = read_source(absolute)
        return self._texts[relative]

    @once_per_plan
    def read_toml(self, path: str) -> dict[str, Any] | None:
        """Returns a TOML file's tables, or None if it is missing or broken; `read` tells which."""
        text = self.read(path)
        if text is None:
            return None
        try:
            return tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError):
            return None

    def exists(self, path: str | Path) -> bool:
        """Whether a path exists that is no file of the project: a tool, `node_modules`, an environment."""
        absolute = os.path.join(self.root, path)
        if absolute not in self._probes:
            self._probes[absolute] = _probe(absolute)
        return self._probes[absolute] is not None

    def which(self, program: str) -> str | None:
        """Returns the program's path in the asking client's VIRTUAL_ENV, else on its PATH."""
        folders = self.environ.get("PATH", os.defpath).split(os.pathsep)
        if active := self.environ.get("VIRTUAL_ENV"):
            folders.insert(0, os.path.join(active, "bin"))
        for folder in filter(os.path.isabs, folders):
            path = os.path.join(folder, program)
            if self.exists(path) and os.access(path, os.X_OK) and not os.path.isdir(path):
                return real_place(path)
        return None

    def forget_listing(self) -> None:
        """Frees the name index and the remembered answers once detection is over."""
        self._by_name, self.answers = {}, {}

    def move_to(self, root: Path, place_of: Callable[[str], str]) -> None:
        """Follows another copy of the tree from now on. `place_of` says where a probed path lies there."""
        self.root = root
        self._probes = {path: _probe(path) for path in map(place_of, self._probes)}

    @property
    def probed(self) -> Set[str]:
        """The absolute paths that `exists` has looked at."""
        return self._probes.keys()

    def is_outdated(
        self, touched: Collection[str], came_or_went: Collection[str], unchanged: Set[str] = frozenset()
    ) -> bool:
        """Whether detection could now come out otherwise. Of `probed`, it skips the `unchanged`."""
        if self._sought_any(came_or_went) or any(map(self._reads_otherwise, touched)):
            return True
        if self._has_new_folder(came_or_went):
            return True
        return any(_probe(path) != self._probes[path] for path in self.probed - unchanged)

    def _sought_any(self, paths: Collection[str]) -> bool:
        is_sought = globs.matcher(tuple(sorted(self._names_sought)))
        return any(path in self._paths_sought or is_sought(path.rpartition("/")[2]) for path in paths)

    def _reads_otherwise(self, path: str) -> bool:
        if path.endswith(".gitignore"):
            return True
        return path in self._texts and read_source(self.root / path) != self._texts[path]

    def _has_new_folder(self, paths: Collection[str]) -> bool:
        """Whether one of these files lies in a folder that `ignored_folders_with` did not see."""
        for names, seen in self._folders_seen.items():
            is_named = globs.matcher(names)
            for folder, name in map(posixpath.split, paths):
                if is_named(name) and folder not in seen:
                    return True
        return False

    def _can_be_package(self, folder: str) -> bool:
        if folder not in self._holds_packages:
            parent, name = posixpath.split(folder)
            own = name not in _NOT_PACKAGES and self._can_be_package(parent)
            self._holds_packages[folder] = own and not is_submodule(f"{self.root}/{folder}")
        return self._holds_packages[folder]


def real_place(program: str) -> str:
    """Returns a program's path in its real folder, which terminals reach by many links.

    The program's own link stays, since a virtual environment needs it.
    """
    return os.path.join(os.path.realpath(os.path.dirname(program)), os.path.basename(program))


def _probe(path: str) -> int | None:
    # A folder's own times change with every file made in it, which says nothing about detection.
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return 0 if stat.S_ISDIR(status.st_mode) else stamp_of(status)
