"""The stored runs of one checker, from all worktrees of a repository and all daemons that there have been."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from lidar_engine import __version__
from lidar_engine.checking.checker import NearestResult
from lidar_engine.checking.spec import Extent, Origin, Spec
from lidar_engine.checking.stored.places import Places
from lidar_engine.checking.stored.record import StoredRun
from lidar_engine.core.model import Snapshot
from lidar_engine.core.places import make_private, work_tree_of
from lidar_engine.core.stamps import EXECUTABLE, digest_of
from lidar_engine.core.storage import newest_first, write_atomically
from lidar_engine.git.command import GitError, git_now
from lidar_engine.tree.relocation import relocated

_KEPT = 128
_KEPT_OF_A_TREE = 8
_MOST_COMPARED = 32
_MOST_EDITS = 40
# They change no result, or are the same in other terms.
_NO_PART_OF_A_KEY = ("open", "access", "inputs", "timeout", "when")


class Shelf:
    """Every method blocks. A damaged record counts as missing, and one that can't be saved is not kept."""

    def __init__(self, folder: Path, root: str, spec: Spec) -> None:
        self._root, self._spec = root, spec
        self.places = Places(work_tree_of(root), spec.access.loan)
        self._folder = folder / self._identity()

    def key(self, snapshot: Snapshot, unsure: Iterable[str], commit: Callable[[], str]) -> str:
        """Returns the key of a run on these files. `unsure` are the ignored files that the run may read."""
        head = ""
        # A command with no `include` may ask git too.
        if self._spec.origin.is_opaque and not self._spec.extent.is_declared:
            head = commit()
        facts = (self._folder.name, sorted(snapshot.items()), sorted(unsure), head)
        return digest_of(ascii(facts).encode())

    def find(self, key: str, environ: Mapping[str, str]) -> StoredRun | None:
        """Returns the latest record that holds, so a cold recheck overrules those before it."""
        for file, record in self._records(f"{key}.*"):
            if record.holds_in(self.places, environ):
                with suppress(OSError):
                    os.utime(file)
                return record
        return None

    def keep(self, key: str, record: StoredRun) -> None:
        made = record.provenance
        warmth = "warm" if made.is_warm else "cold"
        name = f"{key}.{digest_of(os.fsencode(made.top))}-{warmth}"
        with suppress(OSError):
            make_private(str(self._folder))
            write_atomically(self._folder / name, record.packed())
            self._prune()

    def _prune(self) -> None:
        """Warm runs come by the hundred, so they push out no cold ones, nor those of another tree."""
        seen_by_maker = Counter[str]()
        for position, file in enumerate(newest_first(self._folder)):
            seen_by_maker[file.suffix] += 1
            if position >= _KEPT or seen_by_maker[file.suffix] > _KEPT_OF_A_TREE:
                file.unlink(missing_ok=True)

    def nearest(self, snapshot: Snapshot, environ: Mapping[str, str]) -> NearestResult | None:
        """Returns the complete run with the fewest edits between its tree and this one."""
        candidates = []
        for _, record in self._records("*", _MOST_COMPARED):
            if record.run.outcome == "complete" and record.snapshot.keys() == snapshot.keys():
                edited = [path for path, digest in snapshot.items() if record.snapshot[path] != digest]
                if len(edited) <= _MOST_EDITS and not any(map(self._spec.inputs.is_environment, edited)):
                    candidates.append((edited, record))
        for edited, record in sorted(candidates, key=lambda each: len(each[0])):
            contents = self._contents_then(record, edited)
            if contents is not None and record.holds_in(self.places, environ):
                return NearestResult(record.run_in(self.places), contents, Path(record.provenance.cache))
        return None

    def _contents_then(self, record: StoredRun, paths: Iterable[str]) -> dict[str, bytes] | None:
        """Returns what these files held when the run was made, or None if one of them is lost."""
        contents = {}
        for path in paths:
            wanted = record.snapshot[path].removesuffix(EXECUTABLE)
            for content in self._versions(record, os.path.relpath(f"{self._root}/{path}", self.places.top)):
                if digest_of(content) == wanted:
                    contents[path] = content
                    break
            else:
                return None
        return contents

    def _versions(self, record: StoredRun, path: str) -> Iterator[bytes]:
        """Yields what a file may have held when the run was made."""
        with suppress(OSError):
            yield Path(record.provenance.top, path).read_bytes()
        for commit in filter(None, (record.provenance.commit, "HEAD")):
            with suppress(GitError):
                yield git_now(self.places.top, "cat-file", "blob", f"{commit}:{path}")

    def _records(self, pattern: str, most: int | None = None) -> Iterator[tuple[Path, StoredRun]]:
        for file in newest_first(self._folder, pattern)[:most]:
            with suppress(OSError, ValueError, TypeError, LookupError, zlib.error):
                yield file, StoredRun.unpacked(file.read_bytes())

    def _identity(self) -> str:
        """Returns a digest of all in the spec that may shape a result."""
        spec, portable = self._spec, self.places.portable
        facts = tuple(_compared_fields(spec))
        inputs = replace(spec.inputs, installed=tuple(sorted(set(map(portable, spec.inputs.installed)))))
        whole = (__version__, relocated((self._root, facts), portable), inputs, spec.access.exemption)
        return digest_of(ascii(whole).encode())


def _compared_fields(record: Spec | Origin | Extent) -> Iterator[tuple[str, object]]:
    """Yields the fields that make two specs differ, so that no key holds a remark such as a reason."""
    for part in fields(record):
        if not part.compare or part.name in _NO_PART_OF_A_KEY:
            continue
        value = getattr(record, part.name)
        if isinstance(value, Origin | Extent):
            yield from _compared_fields(value)
        else:
            yield part.name, value
