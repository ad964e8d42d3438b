"""Functions whose return type is inferred from a changed name. Only the compiler can say if it differs."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from lidar_engine.tools.typescript.analysis.functions import FunctionPlace

# The file and the name of a class, an interface, an enum or a type alias.
NamedType = tuple[str, str]
# The types that a return type names, if it is put together from them as before. None if it may differ.
Verdict = Collection[NamedType] | None


@dataclass(frozen=True, slots=True)
class Doubt:
    path: str
    # The number of its statement in the module's outline.
    statement: int
    # Where the function is in the checked text, and in the present one.
    old: FunctionPlace
    new: FunctionPlace


def type_declarations(name: str, text: str) -> list[int]:
    """Returns each place at which the text may declare a type of this name, at any depth."""
    declaring = re.compile(rf"\b(?:class|enum|interface|type)\s+{re.escape(name)}(?![\w$])")
    return [found.start() for found in declaring.finditer(text)]
