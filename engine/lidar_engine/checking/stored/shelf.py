"""The stored runs of one checker, from all worktrees of a repository and all daemons that there have been."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from lidar_engine import __version__
from lidar_engine.checking.checker import NearestResult
from lidar_engine.checking.spec import Extent, Origin, Spec
from lidar_engine.checking.stored.places import Places
from lidar_engine.checking.stored.record import Record
from lidar_engine.core.model import Snapshot
from lidar_engine.core.places import make_private, work_tree_of
from lidar_engine.core.stamps import EXECUTABLE, digest_of, last_written
from lidar_engine.git.command import GitError, git_now
from lidar_engine.tree.relocation import relocated

_KEPT_OF_A_TREE, _KEPT = 8, 128
_MOST_COMPARED, _MOST_EDITS = 32, 40
# They change no result, or are the same in other terms.
_NO_PART_OF_A_KEY = ("open", "access", "inputs", "timeout", "when")


class Shelf:
    """Its methods block. A record that is damaged is none, and one that can't be saved is not kept."""

    def __init__(self, folder: Path, root: str, spec: Spec) -> None:
        self._root, self._spec = root, spec
        self.places = Places(work_tree_of(root), spec.access.loan)
        self._folder = folder / self._identity()

    def key(self, snapshot: Snapshot, unsure: Iterable[str], commit: str = "HEAD") -> str:
        """`unsure` are the ignored files that it may read. A command with no `include` may ask git too."""
        head = (
            self.resolve(commit) if self._spec.origin.is_opaque and not self._spec.extent.is_declared else ""
        )
        return digest_of(ascii((self._folder.name, sorted(snapshot.items()), sorted(unsure), head)).encode())

    def resolve(self, commit: str) -> str:
        try:
            return git_now(self._root, "rev-parse", "--verify", commit).decode().strip()
        except GitError:
            return ""

    def find(self, key: str, environ: Mapping[str, str]) -> Record | None:
        """The latest one that holds, so a cold recheck overrules those before it."""
        for file, record in self._records(f"{key}.*"):
            if record.holds_in(self.places, environ):
                with suppress(OSError):
                    os.utime(file)
                return record
        return None

    def keep(self, key: str, record: Record) -> None:
        """Warm runs come by the hundred, so they push out no cold ones, nor those of another tree."""
        made = record.provenance
        name = f"{key}.{digest_of(os.fsencode(made.top))}-{'warm' if made.is_warm else 'cold'}"
        with suppress(OSError):
            draft = Path(make_private(str(self._folder)), f".{os.urandom(6).hex()}")
            draft.write_bytes(record.packed())
            draft.replace(self._folder / name)
            by_maker: dict[str, list[Path]] = defaultdict(list)
            for position, file in enumerate(self._latest_first("*")):
                by_maker[file.suffix].append(file)
                if position >= _KEPT or len(by_maker[file.suffix]) > _KEPT_OF_A_TREE:
                    file.unlink(missing_ok=True)

    def nearest(self, snapshot: Snapshot, environ: Mapping[str, str]) -> NearestResult | None:
        """The complete run with the fewest edits between its tree and this one."""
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

    def _contents_then(self, record: Record, paths: Iterable[str]) -> dict[str, bytes] | None:
        contents = {}
        for path in paths:
            versions = self._versions(record, os.path.relpath(f"{self._root}/{path}", self.places.top))
            wanted = record.snapshot[path].removesuffix(EXECUTABLE)
            content = next((each for each in versions if digest_of(each) == wanted), None)
            if content is None:
                return None
            contents[path] = content
        return contents

    def _versions(self, record: Record, path: str) -> Iterator[bytes]:
        """What a file may have held when the run was made."""
        with suppress(OSError):
            yield Path(record.provenance.top, path).read_bytes()
        for commit in filter(None, (record.provenance.commit, "HEAD")):
            with suppress(GitError):
                yield git_now(self.places.top, "cat-file", "blob", f"{commit}:{path}")

    def _records(self, pattern: str, most: int | None = None) -> Iterator[tuple[Path, Record]]:
        for file in self._latest_first(pattern)[:most]:
            with suppress(OSError, ValueError, TypeError, LookupError, zlib.error):
                yield file, Record.unpacked(file.read_bytes())

    def _latest_first(self, pattern: str) -> list[Path]:
        files = [file for file in self._folder.glob(pattern) if not file.name.startswith(".")]
        return sorted(files, key=last_written, reverse=True)

    def _identity(self) -> str:
        """Of all in the spec that may shape a result."""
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
