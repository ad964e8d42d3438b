"""What is kept of a module to follow a change through it: its aliases, and what each statement mentions."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, partial

from ast_grep_py import Config, Rule

from lidar_engine.tools.typescript.analysis.aliases import Alias, NotUnderstood, aliases_of
from lidar_engine.tools.typescript.analysis.functions import DECLARED_FUNCTIONS, Function, FunctionPlace
from lidar_engine.tools.typescript.analysis.modules import Module
from lidar_engine.tools.typescript.analysis.names import EVERYTHING, WORD, NameSet, mentioned_in
from lidar_engine.tools.typescript.analysis.statements import TYPE_DECLARATIONS, Statement, Value
from lidar_engine.tools.typescript.analysis.whole_uses import REFERENCES, uses_whole

# The local name under which a module's `import("...")` expressions and types get their exports.
_LOADED = "import"
_LOADS = re.compile(r"""\bimport\s*\(\s*(["'`])([^"'`\n]*)""")
_FUNCTION_DECLARATIONS = (*DECLARED_FUNCTIONS, "function_signature")
_RUNNING = re.compile(r"(?:expression|if|for|for_in|while|do|try|switch|throw|labeled|debugger)_statement")
# The grammar takes this declaration for an assignment.
_USING = re.compile(r"(?:await\s+)?using\b")
# A name with an escape or a combining mark, which `WORD` would cut in two.
_ODD_NAME = Config(rule=Rule(all=[REFERENCES, Rule(regex=r"[^\pL\d_$]")]))


@dataclass(frozen=True, slots=True)
class InferredBody:
    """The body of a function whose return type is not written."""

    # Its number among its statement's holes, and its place from that statement's start.
    hole: int
    place: FunctionPlace
    mentions: NameSet


@dataclass(frozen=True, slots=True)
class Declaration:
    """One top-level statement."""

    names: frozenset[str]
    # What its declared types can depend on, what the values of its typed variables mention, and all the rest.
    in_types: NameSet
    in_values: NameSet
    in_bodies: NameSet
    # These count for its types too, but only by what they return.
    inferred: tuple[InferredBody, ...]
    is_function: bool
    is_assignable: bool
    is_ambient: bool
    has_effects: bool
    # Whether its types depend on how the statements before it have narrowed a variable.
    sees_narrowing: bool


@dataclass(frozen=True, slots=True)
class ModuleOutline:
    aliases: list[Alias]
    declarations: list[Declaration]
    # Where each of those starts in the text.
    starts: list[int]
    # The modules that its code names. The compiler may load others for it, such as the JSX runtime.
    specifiers: frozenset[str]
    # Whether it exports a name that it has imported, as in `import { a } from "./a"; export { a }`.
    exports_an_import: bool
    # For the outline of the module's next version: the hash of a statement's text -> its declaration.
    by_text: Mapping[int, Declaration]


def outline_of(
    module: Module, jsx_names: Collection[str], earlier: ModuleOutline | None = None
) -> ModuleOutline | None:
    """Returns None where names can't be followed. `jsx_names` are those that JSX uses unseen."""
    if module.is_javascript:  # its comments and assignments declare things too
        return None
    implied = implied_names(module, jsx_names)
    reusable = earlier.by_text if earlier else {}
    by_text: dict[int, Declaration] = {}
    declarations = []
    try:
        aliases = aliases_of(module)
        spaces = frozenset(alias.target for alias in aliases if alias.source == EVERYTHING)
        for statement in module.statements:
            key = hash((statement.text, implied, spaces))
            by_text[key] = reusable.get(key) or declaration_of(statement, implied, spaces)
            declarations.append(by_text[key])
            aliases += _loaded_by(statement)
    except NotUnderstood:
        return None
    specifiers = {alias.specifier for alias in aliases if alias.specifier is not None}
    for link in module.links:
        if source := link.node.field("source"):
            specifiers.add(source.text()[1:-1])
    imported = {alias.target for alias in aliases if not alias.is_export}
    exported = {alias.source for alias in aliases if alias.specifier is None}
    starts = [statement.start for statement in module.statements]
    return ModuleOutline(
        aliases, declarations, starts, frozenset(specifiers), bool(imported & exported), by_text
    )


def jsx_names(factories: str) -> frozenset[str]:
    """Returns the names that JSX uses without mentioning them. `factories` are the config's own."""
    return frozenset(["React", "JSX", *WORD.findall(factories)])


def implied_names(module: Module, jsx_names: Collection[str]) -> frozenset[str]:
    """Returns the words that each JSX element of the module is taken to mention."""
    if not module.takes_jsx:
        return frozenset()
    return frozenset([*jsx_names, *WORD.findall(" ".join(module.directives))])


def declaration_of(statement: Statement, implied: frozenset[str], spaces: frozenset[str]) -> Declaration:
    """`implied` is from `implied_names`, and `spaces` name whole modules. Raises NotUnderstood."""
    _require_plain(statement)
    set_apart, values, bodies, inferred = [], [], [], {}
    for number, hole in enumerate(statement.holes):
        code = statement.code(hole.start, hole.end)
        if isinstance(hole, Value) and hole.narrows:
            values.append(code)
        elif statement.is_sealed(hole):
            bodies.append(code)
        elif isinstance(hole, Function) and not hole.is_constructor:
            inferred[number, hole.place.moved(-statement.start)] = code
        else:
            continue
        set_apart.append(hole)
    types = " ".join(statement.around(set_apart))
    if statement.declaration.kind() in TYPE_DECLARATIONS and not statement.is_opaque:
        types = statement.without_member_names()
    has_typeof = any("typeof" in code for code in (types, *inferred.values()))

    is_used_whole = cache(partial(uses_whole, statement))

    def mentions(code: str) -> NameSet:
        names = mentioned_in(code)
        for space in spaces & names:
            if not is_used_whole(space):
                names.remove(space)
        if "<" in code:
            names |= implied
        return NameSet.compact(names)

    return Declaration(
        names=statement.names,
        in_types=mentions(types),
        in_values=mentions(" ".join(values)),
        in_bodies=mentions(" ".join(bodies)),
        inferred=tuple(InferredBody(*where, mentions(code)) for where, code in inferred.items()),
        is_function=statement.declaration.kind() in _FUNCTION_DECLARATIONS,
        is_assignable=statement.is_assignable,
        is_ambient=statement.is_ambient,
        has_effects=statement.has_effects,
        sees_narrowing=has_typeof or not _has_only_written_types(statement),
    )


def _require_plain(statement: Statement) -> None:
    """Rules out `export =`, `import a = b`, a `var` that is hoisted from a block, and the like."""
    if not statement.names and not statement.is_ambient:
        kind = statement.node.kind()
        if not (_RUNNING.fullmatch(kind) or kind == "statement_block"):
            raise NotUnderstood
        code = " ".join(statement.around(statement.holes))
        may_hoist = kind != "expression_statement" and "var" in WORD.findall(code)
        if may_hoist or _USING.match(code):
            raise NotUnderstood
    may_be_odd = "\\u" in statement.text or not statement.text.isascii()
    if may_be_odd and statement.node.find(_ODD_NAME):
        raise NotUnderstood


def _has_only_written_types(statement: Statement) -> bool:
    """A declared function counts too, since it may run at any time and so sees no narrowing."""
    if statement.declaration.kind() in (*_FUNCTION_DECLARATIONS, *TYPE_DECLARATIONS):
        return True
    for declarator in statement.declarators:
        name = declarator.field("name")
        if not declarator.field("type") or name is None or name.kind() != "identifier":
            return False
    return bool(statement.declarators)


def _loaded_by(statement: Statement) -> list[Alias]:
    if "import" not in statement.text:
        return []
    aliases = []
    for _, specifier in _LOADS.findall(" ".join(statement.around(()))):
        if "\\" in specifier:
            raise NotUnderstood
        aliases.append(Alias(specifier, EVERYTHING, _LOADED, is_export=False))
    return aliases
