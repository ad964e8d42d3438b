"""The workspace packages that others use through their build output, such as `dist/`."""

import os
from collections.abc import Iterator, Sequence

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Spec
from lidar_engine.ecosystems import node
from lidar_engine.git.ignored import ignored_among
from lidar_engine.planning.scripts.steps import Step
from lidar_engine.source.tree import USUALLY_BUILT
from lidar_engine.tools import registry
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.findings import TscOptions

_TASK_GRAPHS = ("turbo.json", "turbo.jsonc", "nx.json")


def built_for(project: Project, spec: Spec) -> list[str]:
    """Returns the packages whose output this checker would read from the disk, however old that is."""
    tool = registry.BY_PROGRAM.get(spec.tool)
    package = project.nearest(spec.folder, "package.json")
    if tool is None or tool.ecosystem is not node.NODE or package is None:
        return []
    if spec.kind != "types" and not _lints_with_types(project, spec, package):
        return []
    dependencies = node.with_dependencies(project, package)[1:]
    used = [folder for folder in dependencies if _outputs(project).get(folder)]
    if not used:
        return []
    compiled = _referenced_outputs(project, spec)
    return [folder for folder in used if not compiled.issuperset(_outputs(project)[folder])]


def is_output_in_use(project: Project, package: str) -> bool:
    """Whether there is a sign that a package's users read its output. Else they may read its sources."""
    if project.nearest(package, *_TASK_GRAPHS) is not None:
        return True
    return any(map(project.exists, _outputs(project)[package]))


def outputs_of(project: Project, steps: Sequence[Step]) -> tuple[str, ...]:
    """Returns the folders of output that a command with these steps fills, as the project names them."""
    packages = set()
    for step in steps:
        if step.via[-1:] == ("build",):
            packages.add(step.package)
        if step.fanned_from is not None and _builds_dependencies_first(project, step.folder):
            packages.update(node.with_dependencies(project, step.package)[1:])
    folders = []
    for package in packages - {""}:
        folders += _outputs(project).get(package, [])
    return tuple(sorted(filter(None, map(project.locate, folders))))


def _builds_dependencies_first(project: Project, folder: str) -> bool:
    home = project.nearest(folder, *_TASK_GRAPHS)
    if home is None:
        return False
    return any("^build" in (project.read(f"{home or '.'}/{name}") or "") for name in _TASK_GRAPHS)


def in_build_order(project: Project, packages: set[str]) -> list[str]:
    return sorted(packages, key=lambda folder: (len(node.with_dependencies(project, folder)), folder))


def _lints_with_types(project: Project, spec: Spec, package: str) -> bool:
    return spec.tool == "eslint" and project.nearest(package, "tsconfig.json") is not None


@once_per_plan
def _outputs(project: Project) -> dict[str, list[str]]:
    """Maps each package with a `build` script to the git-ignored folders into which its manifest leads."""
    by_package = {}
    for folder in node.NODE.packages(project):
        if "build" in node.scripts(project, folder):
            by_package[folder] = _entry_folders(project, folder)
    every = set[str]().union(*by_package.values())
    ignored = set(ignored_among(str(project.root), every))
    for top in every:
        # Git can't match a rule such as `dist/` with a folder that is not there.
        if os.path.basename(top[:-1]) in USUALLY_BUILT and not project.exists(top):
            ignored.add(top)
    return {folder: sorted(map(project.absolute, own & ignored)) for folder, own in by_package.items()}


def _entry_folders(project: Project, package: str) -> set[str]:
    """Returns the folders directly in a package that hold its entry points. Each ends in a slash."""
    manifest = node.manifest(project, package)
    folders = set()
    for key in ("exports", "types", "typings", "main", "module"):
        for path in _paths_in(manifest.get(key)):
            name, slash, _ = path.partition("/")
            if slash and "*" not in name and name != "..":
                folders.add(os.path.join(package, name, ""))
    return folders


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield os.path.normpath(value)
    elif isinstance(value, dict):
        yield from _paths_in(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from _paths_in(inner)


def _referenced_outputs(project: Project, spec: Spec) -> set[str]:
    """Returns the output folders of project references, which the warm tsc compiles by itself."""
    if not isinstance(spec.options, TscOptions):
        return set()
    paths = [project.absolute(spec.folder, path) for path in spec.options.configs if path]
    outputs = set()
    for config in configs.with_references(paths, lambda path: configs.load(path, project.read)):
        outputs.add(str(config.options.get("outDir")))
        outputs.add(str(config.options.get("declarationDir")))
    return outputs
