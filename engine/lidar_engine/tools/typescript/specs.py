"""From tsconfig files to checkers: one for each package, which depends on the packages that it uses."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import chain

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.scope import nesting
from lidar_engine.checking.spec import Extent, Inputs, Origin, Spec, VersionSource, checker_name, failed_spec
from lidar_engine.checking.tool import Tool
from lidar_engine.core import globs
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node
from lidar_engine.tools.typescript import configs, frameworks
from lidar_engine.tools.typescript.compilers import PACKAGES, find_compiler
from lidar_engine.tools.typescript.configs import TsConfig
from lidar_engine.tools.typescript.findings import TscOptions
from lidar_engine.tools.typescript.flags import names_files, parse

_EXTENSIONS = ("ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "json")


class TypeScript(Tool):
    def detect(self, project: Project) -> Iterable[Spec]:
        named = [*project.find("tsconfig.json"), *_checked_jsconfigs(project)]
        visible = [project.absolute(path) for path in named if "/." not in f"/{path}"]
        checked = _worth_checking(project, _with_references(project, visible))
        for folder, own in _by_folder(project, checked).items():
            reason = f"found {os.path.relpath(own[0].path, project.root)}"
            spec = self._spec(project, _usual_program(project, folder), folder, own, ["--noEmit"], reason)
            if all(config.is_for_javascript for config in own):
                spec = spec.as_optional()
            yield spec
            if missing := frameworks.missing_types(project, folder):
                absent = failed_spec(
                    checker_name(missing.name, folder), folder, missing.command, missing.advice
                )
                yield absent.as_optional().with_reason(reason)

    def from_command(self, project: Project, folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
        if (command := parse(argv[1:])) is None:
            return None
        program, reason = os.path.basename(argv[0]), f"the command {argv[0]}"
        if not command.projects and names_files(command.flags):
            return [self._spec(project, program, folder, [], command.flags, reason)]
        named = command.projects or ["." if command.build else _nearest_config(project, folder)]
        asked = [
            _load(project, configs.config_path(os.path.join(project.root, folder, path))) for path in named
        ]
        # Without -b, a solution-style config would check nothing, and pass.
        if command.build or asked[0].is_solution:
            asked = _with_references(project, [config.path for config in asked])
        grouped = _by_folder(project, asked).items()
        return [self._spec(project, program, home, own, command.flags, reason) for home, own in grouped]

    def _spec(
        self,
        project: Project,
        program: str,
        folder: str,
        own: list[TsConfig],
        flags: Sequence[str],
        reason: str,
    ) -> Spec:
        """`own` is empty for a command that names its files."""
        tool = "vue-tsc" if program == "vue-tsc" else "tsc"
        compiler = find_compiler(project, folder, program)
        paths = tuple(os.path.relpath(config.path, project.absolute(folder)) for config in own)
        shown = [flag for flag in flags if flag != "--noEmit"]
        # Only these versions find more errors, those in declarations, when they emit.
        passed = flags if re.match(r"5\.[0-5]\.", compiler.version) else shown
        roots: list[str] = []
        for config in _with_references(project, [config.path for config in own]):
            roots += (project.locate(root) or root for root in config.roots())
        ungenerated = unreported = ""
        if not compiler.problem:
            sought = chain.from_iterable(config.chain for config in own)
            ungenerated = frameworks.missing_config(project, folder, sought)
        if missing := frameworks.missing_types(project, folder):
            unreported = missing.errors
        skips_output = "--noEmit" not in flags and not all(each.options.get("noEmit") for each in own)
        return self.spec(
            folder,
            None,
            (),
            Inputs(installed=compiler.argv[:1]) + _inputs(project, tool, folder, own),
            name=checker_name(tool, folder),
            tool=tool,
            label=_label(program, paths, shown),
            open=compiler.open,
            argv=compiler.argv,
            options=TscOptions(
                paths or ("",), tuple(passed), tuple(roots), compiler.package, compiler.version, unreported
            ),
            problem=compiler.problem or ungenerated,
            origin=Origin(reason, is_optional=bool(ungenerated)),
            extent=Extent(self.languages, skips_output=skips_output),
            version=VersionSource(compiler.version_argv),
        )


def _label(program: str, paths: tuple[str, ...], flags: Sequence[str]) -> str:
    if paths in ((), ("tsconfig.json",)):
        return shlex.join([program, "--noEmit", *flags])
    return " && ".join(shlex.join([program, "--noEmit", "-p", path, *flags]) for path in paths)


@once_per_plan
def _load(project: Project, path: str) -> TsConfig:
    return configs.load(path, project.read)


def _checked_jsconfigs(project: Project) -> Iterable[str]:
    """Yields the jsconfigs that are meant to be checked. Most are only for an editor."""
    for path in project.find("jsconfig.json"):
        folder = posixpath.dirname(path)
        is_meant = _load(project, project.absolute(path)).options.get("checkJs")
        is_meant = is_meant or node.depends_on(project, folder, "typescript")
        if is_meant and not project.has(posixpath.join(folder, "tsconfig.json")):
            yield path


def _worth_checking(project: Project, found: list[TsConfig]) -> list[TsConfig]:
    """Leaves out the configs that only hold shared settings, and those that a framework's checker covers."""
    nested = nesting(config.folder for config in found)
    extended: set[str] = set()
    for config in found:
        extended.update(config.chain[1:])
    covered = set(frameworks.left_to_frameworks(project))
    checked = []
    for config in found:
        is_base = _is_only_a_base(project, config, nested[config.folder], config.path in extended)
        if not is_base and config.path not in covered:
            checked.append(config)
    return checked


def _with_references(project: Project, paths: Iterable[str]) -> list[TsConfig]:
    return configs.with_references(paths, lambda path: _load(project, path))


def _by_folder(project: Project, found: Iterable[TsConfig]) -> dict[str, list[TsConfig]]:
    """The configs that have sources, under the package that each belongs to."""
    grouped: dict[str, list[TsConfig]] = {}
    for config in found:
        if not config.is_solution:
            grouped.setdefault(_package_of(project, config), []).append(config)
    return grouped


def _package_of(project: Project, config: TsConfig) -> str:
    for folder in upward(project.locate(config.folder) or ""):
        # A generated config, such as `.nuxt/tsconfig.app.json`, belongs to the package around it.
        if posixpath.basename(folder).startswith("."):
            continue
        if project.nearest(folder, "tsconfig.json", "jsconfig.json", "package.json") == folder:
            return folder
    return ""


def _inputs(project: Project, tool: str, folder: str, own: list[TsConfig]) -> Inputs:
    """What is known before a run. The run itself names whatever else it has read."""
    used = node.with_dependencies(project, folder)[1:]
    theirs = (project.absolute(package, "tsconfig.json") for package in used)
    involved = _with_references(project, [*(config.path for config in own), *filter(project.read, theirs)])
    roots = [project.locate(root) for config in involved for root in config.roots()] if own else [folder]
    homes = [root for root in dict.fromkeys(roots) if root is not None]
    extensions = ",".join((*_EXTENSIONS, "vue") if tool == "vue-tsc" else _EXTENSIONS)
    sources = globs.under_each(homes, f"**/*.{{{extensions}}}", "**/package.json")
    settings = dict.fromkeys(project.locate(path) for config in involved for path in config.chain)
    return node.inputs(project, folder) + Inputs(
        sources=(*sources, *map(globs.escape, filter(None, homes))),
        environment=(*map(globs.escape, filter(None, settings)), *globs.under_each(used, "package.json")),
    )


def _nearest_config(project: Project, folder: str) -> str:
    candidates = (os.path.join(up, "tsconfig.json") for up in upward(project.absolute(folder)))
    return next((path for path in candidates if project.read(path) is not None), ".")


def _usual_program(project: Project, folder: str) -> str:
    package = project.nearest(folder, "package.json") or ""
    uses_vue = not node.dependencies(project, package).isdisjoint({"vue", "nuxt", "vue-tsc"})
    if uses_vue and node.depends_on(project, folder, "vue-tsc"):
        return "vue-tsc"
    has_preview = node.depends_on(project, folder, PACKAGES["tsgo"])
    return "tsgo" if has_preview and not node.depends_on(project, folder, "typescript") else "tsc"


def _is_only_a_base(project: Project, config: TsConfig, nested: Sequence[str], is_extended: bool) -> bool:
    """Shared settings would otherwise check every package again, under options that are not its own."""
    if not config.takes_everything or not (nested or is_extended):
        return False
    folder, theirs = project.locate(config.folder), {project.locate(other) for other in nested}
    names = "*.{js,jsx,mjs,cjs,vue}" if config.is_for_javascript else "*.{ts,tsx,mts,cts,vue}"
    sources = [] if folder is None else project.find_below(folder, names)
    own = (path for path in sources if theirs.isdisjoint(upward(path)))
    return all(".config." in os.path.basename(path) or path.endswith(".d.ts") for path in own)
