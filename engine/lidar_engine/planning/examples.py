"""Examples with packages of their own, which a project's contributors seldom install."""

import re

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.ecosystems import node
from lidar_engine.planning.builder import PlanBuilder
from lidar_engine.planning.not_run import NotRun
from lidar_engine.source.jsonc import table
from lidar_engine.tools import registry

_EXAMPLES = re.compile(r"(?:^|/)(?:example|demo|sample|template|starter|playground)s?(?:/|$)")


def set_aside_uninstalled(builder: PlanBuilder) -> None:
    """Names such examples' checkers as not run. They would fail, or report each import, for good."""
    project = builder.project
    for spec in list(builder.specs):
        if not _EXAMPLES.search(spec.folder):
            continue
        tool = registry.BY_PROGRAM.get(spec.tool)
        package = project.nearest(spec.folder, "package.json") or ""
        is_node = tool.ecosystem is node.NODE if tool else spec.is_ci
        if is_node and _EXAMPLES.search(package) and (missing := _first_missing(project, package)):
            builder.remove([spec])
            advice = f"{missing} is not installed; install the dependencies of {package}"
            builder.name_as_not_run(NotRun.of(spec, advice))


@once_per_plan
def _first_missing(project: Project, folder: str) -> str:
    manifest = node.manifest(project, folder)
    for name in (*table(manifest.get("dependencies")), *table(manifest.get("devDependencies"))):
        if not (node.find_module(project, folder, name) or node.find_plug_and_play(project, folder, name)):
            return name
    return ""
