"""Follows changed names through one module's declarations, up to its exports."""

from collections.abc import Iterable

from lidar_engine.tools.typescript.analysis.names import EVERYTHING, NameSet, by_first_part
from lidar_engine.tools.typescript.analysis.outline import Declaration, ModuleOutline


class Spread:
    """A declaration changes when its types mention a changed name. A function body alone changes nothing."""

    def __init__(self, outline: ModuleOutline) -> None:
        self._outline = outline
        self._unchanged = list(outline.declarations)
        # Local names whose types may differ, and variables that may only be narrowed differently.
        self._changed: set[str] = set()
        self._narrowed: set[str] = set()
        self._is_flow_changed = False
        self._passed_on: set[str] = set()
        # Whether the change has got to a declaration that files can see without importing it.
        self.is_global = False

    def change(self, names: Iterable[str]) -> None:
        self._changed.update(names)

    def narrow(self, names: Iterable[str]) -> None:
        self._narrowed.update(names)

    def change_declaration(self, declaration: Declaration) -> None:
        self._changed |= declaration.names
        self.is_global |= declaration.is_ambient
        if declaration.has_effects:
            self._change_flow(declaration)

    def is_mentioned(self, names: set[str]) -> bool:
        """Whether any of the module's code mentions one of these local names."""
        if EVERYTHING in names:
            return True
        sought = NameSet.of(names)
        for each in self._outline.declarations:
            if sought.are_in(each.in_types) or sought.are_in(each.in_values) or sought.are_in(each.in_bodies):
                return True
        return False

    def changed_exports(self) -> set[str]:
        """Spreads what has changed so far, and returns the exports that it has newly reached."""
        while self._spread_once():
            pass
        names = by_first_part(self._changed - self._passed_on)
        self._passed_on |= self._changed
        exports: set[str] = set()
        for alias in self._outline.aliases:
            if alias.specifier is None:
                exports |= alias.apply(names)
        return exports

    def _spread_once(self) -> bool:
        """Returns whether anything more has changed."""
        changed, narrowed = NameSet.of(self._changed), NameSet.of(self._narrowed)
        waiting, self._unchanged = self._unchanged, []
        for declaration in waiting:
            if self._is_reached(declaration, changed, narrowed):
                self.change_declaration(declaration)
                continue
            self._unchanged.append(declaration)
            if changed.are_in(declaration.in_values) or narrowed.are_in(declaration.in_values):
                self._narrowed |= declaration.names
                if declaration.has_effects:
                    self._change_flow(declaration)
        return len(self._unchanged) < len(waiting) or len(self._narrowed) > len(narrowed.full)

    def _is_reached(self, declaration: Declaration, changed: NameSet, narrowed: NameSet) -> bool:
        if EVERYTHING in changed.full or changed.are_in(declaration.in_types):
            return True
        return declaration.sees_narrowing and (self._is_flow_changed or narrowed.are_in(declaration.in_types))

    def _change_flow(self, cause: Declaration) -> None:
        self._is_flow_changed = True
        # `name.member = value` adds a member to a declared function.
        owners = {*cause.in_types.owners, *cause.in_types.full, *cause.in_values.owners}
        for declaration in self._outline.declarations:
            if declaration.is_function:
                self._changed |= declaration.names & owners
