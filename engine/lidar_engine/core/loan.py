"""The installed packages that a fresh worktree borrows from its repository's main tree."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from lidar_engine.core.paths import is_within, relative_within


@dataclass(frozen=True, slots=True)
class Loan:
    """`top` and `lender` are the two trees. Folders are named from their tops, as `web/node_modules`."""

    top: str = ""
    lender: str = ""
    folders: tuple[str, ...] = ()
    # The worktree lacks these too, but its lock files ask for other packages.
    refused: tuple[str, ...] = field(default=(), compare=False)
    # Each path that all this follows from, and its stamp.
    basis: tuple[tuple[str, int | None], ...] = field(default=(), compare=False, repr=False)

    def __bool__(self) -> bool:
        return bool(self.folders)

    def real(self, path: str) -> str:
        """Where an absolute path of the worktree really lies."""
        inside = relative_within(path, self.top) if self.folders else None
        if inside and any(is_within(inside, folder) for folder in self.folders):
            return f"{self.lender}/{inside}"
        return path

    def as_own(self, text: str) -> str:
        """With each path in a borrowed folder as it would be after an install."""
        for folder in self.folders:
            text = text.replace(f"{self.lender}/{folder}/", f"{self.top}/{folder}/")
        return text

    def lent_in(self, folder: str) -> Iterator[tuple[str, str]]:
        """The name and the lender's path of each borrowed folder in this one, which is absolute."""
        for lent in self.folders:
            parent, name = os.path.split(f"{self.top}/{lent}")
            if parent == folder:
                yield name, f"{self.lender}/{lent}"


NO_LOAN = Loan()
