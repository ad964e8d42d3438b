"""Saves how a work tree differs from HEAD, so that it can be rebuilt in a mirror. It writes nothing there.

A saved file is "file:DIGEST", "program:DIGEST", "link:TARGET" or "gone". One that is too large to keep is
"stamp:STAMP", and the mirror has it only for as long as it stays as it was.
"""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.core.model import SavedTree
from lidar_engine.core.paths import is_listed
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import digest, digest_of, last_written, stamp_of
from lidar_engine.core.storage import write_atomically
from lidar_engine.core.text import MAX_SOURCE_BYTES
from lidar_engine.git.command import GitError, git
from lidar_engine.git.history import files_between, uncommitted_files
from lidar_engine.git.ignored import ignored_entries
from lidar_engine.git.worktree import top_of
from lidar_engine.source.languages import source_language
from lidar_engine.source.tree import is_never_source

_LARGEST_OTHER_FILE = 1024 * 1024
_BUDGET = 64 * 1024 * 1024
GONE = "gone"


async def save_tree(root: str, commit: str, files: Collection[str], contents: Path, moment: int) -> SavedTree:
    """`files` are the project's. What was written after `moment` is taken to have been as in the commit.

    Raises GitError or OSError.
    """
    top = await top_of(root)
    uncommitted, ignored = await uncommitted_files(str(top)), await run_sync(ignored_entries, top)
    prefix = f"{os.path.relpath(root, top)}/".removeprefix("./")

    def save() -> dict[str, str]:
        own = {prefix + path for path in files}
        paths = {path for path in uncommitted if path in own or _is_gone_or_beyond(top, path, prefix)}
        # Of what git can't list: generated code, and the inside of a submodule with changes.
        unlisted = {*ignored, *(f"{path}/" for path in uncommitted - own)}
        paths.update(path for path in own if unlisted and source_language(path) and is_listed(path, unlisted))
        return _save_files(top, paths, Path(make_private(str(contents))), moment)

    return SavedTree(commit, await run_sync(save, abandon_on_cancel=True))


async def changed_since(root: str, saved: SavedTree) -> set[str]:
    """The files whose content differs now, as the project names them. Raises GitError."""
    top = await top_of(root)
    listed = await files_between(str(top), saved.commit, "HEAD") | await uncommitted_files(str(top))

    def compare() -> set[str]:
        changed = {path for path in listed if not _is_dependency(path)}
        differing = {path for path, was in saved.files.items() if not is_still(top / path, was)}
        return {os.path.relpath(top / path, root) for path in differing | (changed - saved.files.keys())}

    return await run_sync(compare, abandon_on_cancel=True)


async def content_at(root: str, saved: SavedTree, contents: Path, path: str) -> bytes | None:
    """Of a file of the project. None if it was not there, or was not kept."""
    kind, _, content = saved.files.get(os.path.relpath(f"{root}/{path}", await top_of(root)), "").partition(
        ":"
    )
    if kind:
        return await run_sync((contents / content).read_bytes) if kind in ("file", "program") else None
    try:
        return await git(root, "cat-file", "--filters", f"{saved.commit}:./{path}")
    except GitError:
        return None


def _is_dependency(path: str) -> bool:
    return any(map(is_never_source, path.split("/")))


def _is_gone_or_beyond(top: Path, path: str, prefix: str) -> bool:
    return not _is_dependency(path) and not (path.startswith(prefix) and os.path.lexists(top / path))


def _save_files(top: Path, paths: Iterable[str], contents: Path, moment: int) -> dict[str, str]:
    saved: dict[str, str] = {}
    room = _BUDGET
    for path in sorted(paths, key=lambda path: (not source_language(path), path)):
        file = top / path
        if last_written(file) > moment:
            continue
        try:
            status = os.lstat(file)
        except (FileNotFoundError, NotADirectoryError):
            saved[path] = GONE
            continue
        if stat.S_ISLNK(status.st_mode):
            saved[path] = f"link:{os.readlink(file)}"
        elif stat.S_ISREG(status.st_mode):
            saved[path] = f"stamp:{stamp_of(status)}"
            if status.st_size <= min(
                room, MAX_SOURCE_BYTES if source_language(path) else _LARGEST_OTHER_FILE
            ):
                with suppress(PermissionError, FileNotFoundError):
                    saved[path] = f"{_kind(status)}:{_keep(file.read_bytes(), contents)}"
                    room -= status.st_size
    return saved


def _kind(status: os.stat_result) -> str:
    return "program" if status.st_mode & stat.S_IXUSR else "file"


def _keep(data: bytes, contents: Path) -> str:
    kept = contents / digest_of(data)
    if not kept.exists():
        write_atomically(kept, data)
    kept.touch()  # its time says when a session last began with it
    return kept.name


def is_still(file: Path, was: str) -> bool:
    """Whether a file is as it was saved."""
    kind, _, content = was.partition(":")
    if not os.path.lexists(file):
        return kind == GONE
    if file.is_symlink():
        return was == f"link:{os.readlink(file)}"
    return content == (str(stamp_of(file.stat())) if kind == "stamp" else digest(str(file)))
