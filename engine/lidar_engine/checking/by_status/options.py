"""What a command that is judged by its exit status needs, as values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from identify import identify


@dataclass(frozen=True, slots=True)
class Invocation:
    """One of the project's commands, with its folder and variables."""

    # For people: the command as the project wrote it.
    label: str
    argv: tuple[str, ...]
    folder: str = ""
    env: tuple[tuple[str, str], ...] = ()
    # The project's own folders of programs.
    path: tuple[str, ...] = ()
    # The folders of packages' build output that it fills, each directly in its package.
    outputs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class FileFilter:
    """The files that a commit hook is about. The patterns are regular expressions."""

    # A file must match all of `files`, and none of `exclude`.
    files: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # pre-commit's tags: a file must have all of the first, any of the second and none of the third.
    types: tuple[str, ...] = ()
    types_or: tuple[str, ...] = ()
    exclude_types: tuple[str, ...] = ()
    passes_files: bool = True
    always_runs: bool = False

    def takes_path(self, path: str) -> bool:
        """Whether the patterns let this path through. Raises re.error."""
        is_wanted = all(re.search(pattern, path) for pattern in self.files)
        return is_wanted and not any(re.search(pattern, path) for pattern in self.exclude)

    def select(self, root: Path, paths: Iterable[str]) -> list[str]:
        """Returns the hook's files. Blocks, since a file's type may lie in its first line."""
        return sorted(path for path in paths if self.takes_path(path) and self._takes_type(root / path))

    def _takes_type(self, file: Path) -> bool:
        if not file.exists():
            return False
        tags = identify.tags_from_path(str(file))
        has_any = not self.types_or or not tags.isdisjoint(self.types_or)
        return has_any and tags.issuperset(self.types) and tags.isdisjoint(self.exclude_types)


@dataclass(frozen=True, slots=True, kw_only=True)
class StatusOptions:
    command: Invocation
    # The file and the line that declare it.
    config: str
    line: int = 1
    # The builds and generators that come before it, and whether it is one for later commands.
    before: tuple[Invocation, ...] = ()
    prepares: bool = False
    # After a failure, this goes on past the failing part, so that it hides no later one.
    keep_going: tuple[str, ...] = ()
    # A commit hook fails if it rewrites a file.
    is_hook: bool = False
    files: FileFilter | None = None
    # It sees the uncommitted work as staged, as at a commit.
    stages_work: bool = False
    # For a command that checks formatting: the one that formats. `{files}` stands for the files.
    formats_with: str = ""
    # The workspace's packages by name, which a task runner puts before each line of their output.
    packages: tuple[tuple[str, str], ...] = ()
