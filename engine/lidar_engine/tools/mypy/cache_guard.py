"""Keeps mypy's cache honest, by showing it some files through copies (`--shadow-file`).

mypy trusts a cached module whose file has the same size and the same mtime in whole seconds. We note a
stricter stamp for each module, and where that moved the copy has another mtime, so mypy compares the text.

It also trusts what a module's imports led to: `from a import b` is not looked at again when `a/b.py` is
written. We note what each folder holds, and where a name came or went, the copy of each module that imports
that name ends in a new comment, so mypy checks it afresh.
"""

import json
import logging
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from lidar_engine.checking.journal import JOURNAL_NAME
from lidar_engine.core.paths import relative_within
from lidar_engine.core.stamps import stamp
from lidar_engine.ecosystems.python.imports import Imports
from lidar_engine.ecosystems.python.lookups import listing

_log = logging.getLogger(__name__)
_FORMAT = 2
# mypy compares each module with each copy. Past this many, starting afresh is quicker.
_MOST_COPIES = 200


class CacheGuard:
    """Paths are absolute, and its methods block."""

    def __init__(self, folder: Path, imports: Imports, root: str) -> None:
        self._root = root
        self.mypy_cache = folder / "mypy"
        self._file = folder / "stamps.json"
        self._copies = folder / "copies"
        self._imports = imports
        # A file that still has this stamp is cached truly, if at all. None: never trust it.
        self._trusted: dict[str, int | None] = {}
        # Modules that must be checked afresh, whatever their text.
        self._outdated: set[str] = set()
        # Folder -> its stamp, and those of its entries that an import can lead to.
        self._folders: dict[str, tuple[int | None, list[str]]] = {}
        self._before: dict[str, int | None] = {}
        self._copied: dict[str, Path] = {}
        self._built: Collection[str] = ()
        self._runs = 0

    @property
    def is_empty(self) -> bool:
        return not self._runs and not self._file.exists()

    def start_from(self, other: Path) -> None:
        """Copies another tree's cache, and trusts it only for the files that are equal here."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            # That file is gone while mypy runs there, and the journal is there until a run has been repaired.
            record, journal = other / self._file.name, other / JOURNAL_NAME
            before, stored = stamp(str(record)), json.loads(record.read_bytes())
            if stored["format"] != _FORMAT or journal.exists():
                return
            shutil.rmtree(self.mypy_cache, ignore_errors=True)
            shutil.copytree(other / self.mypy_cache.name, self.mypy_cache)
            if stamp(str(record)) != before:
                return

            def here(path: str) -> str:
                inside = relative_within(path, stored["root"])
                return path if inside is None else os.path.normpath(f"{self._root}/{inside}")

            self._trusted = {here(p): _stamp_if_equal(here(p), p, was) for p, was in stored["stamps"].items()}
            self._outdated = set(map(here, stored["outdated"]))
            self._folders = {here(folder): (0, names) for folder, (_, names) in stored["folders"].items()}
            self._runs = int(stored["runs"])
            self._save()
            _log.info("mypy starts from the cache of %s", stored["root"])

    def begin(self, folders: Iterable[str]) -> list[str]:
        """The flags that make this run read every changed file. Modules may appear in `folders`."""
        self._load()
        self._outdate(path for folder in {*self._folders, *folders} for path in self._relist(folder))
        self._before = {path: stamp(path) for path in self._trusted}
        moved = (path for path, now in self._before.items() if now != self._trusted[path])
        suspects = list(filter(os.path.isfile, self._outdated.union(moved)))
        if not self._trusted or len(suspects) > _MOST_COPIES:
            shutil.rmtree(self.mypy_cache, ignore_errors=True)
            self._trusted, self._outdated, suspects = {}, set(), []
        # A run that is killed may have cached modules that we never heard of.
        self._file.unlink(missing_ok=True)
        shutil.rmtree(self._copies, ignore_errors=True)
        self._copies.mkdir()
        self._runs += 1
        self._copied = {path: self._copies / f"{n}{Path(path).suffix}" for n, path in enumerate(suspects)}
        for path in suspects:
            self._copy(path, b"\n# %d\n" % self._runs if path in self._outdated else b"")
        return [word for path, copy in self._copied.items() for word in ("--shadow-file", path, str(copy))]

    def drop_comments(self, unparsed: Iterable[str]) -> bool:
        """Whether any of these had one. It would move a syntax error that lies at the end of the file."""
        commented = self._outdated.intersection(unparsed, self._copied)
        for path in commented:
            self._copy(path, b"")
        return bool(commented)

    def end(self, modules: Collection[str], *, all_cached: bool) -> None:
        """Of those that were written during the run, `invalidate` must then be told."""
        for path in modules:
            if path not in self._trusted:
                self._trusted[path] = stamp(path)
                self._note_entry(path)
            elif all_cached:
                self._trusted[path] = self._before[path]
        if all_cached:
            self._outdated.difference_update(modules)
        self._built = modules
        self._save()

    def invalidate(self, dirty: Collection[str]) -> None:
        """These were written during a run. One that was not in its build may have been missing just then."""
        self._load()
        self._trusted.update((path, None) for path in dirty if path in self._trusted)
        self._outdate(path for path in dirty if path not in self._built and path not in self._folders)
        self._save()

    def _outdate(self, came_or_went: Iterable[str]) -> None:
        if paths := set(came_or_went):
            names = {_module_name(path) for path in paths}
            importers = (path for path in self._trusted if not names.isdisjoint(self._imports.words_of(path)))
            # mypy takes a stub for the module that it replaced, if they have the same text.
            known = set(map(_module_name, self._trusted))
            heirs = (path for path in paths if path.endswith((".py", ".pyi")) and _module_name(path) in known)
            self._outdated.update(importers, filter(os.path.isfile, heirs))

    def _relist(self, folder: str) -> list[str]:
        """The paths that came or went in it."""
        now, (then, held) = stamp(folder), self._folders.get(folder, (0, None))
        if now == then:
            return []
        names = {name for name in listing(folder) if _is_importable(name)}
        self._folders[folder] = now, sorted(names)
        if now is None:
            del self._folders[folder]
        return [] if held is None else [f"{folder}/{name}" for name in names.symmetric_difference(held)]

    def _note_entry(self, path: str) -> None:
        """It may have come and gone again since its folder was listed."""
        folder, name = os.path.split(path)
        if folder not in self._folders:
            self._relist(folder)
        if name not in (held := self._folders.get(folder, (0, []))[1]):
            self._folders[folder] = 0, [*held, name]

    def _copy(self, path: str, comment: bytes) -> None:
        copy = self._copied[path]
        copy.write_bytes(Path(path).read_bytes() + comment)
        # A time in 1970 that no earlier copy had, clear of the 0 and 1 that package stores use.
        os.utime(copy, (self._runs + 1000, self._runs + 1000))

    def _load(self) -> None:
        try:
            stored = json.loads(self._file.read_bytes())
            self._trusted = dict(stored["stamps"]) if stored["format"] == _FORMAT else {}
            self._outdated, self._folders = set(stored["outdated"]), dict(stored["folders"])
            self._runs = int(stored["runs"])
        except (OSError, ValueError, KeyError, TypeError):
            self._trusted = {}

    def _save(self) -> None:
        state = {"stamps": self._trusted, "outdated": sorted(self._outdated), "folders": self._folders}
        self._file.write_text(
            json.dumps({"format": _FORMAT, "root": self._root, "runs": self._runs, **state})
        )


def _stamp_if_equal(own: str, other: str, trusted: int | None) -> int | None:
    with suppress(OSError):
        own_stamp = stamp(own)
        if (own == other or Path(own).read_bytes() == Path(other).read_bytes()) and stamp(other) == trusted:
            return own_stamp
    return None


def _is_importable(name: str) -> bool:
    stem = name.removesuffix(".py").removesuffix(".pyi").removesuffix("-stubs")
    return name == "py.typed" or (stem.isidentifier() and name != "__pycache__")


def _module_name(path: str) -> str:
    """Its last part."""
    folder, name = os.path.split(path)
    name = os.path.basename(folder) if name.startswith(("__init__.", "py.typed")) else name
    return name.partition(".")[0].removesuffix("-stubs")
