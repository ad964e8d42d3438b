"""Which packages a command that fans out reaches."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence

import yaml

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.core import globs
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node
from lidar_engine.source.bounded_yaml import load_yaml


class Workspaces:
    def __init__(self, project: Project) -> None:
        self._project = project

    def nearest(self, folder: str) -> str:
        """The package whose scripts a package manager in `folder` sees."""
        found = self._project.nearest(folder, "package.json")
        return folder if found is None else found

    def top(self, folder: str) -> str:
        return next((up for up in upward(folder) if _patterns(self._project, up)), folder)

    def members(self, folder: str, filters: Sequence[str]) -> list[str]:
        top = self.top(folder)
        patterns = _patterns(self._project, top) or ["**"]
        wanted, unwanted = (
            globs.matcher(globs.under(top, *(_bare(p) for p in patterns if p.startswith("!") == negated)))
            for negated in (False, True)
        )
        members = [
            path
            for path in node.NODE.packages(self._project)
            if path != top and wanted(path) and not unwanted(path)
        ]

        def selected(selectors: Sequence[str]) -> list[str]:
            return [path for path in members if any(self._selects(s, path, top) for s in selectors)]

        # A filter that we can't judge (by git history, by dependents) widens to all: never too few.
        plain = [selector for selector in filters if not re.search(r"\.\.\.|\[", selector)]
        left_out = selected([selector for selector in plain if selector.startswith("!")])
        chosen = selected([s for s in plain if not s.startswith("!")]) if plain == list(filters) else []
        return [path for path in chosen or members if path not in left_out]

    def _selects(self, selector: str, package: str, top: str) -> bool:
        name, bare = str(node.manifest(self._project, package).get("name", "")), _bare(selector)
        return any(fnmatch.fnmatchcase(known, bare) for known in (name, name.partition("/")[2])) or bool(
            globs.matcher(globs.under(top, bare, f"{bare}/**"))(package)
        )


@once_per_plan
def _patterns(project: Project, folder: str) -> list[str]:
    try:
        pnpm = load_yaml(project.read(posixpath.join(folder, "pnpm-workspace.yaml")) or "")
    except (yaml.YAMLError, ValueError, RecursionError):
        pnpm = None
    declared = pnpm or node.manifest(project, folder).get("workspaces")
    if isinstance(declared, dict):
        declared = declared.get("packages")
    return [path for path in declared if isinstance(path, str)] if isinstance(declared, list) else []


def _bare(pattern: str) -> str:
    return pattern.removeprefix("!").removeprefix("./").rstrip("/")
