"""From tsconfig files to checkers: one for each package, which depends on the packages that it uses."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.ecosystems import node
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.compilers import find_compiler
from lidar_engine.tools.typescript.configs import TsConfig

_EXTENSIONS = ("ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "json")


class Workspace:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.load = cache(lambda path: configs.load(path, project.read))

    def relative(self, path: str) -> str | None:
        """None outside the project."""
        relative = os.path.relpath(path, self.project.root)
        return None if relative.split("/")[0] == ".." else "" if relative == "." else relative

    def by_folder(self, found: Iterable[TsConfig]) -> dict[str, list[TsConfig]]:
        """The configs that have sources, under the package that each belongs to."""
        grouped: dict[str, list[TsConfig]] = {}
        for config in found:
            if not config.is_solution:
                grouped.setdefault(self._home(config), []).append(config)
        return grouped

    def spec(self, program: str, folder: str, own: list[TsConfig], flags: Sequence[str], reason: str) -> Spec:
        """`own` is empty for a command that names its files."""
        tool = "vue-tsc" if program == "vue-tsc" else "tsc"
        compiler = find_compiler(self.project, folder, program)
        paths = [os.path.relpath(config.path, self.project.root / folder) for config in own]
        choices = [[]] if paths in ([], ["tsconfig.json"]) else [["-p", path] for path in paths]
        shown = [flag for flag in flags if flag != "--noEmit"]
        involved = configs.with_references([config.path for config in own], self.load)
        roots = [os.path.relpath(root, self.project.root) for config in involved for root in config.roots()]
        return Spec(
            name=checker_name(tool, folder),
            tool=tool,
            folder=folder,
            kind="types",
            label=" && ".join(shlex.join([program, "--noEmit", *choice, *shown]) for choice in choices),
            inputs=self._inputs(tool, folder, own, compiler.argv),
            open=compiler.open,
            argv=compiler.argv,
            options=(
                ("configs", json.dumps(paths or [""])),
                # Only these versions find more errors, those in declarations, when they emit.
                ("flags", json.dumps(flags if re.match(r"5\.[0-5]\.", compiler.version) else shown)),
                ("roots", json.dumps(roots)),
                ("package", compiler.package),
                ("version", compiler.version),
            ),
            problem=compiler.problem,
            reason=reason,
            version_argv=compiler.version_argv,
        )

    def _home(self, config: TsConfig) -> str:
        """Generated configs (`.nuxt/tsconfig.app.json`) belong to the package around them."""
        for folder in self.project.upward(self.relative(config.folder) or ""):
            marked = (
                self.project.has(posixpath.join(folder, name)) for name in ("tsconfig.json", "package.json")
            )
            if any(marked) and not posixpath.basename(folder).startswith("."):
                return folder
        return ""

    def _inputs(self, tool: str, folder: str, own: list[TsConfig], argv: Sequence[str]) -> Inputs:
        """What is known before a run. The run itself names whatever else it has read."""
        used = self._packages_used_by(folder)
        theirs = (str(self.project.root / package / "tsconfig.json") for package in used)
        starts = [*(config.path for config in own), *filter(self.project.read, theirs)]
        involved = configs.with_references(starts, self.load)
        roots = (
            [root for config in involved for root in config.roots()]
            if own
            else [str(self.project.root / folder)]
        )
        extensions = ",".join((*_EXTENSIONS, "vue") if tool == "vue-tsc" else _EXTENSIONS)
        sources: list[str] = []
        for root in map(self.relative, roots):
            if root is not None:
                sources += globs.under(root, f"**/*.{{{extensions}}}", "**/package.json")
                sources.append(globs.escape(root))
        settings = filter(None, (self.relative(path) for config in involved for path in config.chain))
        environment = [*node.environment_globs(folder), *map(globs.escape, settings)]
        environment += [glob for package in used for glob in globs.under(package, "package.json")]
        return Inputs(
            sources=tuple(dict.fromkeys(filter(None, sources))),
            environment=tuple(dict.fromkeys(environment)),
            installed=(*argv[:1], *node.installed_paths(self.project, folder)),
        )

    def _packages_used_by(self, folder: str) -> list[str]:
        found = [folder]
        for package in found:
            named = (
                self._folder_of_package.get(name) for name in sorted(node.dependencies(self.project, package))
            )
            found += [used for used in named if used is not None and used not in found]
        return found[1:]

    @cached_property
    def _folder_of_package(self) -> dict[str, str]:
        return {
            str(node.manifest(self.project, folder).get("name")): folder
            for folder in node.packages(self.project)
        }
