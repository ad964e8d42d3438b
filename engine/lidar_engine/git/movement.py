"""What a pull, a branch switch, a rebase or a stash did to the work tree between two answers."""

from lidar_engine.core.model import Mark, Movement
from lidar_engine.git.command import GitError, git, split_paths
from lidar_engine.git.history import files_between, files_of_commits, reflog_between, uncommitted_files

_RECENT_COMMITS = 2000


async def movement_between(root: str, session_start: Mark, before: Mark, now: Mark) -> Movement | None:
    """None if git did nothing but record work done here, or if it can't say: then nothing is forgiven."""
    if before == now:
        return None
    try:
        arrived: set[str] = set()
        for start, end in await _foreign_spans(root, before, now):
            arrived |= await files_between(root, start, end)
        if not arrived and before.stash == now.stash:
            return None
        local = await uncommitted_files(root) | await _files_committed_here(root, session_start, now)
    except GitError:
        return None
    return Movement(frozenset(arrived), frozenset(local))


async def _foreign_spans(root: str, before: Mark, now: Mark) -> list[tuple[str, str]]:
    spans: list[tuple[str, str]] = []
    for entry in await reflog_between(root, before, now):
        if entry.made_here and not entry.action.startswith("commit (merge)"):
            continue
        if spans and spans[-1][1] == entry.before:
            spans[-1] = (spans[-1][0], entry.after)
        elif entry.before:
            spans.append((entry.before, entry.after))
    return [(start, end) for start, end in spans if start != end]


async def _files_committed_here(root: str, session_start: Mark, now: Mark) -> set[str]:
    """Of the session's own commits that HEAD holds, as they were made or as a rebase rewrote them."""
    made = [entry.after for entry in await reflog_between(root, session_start, now) if entry.made_here]
    if not made:
        return set()
    own = set((await _identities(root, "--no-walk", "--stdin", stdin="\n".join([*made, ""]))).values())
    held = await _identities(root, f"-n{_RECENT_COMMITS}", "HEAD")
    return await files_of_commits(root, [commit for commit, identity in held.items() if identity in own])


async def _identities(root: str, *revisions: str, stdin: str = "") -> dict[str, str]:
    """Commit -> its author, date and subject, which a rebase keeps."""
    shape = ("-z", "--no-show-signature", "--format=%H %at %ae %s")
    entries = split_paths(await git(root, "log", *shape, *revisions, "--", stdin=stdin.encode()))
    return dict(entry.partition(" ")[::2] for entry in entries)
