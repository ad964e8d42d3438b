"""A commit's files in another folder, without a change to the work tree, the index or the repository."""

import os
import shutil
from pathlib import Path

from lidar_engine.core.places import is_work_tree
from lidar_engine.git.command import git, split_paths, switching_off
from lidar_engine.git.history import common_folder, git_folder
from lidar_engine.git.worktree import git_path, resolve_commit

# Each of these would write in the user's repository, or run something of theirs.
_QUIET = switching_off("core.splitIndex") | {"GIT_LFS_SKIP_SMUDGE": "1"}
_SUBMODULE_MODE = "160000"
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")


async def top_of(root: str) -> Path:
    return Path(await git_path(root, "--show-toplevel"))


async def export(top: Path, commit: str, copy: Path) -> list[Path]:
    """Makes `copy` a repository of its own at `commit`, since checkers ask git what is ignored or tracked.

    Returns the work trees that it drew on: `top`, and each submodule that is checked out.
    """
    return await _export(top, commit, copy, copy / ".git")


async def unversioned(top: Path) -> tuple[list[str], list[str]]:
    """What git ignores, and what it merely does not track. A folder ends in "/" and stands for all in it."""
    return await ignored_entries(top), split_paths(await git(top, *_UNTRACKED))


async def ignored_entries(top: Path) -> list[str]:
    ignored: list[str] = []
    for entry in sorted(split_paths(await git(top, *_UNTRACKED, "--ignored"))):
        if not (ignored and ignored[-1].endswith("/") and entry.startswith(ignored[-1])):
            ignored.append(entry)
    return ignored


async def _export(top: Path, commit: str, copy: Path, repository: Path) -> list[Path]:
    await _make_repository(top, commit, copy, repository)
    # Through the user's repository, for its line endings, filters, sparse patterns and lazy fetches.
    elsewhere = {
        "GIT_DIR": git_folder(str(top)) or "",
        "GIT_WORK_TREE": str(copy),
        "GIT_INDEX_FILE": str(repository / "index"),
    }
    await git(copy, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit, env=_QUIET | elsewhere)
    trees = [top]
    for entry in split_paths(await git(top, "ls-tree", "-r", "-z", commit)):
        facts, _, path = entry.partition("\t")
        mode, _, pinned = facts.split()
        if mode == _SUBMODULE_MODE and is_work_tree(str(top / path)):
            # A shallow submodule may have only the commit that is checked out.
            wanted = await resolve_commit(str(top / path), pinned)
            wanted = wanted or (await git(top / path, "rev-parse", "HEAD")).decode().strip()
            trees += await _export(top / path, wanted, copy / path, repository / "modules" / path)
    return trees


async def _make_repository(top: Path, commit: str, copy: Path, repository: Path) -> None:
    copy.mkdir(parents=True, exist_ok=True)
    repository.parent.mkdir(parents=True, exist_ok=True)
    flags = ["--quiet", "--template="]
    # As a variable, since git before 2.29 refuses --object-format.
    hashing = {"GIT_DEFAULT_HASH": "sha256" if len(commit) == 64 else "sha1"}
    if repository != copy / ".git":
        flags.append(f"--separate-git-dir={repository}")
    await git(copy, "init", *flags, env=_QUIET | hashing)
    shared = Path(common_folder(str(top)) or "")
    (repository / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
    (repository / "info").mkdir(exist_ok=True)
    for name in ("info/exclude", "shallow"):
        if (shared / name).is_file():
            shutil.copyfile(shared / name, repository / name)
    await git(copy, "update-ref", "--no-deref", "HEAD", commit, env=_QUIET)
