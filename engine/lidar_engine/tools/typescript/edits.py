"""Whether other files can tell that a module was edited. They can, unless it is shown that they can't.

A declaration is unchanged if its text outside function bodies is the same, and so is every type that is
inferred from those bodies. A changed one changes each that mentions it, up to an export.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher

from lidar_engine.tools.typescript.statements import WORD, Function, Module, Statement

_LOADS_A_MODULE = re.compile(r"\b(?:import(?!\.meta)|require)\b")
_DIRECTIVE = re.compile(r"///.*|@jsx\w*.*", re.IGNORECASE)
# In JavaScript, a body can declare members and parameters with these.
_DECLARES_FROM_WITHIN = re.compile(r"\b(?:this|super|arguments|exports|prototype|defineProperty)\b")


@dataclass(frozen=True, slots=True)
class Inference:
    """A function whose body was edited, and whose return type is not written."""

    statement: Statement
    old: Function
    new: Function


class Edit:
    def __init__(self, path: str, old: Module, new: Module, jsx_names: Collection[str]) -> None:
        """`jsx_names` are those that JSX uses without mentioning them."""
        self.old, self.new = old, new
        directives = _DIRECTIVE.findall(new.header)
        self._all_changed = directives != _DIRECTIVE.findall(old.header)
        self._is_declaration_file = bool(re.search(r"\.d(\.[^./]+)?\.[cm]?ts$", path))
        takes_jsx = not path.endswith((".ts", ".mts", ".cts"))
        self._jsx_names = {*jsx_names, *WORD.findall(" ".join(directives))} if takes_jsx else set()
        # Whether the program may now have other files, or the same in another order.
        self.moves_imports = self._all_changed or _sources(old) != _sources(new)
        self.inferences: list[Inference] = []
        self._changed: list[Statement] = []
        self._edited_code: list[str] = []
        self._compare(old.statements, new.statements)
        self._rebound = {name for name, _ in _bindings(old) ^ _bindings(new)}
        self.moves_imports |= any(map(_LOADS_A_MODULE.search, self._edited_code))

    @property
    def names(self) -> set[str]:
        """Those that came, went or were declared anew."""
        return self._rebound.union(*(statement.names for statement in self._changed))

    @property
    def touched_names(self) -> set[str]:
        return self.names.union(*(each.statement.names for each in self.inferences))

    def is_visible(self, retyped: Iterable[Inference]) -> bool:
        """`retyped` are those of its inferences that are not known to give the same type as before."""
        changed = [*self._changed, *(each.statement for each in retyped)]
        if self._all_changed or any(not each.is_local or each.has_effects for each in changed):
            return True
        # Where a variable is assigned decides how it is narrowed elsewhere.
        assigned = self._variables().intersection(WORD.findall(" ".join(self._edited_code)))
        names = self._rebound.union(assigned, *(statement.names for statement in changed))
        return bool(names) and (self._is_declaration_file or self._reach_an_export(names))

    def _compare(self, old: list[Statement], new: list[Statement]) -> None:
        start, end = _shared_ends(old, new)
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        was, now = ([statement.names or statement.node.kind() for statement in each] for each in (old, new))
        for how, *spans in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            before, after = old[spans[0] : spans[1]], new[spans[2] : spans[3]]
            if how == "equal":
                pairs = zip(before, after, strict=True)
                differing = [each for pair in pairs if not self._differ_in_bodies(*pair) for each in pair]
            else:
                differing = [*before, *after]
            self._changed += differing
            self._edited_code += (statement.text for statement in differing)

    def _differ_in_bodies(self, old: Statement, new: Statement) -> bool:
        """At most. If so, it takes note of what is inferred from them."""
        if old.text == new.text:
            return True
        if old.without(old.functions) != new.without(new.functions):
            return False
        for was, now in zip(old.functions, new.functions, strict=True):
            bodies = old.body_of(was), new.body_of(now)
            if bodies[0] == bodies[1]:
                continue
            if self.new.is_javascript and any(map(_DECLARES_FROM_WITHIN.search, bodies)):
                return False
            # A callback that uses `this` is put off while its call's type arguments are inferred.
            if not now.is_declared and was.uses_this != now.uses_this:
                return False
            # A namespace has variables of its own.
            if not new.names and re.search(r"\b(?:let|var)\b", "".join(new.without(new.functions))):
                return False
            self._edited_code += bodies
            if self._is_sealed(now):
                continue
            if now.is_constructor:  # it gives the types of the fields that have none
                return False
            if not (was.returns_nothing and now.returns_nothing):
                self.inferences.append(Inference(new, was, now))
        return True

    def _is_sealed(self, function: Function) -> bool:
        return not self.new.is_javascript and function.has_written_type

    def _variables(self) -> set[str]:
        """The module's own that can be assigned to."""
        variable = re.compile(r"(?:export\s+)?(?:declare\s+)?(?:let|var)\b")
        return {name for each in self.new.statements if variable.match(each.text) for name in each.names}

    def _reach_an_export(self, names: set[str]) -> bool:
        def words_of(statement: Statement) -> set[str]:
            sealed = [*filter(self._is_sealed, statement.functions)]
            return set(WORD.findall(" ".join(statement.without(sealed))))

        waiting = list(self.new.statements)
        while names.isdisjoint(self._jsx_names):
            mentioning = [each for each in waiting if any(name in each.text for name in names)]
            reached = [each for each in mentioning if not names.isdisjoint(words_of(each))]
            if not reached:
                return False
            if any(not each.is_local or each.has_effects for each in reached):
                break
            names = names.union(*(each.names for each in reached))
            waiting = [each for each in waiting if each not in reached]
        return True


def _shared_ends(old: list[Statement], new: list[Statement]) -> tuple[int, int]:
    """How many statements at the start are the same, and how many after those at the end."""
    most = min(len(old), len(new))
    start = next((at for at in range(most) if old[at].text != new[at].text), most)
    return start, next((n for n in range(most - start) if old[~n].text != new[~n].text), most - start)


def _sources(module: Module) -> list[str]:
    """What its imports and exports load, in their order, each with all that decides how."""
    found = []
    for statement in sorted([*module.imports, *module.statements], key=lambda each: each.start):
        if source := statement.node.field("source"):
            found.append(statement.text[source.range().start.index - statement.start :])
        elif statement.node.kind() == "import_statement":
            found.append(statement.text)
    return found


def _bindings(module: Module) -> set[tuple[str, str]]:
    """Each imported name, with all that its import says about it."""
    found = set()
    for statement in module.imports:
        listed = statement.node.find(kind="named_imports")
        around = statement.text.replace(listed.text(), "", 1) if listed else statement.text
        for name in statement.node.find_all(kind="identifier"):
            specifier = name.parent()
            is_listed = specifier and specifier.kind() == "import_specifier"
            found.add((name.text(), around + (specifier.text() if specifier and is_listed else "")))
    return found
