"""Which packages a command that fans out reaches."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import yaml

from lidar_engine.checking.project import Project
from lidar_engine.core import globs
from lidar_engine.ecosystems import node


class Workspaces:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def packages(self) -> list[str]:
        return node.packages(self._project)

    def scripts(self, folder: str) -> dict[str, str]:
        listed = node.manifest(self._project, folder).get("scripts")
        return {k: v for k, v in listed.items() if isinstance(v, str)} if isinstance(listed, dict) else {}

    def manifest(self, folder: str) -> dict[str, Any]:
        return node.manifest(self._project, folder)

    def nearest(self, folder: str) -> str:
        """The package whose scripts a package manager in `folder` sees."""
        above = self._project.upward(folder)
        return next((up for up in above if self._project.has(posixpath.join(up, "package.json"))), folder)

    def top(self, folder: str) -> str:
        return next((up for up in self._project.upward(folder) if self._patterns(up)), folder)

    def members(self, folder: str, filters: Sequence[str]) -> list[str]:
        top = self.top(folder)
        patterns = self._patterns(top) or ["**"]
        wanted, unwanted = (
            globs.matcher(globs.under(top, *(_bare(p) for p in patterns if p.startswith("!") == negated)))
            for negated in (False, True)
        )
        members = [path for path in self.packages if path != top and wanted(path) and not unwanted(path)]

        def selected(selectors: Sequence[str]) -> list[str]:
            return [path for path in members if any(self._selects(s, path, top) for s in selectors)]

        # A filter that we can't judge (by git history, by dependents) widens to all: never too few.
        plain = [selector for selector in filters if not re.search(r"\.\.\.|\[", selector)]
        left_out = selected([selector for selector in plain if selector.startswith("!")])
        chosen = selected([s for s in plain if not s.startswith("!")]) if plain == list(filters) else []
        return [path for path in chosen or members if path not in left_out]

    def with_dependencies(self, package: str) -> list[str]:
        """The package, and all of the project's packages that it depends on."""
        folders = [package]
        for folder in folders:  # grows as it goes
            needed = {self._by_name.get(name) for name in node.dependencies(self._project, folder)}
            folders += sorted(other for other in needed if other is not None and other not in folders)
        return folders

    @cached_property
    def _by_name(self) -> dict[str, str]:
        return {str(self.manifest(folder).get("name")): folder for folder in reversed(self.packages)}

    def _selects(self, selector: str, package: str, top: str) -> bool:
        name, bare = str(self.manifest(package).get("name", "")), _bare(selector)
        return any(fnmatch.fnmatchcase(known, bare) for known in (name, name.partition("/")[2])) or bool(
            globs.matcher(globs.under(top, bare, f"{bare}/**"))(package)
        )

    def _patterns(self, folder: str) -> list[str]:
        try:
            pnpm = yaml.safe_load(self._project.read(posixpath.join(folder, "pnpm-workspace.yaml")) or "")
        except (yaml.YAMLError, ValueError, RecursionError):
            pnpm = None
        declared = pnpm or self.manifest(folder).get("workspaces")
        if isinstance(declared, dict):
            declared = declared.get("packages")
        return [path for path in declared if isinstance(path, str)] if isinstance(declared, list) else []


def _bare(pattern: str) -> str:
    return pattern.removeprefix("!").removeprefix("./").rstrip("/")
