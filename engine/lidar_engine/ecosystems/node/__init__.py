"""What all checkers of Node projects share: finding packages, their tools and their package manager."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Inputs
from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import upward
from lidar_engine.core.stamps import digest
from lidar_engine.source.jsonc import table
from lidar_engine.source.manifests import NODE_LOCKS

NO_RUNTIME = "needs Node.js, and `node` is not on PATH"
# A linter's errors, as "path CODE".
LINT_ERRORS = r"\.([cm]?[jt]sx?|vue|svelte|astro|json|css) (?!TS\d+$)"

_MANAGER_OF_LOCK_FILE = {"pnpm-workspace.yaml": "pnpm", **NODE_LOCKS}
_ADD = {"npm": "npm install -D", "pnpm": "pnpm add -D", "yarn": "yarn add -D", "bun": "bun add -d"}
# Each package manager rewrites one of these with every install. The listing of `node_modules` itself
# won't do: bundlers and test runners make and remove folders in it.
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin")
# The scripts, then the tools, for each gate. A plain `format` script rewrites files and always passes.
_GATES = {
    "format": (
        ("format:check", "format-check", "fmt:check", "check:format", "prettier:check"),
        ("prettier --check .", "biome format ."),
    ),
    "lint": (("lint",), ("eslint .", "biome lint .", "oxlint")),
    "test": (("test",), ("vitest run", "jest")),
}


@once_per_plan
def manifest(project: Project, folder: str) -> dict[str, Any]:
    """The folder's package.json; empty if it is missing or broken."""
    try:
        return table(json.loads(project.read(posixpath.join(folder, "package.json")) or ""))
    except (ValueError, RecursionError):
        return {}


def scripts(project: Project, folder: str) -> dict[str, str]:
    return {k: v for k, v in table(manifest(project, folder).get("scripts")).items() if isinstance(v, str)}


@once_per_plan
def dependencies(project: Project, folder: str) -> set[str]:
    """The names of all that the folder's own package.json asks for."""
    kinds = ("dependencies", "devDependencies", "peerDependencies")
    return {name for kind in kinds for name in table(manifest(project, folder).get(kind))}


def with_dependencies(project: Project, folder: str) -> list[str]:
    """The package, and all of the project's packages that it depends on."""
    named = _packages_by_name(project)
    return reachable(
        [folder], lambda up: sorted(f for n in dependencies(project, up) for f in named.get(n, ()))
    )


def depends_on(project: Project, folder: str, package: str) -> bool:
    """Whether a package.json in or above the folder asks for the package."""
    return any(package in dependencies(project, parent) for parent in upward(folder))


def find_bin(project: Project, folder: str, program: str) -> str | None:
    """The program that a script in `folder` would run."""
    for modules in _module_folders(project, folder):
        if project.exists(path := f"{modules}/.bin/{program}"):
            return path
    return project.which(program)


def module_path(project: Project, folder: str, program: str) -> str:
    """What pnpm's launcher puts before NODE_PATH, so that a config finds what a preset brings."""
    launcher = find_bin(project, folder, program)
    script = project.read(launcher) if launcher and not os.path.islink(launcher) else None
    found = re.search(r'^[ \t]*export NODE_PATH="([^"$]*)"', script or "", re.MULTILINE)
    return found[1] if found else ""


def find_package(project: Project, folder: str, package: str, program: str) -> str | None:
    """The real folder of the package that provides `program` to a script in `folder`."""
    launcher = find_bin(project, folder, program)
    if launcher is not None:
        return _package_behind(project, launcher, package)
    return find_module(project, folder, package)


def find_module(project: Project, folder: str, package: str) -> str | None:
    """The real folder of the package that a script in `folder` would import."""
    for modules in _module_folders(project, folder):
        if project.exists(f"{modules}/{package}/package.json"):
            return os.path.realpath(f"{modules}/{package}")
    return None


@once_per_plan
def _package_behind(project: Project, launcher: str, package: str) -> str | None:
    # npm and yarn link into the package, whatever name it was installed under. pnpm writes a script.
    for parent in Path(os.path.realpath(launcher)).parents[:3]:
        if parent.name in (".bin", "node_modules"):
            break
        if (os.path.islink(launcher) or parent.name == package) and project.exists(parent / "package.json"):
            return str(parent)
    beside = Path(launcher).parent.parent / package
    return os.path.realpath(beside) if project.exists(beside / "package.json") else None


@dataclass(frozen=True, slots=True)
class PlugAndPlay:
    """A package that Yarn keeps in an archive, which only a Node with Yarn's hooks can load."""

    package: str  # for `packageFolder` in channel.cjs
    node_flags: tuple[str, ...]
    install: str  # differs from one install to the next


def find_plug_and_play(project: Project, folder: str, package: str) -> PlugAndPlay | None:
    owner = next((up for up in upward(folder) if package in dependencies(project, up)), None)
    for parent in () if owner is None else upward(owner):
        hooks, loader = (project.root / parent / name for name in (".pnp.cjs", ".pnp.loader.mjs"))
        if project.exists(hooks):
            for_modules = ("--no-warnings", "--experimental-loader", loader.as_uri()) * project.exists(loader)
            where = f"pnp:{project.root / str(owner) / package}"
            return PlugAndPlay(where, ("--require", str(hooks), *for_modules), digest(str(hooks)) or "")
    return None


def install_advice(project: Project, folder: str, package: str) -> str:
    """With a command to be typed at the top of the project."""
    if depends_on(project, folder, package):
        return f"run `{install_command(project, folder)}`"
    manager, where = package_manager(project, folder), project.nearest(folder, "package.json") or ""
    command = f"{_ADD[manager]} {package}"
    if manager == "pnpm" and project.has(posixpath.join(where, "pnpm-workspace.yaml")):
        command += " -w"
    return f"run `cd {shlex.quote(where)} && {command}`" if where else f"run `{command}`"


def install_command(project: Project, folder: str) -> str:
    """It installs what the lock file lists, and is to be typed at the top of the project."""
    manager, top = _package_manager(project, folder)
    return f"cd {shlex.quote(top)} && {manager} install" if top else f"{manager} install"


def package_manager(project: Project, folder: str) -> str:
    return _package_manager(project, folder)[0]


def not_installed(project: Project, folder: str, package: str) -> str:
    """For `Spec.problem`."""
    return f"not installed; {install_advice(project, folder, package)}"


@once_per_plan
def inputs(project: Project, folder: str) -> Inputs:
    """The manifests and lock files in `folder` and above it, and what changes with each install."""
    present = filter(project.exists, _module_folders(project, folder))
    return Inputs(
        environment=globs.under_each(upward(folder), "package.json", *_MANAGER_OF_LOCK_FILE),
        installed=tuple(f"{modules}/{record}" for modules in present for record in _INSTALL_RECORDS),
    )


def _gates(project: Project) -> dict[str, str]:
    manager, offered = _package_manager(project, "")[0], {}
    for name, (script_names, tools) in _GATES.items():
        commands = [f"{manager} run {script}" for script in script_names if script in scripts(project, "")]
        paths = (f"node_modules/.bin/{tool}" for tool in tools)
        commands += [path for path in paths if project.exists(path.split()[0])]
        if commands:
            offered[name] = commands[0]
    return offered


def _module_folders(project: Project, folder: str) -> Iterator[str]:
    return (os.path.join(up, "node_modules") for up in upward(project.absolute(folder)))


@once_per_plan
def _packages_by_name(project: Project) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for folder in NODE.packages(project):
        named.setdefault(str(manifest(project, folder).get("name")), []).append(folder)
    return named


def _package_manager(project: Project, folder: str) -> tuple[str, str]:
    """Its name, and the folder where it installs."""
    for parent in upward(folder):
        declared = manifest(project, parent)
        named = str(declared.get("packageManager", "")).partition("@")[0]
        if named in _ADD:
            return named, parent
        for lock_file, manager in _MANAGER_OF_LOCK_FILE.items():
            if project.has(posixpath.join(parent, lock_file)):
                return manager, parent
        if "workspaces" in declared:
            return "npm", parent
    return "npm", project.nearest(folder, "package.json") or ""


NODE = Ecosystem(
    language="script",
    source_languages=("typescript", "javascript"),
    variables="NODE_OPTIONS NODE_PATH NODE_PRESERVE_SYMLINKS",
    starts="node",
    manifests=("package.json",),
    find_program=find_bin,
    inputs=inputs,
    install_advice=install_advice,
    gates=_gates,
)
