"""The state that `tsc --incremental` leaves: what it read, and how far it got."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

_PROGRESS = ("semanticDiagnosticsPerFile", "emitDiagnosticsPerFile", "affectedFilesPendingEmit")
_SUMMARIES = ("changeFileSet", "checkPending", "errors", "semanticErrors", "pendingEmit")


class BuildInfo:
    def __init__(self, path: Path, whole: dict[str, Any]) -> None:
        self._path = path
        # Before 5.6 the state is one level down, and does not tell a clean file from an unchecked one.
        self.tells_progress = "program" not in whole
        self._state: dict[str, Any] = whole.get("program", whole)
        self._infos: list[Any] = self._state.get("fileInfos", [])
        self._names: list[str] = self._state.get("fileNames", [])

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(path, json.loads(path.read_bytes()))
        except (OSError, ValueError):
            return None

    @cached_property
    def files(self) -> dict[str, int]:
        """The program's files in their order, and where each is listed. A native library has a bare name."""
        return {path: index for index, path in enumerate(self._paths[: len(self._infos)])}

    @property
    def manifests(self) -> list[str]:
        return [self._absolute(name) for name in self._state.get("packageJsons", [])]

    @property
    def has_unchecked_files(self) -> bool:
        entries = self._state.get("semanticDiagnosticsPerFile", [])
        return bool(self._state.get("changeFileSet")) or any(isinstance(entry, int) for entry in entries)

    @property
    def checks_declarations(self) -> bool:
        return any(map(self._state.get("options", {}).get, ("declaration", "composite")))

    def type_errors(self) -> set[tuple[str, int]]:
        return self._errors("semanticDiagnosticsPerFile")

    def declaration_errors(self) -> set[tuple[str, int]]:
        return self._errors("emitDiagnosticsPerFile")

    def pointers(self) -> dict[tuple[str, int], list[tuple[str, int] | None]]:
        """For a file and a code, in the errors' order: the file and byte offset that each one points to."""
        found = defaultdict(list)
        for number, errors in self._stored("semanticDiagnosticsPerFile"):
            placed = [error for error in errors if "pos" in error]
            for error in sorted(placed, key=lambda each: each["pos"]):
                found[self._path_of(number), error["code"]].append(self._pointer_of(error, number))
        return found

    def versions(self) -> dict[str, str]:
        """Returns the hash of each text that tsc read."""
        return {path: self._info(index)["version"] for path, index in self.files.items()}

    def module_format(self, path: str) -> object:
        return self._info(self.files[path]).get("impliedNodeFormat")

    def declares_globals(self, path: str) -> bool:
        return bool(self._info(self.files[path]).get("affectsGlobalScope"))

    @cached_property
    def imports(self) -> dict[str, frozenset[str]]:
        lists = [frozenset(map(self._path_of, each)) for each in self._state.get("fileIdsList", [])]
        imports = {}
        for number, list_number in self._state.get("referencedMap", []):
            imports[self._path_of(number)] = lists[list_number - 1]
        return imports

    def take_options(self, other: "BuildInfo", names: Collection[str]) -> None:
        """Sets these options as they are in the other state."""
        options, theirs = self._state.setdefault("options", {}), other._state.get("options", {})
        for name in names:
            options.pop(name, None)
            if name in theirs:
                options[name] = theirs[name]

    def write_variant(
        self, versions: Mapping[str, str], unchecked: Collection[str], undeclared: Collection[str]
    ) -> None:
        """Writes a state in which tsc finds these versions known, no error stored, and only these to check.

        `undeclared` are to have their declarations checked.
        """
        state = {key: value for key, value in self._state.items() if key not in (*_PROGRESS, *_SUMMARIES)}
        state["fileInfos"] = self._with_versions(versions)
        state["semanticDiagnosticsPerFile"] = sorted(self.files[path] + 1 for path in unchecked)
        if undeclared:
            state["affectedFilesPendingEmit"] = sorted(self.files[path] + 1 for path in undeclared)
        self._path.write_text(json.dumps(state))

    @cached_property
    def _paths(self) -> list[str]:
        return [self._absolute(name) if "/" in name else name for name in self._names]

    def _absolute(self, name: str) -> str:
        return os.path.normpath(f"{self._path.parent}/{name}")

    def _info(self, index: int) -> dict[str, Any]:
        info = self._infos[index]
        # The short form leaves out the module format that is the default, CommonJS.
        return info if isinstance(info, dict) else {"version": info, "impliedNodeFormat": 1}

    def _with_versions(self, versions: Mapping[str, str]) -> list[Any]:
        infos = list(self._infos)
        for path, version in versions.items():
            index = self.files[path]
            if isinstance(infos[index], dict):
                infos[index] = infos[index] | {"version": version}
            else:
                infos[index] = version
        return infos

    def _path_of(self, number: int) -> str:
        return self._paths[number - 1]

    def _stored(self, key: str) -> list[Any]:
        """Returns each file's number with its errors. A bare number stands for an unchecked file."""
        return [entry for entry in self._state.get(key, []) if isinstance(entry, list)]

    def _errors(self, key: str) -> set[tuple[str, int]]:
        found = set()
        for number, errors in self._stored(key):
            for error in errors:
                if not error.get("skippedOnNoEmit") and error.get("skippedOn") != "noEmit":
                    found.add((self._path_of(number), error["code"]))
        return found

    def _pointer_of(self, error: Mapping[str, Any], own_number: int) -> tuple[str, int] | None:
        for other in error.get("relatedInformation", ()):
            if not other.get("noFile"):
                return self._path_of(other.get("file", own_number)), other.get("pos", 0)
        return None
