"""Which files differ between commits, the index and the work tree, and their contents. Writes nothing."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field

from lidar_engine.core.places import is_work_tree
from lidar_engine.core.text import read_source
from lidar_engine.git.command import git_now, split_paths
from lidar_engine.git.history import git_folder

_REGULAR_MODES = ("100644", "100755")


@dataclass(frozen=True, slots=True)
class Status:
    """Paths are relative to the project. A blob id of "" stands for no regular file."""

    head: str = ""  # "" before the first commit
    merging: tuple[str, ...] = ()
    # Each staged, unstaged or untracked path -> its blob in HEAD.
    changed: dict[str, str] = field(default_factory=dict)
    # Paths whose staged content is neither HEAD's nor the work tree's -> its blob.
    staged_apart: dict[str, str] = field(default_factory=dict)


def is_under_git(root: str) -> bool:
    """False also for a folder that the repository around it ignores."""
    if is_work_tree(root):
        return True
    return git_folder(root) is not None and not git_now(root, "check-ignore", ".", ok=(0, 1))


def status(root: str) -> Status:
    prefix = "" if is_work_tree(root) else os.fsdecode(git_now(root, "rev-parse", "--show-prefix"))[:-1]
    flags = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
    head = ""
    changed: dict[str, str] = {}
    staged_apart: dict[str, str] = {}
    for entry in split_paths(git_now(root, "status", *flags, "--", ".")):
        if entry.startswith("# branch.oid ") and not entry.endswith("(initial)"):
            head = entry.split()[-1]
        elif entry.startswith("? "):
            changed.setdefault(entry[2:].removeprefix(prefix), "")
        elif entry.startswith("1 "):
            _, states, _, head_mode, index_mode, _, head_blob, index_blob, path = entry.split(" ", 8)
            changed[path.removeprefix(prefix)] = _regular(head_mode, head_blob)
            if "." not in states and _regular(index_mode, index_blob):
                staged_apart[path.removeprefix(prefix)] = index_blob
        elif entry.startswith("u "):
            fields = entry.split(" ", 10)
            changed[fields[10].removeprefix(prefix)] = _regular(fields[4], fields[8])
    merging = (read_source(f"{git_folder(root)}/MERGE_HEAD") or "").split()
    return Status(head, tuple(merging), changed, staged_apart)


def blobs_between(root: str, before: str, after: str) -> dict[str, tuple[str, str]]:
    """Each path that differs between two commits -> its blob in each. "" is the empty tree."""
    if before == after:
        return {}
    empty = "" if before and after else git_now(root, "hash-object", "-t", "tree", "--stdin").decode().strip()
    flags = ("-r", "-z", "--raw", "--no-renames", "--relative")
    fields = split_paths(git_now(root, "diff-tree", *flags, before or empty, after or empty, "--"))
    found = {}
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = record[1:].split()
        found[path] = (_regular(old_mode, old_blob), _regular(new_mode, new_blob))
    return found


def read_blobs(root: str, blobs: Collection[str], largest: int, budget: int) -> dict[str, bytes]:
    """Leaves out blobs that are missing or over `largest` bytes, and the largest ones past `budget`."""
    if not blobs:
        return {}
    listed = git_now(root, "cat-file", "--batch-check", stdin="\n".join([*blobs, ""]).encode())
    rows = (line.split() for line in listed.decode().splitlines())
    sizes = sorted((int(row[2]), row[0]) for row in rows if len(row) == 3)
    wanted = [(size, blob) for size, blob in sizes if size <= largest and (budget := budget - size) >= 0]
    output = git_now(root, "cat-file", "--batch", stdin="".join(f"{blob}\n" for _, blob in wanted).encode())
    contents = {}
    position = 0
    for size, blob in wanted:
        start = output.index(b"\n", position) + 1
        contents[blob] = output[start : start + size]
        position = start + size + 1
    return contents


def _regular(mode: str, blob: str) -> str:
    return blob if mode in _REGULAR_MODES else ""
