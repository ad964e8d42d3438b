"""Gathers the work under review: each changed file's text before and after."""

import codecs
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lidar_engine.core.text import MAX_SOURCE_BYTES, decode
from lidar_engine.git import changes
from lidar_engine.git.history import CommitRange
from lidar_engine.matching.renames import find_renames
from lidar_engine.review.diff import Diff
from lidar_engine.review.notes import Notes
from lidar_engine.review.paths import is_installed

# Of old and of new text each, so that a stray data folder can't exhaust the memory.
_BUDGET = 128 * 1024 * 1024
_SNIFFED = 8000
_HUGE = f"Skipped as larger than {MAX_SOURCE_BYTES // 2**20} MiB"
_ON_DISK = "work tree"

Wanted = Callable[[str], bool]
# path -> its blob at each start of a range of commits, and at its end.
_Blobs = dict[str, tuple[tuple[str, ...], str]]


@dataclass(frozen=True)
class Edit:
    """A file over one stretch of work. After a merge it has a text before for each side."""

    befores: tuple[str, ...]
    after: str

    @cached_property
    def diffs(self) -> list[Diff]:
        return [Diff(before, self.after) for before in self.befores]


@dataclass(frozen=True)
class ChangedFile:
    path: str
    text: str  # as it is now; "" if it is gone
    edits: Sequence[Edit]  # oldest first; others may have changed the file between them

    @cached_property
    def added(self) -> set[int]:
        return self._followed(lambda diff: diff.added)

    @cached_property
    def gaps(self) -> set[int]:
        return self._followed(lambda diff: diff.gaps)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def before(self) -> str:
        return self.edits[0].befores[0]

    @cached_property
    def diff(self) -> Diff:
        """From before the first edit to now."""
        return self.edits[0].diffs[0] if self.edits[0].after == self.text else Diff(self.before, self.text)

    def _followed(self, lines_of: Callable[[Diff], set[int]]) -> set[int]:
        found: set[int] = set()
        for edit in self.edits:
            lines = set.intersection(*map(lines_of, edit.diffs))
            if lines and edit.after != self.text:
                lines = set(filter(None, map(Diff(edit.after, self.text).forward, lines)))
            found |= lines
        return found


@dataclass(frozen=True)
class Work:
    # Also files that were not asked about: code may have moved out of them.
    files: list[ChangedFile]
    # Files as the index has them, where that is not how the work tree has them.
    staged: list[ChangedFile] = field(default_factory=list)
    uncommitted: int = 0


class Gatherer:
    def __init__(self, root: str, wanted: Wanted, notes: Notes) -> None:
        self._root, self._wanted, self._notes = root, wanted, notes
        self._budget = _BUDGET
        self._on_disk: dict[str, str | None] = {}
        self._blobs: dict[str, bytes] = {"": b""}

    def without_git(self, paths: Iterable[str]) -> Work:
        texts = ((path, self._read(path)) for path in sorted(paths) if self._wanted(path))
        return Work([ChangedFile(path, text, [Edit(("",), text)]) for path, text in texts if text])

    def from_git(self, committed: Sequence[CommitRange]) -> Work:
        status = changes.status(self._root)
        past, starts = list(committed), (status.head, *status.merging)
        if past and past[-1].end == status.head and len(past[-1].starts) == len(starts) == 1:
            starts = past.pop().starts
        listings = [self._listing(stretch.starts, stretch.end) for stretch in past]
        listings.append(self._listing(starts, status.head, status))
        staged: _Blobs = {path: ((status.changed[path],), blob) for path, blob in status.staged_apart.items()}
        self._load(
            blob for blobs in (*listings, staged) for old, new in blobs.values() for blob in (*old, new)
        )

        edits: dict[str, list[Edit]] = defaultdict(list)
        for stretch, blobs in zip([*past, None], listings, strict=True):
            made = self._edits(blobs)
            moved = self._renamed_since(stretch.end, made, status) if stretch else {}
            for path, edit in made.items():
                edits[moved.get(path, path)].append(edit)
        present = ((path, self._read(path)) for path in sorted(edits))
        return Work(
            [ChangedFile(path, text, edits[path]) for path, text in present if text is not None],
            [ChangedFile(path, edit.after, [edit]) for path, edit in self._edits(staged).items()],
            sum(not is_installed(path) for path in status.changed),
        )

    def _listing(self, starts: Sequence[str], end: str, status: changes.Status | None = None) -> _Blobs:
        """With `status`, the stretch goes on from `end` to the work tree."""
        sides = [changes.blobs_between(self._root, start, end) for start in starts]
        if status:
            uncommitted = {path: (blob, _ON_DISK) for path, blob in status.changed.items()}
            sides = [uncommitted | {p: (old, _ON_DISK) for p, (old, _) in side.items()} for side in sides]
        listing: _Blobs = {}
        for path in sorted(set(sides[0]).intersection(*sides[1:])):
            if not is_installed(path):
                listing[path] = tuple(side[path][0] for side in sides), sides[0][path][1]
            elif self._wanted(path):
                self._notes.skip(_installed_folder(path), "Skipped as installed or cached files")
        return listing

    def _load(self, blobs: Iterable[str]) -> None:
        missing = set(blobs) - self._blobs.keys() - {_ON_DISK}
        self._blobs |= changes.read_blobs(self._root, missing, MAX_SOURCE_BYTES, _BUDGET)

    def _edits(self, listing: _Blobs) -> dict[str, Edit]:
        edits: dict[str, Edit] = {}
        for path, (olds, new) in listing.items():
            after = self._read(path) if new == _ON_DISK else self._text_of(path, new)
            befores = [self._text_of(path, old) for old in olds] if after is not None else []
            if after is not None and None not in befores and after not in befores:
                edits[path] = Edit(tuple(before or "" for before in befores), after)
        vanished = {path: edit.befores[0] for path, edit in edits.items() if not edit.after}
        appeared = {path: edit.after for path, edit in edits.items() if not any(edit.befores)}
        for old_path, new_path in find_renames(vanished, appeared).items():
            edits[new_path] = Edit(edits.pop(old_path).befores, edits[new_path].after)
        return edits

    def _renamed_since(self, commit: str, edits: dict[str, Edit], status: changes.Status) -> dict[str, str]:
        vanished = {path: edit.after for path, edit in edits.items() if edit.after and self._read(path) == ""}
        if not vanished:
            return {}
        later = self._listing([commit], status.head, status)
        new_paths = (path for path, (olds, _) in later.items() if not olds[0])
        return find_renames(vanished, {path: text for path in new_paths if (text := self._read(path, False))})

    def _text_of(self, path: str, blob: str) -> str | None:
        if blob not in self._blobs:
            self._skip(path, "Skipped as too large, or missing, in git", is_gap=True)
        elif _is_binary(self._blobs[blob]):
            self._skip(path, "Skipped as binary")
        else:
            return decode(self._blobs[blob])
        return None

    def _read(self, path: str, noted: bool = True) -> str | None:
        """Empty if there is no such file; None if it can't be judged."""
        if path not in self._on_disk:
            text, why, is_gap = self._read_afresh(os.path.join(self._root, path))
            if not noted:
                return text
            if why:
                self._skip(path, why, is_gap=is_gap)
            self._on_disk[path] = text
        return self._on_disk[path]

    def _read_afresh(self, path: str) -> tuple[str | None, str, bool]:
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                nested = os.path.lexists(os.path.join(path, ".git"))
                return (None, "Skipped as another repository", False) if nested else ("", "", False)
            if not stat.S_ISREG(status.st_mode):
                return None, "Skipped as a link or a special file", False
            with open(path, "rb") as file:
                start = file.read(_SNIFFED)
                if _is_binary(start):
                    return None, "Skipped as binary", False
                if status.st_size > MAX_SOURCE_BYTES:
                    return None, _HUGE, True
                if status.st_size > self._budget:
                    return None, f"Skipped after {_BUDGET // 2**20} MiB of changed files", True
                self._budget -= status.st_size
                return decode(start + file.read(MAX_SOURCE_BYTES)), "", False
        except (FileNotFoundError, NotADirectoryError):
            return "", "", False
        except OSError:
            return None, "Could not be read", True

    def _skip(self, path: str, why: str, *, is_gap: bool = False) -> None:
        if self._wanted(path):
            self._notes.skip(path, why, is_gap=is_gap)


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:_SNIFFED] and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _installed_folder(path: str) -> str:
    ends = (index + 1 for index, char in enumerate(path) if char == "/")
    return next(path[:end] for end in ends if is_installed(path[:end]))
