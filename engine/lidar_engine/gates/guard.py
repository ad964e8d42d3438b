"""The guard as a library: a function's changes to a repository are kept or rolled back."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

import anyio

from lidar_engine.core.text import one_line
from lidar_engine.gates.model import GuardError, T, awaited, is_dry_run
from lidar_engine.gates.rollback.locked_tree import LockedTree, Outcome, Unrestored, lock_tree
from lidar_engine.git.command import Folder, GitError
from lidar_engine.git.worktree import dirty_paths, git_path, resolve_commit

_log = logging.getLogger(__name__)
_KEEPING_VERDICTS = ("committed", "skip-commit", "panic-preserved")
_MAX_LISTED = 30

Say = Callable[[str], None]


async def capture_baseline(repo: Folder, require_clean: bool = True) -> str:
    """HEAD's sha. Raises GuardError if there is no commit, or lists the dirty files."""
    top = await guarded_top(repo)
    head = await resolve_commit(top, "HEAD")
    if head is None:
        raise GuardError(f"{top} has no commit to go back to; make one first")
    if require_clean and (dirty := await dirty_paths(top)):
        advice = "commit or stash them, or allow them (--allow-dirty; require_clean=False)"
        raise GuardError(f"the work tree has uncommitted changes; {advice}:\n{listed(dirty)}")
    return head


async def with_self_mod_guard(
    fn: Callable[[Any, str], Mapping[str, Any] | Awaitable[Mapping[str, Any]]],
    repo: Folder,
    require_clean: bool = True,
    baseline: str | None = None,
    clean: bool = True,
) -> dict[str, Any]:
    """Calls `fn(repo, baseline)`, and returns the mapping that it returns, plus `baseline`.

    An exception or the `verdict` "rolled-back" rolls back; "committed", "skip-commit" and
    "panic-preserved" keep the tree. With `clean=False`, a rollback leaves new files where they are.
    """
    async with guarding(repo, require_clean, baseline, _log.warning) as guard:
        try:
            result = await awaited(fn(repo, guard.baseline))
        except BaseException:
            await guard.roll_back(keep_new_files=not clean)
            raise
        verdict = result.get("verdict") if isinstance(result, Mapping) else None
        if verdict == "rolled-back":
            await guard.roll_back(keep_new_files=not clean)
        elif verdict not in _KEEPING_VERDICTS:
            choices = ", ".join(("rolled-back", *_KEEPING_VERDICTS))
            raise GuardError(
                f"the function returned {one_line(repr(result), 200)}, not a mapping whose verdict is one "
                f"of {choices}; the tree is as it left it"
            )
        return {**result, "baseline": guard.baseline}


@dataclass
class Guard:
    tree: LockedTree
    baseline: str
    dry_run: bool
    say: Say
    rolling_back: bool = False

    async def roll_back(self, *, keep_new_files: bool = False) -> Outcome:
        """Can't be cancelled. Raises GuardError with what remains, if anything does."""
        if self.dry_run:
            return Outcome(False, {})
        self.rolling_back = True
        work = self.tree.roll_back(keep_new_files=keep_new_files, commit=self.baseline)
        return await uncancellable(self._finish(work))

    async def _finish(self, work: Awaitable[Outcome]) -> Outcome:
        outcome = await work
        self.rolling_back = False
        if outcome.ignored_restored:
            self.say(f"these edited ignored files are put back:\n{listed(list(outcome.ignored_restored))}")
        if outcome.ignored_left:
            self.say(f"these ignored files were edited, and stay so:\n{_with_reasons(outcome.ignored_left)}")
        if self.tree.is_over_caps():
            self.say("many saved states hold rolled-back work; see `guard --list` and `guard --clear`")
        return _complete("the rollback", outcome)


@contextlib.asynccontextmanager
async def guarding(repo: Folder, require_clean: bool, baseline: str | None, say: Say) -> AsyncIterator[Guard]:
    """Holds and saves the whole work tree that `repo` is in."""
    top, dry_run = await guarded_top(repo), is_dry_run()
    with lock_tree(top) as tree:
        if not dry_run:
            await uncancellable(_recover(tree, say))
        commit: str | None = await capture_baseline(top, require_clean)
        if baseline is not None:
            commit = await resolve_commit(top, baseline)
        if commit is None:
            raise GuardError(f"the baseline {baseline!r} is no commit of {top}")
        guard = Guard(tree, commit, dry_run, say)
        if dry_run:
            yield guard
            return
        try:
            if unsaved := await uncancellable(tree.begin()):
                say(f"a rollback can't restore these if they change:\n{_with_reasons(unsaved)}")
            yield guard
        finally:
            if not guard.rolling_back:
                tree.end()


async def undo(repo: Folder, number: int | None, say: Say) -> Outcome:
    """Saves the present tree, then takes back the last rollback or undo, or the one of that number."""
    with lock_tree(await guarded_top(repo)) as tree:
        if is_dry_run():
            return Outcome(False, {})
        if await uncancellable(tree.finish_interrupted()):
            say("the last guard here was interrupted; its saved state is used")
        chosen = [record for record in tree.saved_states() if number in (None, record.id)]
        if not chosen:
            raise GuardError("there is nothing to undo" if number is None else f"no saved state is {number}")
        outcome = await uncancellable(tree.undo(chosen[-1]))
        for branch in outcome.overtaken:
            say(f"the undo moved {branch}, which had newer commits; another `--undo` returns to them")
        return _complete("the undo", outcome)


async def guarded_top(repo: Folder) -> str:
    if not os.path.isdir(repo):
        raise GuardError(f"no such folder: {os.fspath(repo)!r}")
    try:
        top = await git_path(os.path.realpath(repo), "--show-toplevel")
    except GitError as error:
        raise GuardError(
            f"the guard needs a git work tree, and {os.fspath(repo)} is none: {error}"
        ) from error
    if top in ("/", os.path.realpath(os.path.expanduser("~"))):
        raise GuardError(f"the repository is the home or root folder ({top}), which is too wide to roll back")
    return top


async def uncancellable(work: Coroutine[Any, Any, T]) -> T:
    """Sees `work` through under anyio's cancellation and asyncio's own, and passes the latter on."""
    task = asyncio.ensure_future(work)
    cancellation = None
    with anyio.CancelScope(shield=True):
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancellation = error
    result = task.result()
    if cancellation is not None:
        raise cancellation
    return result


def _complete(what: str, outcome: Outcome) -> Outcome:
    if remains := outcome.remains:
        raise GuardError(f"{what} is not complete. These remain:\n{_with_reasons(remains)}", list(remains))
    return outcome


def listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
    return "\n".join(f"  {one_line(line)}" for line in [*lines[:_MAX_LISTED], *more])


def _with_reasons(remains: Unrestored) -> str:
    return listed([f"{path}: {why}" for path, why in remains.items()])


async def _recover(tree: LockedTree, say: Say) -> None:
    interrupted = await tree.finish_interrupted()
    if interrupted is None:
        return
    kind, remains = interrupted
    if kind == "killed":
        raise GuardError(
            "the last guard here was interrupted, and the tree has changed since. `lidar-harness guard "
            "--undo` brings back what it had saved; to go on from the tree as it is, run this again"
        )
    if remains:
        raise GuardError(
            f"the last {kind} here is still not complete. Move these away to have them restored, or edit "
            f"them to keep them:\n{_with_reasons(remains)}",
            list(remains),
        )
    say(f"the last {kind} here was interrupted, and is now finished; `guard --undo` takes it back")
