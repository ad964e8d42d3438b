"""The only module that overwrites or deletes a user's files, and only those that it is shown saved."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Mapping

import anyio

from lidar_engine.gates.model import GuardError
from lidar_engine.gates.rollback.saving import identity_of
from lidar_engine.gates.rollback.state import PathState, Scope, State, differing, folders_of
from lidar_engine.gates.rollback.store import Store
from lidar_engine.git import worktree
from lidar_engine.git.command import GitError
from lidar_engine.git.repository import REASON

# One name for all, so that finishing a killed rollback reuses what that left.
DRAFT_NAME = ".lidar-harness-restoring"


async def write_state(top: str, scope: Scope, store: Store, saved: State, target: State) -> dict[str, str]:
    """Turns the tree from `saved`, which is committed to the store, into `target`.

    Returns why each path that it left alone was left.
    """
    writer = _Writer(top, store, saved.files, target.files)
    await anyio.to_thread.run_sync(writer.run)
    for prefix, wanted in target.ref_states.items():
        repository, found = scope.repositories[prefix], saved.ref_states.get(prefix)
        index = f"{repository.git_folder}/index"
        try:
            if found is None:
                repository.make_usable()
            elif found != wanted or saved.files.get(index) != target.files.get(index):
                for key in target.packs.get(prefix, ()):
                    await repository.unpack(b"".join(store.get(key)))
                await repository.move(found, wanted)
        except (GitError, OSError) as error:
            writer.left_alone[f"{prefix}.git"] = str(error)
    return writer.left_alone


async def move_to_commit(top: str, saved: State, commit: str) -> None:
    """Has git take the branch to `commit`. Raises GuardError or GitError, and then changes nothing."""
    for path in await worktree.paths_changed_by_moving(top, commit):
        # Git would overwrite an ignored file without a word.
        place = os.path.join(top, path)
        inside = [os.path.join(folder, name) for folder, _, names in os.walk(place) for name in names]
        for name in (path, *folders_of(path), *(os.path.relpath(each, top) for each in inside)):
            is_saved = name in saved.files and saved.files[name].kind != "unsaved"
            in_the_way = os.path.join(top, name)
            if not is_saved and (os.path.isfile(in_the_way) or os.path.islink(in_the_way)):
                raise GuardError(f"{name} is in the way, and is not saved")
    await worktree.move_branch(top, commit, REASON)


def remove_stale_locks(locks: Iterable[str]) -> None:
    for lock in locks:
        with contextlib.suppress(OSError):
            os.unlink(lock)


class _Writer:
    def __init__(
        self, top: str, store: Store, saved: Mapping[str, PathState], target: Mapping[str, PathState]
    ) -> None:
        self._top, self._store, self._saved, self._target = top, store, saved, target
        self.left_alone: dict[str, str] = {}

    def run(self) -> None:
        saved, target = self._saved, self._target
        rewritten = {
            path for path in saved.keys() & target.keys() if saved[path].content != target[path].content
        }
        changed = sorted(differing(saved, target) | rewritten)
        self._spare_the_unsaved(changed)
        folders = sorted({folder for path in changed for folder in (path, *folders_of(path))})
        for path in folders:
            if _is_folder(saved.get(path)) and saved[path].mode & stat.S_IRWXU != stat.S_IRWXU:
                self._attempt(self._unlock, path)
        for path in reversed(changed):
            if path in saved and (path not in target or _is_folder(saved[path]) != _is_folder(target[path])):
                self._attempt(self._remove, path)
        for path in changed:
            if path in target:
                self._attempt(self._create, path)
        for path in reversed(folders):
            if _is_folder(target.get(path) or saved.get(path)):
                self._attempt(self._set_mode, path)

    def _spare_the_unsaved(self, changed: list[str]) -> None:
        for path in changed:
            for entry in (self._saved.get(path), self._target.get(path)):
                if entry is not None and entry.kind == "unsaved":
                    # Half of a repository is of no use to anyone.
                    outer, inner, _ = f"/{path}".partition("/.git/")
                    whole = f"{outer}/.git"[1:] if inner and not os.path.isabs(path) else path
                    self.left_alone[whole] = (
                        entry.content if whole == path else "not all of it could be saved"
                    )

    def _attempt(self, step: Callable[[str, str], None], path: str) -> None:
        # Below a path that could not be replaced there may be a link that leads out of the tree.
        if path in self.left_alone or any(folder in self.left_alone for folder in folders_of(path)):
            return
        try:
            step(path, os.path.join(self._top, path))
        except OSError as error:
            self.left_alone[path] = error.strerror or str(error)

    def _unlock(self, path: str, place: str) -> None:
        with contextlib.suppress(OSError):
            os.chmod(place, self._saved[path].mode | stat.S_IRWXU)

    def _remove(self, path: str, place: str) -> None:
        if not _is_folder(self._saved[path]):
            if self._is_there(path, place):
                os.unlink(place)
        elif os.path.lexists(place) and (path in self._target or not os.listdir(place)):
            # A folder that holds ignored files stays.
            os.rmdir(place)

    def _create(self, path: str, place: str) -> None:
        entry = self._target[path]
        if os.path.isabs(path):
            os.makedirs(os.path.dirname(place), exist_ok=True)
        if entry.kind == "folder":
            if not _is_folder(self._saved.get(path)):
                os.mkdir(place)
                _give_back(place, entry)
            return
        draft = os.path.join(os.path.dirname(place), DRAFT_NAME)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
        try:
            self._write_draft(entry, draft)
            if os.path.basename(path) == "index" and (os.path.isabs(path) or "/.git/" in path):
                # Git distrusts what it noted in the index's own second, and needs that time to do so.
                # Every other file gets a new time, or build tools would take their output for current.
                os.utime(draft, ns=(entry.identity[2],) * 2, follow_symlinks=False)
            self._is_there(path, place)
            os.replace(draft, place)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def _write_draft(self, entry: PathState, draft: str) -> None:
        if entry.kind == "link":
            os.symlink(entry.content, draft)
        else:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.writelines(self._store.get(entry.content))
        _give_back(draft, entry)
        if entry.kind == "file":
            os.chmod(draft, entry.mode)

    def _is_there(self, path: str, place: str) -> bool:
        """Raises OSError if what is there is not what was saved."""
        try:
            status = os.lstat(place)
        except FileNotFoundError:
            return False
        # An editor's `git status` may refresh the index at any moment.
        is_index = os.path.isabs(path) and os.path.basename(path) == "index"
        if path not in self._saved or not (is_index or identity_of(status) == self._saved[path].identity):
            raise OSError("it changed after it was saved")
        return True

    def _set_mode(self, path: str, place: str) -> None:
        mode = (self._target.get(path) or self._saved[path]).mode
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(place)
            if stat.S_ISDIR(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
                os.chmod(place, mode)


def _give_back(place: str, entry: PathState) -> None:
    """Root in a container must not end up owning a user's files."""
    with contextlib.suppress(OSError):
        os.lchown(place, *entry.owner)


def _is_folder(entry: PathState | None) -> bool:
    return entry is not None and entry.kind == "folder"
