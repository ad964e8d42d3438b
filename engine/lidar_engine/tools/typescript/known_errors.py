"""A program's errors, file by file, so that a run need check only some of its files."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from lidar_engine.core.model import Diagnostic
from lidar_engine.tools.typescript.analysis.wording import Worded
from lidar_engine.tools.typescript.findings import CIRCULAR_CODES, Stage

# A global type is missing. tsc says so once, whichever files need it.
_MISSING_GLOBAL = frozenset({"TS2316", "TS2317", "TS2318", "TS2468"})
# An error about a file is put at whichever import names it first.
_AT_FIRST_IMPORT = frozenset({"TS1149", "TS1261", "TS6059", "TS6307"})


class Found(NamedTuple):
    stage: Stage
    path: str  # as the program names it; "" for none of its files
    diagnostic: Diagnostic


_ByFile = dict[str, list[Found]]


@dataclass(frozen=True, slots=True)
class KnownErrors:
    config: list[Found] = field(default_factory=list)
    types: _ByFile = field(default_factory=dict)
    declarations: _ByFile = field(default_factory=dict)
    # The files whose declarations are still to be checked, since type errors came first.
    undeclared: frozenset[str] = frozenset()

    def updated(
        self, found: Iterable[Found], checked: Collection[str], declared: Collection[str] | None
    ) -> Self:
        """Returns the errors after a run that checked some files' types, and some files' declarations.

        `declared` is None if the run did not get as far as the declarations.
        """
        config = []
        new_types, new_declarations = defaultdict(list), defaultdict(list)
        for each in found:
            if each.stage == "config" and each.diagnostic.code not in _MISSING_GLOBAL:
                config.append(each)
            elif each.stage == "declarations":
                new_declarations[each.path].append(each)
            else:
                new_types[each.path].append(each)
        undeclared = self.undeclared.union(checked)
        types = _merged(_without(self.types, set(checked)), new_types)
        declarations = _merged(_without(self.declarations, undeclared), new_declarations)
        return type(self)(config, types, declarations, undeclared.difference(declared or ()))

    def among(self, paths: Collection[str]) -> Self:
        """Returns the errors without those of files that have left the program."""
        types = _without(self.types, self.types.keys() - paths)
        declarations = _without(self.declarations, self.declarations.keys() - paths)
        return type(self)(self.config, types, declarations, self.undeclared.intersection(paths))

    def staged(self, *, both_stages: bool) -> list[tuple[Stage, Diagnostic]]:
        """Returns what tsc would print. As a rule, type errors hide those in declarations."""
        shown = list(self.config)
        for errors in self.types.values():
            shown += errors
        if both_stages or not self.types:
            for errors in self.declarations.values():
                shown += errors
        return [(each.stage, each.diagnostic) for each in shown]

    def messages(self) -> dict[str, list[Worded]]:
        """Returns each file's type errors in words."""
        worded = {}
        for path, found in self.types.items():
            worded[path] = [(each.diagnostic.code, each.diagnostic.message) for each in found]
        return worded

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


def _without(errors: _ByFile, paths: Collection[str]) -> _ByFile:
    return {path: found for path, found in errors.items() if path not in paths}


def _merged(errors: _ByFile, more: _ByFile) -> _ByFile:
    merged = dict(errors)
    for path, found in more.items():
        merged[path] = list(dict.fromkeys([*errors.get(path, ()), *found]))
    return merged
