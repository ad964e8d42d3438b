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
        """Returns the package whose scripts a package manager in `folder` sees."""
        found = self._project.nearest(folder, "package.json")
        return folder if found is None else found

    def top(self, folder: str) -> str:
        """Returns the top of the workspace that holds the folder, or else the folder itself."""
        for above in upward(folder):
            if _patterns(self._project, above):
                return above
        return folder

    def members(self, folder: str, filters: Sequence[str]) -> list[str]:
        """Returns the packages of the folder's workspace that a package manager's filters select."""
        top = self.top(folder)
        members = self._all_members(top)
        # A filter that we can't judge (by git history, by dependents) widens to all: never too few.
        plain = [selector for selector in filters if not re.search(r"\.\.\.|\[", selector)]
        wanted, unwanted = _by_sign(plain)
        if plain == list(filters):
            members = self._selected(members, wanted, top) or members
        left_out = self._selected(members, unwanted, top)
        return [package for package in members if package not in left_out]

    def _all_members(self, top: str) -> list[str]:
        wanted, unwanted = _by_sign(_patterns(self._project, top) or ["**"])
        is_wanted = globs.matcher(globs.under(top, *wanted))
        is_unwanted = globs.matcher(globs.under(top, *unwanted))
        packages = node.NODE.packages(self._project)
        return [path for path in packages if path != top and is_wanted(path) and not is_unwanted(path)]

    def _selected(self, packages: Sequence[str], selectors: Sequence[str], top: str) -> list[str]:
        return [path for path in packages if any(self._selects(each, path, top) for each in selectors)]

    def _selects(self, selector: str, package: str, top: str) -> bool:
        """A selector names a package with or without its scope, or by a folder at or above it."""
        name = str(node.manifest(self._project, package).get("name", ""))
        if fnmatch.fnmatchcase(name, selector) or fnmatch.fnmatchcase(name.partition("/")[2], selector):
            return True
        return bool(globs.matcher(globs.under(top, selector, f"{selector}/**"))(package))


@once_per_plan
def _patterns(project: Project, folder: str) -> list[str]:
    try:
        pnpm = load_yaml(project.read(posixpath.join(folder, "pnpm-workspace.yaml")) or "")
    except (yaml.YAMLError, ValueError, RecursionError):
        pnpm = None
    declared = pnpm or node.manifest(project, folder).get("workspaces")
    if isinstance(declared, dict):
        declared = declared.get("packages")
    if not isinstance(declared, list):
        return []
    return [path for path in declared if isinstance(path, str)]


def _by_sign(patterns: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the patterns that take packages in, and those that start with `!`, all in one form."""
    wanted, unwanted = [], []
    for pattern in patterns:
        bare = pattern.removeprefix("!").removeprefix("./").rstrip("/")
        if pattern.startswith("!"):
            unwanted.append(bare)
        else:
            wanted.append(bare)
    return wanted, unwanted
