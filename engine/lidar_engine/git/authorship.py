"""Which commits a session made in other worktrees, or in this one by way of a merge or a cherry-pick."""

import os
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from lidar_engine.core.model import Mark
from lidar_engine.git.command import git, split_paths
from lidar_engine.git.history import ReflogEntry, common_folder

RECENT_COMMITS = 2000
_SECOND = 10**9


@dataclass(frozen=True, slots=True)
class SessionWork:
    """What is known of a session's doings in all worktrees. Commits are named by their identities."""

    began: int
    # Those that were made in a tree while it was at work there, and while only other sessions were.
    own: Collection[str] = ()
    others: Collection[str] = ()
    # When each of its shell calls began and ended. None for a session with no hooks.
    shell_calls: Sequence[tuple[int, int]] | None = None

    def may_have_made(self, identity: str, written: int | None) -> bool:
        """A commit's date has whole seconds, so the time at which its object was `written` must fit too."""
        if identity in self.others:
            return False
        second = int(identity.partition(" ")[0] or 0)
        spans = [(self.began, time.time_ns())] if self.shell_calls is None else self.shell_calls
        is_dated_then = any(start // _SECOND <= second <= end // _SECOND for start, end in spans)
        return is_dated_then and (written is None or any(start <= written <= end for start, end in spans))


async def made_by(work: SessionWork, root: str, start: Mark, moves: Iterable[ReflogEntry]) -> list[str]:
    """Of the commits that HEAD has gained since the session's start. `moves` are HEAD's since then."""
    gained = (
        f"-n{RECENT_COMMITS}",
        "--no-merges",
        "--ignore-missing",
        "HEAD",
        "--not",
        *filter(None, [start.head]),
    )
    every = await identities(root, *gained)
    objects = f"{common_folder(root)}/objects"
    likely = {commit for commit in every if work.may_have_made(every[commit], _written_at(objects, commit))}
    if not likely and not any(identity in work.own for identity in every.values()):
        return []
    # A rebase that follows a pull makes the session's commits anew.
    pulls = (move for move in moves if move.action.startswith("pull") and "(pick)" not in move.action)
    pulled = [await brought_by(root, move) for move in pulls if move.before != move.after]
    unfetched = await identities(root, *gained, "--remotes", "FETCH_HEAD", *pulled)
    return [
        commit
        for commit, identity in every.items()
        if identity in work.own or (commit in unfetched and commit in likely)
    ]


def _written_at(objects: str, commit: str) -> int | None:
    """None once git has packed it."""
    try:
        return os.stat(f"{objects}/{commit[:2]}/{commit[2:]}").st_mtime_ns
    except OSError:
        return None


async def brought_by(root: str, move: ReflogEntry) -> str:
    """The commit that a move of HEAD merged, or else went to."""
    parents = (await git(root, "rev-parse", f"{move.after}^@")).decode().split()
    is_merge = len(parents) == 2 and parents[0] == move.before and "Fast-forward" not in move.action
    return parents[1] if is_merge and not move.action.startswith(("checkout", "reset")) else move.after


async def identities(root: str, *revisions: str, stdin: str = "") -> dict[str, str]:
    """Commit -> its date, author and subject, which a rebase and a cherry-pick keep."""
    shape = ("-z", "--no-show-signature", "--format=%H %at %ae %s")
    entries = split_paths(await git(root, "log", *shape, *revisions, "--", stdin=stdin.encode()))
    return dict(entry.partition(" ")[::2] for entry in entries)


async def identities_of(root: str, moves: Iterable[ReflogEntry]) -> set[str]:
    """Of the commits that these moves made here."""
    made = [move.after for move in moves if move.made_here]
    found = await identities(root, "--no-walk", "--stdin", stdin="\n".join([*made, ""])) if made else {}
    return set(found.values())
