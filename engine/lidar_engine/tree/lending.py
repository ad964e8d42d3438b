"""Works out which of the main tree's installed packages a worktree may borrow."""

import os
import posixpath
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from lidar_engine.core.loan import NO_LOAN, Loan
from lidar_engine.core.paths import upward
from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import read_source
from lidar_engine.git.command import GitError, git_now, split_paths
from lidar_engine.git.history import is_linked_worktree, main_tree
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.source.manifests import NODE_LOCKS, PYTHON_LOCKS, PYTHON_MANIFESTS, VIRTUAL_ENVIRONMENTS

_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt")


_known: dict[str, Loan] = {}


def loan_of(top: str) -> Loan:
    """For the work tree at `top`. It blocks, and gives the same object for as long as that holds."""
    known = _known.get(top)
    if known is None or not known.basis or any(stamp(path) != was for path, was in known.basis):
        lender = main_tree(top) if is_linked_worktree(top) else None
        known = _known[top] = _Appraisal(top, lender).loan() if lender else NO_LOAN
    return known


class _Appraisal:
    def __init__(self, top: str, lender: str) -> None:
        self._top, self._lender = top, lender
        self._basis: dict[str, int | None] = {}

    def loan(self) -> Loan:
        lent, refused = list[str](), list[str]()
        for folder, name in self._candidates():
            path = posixpath.join(folder, name)
            if self._has_own_install(folder, name) or not self._is_install(f"{self._lender}/{path}"):
                continue
            wanted, installed = (self._pins(tree, folder, name) for tree in (self._top, self._lender))
            (lent if wanted == installed else refused).append(path)
        # The packages of a workspace are installed together.
        kinds = {name for name in map(posixpath.basename, refused) if name in refused}
        refused += [path for path in lent if posixpath.basename(path) in kinds]
        lent = [path for path in lent if path not in refused]
        return Loan(self._top, self._lender, tuple(lent), tuple(refused), tuple(self._basis.items()))

    def _candidates(self) -> list[tuple[str, str]]:
        manifests = [f":(glob)**/{name}" for name in ("package.json", *PYTHON_MANIFESTS, *_REQUIREMENTS)]
        found = {("", name) for name in ("node_modules", *VIRTUAL_ENVIRONMENTS)}
        with suppress(GitError):
            for path in split_paths(git_now(self._top, "ls-files", "-z", "--", *manifests)):
                folder, name = posixpath.split(path)
                names = ("node_modules",) if name == "package.json" else VIRTUAL_ENVIRONMENTS
                found.update((folder, each) for each in names)
        return sorted(found)

    def _has_own_install(self, folder: str, name: str) -> bool:
        """An install in a folder above counts too, unless this folder has a lock file of its own."""
        installs = [name] if name == "node_modules" else VIRTUAL_ENVIRONMENTS
        for above in upward(folder):
            here = os.path.join(self._top, above)
            if any(self._is_install(os.path.join(here, each)) for each in installs):
                return True
            if any(self._exists(os.path.join(here, lock)) for lock in _locks_for(name)):
                break
        return False

    def _is_install(self, folder: str) -> bool:
        """Tools also make a `node_modules` for their caches alone."""
        if not self._exists(folder):
            return False
        if not folder.endswith("/node_modules"):
            for site in glob(f"{escape(folder)}/lib/*/site-packages"):
                self._exists(site)
            return self._exists(f"{folder}/pyvenv.cfg")
        with suppress(OSError):
            return self._exists(f"{folder}/.bin") or any(name[0] != "." for name in os.listdir(folder))
        return False

    def _pins(self, tree: str, folder: str, name: str) -> object:
        """What decides which packages get installed: the nearest lock files, or else the manifests."""
        is_node = name == "node_modules"
        for above in upward(folder):
            locks = [os.path.join(tree, above, lock) for lock in _locks_for(name)]
            if any(pins := [self._content(lock) for lock in locks]):
                return above, pins
        home = os.path.join(tree, folder)
        if is_node:
            manifest = read_table(self._text(os.path.join(home, "package.json")))
            return {
                key: value for key, value in manifest.items() if key.endswith(("ependencies", "overrides"))
            }
        lists = sorted(path for pattern in _REQUIREMENTS for path in glob(pattern, root_dir=home))
        others = {name: self._content(os.path.join(home, name)) for name in (*lists, *PYTHON_MANIFESTS[1:])}
        return _requirements(self._text(os.path.join(home, "pyproject.toml"))), others

    def _exists(self, path: str) -> bool:
        return self._basis.setdefault(path, stamp(path)) is not None

    def _text(self, path: str) -> str:
        return (self._exists(path) and read_source(path)) or ""

    def _content(self, path: str) -> bytes | None:
        with suppress(OSError):
            return Path(path).read_bytes().replace(b"\r\n", b"\n") if self._exists(path) else None
        return None


def _locks_for(install: str) -> Iterable[str]:
    return NODE_LOCKS if install == "node_modules" else PYTHON_LOCKS


def _requirements(pyproject: str) -> object:
    try:
        whole = tomllib.loads(pyproject)
    except (tomllib.TOMLDecodeError, RecursionError):
        return pyproject
    project, tools = table(whole.get("project")), table(whole.get("tool"))
    managers = [tools.get(name) for name in ("uv", "poetry", "pdm")]
    return (
        project.get("dependencies"),
        project.get("optional-dependencies"),
        whole.get("dependency-groups"),
        managers,
    )
