"""What a mirror of an earlier tree should hold.

A file that has not changed is taken from the project, so it is there as the user has it: with its LFS
content and its line endings, or left out by a sparse checkout. Only the others come from git.
"""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from anyio.to_thread import run_sync

from lidar_engine.core.model import SavedTree
from lidar_engine.core.paths import is_within, relative_within, upward
from lidar_engine.core.places import is_work_tree
from lidar_engine.core.stamps import CLOCK_SLACK, stamp_of
from lidar_engine.core.text import read_source
from lidar_engine.git.command import git, split_paths, switching_off
from lidar_engine.git.history import files_between, git_folder
from lidar_engine.git.ignored import ignored_entries
from lidar_engine.git.worktree import dirty_paths, resolve_commit, top_of
from lidar_engine.source.tree import holds_dependencies
from lidar_engine.tree.entries import Entry, File, Folder, Kind, Link, Listing, Paths
from lidar_engine.tree.present import PresentTree
from lidar_engine.tree.saved import is_still

_SUBMODULE_MODE = "160000"
_SPARSE_TAG = "S "


@dataclass(frozen=True, slots=True)
class EarlierTree:
    """Such as a merge base, or a session's start."""

    root: Path
    top: Path
    saved: SavedTree
    contents: Path  # of the saved files
    changed: Collection[str]  # the files that differ in the work tree
    ignored: Sequence[Path]  # what git ignores in the work tree
    withheld: Sequence[Path]  # those of them that its mirror must not have

    @classmethod
    async def of(
        cls, root: Path, saved: SavedTree, changed: Collection[str], contents: Path = Path()
    ) -> Self:
        top = await top_of(str(root))
        ignored = [top / entry for entry in await run_sync(ignored_entries, top)]
        return cls(root, top, saved, contents, changed, ignored, _built_from_changes(root, ignored, changed))


class EarlierListing:
    """The whole tree, worked out at once. Paths are the project's, and absolute."""

    def __init__(self, tree: EarlierTree, paths: Paths, present: PresentTree, staging: Path) -> None:
        """`staging` is an empty folder for the files that come from git."""
        self._tree, self._paths, self._present, self._staging = tree, paths, present, staging
        self._folders: dict[str, dict[str, Entry]] = {"/": {}}
        self._now: dict[str, Entry] = {}
        self._ignored = {str(path) for path in tree.ignored}
        # The top and each submodule -> its commit.
        self.commits: dict[str, str] = {}

    def listing(self, path: str, folder: Folder) -> Listing:
        return self._folders.get(path, {})

    async def work_out(self) -> None:
        # Listed before git is asked, so a file that is as listed when it is copied is the one that git saw.
        began = time.time_ns() - CLOCK_SLACK
        self._now = await run_sync(lambda: dict(self._walk("/", Folder(Kind.SURROUNDINGS, "/"))))
        for path, entry in self._now.items():
            if path == self._paths.top or not is_within(path, self._paths.top):
                self._put(path, entry)
        await self._add_commit(self._paths.top, self._tree.saved.commit, began)
        await run_sync(self._add_saved_files)
        await run_sync(self._add_unversioned)
        await run_sync(self._link_departed_packages)

    def _walk(self, path: str, folder: Folder) -> Iterator[tuple[str, Entry]]:
        """Each folder comes before its entries."""
        for name, entry in self._present.listing(path, folder).items():
            below = os.path.join(path, name)
            yield below, entry
            if isinstance(entry, Folder):
                yield from self._walk(below, entry)

    async def _add_commit(self, top: str, commit: str, began: int) -> None:
        self.commits[top] = commit
        differing = await files_between(top, commit, "HEAD") | set(await dirty_paths(top))
        tagged = split_paths(await git(top, "ls-files", "-z", "-t"))
        sparse = {entry.removeprefix(_SPARSE_TAG) for entry in tagged if entry.startswith(_SPARSE_TAG)}
        from_git = []
        for line in split_paths(await git(top, "ls-tree", "-r", "-z", commit)):
            facts, _, name = line.partition("\t")
            mode, _, pinned = facts.split()
            path = f"{top}/{name}"
            now = self._now.get(path)
            if mode == _SUBMODULE_MODE:
                await self._add_submodule(path, pinned, began)
            elif name in differing:
                from_git.append(name)
            elif isinstance(now, File) and now.changed < began:
                self._put(path, now)
            elif not isinstance(now, Folder) and (now is not None or name not in sparse):
                from_git.append(name)
        if from_git:
            staged = await self._check_out(top, commit, from_git)
            for name in from_git:
                self._put(f"{top}/{name}", self._entry_at(f"{staged}/{name}"))

    async def _add_submodule(self, path: str, pinned: str, began: int) -> None:
        self._put(path, Folder(Kind.SOURCES, path))
        if is_work_tree(path):
            # A shallow submodule may have only the commit that is checked out.
            commit = await resolve_commit(path, pinned) or await resolve_commit(path, "HEAD")
            self._ignored.update(
                f"{path}/{each.rstrip('/')}" for each in await run_sync(ignored_entries, path)
            )
            await self._add_commit(path, commit or pinned, began)

    async def _check_out(self, top: str, commit: str, names: Iterable[str]) -> Path:
        """Through the user's repository, for its line endings, filters and lazy fetches."""
        folder = self._staging / str(len(os.listdir(self._staging)))
        folder.mkdir()
        # A split index would be written in the user's repository.
        env = switching_off("core.splitIndex", "core.sparseCheckout") | {
            "GIT_DIR": git_folder(top) or "",
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": f"{folder}.index",
            "GIT_LFS_SKIP_DOWNLOAD_ERRORS": "1",
        }
        await git(folder, "read-tree", commit, env=env)
        listed = b"".join(os.fsencode(name) + b"\0" for name in names)
        await git(folder, "checkout-index", "--force", "-z", "--stdin", stdin=listed, env=env)
        return folder

    def _entry_at(self, source: str, mode: int | None = None) -> Entry:
        if os.path.islink(source):
            return self._present.link_entry(os.readlink(source))
        status = os.stat(source)
        # Nothing writes the source, so no time of change need keep its stamp from being trusted.
        return File(source, stamp_of(status), mode or status.st_mode, status.st_mtime_ns, 0)

    def _add_saved_files(self) -> None:
        saved = {f"{self._paths.top}/{name}": was for name, was in self._tree.saved.files.items()}
        # Removals first: a file may stand where a folder was.
        for path in saved:
            self._remove(path)
        for path, was in saved.items():
            kind, _, content = was.partition(":")
            if kind == "link":
                self._put(path, self._present.link_entry(content))
            elif kind in ("file", "program"):
                source = str(self._tree.contents / content)
                self._put(path, self._entry_at(source, 0o755 if kind == "program" else 0o644))
            elif kind == "stamp" and path in self._now and is_still(Path(path), was):
                self._put(path, self._now[path])

    def _add_unversioned(self) -> None:
        """Installed packages and git-ignored files, as they are now. The tree's own version wins."""
        withheld = {str(path) for path in self._tree.withheld}
        saved = {f"{self._paths.top}/{name}" for name in self._tree.saved.files}
        taken: set[str] = set()
        for path, entry in self._now.items():
            parent = os.path.dirname(path)
            is_installed = path in self._present.left_in_place and parent in self._folders
            is_unversioned = is_installed or path in self._ignored or parent in taken
            if is_unversioned and path not in withheld and path not in saved and self._is_free(path, entry):
                self._put(path, entry)
                taken.add(path)

    def _link_departed_packages(self) -> None:
        """A workspace package that was since moved, renamed or removed has no link left to follow."""
        above = reversed(upward(str(self._tree.root)))
        home = next((folder for folder in above if f"{folder}/node_modules" in self._folders), None)
        if home is None:
            return
        for folder, entries in list(self._folders.items()):
            manifest = entries.get("package.json")
            if not isinstance(manifest, File) or manifest == self._now.get(f"{folder}/package.json"):
                continue
            name = _manifest(manifest.source).get("name")
            if not isinstance(name, str) or name == _manifest(f"{folder}/package.json").get("name"):
                continue
            link = f"{home}/node_modules/{name}"
            standing = self._entry(link)
            is_workspace_link = isinstance(standing, Link) and is_within(standing.target, self._paths.base)
            if os.path.normpath(link) == link and (standing is None or is_workspace_link):
                self._put(link, Link(self._paths.in_mirror(folder)))

    def _entry(self, path: str) -> Entry | None:
        parent, name = os.path.split(path)
        return self._folders.get(parent, {}).get(name)

    def _is_free(self, path: str, entry: Entry) -> bool:
        if (standing := self._entry(path)) is not None:
            return isinstance(standing, Folder) and isinstance(entry, Folder)
        return all(isinstance(self._entry(folder), Folder | None) for folder in upward(path)[1:-1])

    def _put(self, path: str, entry: Entry) -> None:
        parent, name = os.path.split(path)
        if parent not in self._folders:
            self._put(parent, Folder(Kind.SOURCES, parent))
        self._folders[parent][name] = entry
        if isinstance(entry, Folder):
            self._folders.setdefault(path, {})

    def _remove(self, path: str) -> None:
        parent, name = os.path.split(path)
        for below in list(self._folders.get(path, ())):
            self._remove(f"{path}/{below}")
        self._folders.pop(path, None)
        siblings = self._folders.get(parent, {})
        if name in siblings:
            del siblings[name]
            # To Python, even an empty folder is a package.
            if not siblings and parent != self._paths.top:
                self._remove(parent)


def _built_from_changes(root: Path, ignored: Iterable[Path], changed: Collection[str]) -> list[Path]:
    """Build output of workspace packages that have changed.

    With it, the earlier tree would show the same breakage in their dependents as the present, and excuse it.
    """
    stale = []
    for folder in ignored:
        if relative_within(folder.parent, root) and not holds_dependencies(folder):
            manifest = _manifest(folder.with_name("package.json"))
            entries = json.dumps([manifest.get(key) for key in ("types", "typings", "main", "exports")])
            package = f"{folder.parent.relative_to(root)}/"
            published = any(f'"{dot}{folder.name}/' in entries for dot in ("", "./"))
            if published and any(path.startswith(package) for path in changed):
                stale.append(folder)
    return stale


def _manifest(path: str | Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(read_source(path) or ""), dict):
            return parsed
    return {}
