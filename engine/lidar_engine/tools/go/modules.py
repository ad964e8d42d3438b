"""What go.mod and go.work files say about the modules of a project."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from lidar_engine.checking.project import Project

_WORD = re.compile(r'"([^"]*)"|`([^`]*)`|//.*|([()]|[^\s()]+)')


@dataclass(frozen=True, slots=True)
class Module:
    # Relative to the project, as are the replacements, which may lie outside it.
    folder: str
    path: str = ""
    requires: frozenset[str] = frozenset()
    replacements: frozenset[str] = frozenset()


def find_modules(project: Project) -> dict[str, Module]:
    found = {}
    for manifest in project.find("go.mod"):
        folder = posixpath.dirname(manifest)
        entries = list(_directives(project.read(manifest) or ""))
        found[folder] = Module(
            folder,
            next((words[0] for verb, words in entries if verb == "module"), ""),
            frozenset(words[0] for verb, words in entries if verb == "require"),
            frozenset(
                _folder(project, folder, words[-1])
                for verb, words in entries
                if verb == "replace" and words[-1].startswith((".", "/"))
            ),
        )
    return found


def workspace_of(project: Project, folder: str) -> tuple[list[str], str]:
    """The folders that the nearest go.work uses, and its path; "" if there is none."""
    for parent in project.upward(folder):
        if project.has(path := posixpath.join(parent, "go.work")):
            entries = _directives(project.read(path) or "")
            return [_folder(project, parent, words[0]) for verb, words in entries if verb == "use"], path
    return [], ""


def dependencies(module: Module, known: Mapping[str, Module], members: Collection[str]) -> set[str]:
    """The folders of the local modules that it declares. A run finds those that it only imports."""
    required = (path for path in members if path in known and known[path].path in module.requires)
    return {*module.replacements, *required}


def _folder(project: Project, base: str, written: str) -> str:
    relative = os.path.relpath(project.root / base / written, project.root)
    return "" if relative == "." else relative


def _directives(text: str) -> Iterator[tuple[str, list[str]]]:
    block = ""
    for line in text.splitlines():
        words = [word for groups in _WORD.findall(line) if (word := "".join(groups))]
        if words[1:2] == ["("]:
            block = "" if ")" in words else words[0]
        elif words == [")"]:
            block = ""
        elif block and words:
            yield block, words
        elif len(words) > 1:
            yield words[0], words[1:]
