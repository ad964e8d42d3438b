"""The paths beyond a checker's inputs that decide where its imports lead.

Any folder with an import's name is a package, even one with no Python in it. An installed package can be
edited, or be given stubs. Neither changes an input.
"""

import os
import sys
from collections.abc import Collection, Iterable, Iterator

from lidar_engine.ecosystems.python.imports import Imports

_ENDINGS = (".py", ".pyi")


class Lookups:
    """It holds while no file comes or goes. All paths are absolute, and its methods block."""

    def __init__(
        self,
        imports: Imports,
        watched: Collection[str],
        package: str,
        roots: Iterable[str],
        sites: Iterable[str] = (),
        *,
        follows: bool = False,
        only_classifies: bool = False,
    ) -> None:
        """`roots` and `sites` are where top-level names are sought, in sources and among what is installed.

        With `follows`, the installed modules are among the paths, and so are those that they import.
        A tool that `only_classifies` imports asks whether any name is in a root, and looks nowhere else.
        """
        self.paths: set[str] = set()
        self._imports, self._watched, self._package = imports, watched, package
        self._roots, self._sites = tuple(dict.fromkeys(roots)), tuple(sites)
        self._follows, self._only_classifies = follows, only_classifies
        self._with_sources = folders_of(path for path in watched if path.endswith(_ENDINGS))
        self._listings: dict[str, frozenset[str]] = {}
        self._sought: set[tuple[str, str]] = set()

    def add(self, importers: Iterable[str]) -> bool:
        """Takes in what these files import, and says whether any of it was new."""
        known = len(self._sought)
        pending = list(importers)
        for importer in pending:  # grows as it goes
            for folder, name in self._searches(importer):
                if (folder, name) not in self._sought:
                    self._sought.add((folder, name))
                    pending += self._seek(folder, [part for part in name.split(".") if part])
        return len(self._sought) > known

    def _searches(self, importer: str) -> Iterator[tuple[str, str]]:
        """Each name with the folder that it is sought in, or "" for all roots and sites."""
        folder = os.path.dirname(importer)
        scripts = list(self._script_folders(folder)) if importer in self._watched else []
        for name in self._imports.of(importer):
            if dots := len(name) - len(name.lstrip(".")):
                if not self._only_classifies:
                    yield os.path.normpath(folder + "/.." * (dots - 1)), name[dots:]
            elif self._only_classifies or name.partition(".")[0] not in sys.stdlib_module_names:
                yield from ((each, name) for each in ("", *scripts))

    def _script_folders(self, folder: str) -> Iterator[str]:
        """Type checkers also look beside a file, and above it, wherever that is no package."""
        while not self._only_classifies and folder.startswith(f"{self._package}/"):
            if f"{folder}/__init__.py" not in self._watched:
                yield folder
            folder = os.path.dirname(folder)

    def _seek(self, folder: str, parts: list[str]) -> Iterator[str]:
        """Gives the installed modules that it meets for the first time."""
        if folder.startswith(self._sites) and folder not in self._with_sources:
            yield from self._seek_installed(folder, parts)
        elif folder:
            self._seek_in_sources(folder, parts)
        elif parts:
            for root in self._roots:
                self._seek_in_sources(root, parts)
            for site in self._sites:
                yield from self._seek_installed(site, parts)
                yield from self._seek_installed(site, [f"{parts[0]}-stubs", *parts[1:]])

    def _seek_in_sources(self, folder: str, parts: list[str]) -> None:
        for part in parts:
            path = f"{folder}/{part}"
            if path not in self._with_sources:
                if f"{path}.py" not in self._watched:
                    self.paths.add(path)
                    # Such a tool's inputs end at its package, though it may be told of roots beyond that.
                    if self._only_classifies and not path.startswith(f"{self._package}/"):
                        self.paths.update(path + ending for ending in _ENDINGS)
                if not os.path.isdir(path):
                    return
            folder = path

    def _seek_installed(self, folder: str, parts: list[str]) -> Iterator[str]:
        for part in parts:
            yield from self._modules(folder, part)
            if part not in self._listing(folder):
                return
            folder = f"{folder}/{part}"
            self.paths.add(folder)
            if "py.typed" in self._listing(folder):  # it may say "partial"
                self.paths.add(f"{folder}/py.typed")
            yield from self._modules(folder, "__init__")

    def _modules(self, folder: str, stem: str) -> Iterator[str]:
        for name in (stem + ending for ending in _ENDINGS if self._follows):
            if name in self._listing(folder) and (path := f"{folder}/{name}") not in self.paths:
                self.paths.add(path)
                yield path

    def _listing(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            self._listings[folder] = listing(folder)
        return self._listings[folder]


def listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that one of these paths lies in."""
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
