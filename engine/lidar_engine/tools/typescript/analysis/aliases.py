"""What a module's import and export statements say: which name stands for which."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ast_grep_py import SgNode

from lidar_engine.tools.typescript.analysis.modules import Module
from lidar_engine.tools.typescript.analysis.names import EVERYTHING, WORD, shortened
from lidar_engine.tools.typescript.analysis.statements import Statement


class NotUnderstood(Exception):
    """The module has syntax whose names can't be followed."""


@dataclass(frozen=True, slots=True)
class Alias:
    # The module that has the name; None for the module itself.
    specifier: str | None
    source: str
    target: str
    # Whether `target` is a name that the module exports, and not a local one.
    is_export: bool
    # The words that change its meaning, such as `type` and import attributes.
    manner: str = ""

    @property
    def is_star_export(self) -> bool:
        return self.is_export and self.target == EVERYTHING

    def apply(self, names: Mapping[str, list[str]]) -> set[str]:
        """Takes names by their first part. Returns what those that it covers are called on its other side."""
        if EVERYTHING in names:
            return {self.target}
        if self.source != EVERYTHING:
            return {self.target + name.removeprefix(self.source) for name in names.get(self.source, ())}
        found: set[str] = set()
        for first_part, group in names.items():
            if self.target != EVERYTHING:
                found.update(shortened(f"{self.target}.{name}") for name in group)
            elif not (self.is_star_export and first_part == "default"):
                found.update(group)
        return found


def aliases_of(module: Module) -> list[Alias]:
    """Raises NotUnderstood."""
    aliases: list[Alias] = []
    for link in module.links:
        aliases += _in_link(link)
    for statement in module.statements:
        aliases += _in_declaration(statement, module)
    return aliases


def specifier_of(link: Statement) -> str | None:
    """Returns the module that an import or an export names, as it is written."""
    clause = link.node.find(kind="import_require_clause") if "require" in link.text else None
    source = (clause or link.node).field("source")
    return source.text()[1:-1] if source else None


def manner_of(link: Statement) -> str:
    """Returns the words of an import or an export that apply to all its names."""
    words = ["type"] if link.text.startswith("export type *") else []  # the grammar does not see this one
    for child in link.node.children():
        if child.kind() in ("type", "typeof", "import_attribute"):
            words.append(child.text())
        elif child.kind() == "import_require_clause":
            words.append("require")
    return " ".join(words)


def _in_link(link: Statement) -> Iterator[Alias]:
    specifier, manner = specifier_of(link), manner_of(link)
    if "\\" in (specifier or ""):
        raise NotUnderstood
    is_export = link.node.kind() == "export_statement"
    for source, target, modifier in _listed_in(link.node):
        yield Alias(specifier, source, target, is_export, manner + modifier)


def _listed_in(node: SgNode) -> Iterator[tuple[str, str, str]]:
    """Yields each name's source, its target and its own modifier."""
    for child in node.children():
        kind = child.kind()
        if kind in ("import_clause", "named_imports", "export_clause"):
            yield from _listed_in(child)
        elif kind in ("import_specifier", "export_specifier"):
            source = child.field("name")
            modifier = " type" if source != child.children()[0] else ""
            yield _word(source), _word(child.field("alias") or source), modifier
        elif kind in ("namespace_import", "namespace_export"):
            yield EVERYTHING, _word(child.children()[-1]), ""
        elif kind == "import_require_clause":
            yield EVERYTHING, _word(child.children()[0]), ""
        elif kind == "identifier":
            yield "default", _word(child), ""
        elif kind == "*":
            yield EVERYTHING, EVERYTHING, ""


def _in_declaration(statement: Statement, module: Module) -> Iterator[Alias]:
    if statement.is_ambient:
        # Inside an augmentation, the other module's exports are in scope.
        if specifier := statement.declaration.field("name"):
            yield Alias(specifier.text()[1:-1], EVERYTHING, EVERYTHING, is_export=False)
        return
    is_exported = statement.node.kind() == "export_statement"
    is_default = is_exported and any(child.kind() == "default" for child in statement.node.children())
    for name in sorted(statement.names):
        if is_default:
            yield Alias(None, name, "default", is_export=True)
        elif is_exported or module.is_declaration_file:
            yield Alias(None, name, name, is_export=True)


def _word(node: SgNode | None) -> str:
    if node is None or not WORD.fullmatch(node.text()):
        raise NotUnderstood
    return node.text()
