"""What the analysis needs to know of a program, and the outlines that it keeps of the program's modules."""

import time
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from lidar_engine.tools.typescript.analysis.modules import Module, parse
from lidar_engine.tools.typescript.analysis.outline import ModuleOutline, outline_of

# The specifier of a link that no import explains, such as a `/// <reference path>`.
UNNAMED_LINK = ""
# The compiler imports these by itself, whether or not the code does too.
IMPORTED_UNSEEN = ("/jsx-runtime", "/jsx-dev-runtime", "tslib")

Links = Mapping[str, Collection[str]]


class ModuleGraph(Protocol):
    """A program as its compiler has resolved it."""

    def links_of(self, path: str) -> Links:
        """Returns each specifier in a file, with the files that it leads to."""

    def importers_of(self, path: str) -> Collection[str]: ...

    def is_ambient(self, path: str) -> bool:
        """Whether files that do not import this one can see something that it declares."""

    def is_commonjs(self, path: str) -> bool: ...

    def version_of(self, path: str) -> str: ...

    def text_of(self, path: str) -> str | None:
        """Returns the text that the compiler read, if the file is the project's own."""


class Outlines:
    """Each is made when it is first asked for, and kept until its module is edited."""

    def __init__(self, jsx_names: Collection[str]) -> None:
        self.jsx_names = jsx_names
        self._kept: dict[str, tuple[str, ModuleOutline | None]] = {}

    def of(self, path: str, graph: ModuleGraph, deadline: float) -> ModuleOutline | None:
        """After the deadline, nothing more is parsed."""
        version, outline = self._kept.get(path, (None, None))
        if version == graph.version_of(path):
            return outline
        if time.monotonic() > deadline or (text := graph.text_of(path)) is None:
            return None
        return self.renew(path, graph, parse(path, text))

    def lacking(self, graph: ModuleGraph, paths: Iterable[str]) -> list[str]:
        """Returns the modules that have no outline of their present text."""
        return [path for path in paths if self._kept.get(path, ("",))[0] != graph.version_of(path)]

    def renew(self, path: str, graph: ModuleGraph, module: Module | None) -> ModuleOutline | None:
        _, earlier = self._kept.get(path, (None, None))
        outline = outline_of(module, self.jsx_names, earlier) if module else None
        self._kept[path] = graph.version_of(path), outline
        return outline

    def keep_only(self, paths: Collection[str]) -> None:
        for path in self._kept.keys() - paths:
            del self._kept[path]
