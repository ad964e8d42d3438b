"""Which paths git ignores: now, or by the rules of an earlier moment."""

import codecs
import contextlib
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pathspec

from lidar_engine.core.text import read_source
from lidar_engine.git.command import GitError, git, git_now, split_paths
from lidar_engine.git.worktree import git_path


def ignored_among(root: str, paths: Collection[str]) -> set[str]:
    """Those of `paths` that are ignored and hold nothing tracked. A folder ends in "/"."""
    if not paths:
        return set()
    try:
        answer = git_now(root, "check-ignore", "-z", "--stdin", stdin=_literally(paths), ok=(0, 1))
    except GitError:
        # No repository, or a path that git won't judge (in a submodule, behind a link).
        return set(_top_ignore_file(root).match_files(paths))
    found = set(split_paths(answer))
    return {path for path in paths if "./" + path.rstrip("/") in found}


def ignored_entries(top: str | Path) -> list[str]:
    """All that git ignores. A folder ends in "/" and stands for all in it. Raises GitError."""
    listed = git_now(top, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--ignored")
    ignored: list[str] = []
    for entry in sorted(split_paths(listed)):
        if not (ignored and ignored[-1].endswith("/") and entry.startswith(ignored[-1])):
            ignored.append(entry)
    return ignored


def _top_ignore_file(root: str) -> pathspec.GitIgnoreSpec:
    lines = (read_source(os.path.join(root, ".gitignore")) or "").split("\n")
    try:
        return pathspec.GitIgnoreSpec.from_lines(lines)
    except ValueError:
        return pathspec.GitIgnoreSpec.from_lines([])


@dataclass
class IgnoreRules:
    """As they were at one moment, whatever happens to their files later."""

    # The user's global file, then `info/exclude`. Texts are Latin-1, which keeps every byte.
    general: str
    ignore_case: bool
    # A folder ("" or "a/b/") -> its `.gitignore`.
    by_folder: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def of(cls, top: str) -> Self:
        named = await git(top, "config", "--path", "core.excludesFile", ok=(0, 1))
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        users = os.path.join(top, os.fsdecode(named).removesuffix("\n") or f"{settings}/git/ignore")
        own = await git_path(top, "--git-path", "info/exclude")
        ignore_case = await git(top, "config", "--bool", "core.ignoreCase", ok=(0, 1))
        return cls(f"{_text(users)}\n{_text(own)}", ignore_case.strip() == b"true")

    def learn(self, top: str, folder: str) -> None:
        path = os.path.join(top, folder, ".gitignore")
        # Git does not follow a link there.
        if not os.path.islink(path) and (text := _text(path)):
            self.by_folder[folder] = text


class IgnoreMatcher:
    """Has git itself apply the rules, in a scratch repository that holds nothing else."""

    def __init__(self, rules: IgnoreRules, scratch: Path) -> None:
        self._rules = rules
        self._scratch = scratch
        self._written: set[str] = set()

    async def ignored(self, is_folder: Mapping[str, bool]) -> set[str]:
        if not is_folder:
            return set()
        await self._write_rules()
        for path in filter(is_folder.get, is_folder):
            # A pattern that ends in "/" matches only what git finds to be a folder.
            with contextlib.suppress(OSError):
                (self._scratch / path).mkdir(parents=True, exist_ok=True)
        settings = (
            *("-c", f"core.excludesFile={os.devnull}"),
            *("-c", f"core.ignoreCase={self._rules.ignore_case}"),
            *("-c", "core.precomposeUnicode=false"),
        )
        question, asked = (*settings, "check-ignore", "--no-index", "-z", "--stdin"), _literally(is_folder)
        answer = await git(self._scratch, *question, stdin=asked, env={"GIT_FLUSH": "0"}, ok=(0, 1))
        return {path[2:] for path in split_paths(answer)}

    async def _write_rules(self) -> None:
        files = {f"{folder}.gitignore": text for folder, text in self._rules.by_folder.items()}
        if not self._written:
            self._scratch.mkdir()
            await git(self._scratch, "init", "--quiet", "--template=")
            files[".git/info/exclude"] = self._rules.general
        for name in files.keys() - self._written:
            (self._scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self._scratch / name).write_bytes(files[name].encode("latin-1"))
            self._written.add(name)


def _text(path: str) -> str:
    try:
        data = Path(path).read_bytes() if os.path.isfile(path) else b""
    except OSError:
        return ""
    return data.removeprefix(codecs.BOM_UTF8).decode("latin-1")


def _literally(paths: Iterable[str]) -> bytes:
    # "./" keeps a name that starts with ":" from being read as pathspec magic.
    return b"".join(b"./" + os.fsencode(path.rstrip("/")) + b"\0" for path in paths)
