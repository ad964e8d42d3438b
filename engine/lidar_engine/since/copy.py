"""Where the copy lives. It repeats the project's absolute path under another folder, with links to all that
surrounds the project, so that `../shared` and a `node_modules` further up mean what they did."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import make_private
from lidar_engine.source.tree import ENVIRONMENT_MARKERS


@dataclass(frozen=True, slots=True)
class TreeCopy:
    top: Path  # of the user's work tree
    folder: Path  # stands for "/"

    def copy_of(self, path: Path) -> Path:
        return self.folder / path.relative_to("/")

    def own_source(self, path: str | Path) -> Path | None:
        """The real path, if it is part of the repository rather than installed in it or outside it."""
        real = Path(os.path.realpath(path))
        if not is_within(real, self.top):
            return None
        inside = real.relative_to(self.top)
        folders = (inside, *inside.parents[:-1]) if inside.parts else ()
        return None if any(holds_dependencies(self.top / folder) for folder in folders) else real

    def redirect(self, path: str) -> str:
        """An absolute path to the repository's own files leads into the copy; any other stays."""
        source = self.own_source(path) if os.path.isabs(path) else None
        return path if source is None else str(self.copy_of(source))

    def as_in_project(self, text: str) -> str:
        return text.replace(f"{self.folder}/", "/")


def holds_dependencies(folder: Path) -> bool:
    return folder.name in ("node_modules", "bower_components") or any(
        os.path.exists(folder / marker) for marker in ENVIRONMENT_MARKERS
    )


@contextlib.asynccontextmanager
async def temporary_copy(top: Path, wanted: Path) -> AsyncIterator[TreeCopy]:
    """At `wanted` where that is outside the project: one path every time keeps checkers' caches of use."""
    folder = Path(os.path.realpath(wanted))
    if is_within(folder, top):
        if is_within(os.path.realpath(tempfile.gettempdir()), top):
            raise UserError(
                "checking an earlier tree needs a folder outside the project; point TMPDIR at one"
            )
        folder = Path(os.path.realpath(tempfile.mkdtemp(prefix="lidar-harness-")))
    await anyio.to_thread.run_sync(_remove, folder)  # what a killed run left
    tree_copy = TreeCopy(top, Path(make_private(str(folder))))
    try:
        tree_copy.copy_of(top).mkdir(parents=True)
        await anyio.to_thread.run_sync(_link_surroundings, tree_copy)
        yield tree_copy
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(_remove, folder)


def _link_surroundings(tree_copy: TreeCopy) -> None:
    for parent in tree_copy.top.parents:
        with contextlib.suppress(PermissionError):
            for name in os.listdir(parent):
                link = tree_copy.copy_of(parent / name)
                if name != ".git" and not os.path.lexists(link):
                    link.symlink_to(parent / name)


def _remove(folder: Path) -> None:
    """Never follows a link."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a tool left folders read-only
        for parent, names, _ in os.walk(folder):
            for path in (os.path.join(parent, name) for name in names):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(folder)
