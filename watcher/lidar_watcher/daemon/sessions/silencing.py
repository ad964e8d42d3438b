"""Asks how an error was silenced, with the earlier texts that a session does not keep."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from lidar_engine.core.model import Mark, Sighting, Silenced
from lidar_engine.core.text import decode, read_source
from lidar_engine.git.command import GitError, git_now
from lidar_engine.silencing.any_types import HINT
from lidar_engine.silencing.silenced import how_silenced

# Each may cost a call to git, and an edit of more files is no quick way around one error.
_MOST_EDITED = 10


class Silencing:
    """Caches the texts for one answer. Its methods block."""

    def __init__(self, root: str, mark: Mark) -> None:
        self._root = root
        self._head = mark.head
        self._texts: dict[str, tuple[str, str]] = {}

    def how(
        self,
        gone: Sighting,
        text: str,
        before: Mapping[str, str],
        after: Mapping[str, str],
        edited: Collection[str],
    ) -> Silenced | None:
        def other_files() -> Iterator[tuple[str, str, str]]:
            if not self._head or len(edited) > _MOST_EDITED:
                return
            for path in edited:
                if path != gone.diagnostic.file:
                    yield path, *self._committed_and_present(path)

        return how_silenced(gone, text, before, after, other_files())

    def _committed_and_present(self, path: str) -> tuple[str, str]:
        if path not in self._texts:
            committed = present = read_source(f"{self._root}/{path}") or ""
            if HINT.search(present):
                with suppress(GitError):
                    committed = decode(git_now(self._root, "cat-file", "blob", f"{self._head}:./{path}"))
            self._texts[path] = committed, present
        return self._texts[path]
