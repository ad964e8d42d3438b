"""What all checkers of Node projects share: finding packages, their tools and their package manager."""

import json
import os
import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.core import globs
from lidar_engine.core.stamps import digest

NO_RUNTIME = "needs Node.js, and `node` is not on PATH"

_MANAGER_OF_LOCK_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_ADD = {"npm": "npm install -D", "pnpm": "pnpm add -D", "yarn": "yarn add -D", "bun": "bun add -d"}
# Each package manager rewrites one of these with every install. The listing of `node_modules` itself
# won't do: bundlers and test runners make and remove folders in it.
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin")


def packages(project: Project) -> list[str]:
    """The folders that have a package.json, shallowest first."""
    return [posixpath.dirname(path) for path in project.find("package.json")]


def manifest(project: Project, folder: str) -> dict[str, Any]:
    """The folder's package.json; empty if it is missing or broken."""
    try:
        parsed = json.loads(project.read(posixpath.join(folder, "package.json")) or "")
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def dependencies(project: Project, folder: str) -> set[str]:
    """The names of all that the folder's own package.json asks for."""
    declared = manifest(project, folder)
    tables = (declared.get(kind) for kind in ("dependencies", "devDependencies", "peerDependencies"))
    return {name for table in tables if isinstance(table, dict) for name in table}


def depends_on(project: Project, folder: str, package: str) -> bool:
    """Whether a package.json in or above the folder asks for the package."""
    return any(package in dependencies(project, parent) for parent in project.upward(folder))


def find_bin(project: Project, folder: str, program: str) -> str | None:
    """The program that a script in `folder` would run."""
    for modules in _module_folders(project, folder):
        if project.exists(path := f"{modules}/.bin/{program}"):
            return path
    return project.which(program)


def find_package(project: Project, folder: str, package: str, program: str) -> str | None:
    """The real folder of the package that provides `program` to a script in `folder`."""
    launcher = find_bin(project, folder, program)
    if launcher is not None:
        # npm and yarn link into the package, whatever name it was installed under. pnpm writes a script.
        for parent in Path(os.path.realpath(launcher)).parents[:3]:
            if parent.name in (".bin", "node_modules"):
                break
            if (os.path.islink(launcher) or parent.name == package) and project.exists(
                parent / "package.json"
            ):
                return str(parent)
        beside = Path(launcher).parent.parent / package
        return os.path.realpath(beside) if project.exists(beside / "package.json") else None
    for modules in _module_folders(project, folder):
        if project.exists(f"{modules}/{package}/package.json"):
            return os.path.realpath(f"{modules}/{package}")
    return None


@dataclass(frozen=True, slots=True)
class PlugAndPlay:
    """A package that Yarn keeps in an archive, which only a Node with Yarn's hooks can load."""

    package: str  # for `packageFolder` in channel.cjs
    node_flags: tuple[str, ...]
    install: str  # differs from one install to the next


def find_plug_and_play(project: Project, folder: str, package: str) -> PlugAndPlay | None:
    owner = next((up for up in project.upward(folder) if package in dependencies(project, up)), None)
    for parent in () if owner is None else project.upward(owner):
        hooks, loader = (project.root / parent / name for name in (".pnp.cjs", ".pnp.loader.mjs"))
        if project.exists(hooks):
            for_modules = ("--no-warnings", "--experimental-loader", loader.as_uri()) * project.exists(loader)
            where = f"pnp:{project.root / str(owner) / package}"
            return PlugAndPlay(where, ("--require", str(hooks), *for_modules), digest(str(hooks)) or "")
    return None


def install_hint(project: Project, folder: str, package: str) -> str:
    """The command that installs the package, to be typed at the top of the project."""
    manager, top = _package_manager(project, folder)
    if depends_on(project, folder, package):
        command, where = f"{manager} install", top
    else:
        command, where = f"{_ADD[manager]} {package}", _nearest_package(project, folder)
        if manager == "pnpm" and project.has(posixpath.join(where, "pnpm-workspace.yaml")):
            command += " -w"
    return f"cd {shlex.quote(where)} && {command}" if where else command


def not_installed(project: Project, folder: str, package: str) -> str:
    """For `Spec.problem`."""
    return f"not installed; run `{install_hint(project, folder, package)}`"


def environment_globs(folder: str) -> tuple[str, ...]:
    """The manifests and lock files in `folder` and above it."""
    parts = folder.split("/") if folder else []
    parents = ("/".join(parts[:depth]) for depth in range(len(parts) + 1))
    return tuple(
        glob for parent in parents for glob in globs.under(parent, "package.json", *_MANAGER_OF_LOCK_FILE)
    )


def installed_paths(project: Project, folder: str) -> tuple[str, ...]:
    """Paths that change with each install that a script in `folder` would see."""
    present = (modules for modules in _module_folders(project, folder) if project.exists(modules))
    return tuple(f"{modules}/{record}" for modules in present for record in _INSTALL_RECORDS)


def _module_folders(project: Project, folder: str) -> Iterator[str]:
    start = project.root / folder
    return (str(parent / "node_modules") for parent in (start, *start.parents))


def _nearest_package(project: Project, folder: str) -> str:
    return next((up for up in project.upward(folder) if project.has(posixpath.join(up, "package.json"))), "")


def _package_manager(project: Project, folder: str) -> tuple[str, str]:
    """Its name, and the folder where it installs."""
    for parent in project.upward(folder):
        declared = manifest(project, parent)
        named = str(declared.get("packageManager", "")).partition("@")[0]
        if named in _ADD:
            return named, parent
        for lock_file, manager in _MANAGER_OF_LOCK_FILE.items():
            if project.has(posixpath.join(parent, lock_file)):
                return manager, parent
        if "workspaces" in declared:
            return "npm", parent
    return "npm", _nearest_package(project, folder)
