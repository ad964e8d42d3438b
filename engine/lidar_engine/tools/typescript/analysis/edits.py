"""Compares two versions of a module, statement by statement.

A statement is unchanged if its code around its holes is the same, and so is every type that is inferred from
those holes.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher

from lidar_engine.tools.typescript.analysis.aliases import manner_of, specifier_of
from lidar_engine.tools.typescript.analysis.functions import Function, FunctionPlace
from lidar_engine.tools.typescript.analysis.layout import differ_only_in_layout
from lidar_engine.tools.typescript.analysis.loads import loads_in, may_load_a_module
from lidar_engine.tools.typescript.analysis.modules import Module, parse_edited
from lidar_engine.tools.typescript.analysis.statements import Hole, Statement, Value

_DECLARES_A_VARIABLE = re.compile(r"\b(?:let|var)\b")
# In JavaScript, a body can declare members and parameters with these.
_DECLARES_FROM_WITHIN = re.compile(r"\b(?:this|super|arguments|exports|prototype|defineProperty)\b")


@dataclass(frozen=True, slots=True)
class Inference:
    """A function whose body was edited, and whose return type is not written."""

    statement: Statement
    old: Function
    new: Function


class ModuleEdit:
    def __init__(self, old: Module, new: Module) -> None:
        self.old, self.new = old, new
        # The statements that came, went or changed, from both versions.
        self.changed: list[Statement] = []
        # The variables with a written type whose value was edited.
        self.narrowed: set[str] = set()
        self.inferences: list[Inference] = []
        # Each edited part, in both versions: its statement, and where it starts and ends.
        self._edited: list[tuple[Statement, int, int]] = []
        # By where a statement starts now: its old version, if that has the same code around its holes.
        self._old_versions: dict[int, Statement] = {}
        self._compare(old.statements, new.statements)

    @property
    def changes_directives(self) -> bool:
        return self.old.directives != self.new.directives

    @property
    def changes_links(self) -> bool:
        """Whether an import or a list of exports was edited."""
        return [link.text for link in self.old.links] != [link.text for link in self.new.links]

    @property
    def changes_loaded_modules(self) -> bool:
        """Whether the import and export statements name other modules, or the same in another order."""
        return self.changes_links and loaded_modules(self.old) != loaded_modules(self.new)

    @property
    def may_load_from_code(self) -> bool:
        """Whether the edit may bring in other files by anything but an import or export statement."""
        if self.changes_directives or any(statement.is_ambient for statement in self.changed):
            return True
        codes = (statement.code(start, end) for statement, start, end in self._edited)
        return any(map(may_load_a_module, codes)) and loads_in(self.old) != loads_in(self.new)

    @property
    def assigned_variables(self) -> set[str]:
        """The variables that edited code may assign, which decides how they are narrowed elsewhere."""
        variables: set[str] = set()
        for statement in self.new.statements:
            if statement.is_assignable:
                variables |= statement.names
        assigned: set[str] = set()
        for statement, start, end in self._edited if variables else ():
            assigned |= statement.words_assigned_in(start, end)
        return variables & assigned

    def stays_in_bodies(self, retyped: Iterable[Inference]) -> bool:
        """Whether no declaration has changed. `retyped` are the inferences that may give another type."""
        if self.changed or self.narrowed or self.changes_directives or self.changes_links:
            return False
        return not any(retyped) and not self.assigned_variables

    def old_place(self, start: int, hole: int) -> FunctionPlace | None:
        """Returns where a function was, from the start of its statement and the number of its hole."""
        holes = self._old_versions[start].holes if start in self._old_versions else []
        was = holes[hole] if hole < len(holes) else None
        return was.place if isinstance(was, Function) else None

    def _compare(self, old: list[Statement], new: list[Statement]) -> None:
        at_start, at_end = _shared_ends(old, new)
        for index in (*range(at_start), *range(-at_end, 0)):
            self._old_versions[new[index].start] = old[index]
        old, new = old[at_start : len(old) - at_end], new[at_start : len(new) - at_end]
        matcher = SequenceMatcher(None, [*map(_key, old)], [*map(_key, new)], autojunk=False)
        for how, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            before, after = old[old_start:old_end], new[new_start:new_end]
            if how != "equal":
                self._note_changed([*before, *after])
                continue
            for was, now in zip(before, after, strict=True):
                self._old_versions[now.start] = was
                if was.text != now.text:
                    self._compare_pair(was, now)

    def _compare_pair(self, old: Statement, new: Statement) -> None:
        code = new.around(new.holes)
        # A namespace has variables of its own, which a body may assign.
        has_variables = new.is_namespace and _DECLARES_A_VARIABLE.search("".join(code))
        is_same = old.around(old.holes) == code or differ_only_in_layout(old, new)
        if has_variables or not is_same or old.has_effects != new.has_effects:
            del self._old_versions[new.start]
            self._note_changed([old, new])
            return
        for was, now in zip(old.holes, new.holes, strict=True):
            contents = old.code(was.start, was.end), new.code(now.start, now.end)
            if contents[0] == contents[1]:
                continue
            self._edited += [(old, was.start, was.end), (new, now.start, now.end)]
            if _changes_its_statement(was, now, new, contents):
                self._note_changed([old, new])
                return
            if isinstance(now, Value) and now.narrows:
                self.narrowed |= new.names
            elif isinstance(was, Function) and isinstance(now, Function):
                self._note_edited_body(was, now, new)

    def _note_edited_body(self, old: Function, new: Function, statement: Statement) -> None:
        is_written = new.has_written_type and not statement.is_javascript
        if not is_written and not (old.returns_nothing and new.returns_nothing):
            self.inferences.append(Inference(statement, old, new))

    def _note_changed(self, statements: list[Statement]) -> None:
        self.changed += statements
        for statement in statements:
            self._edited.append((statement, statement.start, statement.end))


def read_edit(path: str, old_text: str, new_text: str) -> ModuleEdit | None:
    """Returns None unless both versions are modules that the grammar can read."""
    old = parse_edited(path, old_text)
    new = old and parse_edited(path, new_text)
    return ModuleEdit(old, new) if old and new else None


def loaded_modules(module: Module) -> list[tuple[str, str]]:
    """Returns the specifier of each import and export, with the words that decide how it is resolved."""
    loaded = []
    for link in module.links:
        if (specifier := specifier_of(link)) is not None:
            manner = manner_of(link)
            loaded.append((specifier, "" if manner == "type" else manner))
    return loaded


def _changes_its_statement(old: Hole, new: Hole, statement: Statement, contents: tuple[str, str]) -> bool:
    """Whether an edit in this hole can change more than a return type, or a variable's narrowing."""
    if isinstance(old, Value) or isinstance(new, Value):
        return type(old) is not type(new) or statement.has_effects
    if statement.is_javascript and any(map(_DECLARES_FROM_WITHIN.search, contents)):
        return True
    if new.is_constructor:  # it gives the types of the fields that have none
        return statement.is_javascript or not new.has_written_type
    # A callback that uses `this` is put off while its call's type arguments are inferred.
    return not new.is_declared and old.uses_this != new.uses_this


def _key(statement: Statement) -> object:
    return statement.names or statement.node.kind()


def _shared_ends(old: list[Statement], new: list[Statement]) -> tuple[int, int]:
    """Returns how many statements are the same at the start, and how many at the end."""
    most = min(len(old), len(new))
    at_start = 0
    while at_start < most and old[at_start].text == new[at_start].text:
        at_start += 1
    at_end = 0
    while at_start + at_end < most and old[-1 - at_end].text == new[-1 - at_end].text:
        at_end += 1
    return at_start, at_end
