"""One stored run, and the proof that it holds for another tree."""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass, fields, replace
from typing import Self

from lidar_engine.checking.stored.places import Places
from lidar_engine.checking.variables import values_of
from lidar_engine.core.model import Diagnostic, Run, Snapshot
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.stamps import digest_of
from lidar_engine.source.tree import is_installed
from lidar_engine.tree.relocation import relocated


@dataclass(frozen=True, slots=True)
class Provenance:
    """How a run came about."""

    # The top of its work tree, the commit that was checked out there, and its checker's cache folder.
    top: str
    commit: str
    cache: str
    # When the last cold run began that it builds on, and the extensions of the project's files then.
    cold_since: int
    kinds: tuple[str, ...]
    is_warm: bool
    seconds: float


@dataclass(frozen=True, slots=True)
class StoredRun:
    """A run with all that it depended on. Its paths are portable."""

    run: Run
    snapshot: Snapshot
    # What lay at each further path that the run depends on.
    contents: Mapping[str, str | None]
    # A digest of the variables that it read, since their values may be secret.
    variables: str
    provenance: Provenance

    @classmethod
    def of(
        cls,
        run: Run,
        snapshot: Snapshot,
        paths: Iterable[str],
        environ: Mapping[str, str],
        provenance: Provenance,
        places: Places,
    ) -> Self:
        contents = {places.portable(path): places.content(path) for path in {*paths, *run.reads}}
        variables = _digest_of_variables(run, environ, places)
        return cls(_moved(run, places.portable), snapshot, contents, variables, provenance)

    def run_in(self, places: Places) -> Run:
        run = _moved(self.run, places.local)
        return replace(run, reads=frozenset(map(places.loan.real, run.reads)))

    def holds_in(self, places: Places, environ: Mapping[str, str]) -> bool:
        """Whether all that the run depended on, apart from its snapshot, is as it was."""
        if _digest_of_variables(self.run, environ, places) != self.variables:
            return False
        for path, was in self.contents.items():
            if places.content(places.local(path)) != was:
                return False
        return os.path.dirname(self.provenance.top) == os.path.dirname(places.top) or self._suits(places)

    def _suits(self, places: Places) -> bool:
        """Whether the run holds under other folders, where `../shared` and a search upward lead elsewhere."""
        above_then, above_now = set(upward(self.provenance.top)[1:]), upward(places.top)[1:]
        for path, content in self.contents.items():
            if not path.startswith("/"):
                continue
            folder = next(each for each in upward(path) if each in above_then)
            rest = os.path.relpath(path, folder)
            if content is None:
                for above in above_now:
                    other = os.path.join(above, rest)
                    if os.path.exists(other) and not _is_lent(other, places):
                        return False
            elif folder != "/" and path in self.run.reads and not is_installed(rest):
                return False
        return True

    def packed(self) -> bytes:
        run = {part.name: getattr(self.run, part.name) for part in fields(Run)}
        run["diagnostics"] = [
            [getattr(found, name) for name in found.__slots__] for found in self.run.diagnostics
        ]
        whole = [run, self.snapshot, self.contents, self.variables, astuple(self.provenance)]
        return zlib.compress(json.dumps(whole, default=list).encode(), 1)

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        """Raises ValueError, TypeError or zlib.error for damaged data."""
        parts, snapshot, contents, variables, provenance = json.loads(zlib.decompress(data))
        diagnostics = tuple(Diagnostic(*row) for row in parts.pop("diagnostics"))
        for name, value in parts.items():
            if isinstance(value, list):
                parts[name] = frozenset(value)
        run = Run(diagnostics=diagnostics, **parts)
        return cls(run, snapshot, contents, variables, Provenance(*provenance))


def _moved(run: Run, move: Callable[[str], str]) -> Run:
    diagnostics = []
    for found in run.diagnostics:
        texts = (found.message, found.output, found.remedy)
        if relocated(texts, move) is not texts:
            found = relocated(found, move)
        diagnostics.append(found)
    reads = frozenset(map(move, run.reads))
    return replace(run, diagnostics=tuple(diagnostics), message=move(run.message), reads=reads)


def _digest_of_variables(run: Run, environ: Mapping[str, str], places: Places) -> str:
    values = tuple(sorted(values_of(run.variables, environ).items()))
    return digest_of(ascii(relocated(values, places.portable)).encode())


def _is_lent(path: str, places: Places) -> bool:
    return any(is_within(path, f"{places.loan.lender}/{folder}") for folder in places.loan.folders)
