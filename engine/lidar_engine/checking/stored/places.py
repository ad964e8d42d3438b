"""Names paths in a way that is the same in every worktree, and says what lies at them."""

import json
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import xxhash

from lidar_engine.core.loan import NO_LOAN, Loan
from lidar_engine.core.stamps import COARSEST_TICK, stamp_of
from lidar_engine.core.text import read_source
from lidar_engine.git.history import common_folder
from lidar_engine.source.tree import MODULE_FOLDERS, is_never_source
from lidar_engine.tree.entries import mention_of

TOP, _GIT = "\0top", "\0git"
# A larger file is not searched for the tree's path.
_LARGEST_TEXT = 4 * 1024 * 1024
_TIME_OF_INSTALL = re.compile(rb'prunedAt"?: .*')
# The hashes of these in a package's record differ with the path of the install.
_NAMES_ITS_PLACE = re.compile(r"\.\./|[^/,]*(?:\.dist-info/|\.pth,)|__editable__")
_IMPORT_HOOK = re.compile(r"__editable__.*\.py|.*\.pth")


class Places:
    """The paths of one worktree. Its methods block."""

    def __init__(self, top: str, loan: Loan = NO_LOAN) -> None:
        self.top = top
        self.loan = loan
        self._git = common_folder(top)
        self._marks = {top: TOP}
        for folder in loan.folders:
            self._marks[f"{loan.lender}/{folder}"] = f"{TOP}/{folder}"
        if self._git:
            self._marks[self._git] = _GIT
        self._mention = mention_of(*self._marks)
        # Installed scripts name the tree that they were installed in.
        self._installed_in = tuple(os.fsencode(tree) for tree in (top, loan.lender) if tree)

    def portable(self, text: str) -> str:
        """Returns the text with marks in place of this tree's paths."""
        return self._mention.sub(lambda mention: self._marks[mention[0]], text)

    def local(self, text: str) -> str:
        """Returns a portable text with this tree's paths."""
        return text.replace(TOP, self.top).replace(_GIT, self._git or "")

    def content(self, path: str) -> str | None:
        """Returns a digest that an equal file, folder or install elsewhere has too, or None for none."""
        path = self.loan.real(path)
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                return xxhash.xxh3_128_hexdigest(json.dumps(list(self._listing(path))).encode())
            if not stat.S_ISREG(status.st_mode):
                return "special"
            is_settled = time.time_ns() - status.st_ctime_ns > COARSEST_TICK
            read = _remembered_digest if is_settled else _digest
            return read(path, stamp_of(status), self._installed_in)
        except (OSError, ValueError):
            return None

    def _listing(self, folder: str) -> Iterator[str]:
        """Yields a folder's names, without caches and installs, and the records of its Python packages."""
        is_of_packages = os.path.basename(folder) in MODULE_FOLDERS
        for name in sorted(os.listdir(folder)):
            if is_never_source(name) or (is_of_packages and name.startswith(".")):
                continue
            yield name
            if name.endswith(".dist-info"):
                lines = (read_source(f"{folder}/{name}/RECORD") or "").splitlines()
                yield from sorted(line for line in lines if not _NAMES_ITS_PLACE.match(line))
            elif _IMPORT_HOOK.fullmatch(name):
                with suppress(OSError):
                    yield _digest(f"{folder}/{name}", 0, self._installed_in)


def _digest(path: str, stamp: int, trees: tuple[bytes, ...]) -> str:
    with open(path, "rb") as file:
        data = file.read(_LARGEST_TEXT)
        if len(data) < _LARGEST_TEXT:
            for tree in trees:
                data = data.replace(tree, b"\0")
        if path.endswith("/.modules.yaml"):
            data = _TIME_OF_INSTALL.sub(b"", data)
        digest = xxhash.xxh3_128(data)
        while data := file.read(_LARGEST_TEXT):
            digest.update(data)
    return digest.hexdigest()


_remembered_digest = lru_cache(maxsize=50_000)(_digest)
