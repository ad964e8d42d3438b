"""Keeps our results apart from the user's in Go's build cache, and from those that may be wrong.

go hashes a package's files, and then has a tool read them. After an edit in between, the result is stored
under the old content's hash for good. Compiler flags are hashed too, so an idle one gives a package a key of
our own, and a new key leaves such an entry behind.
"""

import json
import os
import secrets
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

# Nothing that we compile is run, so it needs no optimising and no debugging data.
_QUICKLY = "-N -l -dwarf=false"
_MOST_FOLDERS = 200


def _new_key() -> str:
    return secrets.token_hex(6)


@dataclass(slots=True)
class _Record:
    # Random, so that losing this record never brings an old key back.
    key: str = field(default_factory=_new_key)
    folders: dict[str, str] = field(default_factory=dict)
    # The packages with C or assembly, and a digest of all that they can include.
    including: list[str] = field(default_factory=list)
    headers: str = ""


class CacheKeys:
    """Folders are absolute."""

    def __init__(self, file: Path, cwd: Path, modules: Iterable[str]) -> None:
        self._file, self._cwd = file, cwd
        self._trees = [f"{module}{part}/..." for module in modules for part in ("", "/vendor")]
        try:
            self._record = _Record(**json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._record = _Record()
            self._save()

    def flags(
        self, named: Collection[str] | None = None, attempt: int = 0, *, vets: bool = True
    ) -> list[str]:
        """`named` has the folders of the packages that the command names, where that is known.

        Go 1.26 caches a package that it vetted only as a dependency as one with no findings, so the two get
        different keys. Where that is not enough, each further `attempt` has keys that are still unused.
        A command that `vets` nothing uses the keys of named packages throughout, and so what vet compiled.
        """

        def flags(key: str, is_named: bool) -> str:
            return f"{_QUICKLY} -e -I=lidar-harness-{key}-{attempt if is_named else 'imported'}"

        record = self._record
        # For each package, the last that matches wins.
        return [
            *(f"-gcflags={p}={flags(record.key, not vets)}" for p in map(self._pattern, self._trees) if p),
            f"-gcflags={flags(record.key, True)}",
            *(
                f"-gcflags={self._pattern(folder)}={flags(key, named is None or folder in named)}"
                for folder, key in record.folders.items()
            ),
        ]

    def renew(self, folders: Collection[str]) -> None:
        record = self._record
        record.folders |= dict.fromkeys(folders, _new_key())
        if len(record.folders) > _MOST_FOLDERS or not all(map(self._pattern, record.folders)):
            record.key, record.folders = _new_key(), {}
        self._save()

    def note_headers(self, digest: str) -> None:
        """go hashes only the files in a package's own folder, whatever they include."""
        if digest != self._record.headers:
            self._record.headers = digest
            self.renew(self._record.including)

    def note_including(self, folders: Collection[str]) -> None:
        if not set(self._record.including).issuperset(folders):
            self._record.including = sorted({*self._record.including, *folders})
            self._save()

    def _pattern(self, folder: str) -> str:
        """Empty where go can't be told of that folder."""
        path = os.path.relpath(folder, self._cwd)
        return "" if "=" in path else path if path.split("/")[0] in (".", "..") else f"./{path}"

    def _save(self) -> None:
        self._file.write_text(json.dumps(asdict(self._record)))
