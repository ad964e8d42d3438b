"""Gives the copy what git does not hold: installed dependencies and generated code."""

import contextlib
import glob
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync

from lidar_engine.checking.spec import Spec
from lidar_engine.core.paths import is_within, relative_within
from lidar_engine.core.places import HOME_VARIABLE
from lidar_engine.core.text import read_source
from lidar_engine.git.export import unversioned
from lidar_engine.since.copy import TreeCopy, holds_dependencies
from lidar_engine.source.tree import is_never_source, list_files

# Code is always copied, because its imports start from where it really lies.
_CODE = frozenset(
    [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".py", ".pyi", ".go", ".rs"]
)
_LARGEST_COPIED = 1024 * 1024
_COPY_BUDGET = 128 * 1024 * 1024
# These build tools would take the branch's output for their own, and skip the compile.
_BUILDERS = {"target": ("pom.xml", "Cargo.toml"), "build": ("build.gradle", "build.gradle.kts")}
_MAPPED = re.compile(r"'\w+'[:,] '(/[^']+)'")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH")


async def add_unversioned(tree_copy: TreeCopy, trees: Iterable[Path], withheld: Collection[Path]) -> None:
    linker = _Linker(tree_copy, withheld)
    for tree in trees:
        ignored, untracked = await unversioned(tree)
        # First, or what git ignores inside such a folder would take its place.
        paths = [tree / entry for entry in untracked if holds_dependencies(tree / entry)]
        paths += (tree / entry for entry in ignored)
        await run_sync(list, map(linker.add, paths))
    if linker.module_folders:
        modules = min(linker.module_folders, key=lambda folder: len(folder.parts))
        await run_sync(_link_departed_packages, tree_copy, modules)


def built_from_changes(root: Path, ignored: Iterable[Path], changed: Collection[str]) -> list[Path]:
    """Build output of workspace packages that the branch changed.

    With it, the base would show the same breakage in their dependents as the branch, and excuse it.
    """
    stale = []
    for folder in ignored:
        if relative_within(folder.parent, root) and not holds_dependencies(folder):
            manifest = _manifest(folder.parent)
            entries = json.dumps([manifest.get(key) for key in ("types", "typings", "main", "exports")])
            package = f"{folder.parent.relative_to(root)}/"
            published = any(f'"{dot}{folder.name}/' in entries for dot in ("", "./"))
            if published and any(path.startswith(package) for path in changed):
                stale.append(folder)
    return stale


def redirected_environment(tree_copy: TreeCopy, environ: Mapping[str, str]) -> dict[str, str]:
    return {k: _redirect_list(tree_copy, v) if k in _SEARCH_PATHS else v for k, v in environ.items()}


def with_editable_installs(tree_copy: TreeCopy, spec: Spec, root: Path, environ: Mapping[str, str]) -> Spec:
    prefixes = [os.path.dirname(os.path.dirname(program)) for program in spec.argv[:1]]
    prefixes += [environ.get("VIRTUAL_ENV", ""), str(root / spec.folder / ".venv"), str(root / ".venv")]
    sites = list(spec.inputs.installed)
    for prefix in filter(None, prefixes):
        sites += glob.glob(f"{glob.escape(prefix)}/lib/python*/site-packages")
    return replace(spec, env=tuple(with_editable_paths(tree_copy, sites, dict(spec.env), environ).items()))


def with_editable_paths(
    tree_copy: TreeCopy, sites: Sequence[str], env: Mapping[str, str], environ: Mapping[str, str]
) -> dict[str, str]:
    """An editable install names the user's tree. PYTHONPATH comes before it, so there we name the copy."""
    entries = [
        os.path.join(os.path.realpath(site), line.strip())
        for site in dict.fromkeys(sites)
        for listing in sorted(glob.glob(f"{glob.escape(site)}/*.pth"))
        for line in (read_source(listing) or "").split("\n")
        if line.strip() and not line.startswith(("#", "import ", "import\t"))
    ]
    # Some build tools install an import hook in place of a path.
    hooks = (path for site in sites for path in glob.glob(f"{glob.escape(site)}/*editable*.py"))
    mapped = (path for hook in hooks for path in _MAPPED.findall(read_source(hook) or ""))
    entries += (os.path.dirname(path.removesuffix("/__init__.py")) for path in mapped)
    copies = [tree_copy.redirect(entry) for entry in entries if tree_copy.own_source(entry)]
    env = redirected_environment(tree_copy, env)
    if copies:
        before = env.get("PYTHONPATH", environ.get("PYTHONPATH", ""))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, dict.fromkeys([before, *copies])))
    return env


class _Linker:
    def __init__(self, tree_copy: TreeCopy, withheld: Collection[Path]) -> None:
        self._mirror = tree_copy
        self._withheld = {*withheld, Path(os.path.realpath(os.environ.get(HOME_VARIABLE) or "/"))}
        self._budget = _COPY_BUDGET
        self.module_folders: list[Path] = []

    def add(self, path: Path) -> None:
        copy = self._mirror.copy_of(path)
        # Where the base has a link for a parent folder, a write could land outside the copy.
        if path not in self._withheld and os.path.realpath(copy.parent) == str(copy.parent):
            # What we may not read, or what went meanwhile, the branch's checkers did not see either.
            with contextlib.suppress(PermissionError, FileNotFoundError, NotADirectoryError, FileExistsError):
                self._place(path, copy)

    def _place(self, path: Path, copy: Path) -> None:
        is_folder = path.is_dir()
        if os.path.lexists(copy) and not (is_folder and copy.is_dir() and not path.is_symlink()):
            return  # the base's own version wins
        if path.name == "node_modules" and is_folder:
            self._link_packages(path, copy)
            self.module_folders.append(copy)
        elif holds_dependencies(path) or os.path.lexists(path / ".git"):
            copy.symlink_to(path)
        elif _is_scratch(path):
            return
        elif is_folder and not path.is_symlink():
            for name in os.listdir(path):
                self.add(path / name)
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            self._place_file(path, copy)

    def _place_file(self, path: Path, copy: Path) -> None:
        if path.is_symlink():
            copy.symlink_to(self._mirror.redirect(os.path.realpath(path)))
        elif path.is_file():
            size = path.stat().st_size
            if path.suffix in _CODE or size <= min(_LARGEST_COPIED, self._budget):
                self._budget -= size
                shutil.copy(path, copy)
            else:
                copy.symlink_to(path)

    def _link_packages(self, modules: Path, copy: Path) -> None:
        """A link for each package: to the installed one, or into the copy if it is one of the workspace."""
        copy.mkdir(exist_ok=True)
        for entry in os.scandir(modules):
            link = copy / entry.name
            if entry.name == ".cache" or os.path.lexists(link):
                continue
            if (entry.name.startswith("@") or entry.name == ".bin") and entry.is_dir():
                self._link_packages(Path(entry.path), link)
            else:
                link.symlink_to(self._mirror.redirect(entry.path) if entry.is_symlink() else entry.path)


def _is_scratch(path: Path) -> bool:
    builders = _BUILDERS.get(path.name, ())
    return (
        is_never_source(path.name)
        or os.path.exists(path / "CACHEDIR.TAG")
        or any(os.path.exists(path.parent / manifest) for manifest in builders)
    )


def _link_departed_packages(tree_copy: TreeCopy, modules: Path) -> None:
    """A workspace package that the branch moved, renamed or removed has no link left to follow."""
    copy = tree_copy.copy_of(tree_copy.top)
    for manifest in (Path(path) for path in list_files(str(copy)) if path.endswith("/package.json")):
        name = _manifest(copy / manifest.parent).get("name")
        if not isinstance(name, str) or name == _manifest(tree_copy.top / manifest.parent).get("name"):
            continue
        link = modules / name
        if os.path.realpath(link.parent) not in (str(modules), f"{modules}/{name.partition('/')[0]}"):
            continue
        if link.is_symlink() and is_within(os.path.realpath(link), copy):
            link.unlink()
        if not os.path.lexists(link):
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(copy / manifest.parent)


def _manifest(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(parsed := json.loads(read_source(folder / "package.json") or ""), dict):
            return parsed
    return {}


def _redirect_list(tree_copy: TreeCopy, paths: str) -> str:
    return os.pathsep.join(map(tree_copy.redirect, paths.split(os.pathsep)))
