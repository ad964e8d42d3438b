"""What git did since a moment: which commits were made here, and what came from elsewhere."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.core.model import Mark as Mark
from lidar_engine.core.places import cache_folder, is_work_tree
from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import read_source
from lidar_engine.git.command import GitError, git, split_paths

# Reflog actions that record work done in this tree. All others move HEAD to commits that exist.
_MADE_HERE = ("commit", "revert", "am:")


@dataclass(frozen=True, slots=True)
class ReflogEntry:
    before: str  # "" for the first commit
    after: str
    action: str

    @property
    def made_here(self) -> bool:
        return self.action.startswith(_MADE_HERE)


@dataclass(frozen=True, slots=True)
class CommitRange:
    """Unbroken work from one commit to another. A merge has several starts; "" is the empty tree."""

    starts: tuple[str, ...]
    end: str


def git_folder(root: str) -> str | None:
    while not is_work_tree(root):
        if root == "/":
            return None
        root = os.path.dirname(root)
    link = (read_source(os.path.join(root, ".git")) or "").strip()
    return os.path.normpath(os.path.join(root, link.removeprefix("gitdir:").strip() or ".git"))


def common_folder(root: str) -> str | None:
    """The same for a repository and all of its linked worktrees."""
    folder = git_folder(root)
    return None if folder is None else os.path.realpath(_common(folder))


def repository_cache(root: str) -> Path:
    """The cache folder that all worktrees of a repository share; made if need be."""
    return Path(cache_folder(common_folder(root) or root))


def main_tree(root: str) -> str | None:
    """The top of the repository's own checkout. None for a bare repository, and outside git."""
    top, name = os.path.split(common_folder(root) or "")
    return top if name == ".git" else None


def is_linked_worktree(root: str) -> bool:
    folder = git_folder(root)
    return folder is not None and os.path.exists(f"{folder}/commondir")


def linked_worktrees(root: str) -> list[str]:
    """Their real paths, as the repository lists them: any folder can claim to be one."""
    common = common_folder(root)
    links = glob.glob(f"{glob.escape(common)}/worktrees/*/gitdir") if common else []
    # A link may be relative.
    places = (os.path.join(os.path.dirname(link), (read_source(link) or "").strip()) for link in links)
    return sorted(os.path.realpath(os.path.dirname(place)) for place in places)


def _common(folder: str) -> str:
    return os.path.join(folder, (read_source(f"{folder}/commondir") or ".").strip())


def history_stamp(root: str) -> tuple[int | None, ...]:
    """Changes whenever `mark` could, and starts no process."""
    if (folder := git_folder(root)) is None:
        return ()
    common = _common(folder)
    branch = (read_source(f"{folder}/HEAD") or "").removeprefix("ref:").strip()
    own = (f"{folder}/{name}" for name in ("HEAD", "logs/HEAD", "reftable/tables.list"))
    shared = (f"{common}/{name}" for name in (branch, "logs/refs/stash", "reftable/tables.list"))
    return tuple(stamp(path) for path in (*own, *shared))


async def mark(root: str) -> Mark:
    if git_folder(root) is None:
        return Mark()
    try:
        head = await git(root, "rev-parse", "--verify", "HEAD")
        length = await git(root, "rev-list", "--walk-reflogs", "--count", "HEAD", "--")
        stash = await git(root, "rev-parse", "--quiet", "--verify", "refs/stash", ok=(0, 1))
    except GitError:
        return Mark()
    return Mark(head.decode().strip(), int(length or 0), stash.decode().strip())


async def reflog_between(root: str, start: Mark, end: Mark) -> list[ReflogEntry]:
    """HEAD's moves, oldest first. `end` is the present. Empty where the reflog is off or was cut."""
    count = end.reflog_length - start.reflog_length
    if count <= 0:
        return []
    log = await git(
        root, "log", "-g", "-z", "--no-show-signature", f"-n{count}", "--format=%H %gs", "HEAD", "--"
    )
    entries: list[ReflogEntry] = []
    for line in reversed(split_paths(log)):
        commit, _, action = line.partition(" ")
        entries.append(ReflogEntry(entries[-1].after if entries else start.head, commit, action))
    return entries


async def own_ranges(root: str, since: Mark) -> list[CommitRange]:
    """What was committed here after `since`, oldest first.

    The commits need not be in the present history: a rebase or an amend replaces them, but their
    lines can still be looked for.
    """
    now = await mark(root)
    entries = await reflog_between(root, since, now)
    if not entries and now.head not in ("", since.head):
        entries = await _entries_without_reflog(root, since)
    ranges: list[CommitRange] = []
    for entry in entries:
        # Settling a conflict is work done here too, and the likeliest way to commit its markers.
        if not (entry.made_here or entry.action.startswith("rebase (continue)")):
            continue
        if entry.action.startswith("commit (merge)"):
            parents = await git(root, "rev-parse", f"{entry.after}^@")
            ranges.append(CommitRange(tuple(parents.decode().split()), entry.after))
        elif ranges and ranges[-1].end == entry.before and len(ranges[-1].starts) == 1:
            ranges[-1] = CommitRange(ranges[-1].starts, entry.after)
        else:
            ranges.append(CommitRange((entry.before,), entry.after))
    return ranges


async def _entries_without_reflog(root: str, since: Mark) -> list[ReflogEntry]:
    """The next best sign that a commit was made here: no remote and no other branch has it."""
    branch = (await git(root, "branch", "--show-current")).decode(errors="replace").strip()
    elsewhere = ("--remotes", f"--exclude={branch}", "--branches", *filter(None, [since.head]))
    flags = ("--reverse", "--topo-order", "--no-merges", "--parents", "--ignore-missing")
    listed = await git(root, "rev-list", *flags, "HEAD", "--not", *elsewhere, "--")
    commits = (line.partition(" ") for line in listed.decode().splitlines())
    return [ReflogEntry(parent, commit, "commit") for commit, _, parent in commits]


async def files_between(root: str, before: str, after: str) -> set[str]:
    listed = await git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", before, after, "--")
    return set(split_paths(listed))


async def files_of_commits(root: str, commits: list[str]) -> set[str]:
    """For a merge, only the files that differ from every parent."""
    if not commits:
        return set()
    flags = ("--stdin", "-r", "-c", "--root", "--no-commit-id", "--name-only", "--relative", "-z")
    return set(split_paths(await git(root, "diff-tree", *flags, stdin="\n".join([*commits, ""]).encode())))


async def uncommitted_files(root: str) -> set[str]:
    """Staged, unstaged and untracked paths. Raises GitError outside git."""
    prefix = os.fsdecode(await git(root, "rev-parse", "--show-prefix")).rstrip("\n")
    status = await git(
        root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", "."
    )
    return {entry[3:].removeprefix(prefix) for entry in split_paths(status)}
