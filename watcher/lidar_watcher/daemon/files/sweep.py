"""Proof of freshness by comparing each folder's listing with the last, where events can't be trusted."""

import os

from lidar_engine.core.stamps import stamp
from lidar_engine.source.inotify import Lead

Listing = dict[str, int | None]
_FOLDER = 0


class Sweep:
    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, Listing] = {}

    def __contains__(self, folder: str) -> bool:
        return folder in self._listings

    def add(self, folder: str) -> None:
        self._listings[folder] = self._read(folder)

    def discard(self, folder: str) -> None:
        self._listings.pop(folder, None)

    def leads(self) -> list[Lead]:
        """Each name that came, went or has another stamp."""
        found: list[Lead] = []
        for folder, before in self._listings.items():
            now = self._read(folder)
            if now != before:
                self._listings[folder] = now
                found += (Lead(folder, name) for name in {name for name, _ in now.items() ^ before.items()})
        return found

    def _read(self, folder: str) -> Listing:
        path = f"{self._root}/{folder}"
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return {}
        try:
            with os.scandir(descriptor) as entries:
                # `stamp_of`, inline: a call for each file would add a fifth to the sweep.
                return {
                    entry.name: _FOLDER
                    if entry.is_dir()
                    else hash(((s := entry.stat()).st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino))
                    for entry in entries
                }
        except OSError:
            return _read_with_care(path)
        finally:
            os.close(descriptor)


def _read_with_care(folder: str) -> Listing:
    """For a folder with a dangling link, or a file that went as we looked."""
    try:
        names = os.listdir(folder)
    except OSError:
        return {}
    return {name: _FOLDER if os.path.isdir(folder + name) else stamp(folder + name) for name in names}
