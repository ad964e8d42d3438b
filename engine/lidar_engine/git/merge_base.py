"""The commit that `--since REF` compares with."""

from lidar_engine.git.command import GitError, git
from lidar_engine.git.history import git_folder

_DEEPEN = "run `git fetch --unshallow origin`, or set `fetch-depth: 0` for actions/checkout"


async def merge_base(root: str, ref: str) -> str:
    """Where the work tree's history left that of `ref`. Raises GitError with the cause and the fix."""
    if git_folder(root) is None:
        raise GitError(f"--since needs a git repository, and {root} is not in one")
    head = await _commit(root, "HEAD")
    if head is None:
        raise GitError("--since needs a commit to compare with, and this branch has none yet")
    other = await _commit(root, ref)
    if other is None:
        raise GitError(f"--since: git knows no commit {ref!r}; {await _advice_on_unknown(root, ref)}")
    # While a merge is under way, the tree already holds what the other parent brought.
    merging = await _commit(root, "MERGE_HEAD")
    found = await git(root, "merge-base", other, head, *filter(None, [merging]), ok=(0, 1))
    if found.strip():
        return found.decode().strip()
    if await _is_shallow(root):
        raise GitError(f"--since: this shallow clone lacks the commit where HEAD left {ref!r}; {_DEEPEN}")
    raise GitError(f"--since: HEAD and {ref!r} share no history")


async def _commit(root: str, ref: str) -> str | None:
    if not ref or ref.startswith(("-", "^")):
        return None
    try:
        found = await git(root, "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}", ok=(0, 1))
    except GitError as error:
        if ref == "HEAD":
            raise
        raise GitError(f"--since: {ref!r}: {error}") from error
    return found.decode().strip() or None


async def _is_shallow(root: str) -> bool:
    return (await git(root, "rev-parse", "--is-shallow-repository")).strip() == b"true"


async def _advice_on_unknown(root: str, ref: str) -> str:
    if await _commit(root, f"origin/{ref}"):
        return f"did you mean 'origin/{ref}'?"
    if await _is_shallow(root):
        return f"this is a shallow clone, so fetch that branch and {_DEEPEN}"
    return "check the name, or fetch it first"
