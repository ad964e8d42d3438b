"""The commit that `--since REF` compares with."""

from lidar_engine.git.command import GitError, git
from lidar_engine.git.history import CommitRange, git_folder, mark
from lidar_engine.git.worktree import resolve_commit

_DEEPEN = "run `git fetch --unshallow origin`, or set `fetch-depth: 0` for actions/checkout"


async def merge_base(root: str, ref: str) -> str:
    """Where the work tree's history left that of `ref`. Raises GitError with the cause and the fix."""
    if git_folder(root) is None:
        raise GitError(f"--since needs a git repository, and {root} is not in one")
    head = await resolve_commit(root, "HEAD", strict=True)
    if head is None:
        raise GitError("--since needs a commit to compare with, and this branch has none yet")
    try:
        other = await resolve_commit(root, ref, strict=True)
    except GitError as error:
        raise GitError(f"--since: {ref!r}: {error}") from error
    if other is None:
        raise GitError(f"--since: git knows no commit {ref!r}; {await _advice_on_unknown(root, ref)}")
    # While a merge is under way, the tree already holds what the other parent brought.
    merging = await resolve_commit(root, "MERGE_HEAD")
    found = await git(root, "merge-base", other, head, *filter(None, [merging]), ok=(0, 1))
    if found.strip():
        return found.decode().strip()
    if await _is_shallow(root):
        raise GitError(f"--since: this shallow clone lacks the commit where HEAD left {ref!r}; {_DEEPEN}")
    raise GitError(f"--since: HEAD and {ref!r} share no history")


async def range_since(root: str, ref: str) -> CommitRange:
    """From where HEAD parted from `ref`, so that what `ref` has gained since does not look removed."""
    return CommitRange((await merge_base(root, ref),), (await mark(root)).head)


async def _is_shallow(root: str) -> bool:
    return (await git(root, "rev-parse", "--is-shallow-repository")).strip() == b"true"


async def _advice_on_unknown(root: str, ref: str) -> str:
    if await resolve_commit(root, f"origin/{ref}"):
        return f"did you mean 'origin/{ref}'?"
    if await _is_shallow(root):
        return f"this is a shallow clone, so fetch that branch and {_DEEPEN}"
    return "check the name, or fetch it first"
