"""The sandbox's rules for code that checks a project, and the variables that keep tools within them."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import lidar_engine
from lidar_engine.checking.access import home_of
from lidar_engine.checking.fallback_folders import fallback_folders, hook_store_fallback, is_open
from lidar_engine.checking.spec import Spec
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.places import own_folders, work_tree_of
from lidar_engine.git.history import common_folder, linked_worktrees, main_tree
from lidar_engine.process import sandbox
from lidar_engine.source.manifests import VIRTUAL_ENVIRONMENTS
from lidar_engine.source.tree import MODULE_FOLDERS
from lidar_engine.tree.mirror import Mirror

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
# These lie among the caches, but hold installed packages. uv's are hard links to the projects' own.
_INSTALLS_IN_CACHE = ("pypoetry/virtualenvs", "pre-commit", "uv/archive-v0", "archive-v0")
# As UV_CACHE_DIR or npm_config_cache. Bun's cache and Go's modules are installed packages too.
_CACHE_VARIABLE = re.compile(r"(?!BUN_|GOMOD)\w+CACHE(?:_DIR|_FOLDER)?", re.IGNORECASE)
_PACKAGE_FOLDERS = (*MODULE_FOLDERS, *VIRTUAL_ENVIRONMENTS)


@dataclass(frozen=True, slots=True)
class Confinement:
    """The rules for one command, and its extra variables. The default confines nothing."""

    rules: sandbox.Rules | None = None
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        root: Path,
        environ: Mapping[str, str],
        *,
        own: Iterable[str | Path] = (),
        installed: Iterable[str] = (),
        stores: Iterable[str] = (),
        has_network: bool = False,
        earlier: Mirror | None = None,
    ) -> Self:
        """Returns the confinement of a command that runs in `root`. Blocks.

        `environ` must be the client's, since the config's variables could name any folder as a cache.
        `installed` are paths in the installed packages that the command uses. With `earlier`, `root` lies
        in that mirror, and the present sources can't be read.
        """
        if sandbox.why_missing():
            return cls()
        project = str(root)
        if earlier is not None:
            project = earlier.paths.as_in_project(project)
        home = os.path.realpath(home_of(environ))
        temporary = _real([environ.get("TMPDIR") or "/tmp", *_TEMPORARY])
        caches = _caches(environ, home)

        protected = _protected(project, installed, environ, caches.values())
        made_stores = map(_made, _outside(stores, protected))
        shared = temporary + _real([*caches.values(), f"{home}/.npm", *made_stores])
        rules = sandbox.Rules(
            own=tuple(_real(map(str, own))),
            shared=tuple(_outside(shared, protected)),
            protected=(*protected, home),
            has_network=has_network,
        )
        if earlier is not None:
            rules = _hiding_the_present(rules, project, earlier)

        variables = fallback_folders(rules, temporary, caches) | hook_store_fallback(environ)
        rules = replace(rules, own=(*rules.own, *variables.values()))
        if not is_open(os.path.realpath("/tmp"), rules):  # Java does not read TMPDIR
            option = f'"-Djava.io.tmpdir={variables.get("TMPDIR", temporary[0])}"'
            variables["JAVA_TOOL_OPTIONS"] = f"{environ.get('JAVA_TOOL_OPTIONS', '')} {option}".strip()
        return cls(rules, variables)

    @classmethod
    def of_checker(
        cls,
        spec: Spec,
        root: Path,
        environ: Mapping[str, str],
        cache: Path | None = None,
        earlier: Mirror | None = None,
    ) -> Self:
        if spec.access.exemption:
            return cls()
        return cls.of(
            root,
            environ,
            own=filter(None, [cache]),
            installed=[*spec.inputs.installed, *spec.argv[:1]],
            stores=spec.access.stores(environ) if spec.access.stores else (),
            has_network=spec.access.has_network,
            earlier=earlier,
        )

    def enforced(self) -> AbstractContextManager[None]:
        return sandbox.confined(self.rules)


def user_cache(environ: Mapping[str, str]) -> str:
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return environ.get("XDG_CACHE_HOME") or f"{home_of(environ)}/{usual}"


def _caches(environ: Mapping[str, str], home: str) -> dict[str, str]:
    """Returns the user's cache folders, each under the variable that moves it."""
    folders = {}
    for name, path in environ.items():
        if _CACHE_VARIABLE.fullmatch(name) and os.path.isabs(path) and os.path.isdir(path):
            folders[name] = os.path.realpath(path)
    folders["XDG_CACHE_HOME"] = os.path.realpath(user_cache(environ))
    return {name: path for name, path in folders.items() if not is_within(home, path)}


def _protected(
    project: str, installed: Iterable[str], environ: Mapping[str, str], caches: Iterable[str]
) -> list[str]:
    """Returns the folders that stay read-only, even where they lie in a writable one."""
    protected = _real([*_repository(project), *own_folders(project), *_packages(project, installed, environ)])
    for folder in caches:
        protected += _real(f"{folder}/{name}" for name in _INSTALLS_IN_CACHE)
    return protected


def _hiding_the_present(rules: sandbox.Rules, project: str, earlier: Mirror) -> sandbox.Rules:
    """A run on an earlier tree must not read the present sources, which would spoil the comparison."""
    readable = list(earlier.readable)
    if common := common_folder(project):
        readable.append(common)
    readable += [os.path.dirname(lidar_engine.__file__), sys.prefix, *own_folders(project)]
    return replace(rules, hidden=(earlier.paths.top,), readable=tuple(_real(readable)))


def _repository(project: str) -> Iterator[str]:
    """Yields the project's git folder, and all of its work trees."""
    yield work_tree_of(project)
    if common := common_folder(project):
        yield common
        yield from linked_worktrees(project)
        if main := main_tree(project):
            yield main


def _packages(project: str, installed: Iterable[str], environ: Mapping[str, str]) -> Iterator[str]:
    """Yields the folders of installed packages, which a link or a variable may place outside the project."""
    for name in _PACKAGE_FOLDERS:
        yield f"{project}/{name}"
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX", "PRE_COMMIT_HOME"):
        if named := environ.get(variable):
            yield named
    for path in set(installed):
        for folder in upward(path):
            if os.path.basename(folder) in _PACKAGE_FOLDERS or os.path.exists(f"{folder}/pyvenv.cfg"):
                yield folder


def _real(paths: Iterable[str]) -> list[str]:
    """Returns the real path of each path that exists, without repeats."""
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.exists(path)))


def _outside(paths: Iterable[str], protected: Collection[str]) -> list[str]:
    kept = []
    for path in paths:
        real = os.path.realpath(path)
        if not any(is_within(real, folder) for folder in protected):
            kept.append(path)
    return kept


def _made(store: str) -> str:
    """Makes a store and returns its path. A tool may not do so itself: the folder above stays closed."""
    with suppress(OSError):
        os.makedirs(os.path.dirname(store), exist_ok=True)
        if not os.path.exists(store):
            Path(store).touch()
    return store
