"""Follows changed names through one module's declarations, up to its exports."""

from collections.abc import Iterable

from lidar_engine.tools.typescript.analysis.names import EVERYTHING, NameSet, by_first_part
from lidar_engine.tools.typescript.analysis.outline import Declaration, InferredBody, ModuleOutline


class Spread:
    """A declaration changes when its types mention a changed name.

    A function body that mentions one changes nothing, or puts the function's inferred type in doubt.
    """

    def __init__(self, outline: ModuleOutline) -> None:
        self.outline = outline
        self._unchanged = dict(enumerate(outline.declarations))
        # By the numbers of their statement and their hole.
        self._in_doubt: dict[tuple[int, int], InferredBody] = {}
        self._doubted: set[tuple[int, int]] = set()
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

    def change_statement(self, number: int) -> None:
        if declaration := self._unchanged.pop(number, None):
            self.change_declaration(declaration)

    def is_unchanged(self, number: int) -> bool:
        return number in self._unchanged

    def take_doubts(self) -> list[tuple[int, InferredBody]]:
        """Returns the bodies that are newly in doubt, each with the number of its unchanged statement."""
        doubts, self._in_doubt = self._in_doubt, {}
        self._doubted.update(doubts)
        return [(number, body) for (number, _), body in doubts.items() if number in self._unchanged]

    def may_have_changed(self, name: str) -> bool:
        """For a type that the module declares once. Nothing is known of one in a namespace or a function."""
        return name in self._changed or all(name not in each.names for each in self.outline.declarations)

    def is_mentioned(self, names: set[str]) -> bool:
        """Whether any of the module's code mentions one of these local names."""
        if EVERYTHING in names:
            return True
        sought = NameSet.of(names)
        for each in self.outline.declarations:
            if sought.are_in(each.in_types) or sought.are_in(each.in_values) or sought.are_in(each.in_bodies):
                return True
            if any(sought.are_in(body.mentions) for body in each.inferred):
                return True
        return False

    def changed_exports(self) -> set[str]:
        """Spreads what has changed so far, and returns the exports that it has newly reached."""
        while self._spread_once():
            pass
        names = by_first_part(self._changed - self._passed_on)
        self._passed_on |= self._changed
        exports: set[str] = set()
        for alias in self.outline.aliases:
            if alias.specifier is None:
                exports |= alias.apply(names)
        return exports

    def _spread_once(self) -> bool:
        """Returns whether anything more has changed."""
        changed, narrowed = NameSet.of(self._changed), NameSet.of(self._narrowed)
        waiting = list(self._unchanged.items())
        for number, declaration in waiting:
            if self._is_reached(declaration, changed, narrowed):
                self.change_statement(number)
                continue
            for body in declaration.inferred:
                if (number, body.hole) in self._doubted:
                    continue
                is_narrowed = declaration.sees_narrowing and narrowed.are_in(body.mentions)
                if is_narrowed or changed.are_in(body.mentions):
                    self._in_doubt[number, body.hole] = body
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
        for declaration in self.outline.declarations:
            if declaration.is_function:
                self._changed |= declaration.names & owners
