"""The files that a commit hook is given, as few targets as cover just those."""

from lidar_engine.checking.by_status.options import FileFilter
from lidar_engine.checking.project import Project
from lidar_engine.checking.tool import Tool
from lidar_engine.core.paths import upward
from lidar_engine.source.languages import names_in

# Tools for these check whole packages, whichever files changed.
_BY_PACKAGE = {"go", "rust", "java"}


def targets(project: Project, tool: Tool, hook: FileFilter) -> list[str] | None:
    """Returns a hook's targets for a tool, or None where it leaves no file out. Raises re.error."""
    languages = tool.languages or tool.ecosystem.source_languages
    if not (hook.files or hook.exclude) or not languages or _BY_PACKAGE.intersection(languages):
        return None
    passed = []
    # The files that the hook leaves out, and the folders above them.
    too_wide = set()
    for path in project.find_anywhere(*names_in(languages)):
        if hook.takes_path(path):
            passed.append(path)
        else:
            too_wide.update(upward(path))
    if not too_wide:
        return None

    found = set()
    for path in passed:
        widest = next(above for above in reversed(upward(path)) if above not in too_wide)
        found.add(f"./{widest}" if widest.startswith(("-", "@")) else widest)
    return sorted(found)
