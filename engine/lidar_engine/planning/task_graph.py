"""Which checks turbo or nx would run only after building the packages below theirs."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Spec
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node
from lidar_engine.planning.scripts.launchers import by_name
from lidar_engine.planning.scripts.steps import Splitter, Step
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.tools import registry
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.after_builds import AfterBuilds, AfterBuildsOptions
from lidar_engine.tools.typescript.findings import TscOptions
from lidar_engine.tools.typescript.incremental import IncrementalTsc
from lidar_engine.tools.typescript.package_builds import PackageBuild, describe_build

_TURBO = ("turbo.json", "turbo.jsonc")
_TASKS_OF_KIND = {"types": r".*(type|tsc).*|check", "lint": r".*lint.*|check"}
_BUILDS = re.compile(r"build|compile|bundle")


def after_builds(project: Project, specs: Sequence[Spec]) -> list[Spec]:
    needed = [_builds_before(project, spec) for spec in specs]
    every = {build for builds in needed for build in builds}
    shown = sorted({(b.name, up, b.is_whole) for b in every for up in b.compiled_folders})
    compiled = {build.folder: build for builds in needed for build in builds if build.compilations}
    return [
        _after(project, spec, builds, tuple(shown), compiled) if builds else spec
        for spec, builds in zip(specs, needed, strict=True)
    ]


def _after(
    project: Project,
    spec: Spec,
    builds: list[PackageBuild],
    shown: tuple[tuple[str, str, bool], ...],
    compiled: Mapping[str, PackageBuild],
) -> Spec:
    assert spec.open is not None
    options = spec.options
    if spec.open is IncrementalTsc and isinstance(options, TscOptions):
        # It reads the disk itself, and has its own way with references.
        first = tuple(build.only_config for build in builds if build.only_config)
        options, shown = replace(options, built_first=first), ()
    own = compiled.get(project.nearest(spec.folder, "package.json") or "") if shown else None
    inputs = sum((build.inputs for build in (*builds, own) if build), spec.inputs)
    wrapped = AfterBuildsOptions(spec.open, options, tuple(builds), shown, _referenced(project, spec), own)
    return replace(spec, open=AfterBuilds, options=wrapped, inputs=inputs)


def _builds_before(project: Project, spec: Spec) -> list[PackageBuild]:
    """Each comes after those that it needs."""
    tool = registry.BY_PROGRAM.get(spec.tool)
    reads_imports = tool.ecosystem is node.NODE and spec.kind == "types" if tool else spec.is_step
    top = project.nearest(spec.folder, *_TURBO, "nx.json")
    package = project.nearest(spec.folder, "package.json")
    if spec.problem or top is None or package is None or not (reads_imports or spec.tool == "eslint"):
        return []
    tasks = _tasks(project, package)
    own = [name for name in tasks if re.fullmatch(_TASKS_OF_KIND[spec.kind], name)]
    # With no task for types, it is the build that checks them.
    first = reachable(own or ["build"] * (spec.kind == "types"), lambda name: tasks.get(name, ()))
    scripts = tuple(name[1:] for name in first if name.startswith("^") and _BUILDS.search(name))
    below = (_build(project, folder, scripts) for folder in node.with_dependencies(project, package)[1:])
    builds = sorted(filter(None, below), key=lambda build: (len(build.needs), build.folder))
    made = set(_referenced(project, spec)) if builds else set()
    return [] if all(made.issuperset(build.outputs) for build in builds) else builds


def _referenced(project: Project, spec: Spec) -> tuple[str, ...]:
    """The folders of output of tsc's project references."""
    named = spec.options.configs if isinstance(spec.options, TscOptions) else ()
    paths = (project.absolute(spec.folder, path) for path in named if path)
    involved = configs.with_references(paths, lambda path: configs.load(path, project.read))
    return tuple(filter(None, (c.options.get(key) for c in involved for key in ("outDir", "declarationDir"))))


@once_per_plan
def _build(project: Project, folder: str, names: tuple[str, ...]) -> PackageBuild | None:
    scripts = [name for name in names if name in node.scripts(project, folder)]
    splitter = Splitter(project, Workspaces(project))
    steps = [step for name in scripts for step in splitter.script(Step(folder), name)]
    commands = [by_name(step.words) if step.words and step.folder == folder else ["?"] for step in steps]
    if scripts:
        return describe_build(project, folder, node.script_command(project, folder, scripts[0]), commands)
    # nx has targets that no script describes.
    if names and project.nearest(folder, "nx.json") is not None:
        name = _json(project, folder, "project.json").get("name") or node.manifest(project, folder).get(
            "name"
        )
        return describe_build(project, folder, f"npx nx run {name}:{names[0]}", [])
    return None


@once_per_plan
def _tasks(project: Project, package: str) -> dict[str, list[str]]:
    """Each task -> those that it depends on, with `^` before the tasks of other packages."""
    manifest, found = node.manifest(project, package), dict[str, list[str]]()
    layers = []
    for folder in reversed(upward(package)):
        turbo = _json(project, folder, *_TURBO)
        layers += [
            turbo.get("tasks") or turbo.get("pipeline"),
            _json(project, folder, "nx.json").get("targetDefaults"),
        ]
    layers += [
        table(manifest.get("nx")).get("targets"),
        _json(project, package, "project.json").get("targets"),
    ]
    for layer in layers:
        for key, task in sorted(table(layer).items(), key=lambda item: "#" in item[0]):
            owner, _, name = key.rpartition("#")
            if owner in ("", manifest.get("name")):
                needs = table(task).get("dependsOn")
                earlier = found.get(name, [])
                found[name] = list(_names(needs, earlier)) if isinstance(needs, list) else earlier
    return found


def _names(needs: list[object], inherited: list[str]) -> Iterator[str]:
    for each in needs:
        if each in ("$TURBO_EXTENDS$", "..."):
            yield from inherited
        elif isinstance(each, str):
            yield re.sub(r".*#", "^", each)
        elif target := table(each).get("target"):
            is_own = not table(each).get("dependencies") and table(each).get("projects", "self") == "self"
            yield str(target) if is_own else f"^{target}"


@once_per_plan
def _json(project: Project, folder: str, *names: str) -> dict[str, object]:
    paths = (posixpath.join(folder, name) for name in names)
    return read_table(next((project.read(path) for path in paths if project.has(path)), None))
