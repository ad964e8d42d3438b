"""The spec of a Python tool in one package: its program, its inputs, and whose errors are whose."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from lidar_engine.checking.checker import Checker, Setup
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import is_within
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.ecosystems.python import environments
from lidar_engine.ecosystems.python.packages import MANIFESTS, Conventions, Package, strings_at

SOURCES = ("**/*.py", "**/*.pyi", "**/py.typed")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "requirements*.txt", ".python-version")
_IGNORE_FILES = (".gitignore", ".ignore")
_PATH_DEPENDENCIES = (
    "tool.uv.sources.*.path",
    "tool.poetry.dependencies.*.path",
    "tool.poetry.group.*.dependencies.*.path",
)


def make_spec(
    project: Project,
    tool: Conventions,
    package: Package,
    words: Sequence[str],
    opener: Callable[[Setup], Checker],
    *,
    kind: Literal["types", "lint"] = "types",
    paths: Iterable[str] = (),
    sources: Iterable[str] = (),
    configs: Iterable[str] = (),
    options: Iterable[tuple[str, str]] = (),
) -> Spec:
    """`words` follow the program. `paths` are more folders that it reads, as seen from where it runs.

    `sources` are more globs in the package, and `configs` more settings files, relative to the project.
    """
    folder = package.folder
    program = environments.find_program(project, folder, tool.name)
    environment = _environment(project, tool, package)
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(program))) if program else ""
    sites = environments.site_folders(environment or prefix) if kind == "types" and program else []
    roots = _import_roots(project, tool, package, paths)
    if kind == "types":
        roots += sorted(_path_dependencies(project, folder))
    inside = [path for root in roots if (path := _in_project(project, root)) is not None]
    beyond = [path for path in inside if not is_within(path, folder)]
    related = [
        other
        for other in package.others
        if is_within(other, folder) or any(is_within(other, p) or is_within(p, other) for p in beyond)
    ]
    settings = [package.config, *configs] if package.config else list(configs)
    names = (*tool.config_files, *MANIFESTS[::2], *_LOCKS, *_IGNORE_FILES)
    inputs = Inputs(
        sources=(
            *globs.under(folder, *SOURCES, *sources),
            *(pattern for path in beyond for pattern in (globs.escape(path), *globs.under(path, *SOURCES))),
        ),
        environment=(
            *(pattern for parent in project.upward(folder) for pattern in globs.under(parent, *names)),
            *globs.under(folder, *(f"**/{name}" for name in _IGNORE_FILES)),
            *(globs.escape(path) for path in settings if project.has(path)),
        ),
        ignore=tuple(
            pattern
            for other in package.nested
            if not any(is_within(path, other) or is_within(other, path) for path in inside if path != folder)
            for pattern in globs.under(other, "**")
        ),
        installed=(
            *filter(None, [program]),
            *sites,
            *(os.path.normpath(project.root / path) for path in settings if not project.has(path)),
        ),
    )
    install = "" if program else environments.install_command(project, folder, tool.name)
    return Spec(
        name=checker_name(tool.name, folder),
        tool=tool.name,
        folder=package.home,
        kind=kind,
        label=shlex.join([tool.name, *words]),
        inputs=inputs,
        open=opener,
        argv=(program or tool.name, *words),
        options=(
            ("package", folder),
            ("config", package.config),
            ("environment", environment),
            ("others", json.dumps(related)),
            ("roots", json.dumps(roots)),
            *options,
        ),
        problem=f"{tool.name} is not installed; run `{install}`" if install else "",
        reason=f"{package.config} configures it" if package.config else "a command names it",
        version_argv=(program, "--version") if program else (),
    )


def _environment(project: Project, tool: Conventions, package: Package) -> str:
    named = strings_at(package.settings, *tool.environment_keys)
    if not named or len(named) < len(tool.environment_keys):
        return next(environments.environments(project, package.folder), "")
    path = os.path.normpath(os.path.join(project.root, package.home, *map(os.path.expanduser, named)))
    prefix = re.sub(r"/bin/python[^/]*$", "", path)
    return prefix if project.exists(f"{prefix}/bin/python") else ""


def _import_roots(project: Project, tool: Conventions, package: Package, paths: Iterable[str]) -> list[str]:
    """Absolute paths beyond the package's folder that the tool checks or imports from."""
    home = project.root / package.home
    config_folder = str(project.root / posixpath.dirname(package.config))
    named = strings_at(package.settings, *tool.path_keys, *tool.target_keys)
    if tool.name == "mypy":
        named = [part for text in named for part in re.split("[,:]", text)]
    roots = []
    for text in (*named, *paths):
        text = re.sub(r"\$\{?MYPY_CONFIG_FILE_DIR\}?", lambda _: config_folder, text.strip())
        before_glob = re.sub(r"[^/]*[*?].*", "", text)
        roots.append(os.path.join(home, os.path.expanduser(before_glob)))
    return sorted({os.path.normpath(root) for root in roots} - {str(project.root / package.folder)})


def _path_dependencies(project: Project, folder: str) -> Iterator[str]:
    manifest = project.read_toml(posixpath.join(folder, "pyproject.toml"))
    for path in strings_at(manifest, *_PATH_DEPENDENCIES):
        yield os.path.normpath(os.path.join(project.root, folder, path))


def _in_project(project: Project, path: str) -> str | None:
    for form in (path, os.path.realpath(path)):
        if f"{form}/".startswith(f"{project.root}/"):
            return form[len(str(project.root)) + 1 :]
    return None
