"""The sandbox's rules for code that checks a project, and the variables that keep tools within them."""

import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import lidar_engine
from lidar_engine.checking.access import home_of
from lidar_engine.checking.spec import Spec
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.places import cache_home, make_private, own_folders, work_tree_of
from lidar_engine.git.history import common_folder, is_linked_worktree, linked_worktrees
from lidar_engine.process import sandbox
from lidar_engine.source.tree import MODULE_FOLDERS
from lidar_engine.tree.mirror import Mirror

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
# These lie among the caches, but hold installed packages. uv's are hard links to the projects' own.
_INSTALLS_IN_CACHE = ("pypoetry/virtualenvs", "pre-commit", "uv/archive-v0")
_PACKAGE_FOLDERS = (*MODULE_FOLDERS, ".venv", "venv")


@dataclass(frozen=True, slots=True)
class Confinement:
    """The default confines nothing."""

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
        """`environ` must be the client's, since the config's variables could name any folder as a cache.

        `installed` are paths in the installed packages that it uses. With `earlier`, `root` lies in that
        mirror, and the present sources can't be read. It blocks.
        """
        if sandbox.why_missing():
            return cls()
        project = earlier.paths.as_in_project(str(root)) if earlier else str(root)
        home, caches = os.path.realpath(home_of(environ)), os.path.realpath(user_cache(environ))
        temporary = _real([environ.get("TMPDIR") or "/tmp", *_TEMPORARY])
        protected = _real(
            [*_repository(project), *own_folders(project), *_packages(project, installed, environ)]
        )
        protected += _real(f"{caches}/{name}" for name in _INSTALLS_IN_CACHE)
        shared = [*temporary, *_real([caches, f"{home}/.npm", *map(_made, _outside(stores, protected))])]
        rules = sandbox.Rules(
            own=tuple(_real(map(str, own))),
            shared=tuple(_outside(shared, protected)),
            protected=(*protected, home),
            has_network=has_network,
        )
        if earlier is not None:
            ours = os.path.dirname(lidar_engine.__file__)
            readable = _real([*earlier.readable, *filter(None, [common_folder(project)]), ours, sys.prefix])
            rules = replace(rules, hidden=(earlier.paths.top,), readable=tuple(readable))
        return cls._with_stand_ins(rules, environ, temporary[0], caches)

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

    @classmethod
    def _with_stand_ins(
        cls, rules: sandbox.Rules, environ: Mapping[str, str], temporary: str, caches: str
    ) -> Self:
        """Nothing new can be made in a folder that has a protected one below it, so tools get another."""
        variables, own = {}, list(rules.own)
        if not _is_open(temporary, rules) and (private := _private_temporary_folder(temporary, rules)):
            own.append(private)
            variables["TMPDIR"] = temporary = private
        if not _is_open(os.path.realpath("/tmp"), rules):  # Java does not read TMPDIR
            java = f'{environ.get("JAVA_TOOL_OPTIONS", "")} "-Djava.io.tmpdir={temporary}"'
            variables["JAVA_TOOL_OPTIONS"] = java.strip()
        if not _is_open(caches, rules):
            with suppress(OSError):
                stand_in = os.path.realpath(make_private(f"{cache_home()}/tools"))
                _link_entries(caches, stand_in, rules.protected)
                own.append(stand_in)
                variables["XDG_CACHE_HOME"] = stand_in
        return cls(replace(rules, own=tuple(own)), variables)


def user_cache(environ: Mapping[str, str]) -> str:
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return environ.get("XDG_CACHE_HOME") or f"{home_of(environ)}/{usual}"


def _repository(project: str) -> Iterator[str]:
    """Its git folder, and all of its work trees."""
    yield work_tree_of(project)
    if common := common_folder(project):
        yield common
        yield from linked_worktrees(project)
        if is_linked_worktree(project) and os.path.basename(common) == ".git":
            yield os.path.dirname(common)


def _packages(project: str, installed: Iterable[str], environ: Mapping[str, str]) -> Iterator[str]:
    """The folders of installed packages, which a link or a variable may place outside the project."""
    yield from (f"{project}/{name}" for name in _PACKAGE_FOLDERS)
    yield from filter(None, (environ.get("VIRTUAL_ENV"), environ.get("CONDA_PREFIX")))
    for path in set(installed):
        for folder in upward(path):
            if os.path.basename(folder) in _PACKAGE_FOLDERS or os.path.exists(f"{folder}/pyvenv.cfg"):
                yield folder


def _real(paths: Iterable[str]) -> list[str]:
    """Those that exist, each once."""
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.exists(path)))


def _outside(paths: Iterable[str], protected: Collection[str]) -> list[str]:
    return [path for path in paths if not any(is_within(os.path.realpath(path), up) for up in protected)]


def _made(store: str) -> str:
    """A tool may not make its own store, since the folder above it stays closed."""
    with suppress(OSError):
        os.makedirs(os.path.dirname(store), exist_ok=True)
        if not os.path.exists(store):
            Path(store).touch()
    return store


def _is_open(folder: str, rules: sandbox.Rules) -> bool:
    return folder in rules.shared and not any(is_within(path, folder) for path in rules.protected)


def _private_temporary_folder(temporary: str, rules: sandbox.Rules) -> str | None:
    """Its path is short, since tools make sockets there."""
    for parent in (temporary, *_TEMPORARY):
        folder = f"{os.path.realpath(parent)}/lidar-harness-{os.getuid()}"
        if os.path.realpath(parent) in rules.shared:
            with suppress(OSError):
                status = os.lstat(make_private(folder))
                if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
                    return folder
    return None


def _link_entries(folder: str, stand_in: str, protected: Collection[str]) -> None:
    """So that a tool still finds what it has cached or installed in the user's folder."""
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        entry, link = f"{folder}/{name}", f"{stand_in}/{name}"
        if name == "pre-commit":
            _copy_hook_index(entry, make_private(link))
        elif entry not in protected and any(is_within(path, entry) for path in protected):
            if os.path.islink(link):
                os.unlink(link)
            _link_entries(entry, make_private(link), protected)
        elif not os.path.lexists(link):
            with suppress(FileExistsError):
                os.symlink(entry, link)
    for name in os.listdir(stand_in):
        if not os.path.exists(f"{stand_in}/{name}"):
            os.unlink(f"{stand_in}/{name}")  # the user has cleared that cache


def _copy_hook_index(store: str, stand_in: str) -> None:
    """pre-commit writes in its index at each run. A copy leads to the same environments."""
    with suppress(OSError):
        draft = shutil.copyfile(f"{store}/db.db", f"{stand_in}/db.{os.urandom(4).hex()}")
        os.replace(draft, f"{stand_in}/db.db")
