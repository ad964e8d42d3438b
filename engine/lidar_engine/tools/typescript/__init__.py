"""tsc, in its JavaScript and native versions, and vue-tsc."""

import os
import posixpath
from collections.abc import Iterable, Sequence

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.ecosystems import node
from lidar_engine.tools.typescript import configs, flags
from lidar_engine.tools.typescript.compilers import PACKAGES
from lidar_engine.tools.typescript.configs import TsConfig
from lidar_engine.tools.typescript.specs import Workspace

PROGRAMS = tuple(PACKAGES)


def detect(project: Project) -> Iterable[Spec]:
    workspace = Workspace(project)
    paths = [str(project.root / path) for path in project.find("tsconfig.json") if "/." not in f"/{path}"]
    found = configs.with_references(paths, workspace.load)
    checked = [config for config in found if not _is_only_a_base(workspace, config, found)]
    for folder, own in workspace.by_folder(checked).items():
        reason = f"found {os.path.relpath(own[0].path, project.root)}"
        yield workspace.spec(_usual_program(project, folder), folder, own, ["--noEmit"], reason)


def from_command(project: Project, folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
    command = flags.parse(argv[1:])
    if command is None:
        return None
    workspace, program, reason = Workspace(project), os.path.basename(argv[0]), f"the command {argv[0]}"
    if not command.projects and flags.names_files(command.flags):
        return [workspace.spec(program, folder, [], command.flags, reason)]
    named = command.projects or ["." if command.build else _nearest_config(project, folder)]
    asked = [workspace.load(configs.config_path(os.path.join(project.root, folder, path))) for path in named]
    # Without -b, a solution-style config would check nothing, and pass.
    if command.build or asked[0].is_solution:
        asked = configs.with_references([config.path for config in asked], workspace.load)
    grouped = workspace.by_folder(asked)
    return [workspace.spec(program, home, own, command.flags, reason) for home, own in grouped.items()]


def _nearest_config(project: Project, folder: str) -> str:
    start = project.root / folder
    candidates = (str(parent / "tsconfig.json") for parent in (start, *start.parents))
    return next((path for path in candidates if project.read(path) is not None), ".")


def _usual_program(project: Project, folder: str) -> str:
    package = next(
        (up for up in project.upward(folder) if project.has(posixpath.join(up, "package.json"))), ""
    )
    uses_vue = not node.dependencies(project, package).isdisjoint({"vue", "nuxt", "vue-tsc"})
    if uses_vue and node.depends_on(project, folder, "vue-tsc"):
        return "vue-tsc"
    has_preview = node.depends_on(project, folder, PACKAGES["tsgo"])
    return "tsgo" if has_preview and not node.depends_on(project, folder, "typescript") else "tsc"


def _is_only_a_base(workspace: Workspace, config: TsConfig, found: list[TsConfig]) -> bool:
    """Shared settings would otherwise check every package again, under options that are not its own."""
    others = [other for other in found if other is not config]
    nested = tuple(f"{other.folder}/" for other in others if other.folder.startswith(f"{config.folder}/"))
    if not config.takes_everything or not (nested or any(config.path in other.chain for other in others)):
        return False
    sources = (
        f"{workspace.project.root}/{path}" for path in workspace.project.find("*.{ts,tsx,mts,cts,vue}")
    )
    own = (path for path in sources if path.startswith(f"{config.folder}/") and not path.startswith(nested))
    return all(".config." in os.path.basename(path) or path.endswith(".d.ts") for path in own)
