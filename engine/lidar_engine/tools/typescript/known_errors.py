"""A program's errors, file by file, so that a run need check only some of its files."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from lidar_engine.core.model import Diagnostic
from lidar_engine.tools.typescript.findings import CIRCULAR_CODES, Stage

# A global type is missing. tsc says so once, whichever files need it.
_MISSING_GLOBAL = frozenset({"TS2316", "TS2317", "TS2318", "TS2468"})
# An error about a file is put at whichever import names it first.
_AT_FIRST_IMPORT = frozenset({"TS1149", "TS1261", "TS6059", "TS6307"})


class Found(NamedTuple):
    stage: Stage
    path: str  # as the program names it; "" for none of its files
    diagnostic: Diagnostic


@dataclass(frozen=True, slots=True)
class KnownErrors:
    config: list[Found] = field(default_factory=list)
    types: dict[str, list[Found]] = field(default_factory=dict)
    declarations: dict[str, list[Found]] = field(default_factory=dict)
    # The files whose declarations are still to be checked, since type errors came first.
    undeclared: frozenset[str] = frozenset()

    def updated(
        self, found: Iterable[Found], checked: Collection[str], declared: Collection[str] | None
    ) -> Self:
        """After a run that checked some files' types, and some files' declarations if it got so far."""
        fresh: dict[tuple[bool, str], list[Found]] = defaultdict(list)
        config = []
        for each in found:
            if each.stage == "config" and each.diagnostic.code not in _MISSING_GLOBAL:
                config.append(each)
            else:
                fresh[each.stage == "declarations", each.path].append(each)
        undeclared = self.undeclared.union(checked)
        types = {path: errors for path, errors in self.types.items() if path not in checked}
        declarations = {path: errors for path, errors in self.declarations.items() if path not in undeclared}
        for (is_declaration, path), errors in fresh.items():
            known = declarations if is_declaration else types
            known[path] = list(dict.fromkeys([*known.get(path, ()), *errors]))
        return type(self)(config, types, declarations, undeclared.difference(declared or ()))

    def among(self, paths: Collection[str]) -> Self:
        types, declarations = (
            {path: errors for path, errors in known.items() if path in paths}
            for known in (self.types, self.declarations)
        )
        return type(self)(self.config, types, declarations, self.undeclared.intersection(paths))

    def staged(self) -> list[tuple[Stage, Diagnostic]]:
        shown = (self.config, *(self.types or self.declarations).values())
        return [(each.stage, each.diagnostic) for errors in shown for each in errors]

    @property
    def belong_to_files(self) -> bool:
        return "" not in self.types

    def has_cycle_in(self, paths: Collection[str]) -> bool:
        return self._has(CIRCULAR_CODES, self.types.keys() & paths)

    @property
    def depend_on_imports_order(self) -> bool:
        return self._has(_AT_FIRST_IMPORT, self.types)

    def _has(self, codes: Collection[str], paths: Iterable[str]) -> bool:
        return any(each.diagnostic.code in codes for path in paths for each in self.types[path])
