"""How any Python tool is found: its packages, its program, its inputs, and whose errors are whose."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Checker
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import inside, nesting
from lidar_engine.checking.spec import Inputs, Spec, Variables
from lidar_engine.checking.tool import Tool, settings_files
from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import is_within, upward
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python.checker import PythonCommand, PythonOptions
from lidar_engine.ecosystems.python.foreign import foreign_folders
from lidar_engine.ecosystems.python.packages import Package, read_section, strings_at
from lidar_engine.source.manifests import PYTHON_MANIFESTS

_SOURCES = ("**/*.py", "**/*.pyi", "**/py.typed")
_IGNORE_FILES = (".gitignore", ".ignore")
_PATH_DEPENDENCIES = (
    "tool.uv.sources.*.path",
    "tool.poetry.dependencies.*.path",
    "tool.poetry.group.*.dependencies.*.path",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonTool(Tool):
    """`*_keys` are dotted keys in its settings, and `*_flags` say the same on its command line."""

    ecosystem: Ecosystem = python.PYTHON
    checker: type[Checker[Any]] = PythonCommand
    # In the order in which it looks for them. Its names are its tables in pyproject.toml.
    config_files: tuple[str, ...]
    config_flags: tuple[str, ...] = ()
    # What to check, and more folders to import from.
    target_keys: tuple[str, ...] = ()
    path_keys: tuple[str, ...] = ()
    path_flags: tuple[str, ...] = ()
    # Joined, the path of an environment or of its interpreter.
    environment_keys: tuple[str, ...] = ()
    # A file of accepted errors.
    baseline_keys: tuple[str, ...] = ()
    baseline_flags: tuple[str, ...] = ("--baseline",)
    # Globs of what it reads beside Python sources.
    sources: tuple[str, ...] = ()
    # What it prints, failing, where there is no file to check.
    says_no_files: str = ""

    def detect(self, project: Project) -> Iterable[Spec]:
        for package in self.packages(project):
            yield self.package_spec(project, package, self.flags.usual(*package.targets))

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        package = self.package_of_command(project, folder, self.config_named(arguments))
        return self.package_spec(project, package, arguments)

    def config_named(self, arguments: Arguments) -> str:
        return arguments.last(*self.config_flags)

    def packages(self, project: Project) -> list[Package]:
        """One for each config of the tool, and for each package below one that has its own environment."""
        configured: dict[str, Package] = {}
        found: list[Package] = []
        for folder in project.folders_with(*self.config_files, *PYTHON_MANIFESTS):
            if "{{" in folder:  # a project template's
                continue
            above = next((configured[parent] for parent in upward(folder) if parent in configured), None)
            if own := self._configured_in(project, folder):
                configured[folder] = own
                found.append(own)
            elif above and not self.names_targets(above) and python.own_environment(project, folder):
                found.append(replace(above, folder=folder))
        peers = tuple(package.folder for package in found)
        nested = nesting(peers)
        return [replace(one, peers=peers, nested=tuple(nested[one.folder])) for one in found]

    def package_of_command(self, project: Project, folder: str, config: str) -> Package:
        """For a command run in `folder`, which reports all that it finds. `config` is one that it names."""
        if config:
            path = posixpath.normpath(posixpath.join(folder, config))
            return Package(folder, path, self.settings_in(project, path) or {}, folder)
        nearest = next(filter(None, (self._configured_in(project, up) for up in upward(folder))), None)
        return replace(nearest, folder=folder, home=folder) if nearest else Package(folder, "", {}, folder)

    def names_targets(self, package: Package) -> bool:
        return any(package.settings.get(key) for key in self.target_keys)

    def settings_in(self, project: Project, path: str) -> Mapping[str, Any] | None:
        return read_section(project, (self.name, *self.aliases), path)

    def with_extended(self, project: Project, configs: Iterable[str], key: str) -> list[str]:
        """These config files, and those that they extend through `key`."""

        def bases(path: str) -> Iterator[str]:
            for name in strings_at(self.settings_in(project, path), key):
                yield posixpath.normpath(posixpath.join(posixpath.dirname(path), os.path.expanduser(name)))

        return reachable(filter(None, configs), bases)

    def named_paths(self, project: Project, package: Package) -> Iterable[str]:
        """What its settings have it check or import from, as seen from where it runs."""
        return strings_at(package.settings, *self.path_keys, *self.target_keys)

    def further_inputs(self, project: Project, package: Package, arguments: Arguments) -> Inputs:
        """What only this tool reads."""
        return Inputs()

    def package_spec(self, project: Project, package: Package, arguments: Arguments) -> Spec:
        folder = package.folder
        program = self.ecosystem.find_program(project, folder, self.name)
        environment = self._environment(project, package)
        prefix = os.path.dirname(os.path.dirname(os.path.realpath(program))) if program else ""
        sites = (
            python.site_folders(project, environment or prefix) if self.kind == "types" and program else []
        )
        roots = self._roots(project, package, arguments)
        located = (project.locate(r if is_within(r, project.root) else os.path.realpath(r)) for r in roots)
        used = [path for path in located if path is not None]
        beyond = [path for path in used if not is_within(path, folder)]
        met = (
            (other for other in package.peers if other != folder and _overlaps(other, beyond))
            if beyond
            else ()
        )
        unused = (other for other in package.nested if not _overlaps(other, [p for p in used if p != folder]))
        baselines = (
            *strings_at(package.settings, *self.baseline_keys),
            *arguments.values(*self.baseline_flags),
        )
        inputs = Inputs(
            sources=(
                *globs.under(folder, *_SOURCES, *self.sources),
                *map(globs.escape, beyond),
                *globs.under_each(beyond, *_SOURCES),
            ),
            environment=(
                *globs.under_each(upward(folder), *self.config_files, *_IGNORE_FILES),
                *globs.under(folder, *(f"**/{name}" for name in _IGNORE_FILES)),
            ),
            ignore=globs.under_each(unused, "**"),
            installed=tuple(sites),
        )
        inputs += settings_files(project, [*filter(None, [package.config]), *map(package.locate, baselines)])
        inputs += self.ecosystem.inputs(project, folder) + self.further_inputs(project, package, arguments)
        options = PythonOptions(
            config=package.config or "pyproject.toml",
            is_configured=bool(package.config),
            package=folder,
            environment=environment,
            others=tuple(dict.fromkeys([*package.nested, *met])),
            roots=tuple(roots),
            says_no_files=self.says_no_files,
            verb_and_flags=arguments.verb + arguments.flags,
        )
        problem = "" if program else self.not_installed(project, folder)
        reason = f"{package.config} configures it" if package.config else "a command names it"
        expanded = re.findall(r"\$\{?(\w+)", str(package.settings))
        spec = self.spec(folder, program, arguments.words, inputs, expanded, options=options, problem=problem)
        if self.kind == "types" and not environment:
            # Imports then resolve in whichever interpreter the client would start.
            names = (*spec.variables.names, "CONDA_PREFIX", "PYENV_VERSION")
            spec = replace(spec, variables=Variables(names, programs=("python3", "python")))
        spec = replace(spec, folder=package.home).with_reason(reason)
        if {package.locate(target) for target in arguments.targets} - {folder or "."}:
            return spec
        named = [path for path in used if path != folder]
        foreign = [
            path
            for path in inside(folder, foreign_folders(project))
            if not any(is_within(n, path) for n in named)
        ]
        return self.leaving_out(spec, foreign) if foreign else spec

    def leaving_out(self, spec: Spec, folders: Sequence[str]) -> Spec:
        """For a checker of a whole package, in which these are not the project's own."""
        return spec.leaving_out(folders)

    def _configured_in(self, project: Project, folder: str) -> Package | None:
        for name in self.config_files:
            path = posixpath.join(folder, name)
            if project.has(path) and (settings := self.settings_in(project, path)) is not None:
                return Package(folder, path, settings, folder)
        return None

    def _environment(self, project: Project, package: Package) -> str:
        named = strings_at(package.settings, *self.environment_keys)
        if not named or len(named) < len(self.environment_keys):
            return python.import_environment(project, package.folder, self.name)
        prefix = re.sub(
            r"/bin/python[^/]*$", "", project.absolute(package.home, *map(os.path.expanduser, named))
        )
        return prefix if project.exists(f"{prefix}/bin/python") else ""

    def _roots(self, project: Project, package: Package, arguments: Arguments) -> list[str]:
        """Absolute paths beyond the package's folder that the tool checks or imports from."""
        named = (*self.named_paths(project, package), *arguments.targets, *arguments.values(*self.path_flags))
        before_globs = (re.sub(r"(?<![^/])[^/]*[*?].*", "", text.strip()) for text in named)
        roots = {project.absolute(package.home, os.path.expanduser(path)) for path in before_globs}
        manifest = self.kind == "types" and project.read_toml(
            posixpath.join(package.folder, "pyproject.toml")
        )
        needed = (
            project.absolute(package.folder, path) for path in strings_at(manifest, *_PATH_DEPENDENCIES)
        )
        return [*sorted(roots - {project.absolute(package.folder)}), *sorted(needed)]


def _overlaps(folder: str, paths: Sequence[str]) -> bool:
    return any(is_within(folder, path) or is_within(path, folder) for path in paths)
