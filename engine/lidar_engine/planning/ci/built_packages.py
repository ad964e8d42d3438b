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
    """The packages whose output this checker would read from the disk, however old that is."""
    tool = registry.BY_PROGRAM.get(spec.tool)
    package = project.nearest(spec.folder, "package.json")
    if tool is None or tool.ecosystem is not node.NODE or package is None:
        return []
    if spec.kind != "types" and not _lints_with_types(project, spec, package):
        return []
    used = [
        folder for folder in node.with_dependencies(project, package)[1:] if _outputs(project).get(folder)
    ]
    compiled = _referenced_outputs(project, spec) if used else set()
    return [folder for folder in used if not compiled.issuperset(_outputs(project)[folder])]


def is_output_in_use(project: Project, package: str) -> bool:
    """Without a sign of that, its users may well be set up to read its sources."""
    return project.nearest(package, *_TASK_GRAPHS) is not None or any(
        map(project.exists, _outputs(project)[package])
    )


def outputs_of(project: Project, steps: Sequence[Step]) -> tuple[str, ...]:
    """The folders of output that a command with these steps fills, as the project names them."""
    packages = {step.package for step in steps if step.via[-1:] == ("build",)}
    for step in steps:
        graph = project.nearest(step.folder, *_TASK_GRAPHS) if step.fanned_from is not None else None
        if graph is not None and any(
            "^build" in (project.read(f"{graph or '.'}/{n}") or "") for n in _TASK_GRAPHS
        ):
            packages.update(node.with_dependencies(project, step.package)[1:])
    folders = (folder for package in packages if package for folder in _outputs(project).get(package, ()))
    return tuple(sorted(filter(None, map(project.locate, folders))))


def in_build_order(project: Project, packages: set[str]) -> list[str]:
    return sorted(packages, key=lambda folder: (len(node.with_dependencies(project, folder)), folder))


def _lints_with_types(project: Project, spec: Spec, package: str) -> bool:
    return spec.tool == "eslint" and project.nearest(package, "tsconfig.json") is not None


@once_per_plan
def _outputs(project: Project) -> dict[str, list[str]]:
    """Each package with a `build` script -> the git-ignored folders into which its package.json leads."""
    tops: dict[str, set[str]] = {}
    for folder in node.NODE.packages(project):
        if "build" in node.scripts(project, folder):
            manifest = node.manifest(project, folder)
            entries = _paths_in(
                [manifest.get(key) for key in ("exports", "types", "typings", "main", "module")]
            )
            names = {path.split("/")[0] for path in entries if "/" in path}
            tops[folder] = {
                os.path.join(folder, name, "") for name in names if "*" not in name and name != ".."
            }
    every = {top for own in tops.values() for top in own}
    # Git can't match a rule such as `dist/` with a folder that is not there.
    unbuilt = {
        top for top in every if os.path.basename(top[:-1]) in USUALLY_BUILT and not project.exists(top)
    }
    ignored = ignored_among(str(project.root), every) | unbuilt
    return {folder: sorted(map(project.absolute, own & ignored)) for folder, own in tops.items()}


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield os.path.normpath(value)
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(inner)


def _referenced_outputs(project: Project, spec: Spec) -> set[str]:
    """The warm tsc compiles its project references by itself."""
    named = spec.options.configs if isinstance(spec.options, TscOptions) else ()
    paths = (project.absolute(spec.folder, path) for path in named if path)
    involved = configs.with_references(paths, lambda path: configs.load(path, project.read))
    return {str(each.options.get(key)) for each in involved for key in ("outDir", "declarationDir")}
