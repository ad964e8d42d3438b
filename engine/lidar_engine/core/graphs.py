"""Following links: imports, `extends`, dependencies between packages."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Node = TypeVar("_Node")


def reachable(starts: Iterable[_Node], links: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """The starts and all that they lead to, nearest first and each once."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:  # grows as it goes
        found += (further := [other for other in dict.fromkeys(links(node)) if other not in seen])
        seen.update(further)
    return found
