"""What a client's tool call did to the disk, as far as its name and arguments show."""

from __future__ import annotations

import os
import re

from lidar_watcher.agents.hooks import SERVER_NAME

SHELL_TOOLS = {
    "claude": ("Bash", "PowerShell"),
    "opencode": ("bash",),
    "codex": ("Bash",),
    "gemini": ("run_shell_command",),
}
# Built-in tools and those of other MCP servers alike. A tool that only reads must not claim a file.
_WRITING_VERBS = ("write", "edit", "patch", "replace", "create", "insert", "move", "rename", "delete")
_PATH_KEYS = {"filepath", "notebookpath", "relativepath", "path", "file", "source", "destination"}
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"


def is_ours(tool: str) -> bool:
    """Each client spells an MCP tool's name in its own way, but all put the server's name first."""
    return SERVER_NAME in tool.replace("_", "-")


def written_files(tool: str, arguments: object, cwd: str) -> list[str]:
    """Real, absolute paths. What a call writes without naming it is nobody's for sure."""
    action = tool.rpartition("__")[2].lower()
    if not any(verb in action for verb in _WRITING_VERBS):
        return []
    fields = arguments if isinstance(arguments, dict) else {"patch": arguments}
    names: list[str] = []
    for key, value in fields.items():
        if not isinstance(value, str):
            continue
        if key.replace("_", "").lower() in _PATH_KEYS:
            names.append(value)
        elif action == "apply_patch":
            names += re.findall(_PATCH_HEADER, value)
    paths = (os.path.join(cwd, os.path.expanduser(name)) for name in names if name and "\0" not in name)
    return [os.path.realpath(path) for path in paths]
