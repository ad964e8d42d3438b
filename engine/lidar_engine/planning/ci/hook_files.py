"""The files that a commit hook is given, as few targets as cover just those."""

from lidar_engine.checking.by_status.options import FileFilter
from lidar_engine.checking.project import Project
from lidar_engine.checking.tool import Tool
from lidar_engine.core.paths import upward
from lidar_engine.source.languages import names_in

# Tools for these check whole packages, whichever files changed.
_BY_PACKAGE = {"go", "rust", "java"}


def targets(project: Project, tool: Tool, hook: FileFilter) -> list[str] | None:
    """None where the hook leaves no file out. Raises re.error."""
    languages = tool.languages or tool.ecosystem.source_languages
    if not (hook.files or hook.exclude) or not languages or _BY_PACKAGE.intersection(languages):
        return None
    files = project.find_anywhere(*names_in(languages))
    passed = set(filter(hook.takes_path, files))
    mixed = {above for path in files if path not in passed for above in upward(path)}
    if not mixed:
        return None
    widest = {next(up for up in reversed(upward(path)) if up not in mixed) for path in passed}
    return sorted(f"./{path}" if path.startswith(("-", "@")) else path for path in widest)
