"""Copies a tree's bytes into the store. No git filter, attribute or line-end setting comes between."""

import contextlib
import io
import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from lidar_engine.core.stamps import stamp_of
from lidar_engine.gates.rollback.ignored_files import MANAGED, list_ignored
from lidar_engine.gates.rollback.listing import TreeListing
from lidar_engine.gates.rollback.state import Kind, PathState, Scope, State
from lidar_engine.gates.rollback.store import Store
from lidar_engine.git.command import GitError
from lidar_engine.git.repository import RefState, Repository

Identity = tuple[int, int, int]
MAX_IGNORED_BYTES = 64 * 2**20
# So that a great many tiny files don't hold up the start.
_BYTES_FOR_AN_ENTRY = 4096
_NO_ROOM = "it is too large to save"


@dataclass(frozen=True)
class Saved:
    state: State
    # The outermost ignored paths.
    ignored: list[str]


def identity_of(status: os.stat_result) -> Identity:
    return status.st_ino, status.st_size, status.st_mtime_ns


async def save_tree(
    top: str, scope: Scope, store: Store, earlier: Sequence[State] = (), *, with_objects: bool = True
) -> Saved:
    """The paths of `earlier` states count even if they are ignored."""
    store.begin_state()
    with TemporaryDirectory(prefix="lidar-guard-") as scratch:
        listing = TreeListing(top, scope, earlier, Path(scratch))
        await listing.run()
    unsaved = {path: e for state in earlier for path, e in state.files.items() if e.kind == "unsaved"}
    files = await anyio.to_thread.run_sync(_save_files, top, listing, store, unsaved)
    ref_states, packs = {}, {}
    for prefix, repository in scope.repositories.items():
        try:
            ref_state = await repository.ref_state()
            if with_objects:
                packs[prefix] = await _save_objects(repository, ref_state, store, prefix, earlier)
        except GitError:
            if not earlier:
                raise
            continue
        ref_states[prefix] = ref_state
        index = f"{repository.git_folder}/index"
        if index in files and files[index].kind == "file":
            with contextlib.suppress(GitError):
                files[index] = replace(files[index], meaning=await repository.staged())
    return Saved(State(files, ref_states, packs), list(listing.ignored))


def save_ignored(top: str, outermost: Sequence[str], store: Store) -> dict[str, PathState]:
    """As many as fit, smallest first. The others are entered as unsaved."""
    store.begin_state(MAX_IGNORED_BYTES, share=0.25)
    found, closed = list_ignored(top, outermost)
    files, room = {}, MAX_IGNORED_BYTES
    for path, status in sorted(found.items(), key=lambda item: item[1].st_size):
        room -= status.st_size + _BYTES_FOR_AN_ENTRY if stat.S_ISREG(status.st_mode) else 0
        if path in closed:
            files[path] = _unsaved(status, MANAGED)
        elif room < 0 and stat.S_ISREG(status.st_mode):
            files[path] = _unsaved(status, _NO_ROOM)
        else:
            try:
                files[path] = _save(os.path.join(top, path), status, store)
            except OSError:
                files[path] = _unsaved(status, "it can't be read")
    return files


def _save_files(
    top: str, listing: TreeListing, store: Store, unsaved: Mapping[str, PathState]
) -> dict[str, PathState]:
    files = {}
    # Smallest first, so that it is not source code that goes over the cap.
    for path, status in sorted(listing.found.items(), key=lambda item: item[1].st_size):
        if path in listing.unreadable:
            files[path] = _unsaved(status, "it can't be read")
        elif path in unsaved and unsaved[path] == _unsaved(status, ""):
            files[path] = unsaved[path]
        else:
            try:
                files[path] = _save(os.path.join(top, path), status, store)
            except FileNotFoundError:
                continue
            except OSError:
                files[path] = _unsaved(status, "it can't be read")
    return files


def _save(path: str, status: os.stat_result, store: Store) -> PathState:
    if stat.S_ISDIR(status.st_mode):
        return _entry("folder", status, "", "")
    if stat.S_ISLNK(status.st_mode):
        target = os.readlink(path)
        return _entry("link", status, target, target)
    if not stat.S_ISREG(status.st_mode):
        return _unsaved(status, "it is no regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        key = store.put(file, status.st_size)
    if key is None:
        return _unsaved(
            status, "the state folder's disk has no room for it" if store.is_cramped else _NO_ROOM
        )
    return _entry("file", status, key, key)


def _unsaved(status: os.stat_result, why: str) -> PathState:
    return _entry("unsaved", status, why, str(stamp_of(status)))


def _entry(kind: Kind, status: os.stat_result, content: str, meaning: str) -> PathState:
    mode = 0 if kind == "link" else stat.S_IMODE(status.st_mode)
    return PathState(kind, mode, content, meaning, identity_of(status), (status.st_uid, status.st_gid))


async def _save_objects(
    repository: Repository, ref_state: RefState, store: Store, prefix: str, earlier: Sequence[State]
) -> list[str]:
    """Packs that bring `ref_state` back after any `git gc`."""
    base = earlier[0] if earlier and prefix in earlier[0].ref_states else None
    inherited = base.packs.get(prefix, []) if base else []
    # If the whole local history is too much, at least what is staged is kept.
    for besides in (base.ref_states[prefix].tips if base else set(), ref_state.tips):
        with contextlib.suppress(GitError):
            pack = await repository.pack(ref_state, besides)
            if key := store.put(io.BytesIO(pack), len(pack)):
                return list(dict.fromkeys([*inherited, key]))
    return inherited
