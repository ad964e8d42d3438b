"""The state that `tsc --incremental` leaves: what it read, how far it got, and each file's signature.

A signature is the hash of a file's .d.ts: while it stays the same, an edit rechecks no importer.
"""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lidar_engine.core.graphs import reachable


class BuildInfo:
    def __init__(self, path: Path, whole: dict[str, Any]) -> None:
        self._path = path
        self._whole = whole
        # Before 5.6 the state is one level down, and does not tell a clean file from an unchecked one.
        self.tells_progress = "program" not in whole
        self._state: dict[str, Any] = whole.get("program", whole)
        self._infos: list[Any] = self._state.get("fileInfos", [])
        self.names: list[str] = self._state.get("fileNames", [])

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(path, json.loads(path.read_bytes()))
        except (OSError, ValueError):
            return None

    def absolute(self, name: str) -> str:
        return os.path.normpath(f"{self._path.parent}/{name}")

    @cached_property
    def files(self) -> dict[str, int]:
        """The program's files, without the native compiler's own libraries, and where each is listed."""
        listed = enumerate(self.names[: len(self._infos)])
        return {self.absolute(name): index for index, name in listed if "/" in name}

    @property
    def manifests(self) -> list[str]:
        return [self.absolute(name) for name in self._state.get("packageJsons", [])]

    @property
    def has_unchecked_files(self) -> bool:
        entries = self._state.get("semanticDiagnosticsPerFile", [])
        return bool(self._state.get("changeFileSet")) or any(isinstance(entry, int) for entry in entries)

    def type_errors(self) -> set[tuple[str, int]]:
        return self._errors("semanticDiagnosticsPerFile")

    def declaration_errors(self) -> set[tuple[str, int]]:
        return self._errors("emitDiagnosticsPerFile")

    def unsigned(self) -> set[tuple[str, str]]:
        """The source files, with their versions, whose next edit would recheck every importer."""
        infos = ((path, self._info(index)) for path, index in self.files.items())
        return {
            (path, info["version"])
            for path, info in infos
            if "signature" not in info and not path.endswith((".d.ts", ".d.mts", ".d.cts", ".json"))
        }

    def reshapes_globals(self, before: "BuildInfo") -> bool:
        """Whether a file that declares globals, or one that it imports, has another signature than before."""
        imports, paths = self._imports, self._paths
        declaring = (index for index in paths if self._info(index).get("affectsGlobalScope"))
        for index in reachable(declaring, lambda i: (n - 1 for n in imports.get(i, ()) if n - 1 in paths)):
            old = before.files.get(paths[index])
            if old is None or before._signature(old) != self._signature(index):
                return True
        return False

    def cut_off(self, before: "BuildInfo", changed: Collection[str]) -> set[str]:
        """The files with an import that led to a changed file before, and now leads elsewhere or nowhere.

        Their .d.ts reads as it did but means something else, so tsc has not rechecked their importers.
        """
        was, now = before._imports, self._imports
        targets = {
            before.files[path] + 1: self.files.get(path, -1) + 1 for path in changed if path in before.files
        }
        return {
            path
            for path, index in before.files.items()
            for number in targets.keys() & was.get(index, ())
            if path in self.files and targets[number] not in now.get(self.files[path], ())
        }

    def dependents(self, paths: Collection[str]) -> list[str]:
        """The files that import one of these, then their importers, and so on."""
        importers = defaultdict(list)
        for index, imported in self._imports.items():
            for number in imported:
                importers[number - 1].append(index)
        found = reachable((self.files[path] for path in paths), importers.__getitem__)
        return [self._paths[index] for index in found[len(paths) :] if index in self._paths]

    def version(self, path: str) -> str:
        """The hash of the text that tsc read."""
        return str(self._info(self.files[path])["version"])

    def write_variant(self, target: Path, versions: Mapping[str, str], unchecked: Collection[str]) -> None:
        """Beside this state, one with these versions, no stored error, and only these files to check."""
        infos = list(self._infos)
        for path, version in versions.items():
            infos[self.files[path]] = self._info(self.files[path]) | {"version": version}
        left_out = ("emitDiagnosticsPerFile", "affectedFilesPendingEmit", "changeFileSet")
        variant = {key: value for key, value in self._state.items() if key not in left_out}
        pending = sorted(self.files[path] + 1 for path in unchecked)
        target.write_text(json.dumps(variant | {"fileInfos": infos, "semanticDiagnosticsPerFile": pending}))

    def take_signatures(self, other: "BuildInfo") -> bool:
        """Copies them from a build that emitted declarations, if that saw just the same files."""
        if self._versions() != other._versions() or self._state.get("changeFileSet"):
            return False
        for path, _ in self.unsigned():
            if signature := other._info(other.files[path]).get("signature"):
                self._infos[self.files[path]] = self._info(self.files[path]) | {"signature": signature}
        self._save()
        return True

    def void_signatures(self, paths: Collection[str], *, as_edited: bool = False) -> None:
        """Makes tsc recheck the importers of these files, whatever their .d.ts turns out to be."""
        void = {"signature": "void"} | ({"version": "edited"} if as_edited else {})
        for path in self.files.keys() & paths:
            self._infos[self.files[path]] = self._info(self.files[path]) | void
        self._save()

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {index: path for path, index in self.files.items()}

    @cached_property
    def _imports(self) -> dict[int, list[int]]:
        """A file's index -> the numbers, from 1, of the files that it imports."""
        lists = self._state.get("fileIdsList", [])
        return {number - 1: lists[entry - 1] for number, entry in self._state.get("referencedMap", [])}

    def _info(self, index: int) -> dict[str, Any]:
        info = self._infos[index]
        # The short form leaves out the module format that is the default, CommonJS.
        return info if isinstance(info, dict) else {"version": info, "impliedNodeFormat": 1}

    def _signature(self, index: int) -> object:
        info = self._info(index)
        return info.get("signature", info["version"])

    def _versions(self) -> dict[str, str]:
        return {path: self._info(index)["version"] for path, index in self.files.items()}

    def _errors(self, key: str) -> set[tuple[str, int]]:
        entries = (entry for entry in self._state.get(key, []) if isinstance(entry, list))
        return {
            (self.absolute(self.names[number - 1]), error["code"])
            for number, errors in entries
            for error in errors
            if not error.get("skippedOnNoEmit") and error.get("skippedOn") != "noEmit"
        }

    def _save(self) -> None:
        self._path.write_text(json.dumps(self._whole))
