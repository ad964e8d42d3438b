"""Lists a tree: every path but the ignored ones, never through a link."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.core.places import is_work_tree
from lidar_engine.gates.rollback.state import Scope, State, with_folders
from lidar_engine.git.command import GitError
from lidar_engine.git.ignored import IgnoreMatcher, IgnoreRules
from lidar_engine.git.repository import Repository
from lidar_engine.git.worktree import git_path, tracked_paths


@dataclass(frozen=True, slots=True)
class _Folder:
    path: str  # "", or ends in "/"
    # The folder of the repository whose rules hold here; None where nothing is ignored.
    repository: str | None


class TreeListing:
    """Without `earlier` states it is a tree's first, and fills in `scope`."""

    def __init__(self, top: str, scope: Scope, earlier: Iterable[State], scratch: Path) -> None:
        self.found: dict[str, os.stat_result] = {}
        self.ignored: dict[str, os.stat_result] = {}
        self.unreadable: set[str] = set()
        self._top, self._scope, self._scratch = top, scope, scratch
        self._is_first = not scope.rules
        entries = [item for state in earlier for item in state.files.items()]
        self._known = with_folders([*scope.absent, *(path for path, _ in entries)])
        # All of a folder that took a file's place is in that file's way.
        self._once_files = {path for path, entry in entries if entry.kind in ("file", "link")}
        self._matchers: dict[str, IgnoreMatcher] = {}

    async def run(self) -> None:
        if self._is_first:
            await self._meet_repository("")
        await self._walk([_Folder("", "")])
        own = (path for repository in self._scope.repositories.values() for path in repository.state_files())
        await self._walk([_Folder(f"{path}/", None) for path in own if self._take(path)])
        if self._is_first:
            self._scope.absent = sorted(self._known - self.found.keys())

    async def _walk(self, level: list[_Folder]) -> None:
        """Level by level, so that git is asked once for each."""
        while level:
            deeper: list[_Folder] = []
            doubtful: dict[str, dict[str, bool]] = {}
            for folder in level:
                listing = self._list(folder.path)
                owner = await self._owner(folder, listing)
                for name, is_folder in listing.items():
                    path = folder.path + name
                    if name == ".git" and is_folder and self._is_git_folder(folder.path):
                        continue
                    whole = owner is None or name == ".git" or path in self._once_files
                    if owner is not None and not whole and path not in self._known:
                        doubtful.setdefault(owner, {})[path.removeprefix(owner)] = is_folder
                    elif self._take(path):
                        deeper.append(_Folder(f"{path}/", None if whole else owner))
            for owner, paths in doubtful.items():
                ignored = await self._matcher(owner).ignored(paths)
                for path in paths:
                    if self._take(owner + path, ignored=path in ignored):
                        deeper.append(_Folder(f"{owner}{path}/", owner))
            level = deeper

    def _take(self, path: str, *, ignored: bool = False) -> bool:
        """Notes `path`; true if it is a folder to go into."""
        try:
            status = os.lstat(os.path.join(self._top, path))
        except FileNotFoundError:
            return False
        except OSError:
            self.unreadable.add(os.path.dirname(path))
            return False
        (self.ignored if ignored else self.found)[path] = status
        return not ignored and stat.S_ISDIR(status.st_mode)

    def _list(self, folder: str) -> dict[str, bool]:
        try:
            with os.scandir(os.path.join(self._top, folder)) as listing:
                return {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            if not folder:
                raise
            self.unreadable.add(folder.rstrip("/"))
            return {}

    def _is_git_folder(self, folder: str) -> bool:
        repository = self._scope.repositories.get(folder)
        return repository is not None and repository.git_folder == f"{self._top}/{folder}.git"

    async def _owner(self, folder: _Folder, listing: dict[str, bool]) -> str | None:
        if folder.repository is None:
            return None
        if self._is_first and folder.path and ".git" in listing and await self._is_repository(folder.path):
            await self._meet_repository(folder.path)
        owner = folder.path if folder.path in self._scope.rules else folder.repository
        if self._is_first and ".gitignore" in listing:
            self._scope.rules[owner].learn(os.path.join(self._top, owner), folder.path.removeprefix(owner))
        return owner

    async def _is_repository(self, folder: str) -> bool:
        place = f"{self._top}/{folder}".rstrip("/")
        try:
            return is_work_tree(place) and await git_path(place, "--show-toplevel") == place
        except GitError:
            return False

    async def _meet_repository(self, folder: str) -> None:
        place = f"{self._top}/{folder}".rstrip("/")
        self._scope.rules[folder] = await IgnoreRules.of(place)
        self._known |= with_folders(folder + path for path in await tracked_paths(place))
        repository = await Repository.at(place)
        # A self-contained repository in the tree may be deleted whole, so all of its files are saved.
        if not folder or repository.shared or repository.git_folder != f"{place}/.git":
            self._scope.repositories[folder] = repository

    def _matcher(self, owner: str) -> IgnoreMatcher:
        if owner not in self._matchers:
            scratch = self._scratch / str(len(self._matchers))
            self._matchers[owner] = IgnoreMatcher(self._scope.rules[owner], scratch)
        return self._matchers[owner]
