"""Where Maven and Gradle both describe one build, only one runs: each would report every error."""

import posixpath

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import jvm

_MANIFESTS = {"maven": ("pom.xml",), "gradle": ("{build,settings}.gradle{,.kts}",)}
_PROGRAMS = {"maven": ("mvn", "mvnw"), "gradle": ("gradle", "gradlew")}


def why_chosen(project: Project, folder: str, tool: str) -> str:
    """The end of a spec's reason."""
    other = left_out(project, folder)
    return (
        f"; {other.title()} describes the same build, so it does not run" if other not in ("", tool) else ""
    )


@once_per_plan
def left_out(project: Project, folder: str) -> str:
    """The tool that has nothing to add to the other's build in this folder, if there is one."""
    folders = {tool: _modules(project, folder, tool) for tool in _MANIFESTS}
    if not all(folder in each for each in folders.values()):
        return ""
    pom = project.read(posixpath.join(folder, "pom.xml")) or ""
    if folders["maven"] == {folder} and "<packaging>pom<" in pom:  # it only publishes, or lists dependencies
        folders["maven"] = set()
    # Maven first: Gradle ties a build to a version of itself, and that to a JDK.
    for chosen, other in (("maven", "gradle"), ("gradle", "maven")):
        can_run = _is_there(project, folder, chosen) and False not in _enabled(project, chosen)
        if can_run and folders[other] <= folders[chosen] and True not in _enabled(project, other):
            return other
    return ""


def _modules(project: Project, folder: str, tool: str) -> set[str]:
    found = set(map(posixpath.dirname, project.find_below(folder, *_MANIFESTS[tool])))
    return {each for each in found if "buildSrc" not in each.split("/") and not jvm.is_sample(each, found)}


def _is_there(project: Project, folder: str, tool: str) -> bool:
    installed, wrapper = _PROGRAMS[tool]
    wrappers = (posixpath.join(up, wrapper) for up in upward(folder))
    return bool(jvm.find_installed(project, folder, installed).argv) or any(map(project.exists, wrappers))


def _enabled(project: Project, tool: str) -> list[bool]:
    """What the config's tables for the tool say."""
    tables = project.config.checkers.items()
    return [table.enabled for name, table in tables if name.partition(":")[0] in (tool, *_PROGRAMS[tool])]
