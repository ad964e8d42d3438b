"""Which files beyond its inputs a package can import, for tools that do not say what they read."""

import os
from collections.abc import Collection, Iterable, Iterator

from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems.python.imports import Imports
from lidar_engine.ecosystems.python.lookups import listing
from lidar_engine.source.tree import MARKERS, is_never_source

_ENDINGS = (".py", ".pyi", "py.typed")


class ImportReach:
    """All paths are absolute. `nested` are the packages in `package` that have checkers of their own."""

    def __init__(self, project: str, package: str, nested: Collection[str], imports: Imports) -> None:
        self._project, self._package, self._nested = project, package, nested
        self._imported_by = imports.words_of

    def unwatched(self, watched: set[str], declared: Iterable[str], installed: Iterable[str]) -> set[str]:
        """Files, and folders whose listing matters, that are not in `watched`.

        A shared environment has every package of a workspace `installed`, so one of those counts only
        once an import names something at its top. So does a nested package, by its folders' names.
        """
        found = {path for root in (self._package, *declared) for path in self._walk(root, watched)}
        others = set(installed) - {self._package, *declared}
        found |= others
        waiting = {root: _top_names(root) for root in others}
        for folder in self._nested:
            waiting.setdefault(folder, set()).update(os.path.relpath(folder, self._package).split("/"))
        unread = watched | found
        while waiting and unread:
            names = {name for path in unread if path.endswith(_ENDINGS) for name in self._imported_by(path)}
            reached = [root for root, tops in waiting.items() if not names.isdisjoint(tops)]
            waiting = {root: tops for root, tops in waiting.items() if root not in reached}
            unread = {path for root in reached for path in self._walk(root, watched)} - found
            found |= unread
        return found

    def _walk(self, root: str, watched: set[str]) -> Iterator[str]:
        # A build folder is not watched, so nothing else would tell us of its making.
        tops = (root, f"{root}/build") if is_within(root, self._project) else (root,)
        yield from (path for path in tops if not os.path.isdir(path) and path not in watched)
        for folder, subfolders, names in os.walk(root):
            if folder != root and (folder in self._nested or not MARKERS.isdisjoint(subfolders + names)):
                subfolders.clear()
                continue
            subfolders[:] = [name for name in subfolders if not is_never_source(name)]
            paths = [f"{folder}/{name}" for name in names if name.endswith(_ENDINGS)]
            unwatched = [path for path in paths if path not in watched]
            yield from unwatched
            is_watched_root = root == self._package or len(unwatched) < len(paths)
            if unwatched or folder.endswith("/build") or not is_watched_root:
                yield folder


def _top_names(root: str) -> set[str]:
    return {name.partition(".")[0].removesuffix("-stubs") for name in listing(root)}
