"""What a pull, a branch switch, a rebase or a stash did to the work tree between two answers."""

from collections.abc import Sequence

from lidar_engine.core.model import Mark, Movement
from lidar_engine.git.authorship import (
    RECENT_COMMITS,
    SessionWork,
    brought_by,
    identities,
    identities_of,
    made_by,
)
from lidar_engine.git.command import GitError
from lidar_engine.git.history import (
    ReflogEntry,
    files_between,
    files_of_commits,
    reflog_between,
    uncommitted_files,
)

# The steps by which a rebase puts the work here on top of what came in.
_REPLAYS = ("(pick)", "(continue)", "(finish)", "(reword)", "(squash)", "(fixup)", "(edit)")


async def movement_between(
    root: str, session_start: Mark, before: Mark, now: Mark, work: SessionWork | None = None
) -> Movement | None:
    """None if git did nothing but record work done here, or if it can't say: then nothing is forgiven."""
    if before == now:
        return None
    try:
        moves = [move for move in await reflog_between(root, before, now) if _brings_commits(move)]
        arrived: set[str] = set()
        for start, end in _spans(moves):
            arrived |= await files_between(root, start, end)
        if not arrived and before.stash == now.stash:
            return None
        local = await uncommitted_files(root) | await _files_of_own_commits(root, session_start, now, work)
        incoming = [await brought_by(root, move) for move in moves if not _is_replay(move)]
    except GitError:
        return None
    return Movement(frozenset(arrived), frozenset(local), tuple(dict.fromkeys(incoming)))


def _brings_commits(move: ReflogEntry) -> bool:
    return bool(move.before) and (not move.made_here or move.action.startswith("commit (merge)"))


def _is_replay(move: ReflogEntry) -> bool:
    return move.before == move.after or move.action.partition(": ")[0].endswith(_REPLAYS)


def _spans(moves: Sequence[ReflogEntry]) -> list[tuple[str, str]]:
    spans: list[tuple[str, str]] = []
    for move in moves:
        if spans and spans[-1][1] == move.before:
            spans[-1] = (spans[-1][0], move.after)
        else:
            spans.append((move.before, move.after))
    return [(start, end) for start, end in spans if start != end]


async def _files_of_own_commits(
    root: str, session_start: Mark, now: Mark, work: SessionWork | None
) -> set[str]:
    """Of the session's own commits that HEAD holds, as they were made or as a rebase rewrote them."""
    moves = await reflog_between(root, session_start, now)
    commits = await made_by(work, root, session_start, moves) if work else []
    if made_here := await identities_of(root, moves):
        held = await identities(root, f"-n{RECENT_COMMITS}", "HEAD")
        commits += [commit for commit, identity in held.items() if identity in made_here]
    return await files_of_commits(root, commits)
