"""The program that a run is to check, and which of its files need it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from lidar_engine.tools.typescript.analysis.edits import Inference, ModuleEdit
from lidar_engine.tools.typescript.analysis.graph import Outlines
from lidar_engine.tools.typescript.analysis.modules import is_declaration_file
from lidar_engine.tools.typescript.analysis.reach import Reach
from lidar_engine.tools.typescript.change import ProgramChange
from lidar_engine.tools.typescript.known_errors import KnownErrors
from lidar_engine.tools.typescript.program import Program


@dataclass(frozen=True, slots=True)
class RecheckWork:
    # The files to check, nearest to the edits first.
    paths: list[str]
    # The errors that stand in the other files.
    known: KnownErrors
    # Whether every file has to be checked. `paths` then only says where errors are likely.
    needs_all: bool


@dataclass(frozen=True, slots=True)
class RecheckPlan:
    before: Program
    program: Program
    edits: dict[str, ModuleEdit | None]

    @classmethod
    def without_survey(cls, change: ProgramChange) -> Self:
        """For a change that keeps the program's structure."""
        return cls(change.before, change.before.with_sources(change.sources), change.edits)

    @property
    def is_surveyed(self) -> bool:
        """Whether tsc was asked for the program's structure anew."""
        return self.program.structure is not self.before.structure

    @property
    def is_sure(self) -> bool:
        """Whether the structure was seen, or else is sure to be as it was."""
        return self.is_surveyed or all(self.edits.values())

    def reach(self, outlines: Outlines, retyped: Mapping[str, list[Inference]], cold_seconds: float) -> Reach:
        """Returns a reach that is still to be followed."""
        before, after = self.before, self.program
        reach = Reach(after, outlines, cold_seconds)
        for path, edit in self.edits.items():
            reach.add_edit(path, edit, retyped.get(path, ()), was_ambient=before.is_ambient(path))
        if self.is_surveyed:
            self._add_structure_changes(reach)
            outlines.keep_only(after.versions)
        return reach

    def work(
        self, reach: Reach, errors: KnownErrors, also: Collection[str], *, skips_libraries: bool
    ) -> RecheckWork:
        """`errors` are those of the program before. `also` are files to check in any case.

        `skips_libraries` says that tsc is known to check no declaration file.
        """
        known = errors.among(self.program.versions) if self.is_surveyed else errors
        paths = [*reach.files, *reach.may_reword(known.messages()), *also]
        # The order of the files decides how a message prints a union.
        if self.is_surveyed and not self._keeps_order():
            paths += known.types
        if self.program.structure.info.checks_declarations:
            undeclared = known.undeclared.union(reach.may_lose_a_type_name())
            # Whether a type can be named depends on what any file exports.
            if reach.has_changed_declarations or self.is_surveyed:
                undeclared = undeclared.union(known.declarations)
            known = replace(known, undeclared=undeclared)
        needs_all = reach.is_global
        if needs_all and skips_libraries and self._can_fail_only_in_sources():
            paths += self.program.sources
            needs_all = False
        paths = list(dict.fromkeys(paths))
        return RecheckWork(paths, known, needs_all=needs_all or known.has_cycle_in(paths))

    def _can_fail_only_in_sources(self) -> bool:
        """For a change that reaches a global. If the globals' own code stays, no error can lack a file."""
        if any(edit is None or edit.may_load_from_code for edit in self.edits.values()):
            return False
        if self.is_surveyed and (not self.program.structure.is_ahead_of_state or self._moves_all_files()):
            return False
        others = self.program.versions.keys() - self.program.sources.keys()
        return all(is_declaration_file(path) or path.endswith(".json") for path in others)

    def _moves_all_files(self) -> bool:
        """Whether the new list of files may, by itself, change the errors of any."""
        before, after = self.before, self.program
        if list(before.versions) != list(after.versions) and before.ambient_files() != after.ambient_files():
            return True
        # Names that differ only in case are an error at an import of the other file.
        return len(after.structure.by_lower_case) < len(after.versions)

    def _keeps_order(self) -> bool:
        """Whether the files that stay in the program stay in their order."""
        before, after = self.before.versions, self.program.versions
        return list(filter(after.__contains__, before)) == list(filter(before.__contains__, after))

    def _add_structure_changes(self, reach: Reach) -> None:
        before, after = self.before, self.program
        reach.is_global |= self._moves_all_files()
        for path, traits in after.structure.files.items():
            old_traits = before.structure.files.get(path)
            if old_traits is None or old_traits.module_format != traits.module_format:
                reach.add_unknown_change(path)
            elif before.links_of(path) != after.links_of(path):
                reach.add_redirections(path, before.links_of(path), is_edited=path in self.edits)
