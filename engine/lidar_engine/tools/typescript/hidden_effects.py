"""Edits that `tsc --incremental` takes for harmless although other files can see them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lidar_engine.core.text import read_source

_AMBIENT_BLOCK = re.compile(
    r"""^([ \t]*)declare\s+(?:global\b|module\s*["']).*?(?:^\1\}|\Z)|^export as namespace .*?$""",
    re.MULTILINE | re.DOTALL,
)
_MODULE = re.compile(r"^(?:import|export)\b|\bmodule\.exports\b|\brequire\(", re.MULTILINE)
_PRIVATE = re.compile(
    r"\bprivate\s+(?:(?:static|readonly|abstract|override|async|get|set|accessor)\s+)*([\w$]+)"
)
_BRACKETED = re.compile(r"""\[\s*["'`]([\w$]+)["'`]\s*\]""")


@dataclass(frozen=True, slots=True)
class _Traits:
    ambient: int | None  # a hash of what it declares for files that do not import it
    private: frozenset[str]
    bracketed: frozenset[str]
    has_internals: bool


class HiddenEffects:
    def __init__(self) -> None:
        self._traits: dict[str, _Traits] = {}
        self._program: set[str] | None = None

    def globals_edited(self, changed: Iterable[str]) -> bool:
        """Reads the changed files again; call it before `hidden_by_declarations`."""
        known = {path: self._traits[path].ambient for path in changed if path in self._traits}
        self._traits.update({path: _scan(path) for path in known})
        return any(self._traits[path].ambient != ambient for path, ambient in known.items())

    def globals_came_or_went(self, program: Collection[str]) -> bool:
        """Takes note of the files of the latest run."""
        before, self._program = self._program, set(program)
        moved = self._program if before is None else before ^ self._program
        wanted = (path for path in moved if before is not None or "/node_modules/" not in path)
        self._traits.update({path: _scan(path) for path in wanted if path not in self._traits})
        found = before is not None and any(self._traits[path].ambient is not None for path in moved)
        for path in moved - self._program:
            del self._traits[path]
        return found

    def hidden_by_declarations(self, changed: Iterable[str], strips_internals: bool) -> set[str]:
        """Those with members that a .d.ts leaves out: `@internal`, or private but read as `value["name"]`."""
        edited = {path: self._traits[path] for path in changed if path in self._traits}
        return {
            path
            for path, traits in edited.items()
            if (strips_internals and traits.has_internals)
            or (
                traits.private
                and any(
                    other is not traits and traits.private & other.bracketed
                    for other in self._traits.values()
                )
            )
        }


def _scan(path: str) -> _Traits:
    text = None if path.endswith(".json") else read_source(path)
    if text is None:
        return _Traits(None, frozenset(), frozenset(), False)
    is_script = not path.endswith(".vue") and not _MODULE.search(text)
    blocks = (
        [found[0] for found in _AMBIENT_BLOCK.finditer(text)]
        if "declare" in text or "as namespace" in text
        else []
    )
    ambient = text if is_script or (blocks and path.endswith(".d.ts")) else "".join(blocks)
    private, bracketed = frozenset(_PRIVATE.findall(text)), frozenset(_BRACKETED.findall(text))
    return _Traits(hash(ambient) if ambient else None, private, bracketed, "@internal" in text)
