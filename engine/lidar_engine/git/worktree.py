"""Questions about a whole work tree, whatever the user's settings hide from `git status`."""

import os
from pathlib import Path

from lidar_engine.git.command import GitError, git, git_now, split_paths, switching_off

PLAIN = switching_off()


async def git_path(folder: str, *question: str) -> str:
    """What `git rev-parse` answers, as a real path."""
    answer = os.fsdecode(await git(folder, "rev-parse", *question)).removesuffix("\n")
    return os.path.realpath(os.path.join(folder, answer))


async def top_of(root: str) -> Path:
    return Path(await git_path(root, "--show-toplevel"))


async def resolve_commit(top: str, revision: str, *, strict: bool = False) -> str | None:
    """With `strict`, git's own complaint (no upstream, an unsafe folder) is raised as a GitError."""
    if (question := _asking_for_commit(revision)) is None:
        return None
    return _commit_in(await git(top, *question, ok=(0, 1) if strict else (0, 1, 128)))


def resolve_commit_now(top: str, revision: str) -> str | None:
    """`resolve_commit` for a thread. Gives None where git fails."""
    if (question := _asking_for_commit(revision)) is None:
        return None
    try:
        return _commit_in(git_now(top, *question))
    except GitError:
        return None


def _asking_for_commit(revision: str) -> tuple[str, ...] | None:
    if revision.startswith("-"):  # git before 2.30 has no --end-of-options here
        return None
    return "rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}"


def _commit_in(answer: bytes) -> str | None:
    commit = answer.decode().strip()
    return commit if commit.isalnum() else None


async def tracked_paths(top: str) -> list[str]:
    return split_paths(await git(top, "ls-files", "-z", env=PLAIN))


async def dirty_paths(top: str) -> list[str]:
    """Staged, edited and untracked paths, also under assume-unchanged and skip-worktree."""
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    dirty = {entry[3:] for entry in split_paths(await git(top, "status", *flags, env=PLAIN))}
    for entry in split_paths(await git(top, "ls-files", "--stage", "-v", "-z", env=PLAIN)):
        facts, _, path = entry.partition("\t")
        tag, mode, blob, _ = facts.split()
        unwatched = (tag.islower() or tag == "S") and mode.startswith("100")
        if unwatched and path not in dirty:
            if os.path.isfile(os.path.join(top, path)):
                if (await git(top, "hash-object", "--", path)).decode().strip() != blob:
                    dirty.add(path)
            elif tag.upper() != "S":
                dirty.add(path)
    return sorted(dirty)


async def paths_changed_by_moving(top: str, commit: str) -> list[str]:
    return split_paths(await git(top, "diff-tree", "-r", "-z", "--name-only", "HEAD", commit, "--"))


async def move_branch(top: str, commit: str, reason: str) -> None:
    """Takes HEAD to `commit` and keeps uncommitted changes. Raises GitError where they conflict."""
    await git(top, "update-index", "-q", "--refresh", env=PLAIN, ok=(0, 1))
    await git(top, "read-tree", "-m", "-u", "HEAD", commit, env=PLAIN)
    await git(top, "update-ref", "-m", reason, "HEAD", commit, env=PLAIN)
