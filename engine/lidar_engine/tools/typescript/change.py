"""What has happened to a program's files since they were last checked."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

from lidar_engine.tools.typescript.edits import Edit
from lidar_engine.tools.typescript.program import Program, Source
from lidar_engine.tools.typescript.statements import Module

# Only a guess, for a file that we can't parse; the run that follows shows whether it was right.
_SPECIFIER = re.compile(r"""(?:\b(?:from|import|require|reference \w+|src)[\s(=]*["'`]|@jsx)[^"'`\n]*""")


@dataclass(slots=True)
class Change:
    # The files that were read again, edited or not.
    sources: dict[str, Source] = field(default_factory=dict)
    # The edited ones; None where it is not known what the edit changed.
    edits: dict[str, Edit | None] = field(default_factory=dict)
    moves_imports: bool = False

    @classmethod
    def read(cls, program: Program, paths: Collection[str], jsx_names: Collection[str]) -> Self:
        change = cls()
        for path in paths:
            old, new = program.sources.get(path), Source.read(path, program.hash_of)
            if old is None or new is None:
                change.moves_imports = True
                continue
            change.sources[path] = new
            if new.version == old.version:
                continue
            was, now = old.text, new.text
            after = Module.parse(path, now)
            before = after and Module.parse(path, was)
            edit = change.edits[path] = Edit(path, before, after, jsx_names) if before and after else None
            guess = edit is None and _SPECIFIER.findall(was) != _SPECIFIER.findall(now)
            change.moves_imports |= edit.moves_imports if edit else guess
        return change

    def edits_in(self, before: Program, after: Program) -> dict[str, Edit | None]:
        """For each file whose text differs between the two. tsc may have read another version than we did."""
        return {
            path: self.edits.get(path)
            if path in self.sources and self.sources[path].version == version
            else None
            for path, version in after.versions.items()
            if before.versions.get(path, version) != version
        }
