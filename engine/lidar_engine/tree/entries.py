"""What a mirror should hold under one name, and how the project's paths map to the mirror's."""

import os
import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import quote

from lidar_engine.core.paths import is_within, upward
from lidar_engine.source.tree import holds_dependencies


class Kind(Enum):
    """What a folder is, which decides whether its entries are copied or linked."""

    SURROUNDINGS = auto()  # above the project
    SOURCES = auto()
    NODE_MODULES = auto()
    ENVIRONMENT = auto()  # a virtual environment, and the folders on the way to its packages
    SCRIPTS = auto()
    SITE_PACKAGES = auto()


class Folder(NamedTuple):
    kind: Kind
    # The real folder that it stands for.
    source: str


class File(NamedTuple):
    source: str
    # The source's stamp, permissions and times when it was listed.
    stamp: int
    mode: int
    modified: int
    changed: int
    # Makes the content for the mirror, for a file that names the project's path.
    rewrite: Callable[[bytes], bytes] | None = None


class Link(NamedTuple):
    target: str


Entry = Folder | File | Link
Listing = Mapping[str, Entry]


def mention_of(*paths: str) -> re.Pattern[str]:
    """Finds these absolute paths in a text. Of two that begin at one place, the longer counts."""
    longest_first = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
    return re.compile(rf"(?<![\w.-])(?:{longest_first})(?![\w.-])")


class Paths:
    """A mirror repeats the project's absolute path below a folder that stands for "/".

    Links beside that path lead to all that surrounds the project, so `../shared` means what it did.
    """

    def __init__(self, top: str, base: str) -> None:
        self.top, self.base = top, base
        self._prefix, self._prefix_in_url = f"{base}/", f"{quote(os.fsencode(base))}/"
        self._mention = mention_of(top)

    def in_mirror(self, path: str | os.PathLike[str]) -> str:
        """An absolute path's place in the mirror. One that lies there already stays."""
        path = os.fspath(path)
        return path if is_within(path, self.base) else (self.base + path).rstrip("/")

    def redirect(self, text: str) -> str:
        """With each mention of the project's path leading into the mirror."""
        if self.top not in text:
            return text
        return self._mention.sub(lambda mention: self.base + mention[0], text)

    def as_in_project(self, text: str) -> str:
        return text.replace(self._prefix, "/").replace(self._prefix_in_url, "/")

    def is_own_source(self, real_path: str) -> bool:
        """Whether it is part of the repository, and neither installed in it nor outside it."""
        if not is_within(real_path, self.top):
            return False
        inside = (folder for folder in upward(real_path) if len(folder) > len(self.top))
        return not any(map(holds_dependencies, inside))


class LenderPaths(Paths):
    """For packages that were installed in another tree. What leads into that tree leads into the mirror."""

    def __init__(self, lender: str, borrower: Paths) -> None:
        super().__init__(lender, borrower.base)
        self._place = borrower.in_mirror(borrower.top)
        self._mention = mention_of(borrower.top, lender)

    def in_mirror(self, path: str | os.PathLike[str]) -> str:
        return self.redirect(os.fspath(path))

    def redirect(self, text: str) -> str:
        return self._mention.sub(lambda mention: self._place, text)
