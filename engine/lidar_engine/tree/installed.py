"""Installed packages in a mirror: a link to each, and a copy of whatever would lead back to the project."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from glob import escape, glob

from lidar_engine.core.paths import is_within
from lidar_engine.core.stamps import stamp_of
from lidar_engine.core.text import read_source
from lidar_engine.tree import own_copies
from lidar_engine.tree.entries import Entry, File, Folder, Kind, Link, Paths

# Any other dot folder in node_modules is some tool's cache, and the mirror has its own.
_PACKAGE_STORES = (".pnpm", ".bun", ".store", ".deno", ".prisma")
_WRITTEN_BY_TOX = ("log", "tmp")
_ON_THE_WAY_TO_PACKAGES = re.compile(r"lib|lib64|(?:python|pypy)[\d.t]*")
_EDITABLE_INSTALL = re.compile(r".*\.(?:pth|egg-link)|(?>.*?editable).*\.py")
_MAPPED_BY_HOOK = re.compile(r"'\w+'[:,] '(/[^']+)'")
_LARGEST_SCRIPT = 256 * 1024
_LONGEST_SHEBANG = 127


def entry_for(found: os.DirEntry[str], path: str, folder: Folder, paths: Paths) -> Entry | None:
    """For an entry of a folder of installed packages, which the project knows by `path`."""
    name = found.name
    if found.is_symlink():
        return _link(found, folder, paths)
    if folder.kind is Kind.SITE_PACKAGES and (source := own_copies.source_of(folder.source, name, paths.top)):
        return Link(paths.in_mirror(source))
    if found.is_dir():
        if (kind := _kind_below(folder.kind, name)) is not None:
            return Folder(kind, found.path)
        is_cache = folder.kind is Kind.NODE_MODULES and name.startswith(".") and name not in _PACKAGE_STORES
        is_cache |= folder.kind is Kind.ENVIRONMENT and name in _WRITTEN_BY_TOX
        return None if is_cache or name == "__pycache__" else Link(found.path)
    status = found.stat()
    is_package = folder.kind is Kind.SITE_PACKAGES and not _EDITABLE_INSTALL.fullmatch(name)
    if is_package or status.st_size > _LARGEST_SCRIPT or not found.is_file():
        return Link(found.path)
    file = File(found.path, stamp_of(status), status.st_mode, status.st_mtime_ns, status.st_ctime_ns)
    if name == "pyvenv.cfg":
        return file
    # Scripts name their environment by its real path, and the project may have only a link to that.
    alias = (
        (os.path.dirname(folder.source), os.path.dirname(path)) if folder.kind is Kind.SCRIPTS else ("", "")
    )
    return file._replace(rewrite=partial(_redirected, paths, alias))


def package_folders(installed: Iterable[str]) -> set[str]:
    """The `node_modules` and `site-packages` that a checker's installed inputs stand for."""
    places = (place for path in installed for place in (path, os.path.dirname(path)))
    return {place for place in places if os.path.basename(place) in ("node_modules", "site-packages")}


def last_edit_in(packages: str) -> tuple[int, str]:
    """The time and path of the installed file that was written last. It looks at every file."""
    latest, pending = (0, ""), [packages]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    latest = max(latest, (entry.stat(follow_symlinks=False).st_mtime_ns, entry.path))
                elif entry.name in _PACKAGE_STORES or not entry.name.startswith((".", "__pycache__")):
                    pending.append(entry.path)
    return latest


def editable_sources(environments: Iterable[str], paths: Paths) -> list[str]:
    """The mirror's folders for what these environments or their site-packages have as editable installs.

    An environment outside the project has no place in the mirror, so PYTHONPATH must name these first.
    """
    sources: list[str] = []
    for environment in dict.fromkeys(environments):
        if environment and not is_within(environment, paths.in_mirror(paths.top)):
            for site in (environment, *glob(f"{escape(environment)}/lib/python*/site-packages")):
                sources += map(os.path.realpath, _import_roots(site))
    return [paths.in_mirror(source) for source in dict.fromkeys(sources) if paths.is_own_source(source)]


def _import_roots(site: str) -> Iterator[str]:
    for listing in sorted(glob(f"{escape(site)}/*.pth")):
        for line in (read_source(listing) or "").split("\n"):
            if line.strip() and not line.startswith(("#", "import ", "import\t")):
                yield os.path.join(os.path.realpath(site), line.strip())
    # Some build tools install an import hook in place of a path.
    for hook in glob(f"{escape(site)}/*editable*.py"):
        for module in _MAPPED_BY_HOOK.findall(read_source(hook) or ""):
            yield os.path.dirname(module.removesuffix("/__init__.py"))


def _kind_below(kind: Kind, name: str) -> Kind | None:
    """None for a folder that is linked whole."""
    if kind is Kind.NODE_MODULES and (name.startswith("@") or name == ".bin"):
        return Kind.NODE_MODULES
    if kind is Kind.ENVIRONMENT:
        if _ON_THE_WAY_TO_PACKAGES.fullmatch(name):
            return Kind.ENVIRONMENT
        return {"bin": Kind.SCRIPTS, "site-packages": Kind.SITE_PACKAGES}.get(name)
    return None


def _link(found: os.DirEntry[str], folder: Folder, paths: Paths) -> Link:
    target = os.readlink(found.path)
    if folder.kind is not Kind.NODE_MODULES and "/" not in target:
        return Link(target)  # as python3 -> python, or lib64 -> lib
    real = os.path.realpath(found.path)
    is_interpreter = folder.kind is Kind.SCRIPTS and found.name.startswith(("python", "pypy"))
    if paths.is_own_source(real) and not is_interpreter:
        return Link(paths.in_mirror(real))
    return Link(os.path.normpath(os.path.join(folder.source, target)))


def _redirected(paths: Paths, alias: tuple[str, str], content: bytes) -> bytes:
    if b"\0" in content:
        return content
    lines = os.fsdecode(content).replace(*alias).split("\n")
    first = lines[0]
    for number, line in enumerate(lines):
        # An install may have reached the project through a link.
        is_path = (
            line.startswith("/") and os.path.exists(line) and paths.is_own_source(os.path.realpath(line))
        )
        lines[number] = paths.redirect(os.path.realpath(line) if is_path else line)
    is_unusable = len(lines[0]) > _LONGEST_SHEBANG or " " in paths.base
    if first.startswith("#!") and "python" in first and lines[0] != first and is_unusable:
        # The shell runs the second line, and Python reads it as a string.
        interpreter = shlex.join(map(paths.redirect, first[2:].split()))
        lines[0] = f"#!/bin/sh\n'''exec' {interpreter} \"$0\" \"$@\"\n' '''"
    return os.fsencode("\n".join(lines))
