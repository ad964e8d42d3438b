"""What a confined process may do, as a value that each system's sandbox enforces in its own way."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.core.paths import is_within


@dataclass(frozen=True, slots=True)
class Rules:
    """All paths are real and absolute. Nothing can be written unless a field allows it."""

    # Our folders for this process, such as its cache and its mirror. They are writable wherever they lie.
    own: tuple[str, ...] = ()
    # The user's temporary folders and caches. They are writable, except for `protected` folders in them.
    shared: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    # Folders whose files can't be read, and the exceptions within them.
    hidden: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    has_network: bool = False

    def allows_writing(self, path: str) -> bool:
        return any(is_within(path, place) for place in self.writable_places())

    def allows_reading(self, path: str) -> bool:
        if not any(is_within(path, folder) for folder in self.hidden):
            return True
        return any(is_within(path, place) for place in (*self.readable, *self.own))

    def writable_places(self) -> Iterator[str]:
        """Files and folders that are writable in full."""
        yield from self.own
        for folder in self.shared:
            for place in places_around(self.protected, folder):
                # Where one project lies among temporary files, others often do.
                if place == folder or not _is_repository(place):
                    yield place

    def readable_places(self) -> Iterator[str]:
        yield from places_around(self.hidden, "/")
        yield from self.readable


def _is_repository(folder: str) -> bool:
    """uv leaves an empty `.git` in its cache, which makes none."""
    try:
        return os.path.exists(f"{folder}/.git/HEAD") or Path(folder, ".git").read_bytes() != b""
    except OSError:
        return False


def places_around(holes: Collection[str], folder: str) -> Iterator[str]:
    """The largest files and folders that cover `folder`, and contain none of the `holes`.

    Landlock can only allow. So to leave a folder out, we allow all that lies beside the way to it.
    """
    inner = [hole for hole in holes if is_within(hole, folder)]
    if not inner:
        yield folder
        return
    if folder in inner:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [entry.path for entry in listing if not entry.is_symlink()]
    except OSError:
        entries = []
    prefix = folder.rstrip("/") + "/"
    on_the_way = {prefix + hole.removeprefix(prefix).partition("/")[0] for hole in inner}
    for entry in entries:
        if entry not in on_the_way:
            yield entry
    for entry in sorted(on_the_way):
        yield from places_around(inner, entry)
