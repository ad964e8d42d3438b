"""What has happened to a program's files since they were last checked."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

from lidar_engine.tools.typescript.analysis.edits import ModuleEdit, read_edit
from lidar_engine.tools.typescript.program import Program, SourceText

# Only a guess, for a file that we can't parse; the run that follows shows whether it was right.
_SPECIFIER = re.compile(r"""(?:\b(?:from|import|require|reference \w+|src)[\s(=]*["'`]|@jsx)[^"'`\n]*""")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")


@dataclass(slots=True)
class ProgramChange:
    before: Program
    # The program's files that were read again, edited or not.
    sources: dict[str, SourceText] = field(default_factory=dict)
    # New TypeScript files, which the program may or may not take in.
    created: dict[str, SourceText] = field(default_factory=dict)
    # TypeScript files of the program that are gone.
    deleted: set[str] = field(default_factory=set)
    # Whether anything else has happened, such as an edit of a package.
    has_other_events: bool = False
    # Filled by `compare`. An edit is None where the file can't be parsed.
    edits: dict[str, ModuleEdit | None] = field(default_factory=dict)
    changes_loaded_modules: bool = False
    may_load_from_code: bool = False

    @classmethod
    def read(cls, before: Program, known: Collection[str], new: Collection[str] = ()) -> Self:
        """`known` are files of the program, and `new` are inputs that were not there at its last check."""
        change = cls(before)
        for path in known:
            if path in before.sources and (source := SourceText.read(path, before.hash_of)):
                change.sources[path] = source
            elif path in before.sources and path.endswith(_TYPESCRIPT) and not os.path.lexists(path):
                change.deleted.add(path)
            else:
                change.has_other_events = True
        for path in new:
            if path.endswith(_TYPESCRIPT) and (source := SourceText.read(path, before.hash_of)):
                change.created[path] = source
            else:
                change.has_other_events = True
        return change

    @property
    def edited(self) -> list[str]:
        versions = self.before.versions
        return sorted(path for path, source in self.sources.items() if source.version != versions[path])

    @property
    def keeps_structure(self) -> bool:
        """Whether the program seems to have the same files and imports as before."""
        moves_imports = self.changes_loaded_modules or self.may_load_from_code
        return not (moves_imports or self.moves_files or self.has_other_events)

    @property
    def moves_files(self) -> bool:
        return bool(self.created or self.deleted)

    def compare(self) -> None:
        """Parses both versions of each edited file."""
        for path in self.edited:
            old, new = self.before.sources[path].text, self.sources[path].text
            edit = self.edits[path] = read_edit(path, old, new)
            if edit is None:
                self.may_load_from_code |= _SPECIFIER.findall(old) != _SPECIFIER.findall(new)
            else:
                self.may_load_from_code |= edit.may_load_from_code
                self.changes_loaded_modules |= edit.changes_loaded_modules

    def edits_in(self, after: Program) -> dict[str, ModuleEdit | None]:
        """Returns an edit for each file whose text differs. tsc may have read another version than we did."""
        edits = {}
        for path, version in after.versions.items():
            if self.before.versions.get(path, version) != version:
                is_ours = path in self.sources and self.sources[path].version == version
                edits[path] = self.edits.get(path) if is_ours else None
        return edits
