"""One guard's hold on a work tree. Every change is recorded first, then made, then verified."""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import anyio

from lidar_engine.core.paths import is_within
from lidar_engine.core.places import HOME_VARIABLE, make_private, state_folder
from lidar_engine.core.whereabouts import prune_removed, settle
from lidar_engine.gates.model import GuardError
from lidar_engine.gates.rollback import writing
from lidar_engine.gates.rollback.ignored_files import Losses
from lidar_engine.gates.rollback.saving import save_ignored, save_tree
from lidar_engine.gates.rollback.state import (
    Move,
    PathState,
    Scope,
    State,
    differing,
    differing_refs,
    folders_of,
    replayed,
    rolled_back,
)
from lidar_engine.gates.rollback.store import Store, StoredMove
from lidar_engine.git.command import GitError
from lidar_engine.git.history import common_folder, git_folder
from lidar_engine.git.worktree import resolve_commit

_LOCK_PATIENCE = 2.0
_NOTHING = State({}, {}, {})

# What could not be restored -> why.
Unrestored = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    changed: bool
    remains: Unrestored
    # Branches that an undo took off commits made since, with those commits.
    overtaken: tuple[str, ...] = ()
    # The ignored files whose edits a rollback took back; and those that it left edited -> why.
    ignored_restored: tuple[str, ...] = ()
    ignored_left: Unrestored = field(default_factory=dict)


@dataclass(frozen=True)
class _Plan:
    scope: Scope
    start: State
    left: State
    spared: list[str]
    remains: Unrestored
    losses: Losses

    def target(self, present: State) -> State:
        spared = [path for path in self.spared if path in present.files]
        return rolled_back(self.scope, self.start, present, spared, keep_new_refs=bool(self.losses.lost))


@contextlib.contextmanager
def lock_tree(top: str) -> Iterator["LockedTree"]:
    """Raises GuardError while another guard has the tree, or if the store can't be used."""
    path = os.path.join(guard_folder(top), "saved.sqlite3")
    with contextlib.ExitStack() as held:
        _lock(top, held)
        store = held.enter_context(contextlib.closing(Store(path)))
        store.move_to((os.path.realpath(git_folder(top) or top), common_folder(top) or top, top))
        settle(top, state_folder(top))
        yield LockedTree(top, store, held)


def guard_folder(top: str) -> str:
    folder = make_private(os.path.join(state_folder(top), "guard"))
    if is_within(os.path.realpath(folder), top):
        raise GuardError(
            f"saved states would lie in the guarded tree; set {HOME_VARIABLE} to a folder outside"
        )
    return folder


class LockedTree:
    def __init__(self, top: str, store: Store, held: contextlib.ExitStack) -> None:
        self._top, self._store, self._held = top, store, held
        self._scope = Scope()
        self._start = _NOTHING
        self._ignored: dict[str, PathState] = {}
        self._start_number = 0

    def saved_states(self) -> list[StoredMove]:
        return [record for record in self._store.records() if record.move.kind != "start"]

    async def finish_interrupted(self) -> tuple[str, Unrestored] | None:
        """Deals with what a killed guard left: its kind of move, and what is still not restored."""
        unfinished = [record for record in self._store.records() if not record.finished]
        if not unfinished:
            return None
        last, move = unfinished[-1], unfinished[-1].move
        await self._wait_for_git(move.scope, remove_stale=True)
        remains: Unrestored = {}
        if move.kind == "start":
            plan = await self._plan(move.scope, move.before, move.after.files)
            # Whether the half-done work is wanted is for the user to say; an undo brings the start back.
            move = Move("killed", move.scope, plan.target(plan.left), plan.left).trimmed()
            if not move.is_empty:
                self._store.commit(move, finished=True)
        else:
            present = await self._save(move.scope, move.after, move.before)
            if _has_moved_on(present, move):
                self._store.finish(last.id)
                move = replace(move, kind="killed")
            else:
                remains = await self._resume(last, present)
        for record in unfinished:
            if record.move.kind == "start":
                self._store.drop(record.id)
        return None if move.is_empty else (move.kind, remains)

    async def begin(self) -> Unrestored:
        """Saves the tree as it is. Returns what could not be saved."""
        saved = await save_tree(self._top, self._scope, self._store)
        self._start = saved.state
        self._ignored = await anyio.to_thread.run_sync(save_ignored, self._top, saved.ignored, self._store)
        for prefix in filter(None, self._scope.rules):
            _lock(os.path.join(self._top, prefix), self._held)
        await self._wait_for_git(self._scope, remove_stale=False)
        ignored = replace(_NOTHING, files=self._ignored)
        self._start_number = self._store.commit(Move("start", self._scope, self._start, ignored))
        self._store.reserve_room()
        return {path: e.content for path, e in self._start.files.items() if e.kind == "unsaved"}

    def end(self) -> None:
        """Lets go of the start. Not called after a rollback that raised, so that the next run has it."""
        self._store.release_room()
        self._store.drop(self._start_number)
        self._store.prune()
        prune_removed(os.path.dirname(state_folder(self._top)))

    def clear(self, number: int | None) -> list[StoredMove]:
        """Deletes one saved state, or all. A move that is not finished stays: the tree is owed its files."""
        chosen = [each for each in self.saved_states() if each.finished and number in (None, each.id)]
        for record in chosen:
            self._store.drop(record.id)
        self._store.prune()
        return chosen

    def is_over_caps(self) -> bool:
        return self._store.is_over_caps()

    def sizes(self) -> dict[int, int]:
        return self._store.sizes()

    async def roll_back(self, *, keep_new_files: bool = False, commit: str | None = None) -> Outcome:
        """Returns the tree to its start, and then the branch to `commit` if that is another."""
        self._store.release_room()
        os.makedirs(self._top, exist_ok=True)
        await self._wait_for_git(self._scope, remove_stale=True)
        plan = await self._plan(self._scope, self._start, self._ignored, keep_new_files)
        scope, start, left = self._scope, plan.start, plan.left
        move = Move("rollback", scope, left, plan.target(left))
        number = self._store.commit(move.trimmed())
        remains, present = await self._carry_out(move)
        if left.ref_states.keys() != present.ref_states.keys():
            # Git can read a repository again now that its files are back, so its refs can be saved too.
            present = await self._save(scope, start)
            move = Move("rollback", scope, replace(present, files=left.files), plan.target(present))
            self._store.commit(move.trimmed(), number=number)
            remains, present = await self._carry_out(replace(move, before=present))
        if commit and not remains and commit != await resolve_commit(self._top, "HEAD"):
            try:
                await writing.move_to_commit(self._top, present, commit)
                move = replace(move, after=await self._save(scope, start, left))
                self._store.commit(move.trimmed(), number=number)
            except (GitError, GuardError) as error:
                remains["HEAD"] = f"it can't be moved to the baseline: {error}"
        self._conclude(number, move, remains)
        self._store.reserve_room()
        restored = tuple(sorted((plan.losses.edited & move.paths) - remains.keys()))
        return Outcome(not move.is_empty, plan.remains | remains, (), restored, plan.losses.left_edited())

    async def undo(self, record: StoredMove) -> Outcome:
        """Takes back one move. Later changes to paths that it did not touch stay."""
        scope, taken = record.move.scope, record.move
        await self._wait_for_git(scope, remove_stale=False)
        present = await self._save(scope, taken.before, taken.after)
        move = Move("undo", scope, present, replayed(present, taken.after, taken.before, overwrite=True))
        number = self._store.commit(move.trimmed())
        for older in self.saved_states()[:-1]:
            self._store.finish(older.id)
        remains, _ = await self._carry_out(move)
        self._conclude(number, move, remains)
        self._store.prune()
        moved_since = differing_refs(present, taken.after) & differing_refs(present, move.after)
        overtaken = tuple(
            f"{prefix}{ref} at {present.ref_states[prefix].refs[ref][:12]}"
            for prefix, ref in sorted(moved_since)
            if ref.startswith("refs/heads/") and ref in present.ref_states[prefix].refs
        )
        return Outcome(not move.is_empty, remains, overtaken)

    async def _resume(self, record: StoredMove, present: State) -> Unrestored:
        """Goes on where a move stopped. It overwrites only what that move has saved."""
        move = record.move
        target = replayed(present, move.before, move.after, overwrite=False)
        files = {path: e for path, e in target.files.items() if os.path.basename(path) != writing.DRAFT_NAME}
        remains, _ = await self._carry_out(Move(move.kind, move.scope, present, replace(target, files=files)))
        self._conclude(record.id, move, remains)
        return {path: why for path, why in remains.items() if _is_owed(move, path)}

    async def _save(self, scope: Scope, *earlier: State) -> State:
        return (await save_tree(self._top, scope, self._store, earlier)).state

    async def _carry_out(self, move: Move) -> tuple[Unrestored, State]:
        saved, target = move.before, move.after
        if move.is_empty:
            return {}, saved
        reasons = await writing.write_state(self._top, move.scope, self._store, saved, target)
        present = (
            await save_tree(self._top, move.scope, self._store, [target, saved], with_objects=False)
        ).state
        remains = {}
        for path in sorted(differing(present.files, target.files) & move.paths):
            if path in target.files or present.files[path].kind != "folder":
                blamed = next((name for name in (path, *folders_of(path)) if name in reasons), path)
                remains[blamed] = reasons.get(blamed, "it changed again")
        for prefix, ref in sorted(differing_refs(present, target) & differing_refs(saved, target)):
            why = "another work tree has it checked out, or git refused" if ref else "git can't read it"
            remains[f"{prefix}.git/{ref}".rstrip("/")] = reasons.get(f"{prefix}.git", why)
        for prefix in {prefix for prefix, _ in differing_refs(saved, target)} & present.ref_states.keys():
            if not await move.scope.repositories[prefix].has_history(present.ref_states[prefix]):
                remains[f"{prefix}.git"] = "commits that came from a remote are missing; fetch them again"
        return remains, present

    def _conclude(self, number: int, move: Move, remains: Iterable[str]) -> None:
        """A move that still owes the tree a file stays unfinished, and the next run tries again."""
        if move.is_empty:
            self._store.drop(number)
        elif not any(_is_owed(move, path) for path in remains):
            self._store.finish(number)

    async def _plan(
        self, scope: Scope, start: State, ignored: dict[str, PathState], keep_new_files: bool = False
    ) -> _Plan:
        """Saves the tree as it was left, and works out what a rollback spares."""
        losses = await anyio.to_thread.run_sync(Losses.of, self._top, ignored)
        start = losses.added_to(start)
        left = await self._save(scope, start)
        holders = losses.holders(start, left)
        spared = [path for path in left.files if not holders.keys().isdisjoint((path, *folders_of(path)))]
        if keep_new_files:
            spared += (path for path in left.files.keys() - start.files.keys() if not os.path.isabs(path))
        remains = {path: f"it may hold the only copy of the ignored {was}" for path, was in holders.items()}
        for path in sorted(losses.lost.keys() - holders.values()):
            why = losses.lost[path].content
            remains[path] = f"it was ignored and is gone ({why}); any new branch or stash is kept"
        return _Plan(scope, start, left, spared, remains, losses)

    async def _wait_for_git(self, scope: Scope, *, remove_stale: bool) -> None:
        """A git that is at work soon lets go of its locks; one that was killed never does."""
        locks = {lock for repository in scope.repositories.values() for lock in repository.held_locks()}
        give_up = anyio.current_time() + _LOCK_PATIENCE
        while (locks := set(filter(os.path.lexists, locks))) and anyio.current_time() < give_up:
            await anyio.sleep(0.05)
        if remove_stale:
            writing.remove_stale_locks(locks)
        elif locks:
            raise GuardError(f"git is at work here; if it is not, delete {min(locks)}")


def _is_owed(move: Move, path: str) -> bool:
    return path in move.after.files and move.after.files[path].kind != "unsaved"


def _has_moved_on(present: State, move: Move) -> bool:
    """Whether someone has since committed, or gone to a commit that the move knows nothing of."""
    known = {
        tip for state in (move.before, move.after) for each in state.ref_states.values() for tip in each.tips
    }
    return any(each.commit not in (None, *known) for each in present.ref_states.values())


def _lock(folder: str, held: contextlib.ExitStack) -> None:
    """Locks the folder itself: no command can delete that lock, and it ends when we do."""
    for path, flags in ((folder, os.O_RDONLY), ("", os.O_RDWR | os.O_CREAT)):
        descriptor = os.open(path or os.path.join(guard_folder(folder.rstrip("/")), "lock"), flags, 0o600)
        held.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GuardError(f"another guard is at work in {folder}") from None
        except OSError:
            # A network file system locks only files.
            if not path:
                raise
        else:
            return
