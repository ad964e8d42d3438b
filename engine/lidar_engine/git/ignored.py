"""Which paths git ignores."""

import os
from collections.abc import Collection

import pathspec

from lidar_engine.core.text import read_source
from lidar_engine.git.command import GitError, git_now, split_paths


def ignored_among(root: str, paths: Collection[str]) -> set[str]:
    """Those of `paths` that are ignored and hold nothing tracked. A folder ends in "/"."""
    if not paths:
        return set()
    try:
        # "./" keeps a name that starts with ":" from being read as pathspec magic.
        asked = b"\0".join(b"./" + os.fsencode(path.rstrip("/")) for path in paths)
        found = set(split_paths(git_now(root, "check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1))))
    except GitError:
        # No repository, or a path that git won't judge (in a submodule, behind a link).
        return set(_top_ignore_file(root).match_files(paths))
    return {path for path in paths if "./" + path.rstrip("/") in found}


def _top_ignore_file(root: str) -> pathspec.GitIgnoreSpec:
    lines = (read_source(os.path.join(root, ".gitignore")) or "").split("\n")
    try:
        return pathspec.GitIgnoreSpec.from_lines(lines)
    except ValueError:
        return pathspec.GitIgnoreSpec.from_lines([])
