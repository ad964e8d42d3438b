"""The earlier tree that failures are set against, and what can be said of it without running it."""

import json
import re
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.core.model import SavedTree
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import last_written
from lidar_engine.core.storage import keep_newest
from lidar_engine.core.text import read_source
from lidar_engine.git import history
from lidar_engine.git.ignored import ignored_among
from lidar_engine.review.paths import is_test
from lidar_engine.source.languages import source_language
from lidar_engine.source.tree import list_files
from lidar_engine.suites.disturbances import may_be_read_by_tests
from lidar_engine.suites.state import ProjectState
from lidar_engine.tree.saved import save_tree

_RECORDS_KEPT = 64
_PROSE_OR_IMAGE = (".md", ".png", ".jpg", ".svg", ".css")
_SHAPES_TESTS = re.compile(r"config|setup|conftest|settings")
_INLINE_TESTS = re.compile(r">>> |import\.meta\.vitest|go:build")


@dataclass(frozen=True, slots=True)
class StartingTree:
    name: str  # as in "the session's start"
    # None if it could not be saved.
    saved: SavedTree | None
    contents: Path = Path()
    # For one that was not saved: whether no file has changed since.
    is_present: bool = False
    # When it was the present tree, in nanoseconds; 0 for a commit.
    moment: int = 0


async def save_now(root: Path, contents: Path, name: str = "") -> StartingTree:
    """The tree as it is."""
    head, files = (await history.mark(str(root))).head, await run_sync(list_files, str(root))
    moment = time.time_ns()
    saved = await save_tree(str(root), head, files, contents, moment) if head else None
    return StartingTree(name, saved, contents, moment=moment)


def why_unlike(root: Path, start: StartingTree, state: ProjectState, written: Collection[str]) -> str:
    """A mirror takes ignored files and packages from the present, and they may be what broke a test."""
    if not start.moment:
        return ""
    inputs = (path for path in state.files if may_be_read_by_tests(path) and path not in written)
    changed = [path for path in inputs if last_written(root / path) > start.moment]
    if ignored := ignored_among(str(root), changed):
        return f"{min(ignored)} has changed since, and git does not hold it"
    installed = (Path(path) for path in state.installed if path not in written)
    is_reinstalled = any(_has_new_packages(path, start.moment) for path in installed)
    return "packages have been installed since" if is_reinstalled else ""


def _has_new_packages(installed: Path, moment: int) -> bool:
    """A run by hand may have changed the folder too, by making a cache in it."""
    if not installed.exists() or last_written(installed) <= moment:
        return False
    newer = (
        [each.name for each in installed.glob("*") if last_written(each) > moment]
        if installed.is_dir()
        else []
    )
    caches = [name for name in newer if name.startswith((".", "__pycache__"))]
    return not caches or any(name.endswith(".dist-info") for name in newer)


def may_have_lost_tests(root: Path, changed: Collection[str]) -> bool:
    """Whether one of these changed files may hold tests, or say which of them run."""
    for path in changed:
        if path.endswith(_PROSE_OR_IMAGE):
            continue
        text = read_source(root / path)
        is_plain_source = source_language(path) and not path.endswith(".rs") and not is_test(path)
        if text is None or not is_plain_source or _SHAPES_TESTS.search(path) or _INLINE_TESTS.search(text):
            return True
    return False


class SeenPassing:
    """The tests that have passed since a start. Whatever a mirror says, none of them is an old failure."""

    def __init__(self, caches: Path, moment: int) -> None:
        self._file = Path(make_private(str(caches / "passed")), str(moment))
        self._is_kept = bool(moment)
        # A suite's name -> ids.
        self._ids: dict[str, list[str]] = {}
        if self._is_kept:
            with suppress(OSError, ValueError, TypeError):
                self._ids = dict(json.loads(self._file.read_text()))

    def of(self, suite: str) -> set[str]:
        return set(self._ids.get(suite, ()))

    def add(self, suite: str, ids: set[str]) -> None:
        self._ids[suite] = sorted(self.of(suite) | ids)
        if self._is_kept:
            with suppress(OSError):
                self._file.write_text(json.dumps(self._ids))
                keep_newest(self._file.parent, _RECORDS_KEPT)
