"""The command that opens the user's editor at an error."""

import os
import shlex
from collections.abc import Mapping

from lidar_engine.core.errors import UserError
from lidar_watcher.protocol.answers import ErrorDetail

# Any other editor takes vi's `+LINE FILE`.
_ARGUMENTS = {
    **dict.fromkeys(
        ("code", "code-insiders", "codium", "cursor", "windsurf"), ("--goto", "{path}:{line}:{column}")
    ),
    **dict.fromkeys(("subl", "zed", "zeditor", "hx", "helix"), ("{path}:{line}:{column}",)),
    **dict.fromkeys(
        ("idea", "pycharm", "webstorm", "goland", "clion", "kate", "mate"), ("--line", "{line}", "{path}")
    ),
}


def editor_command(root: str, error: ErrorDetail, environ: Mapping[str, str]) -> list[str]:
    # A whole path can't be taken for an option, or for a `+command`.
    path = os.path.normpath(os.path.join(root, error["file"]))
    if not os.path.isfile(path):
        raise UserError(f"There is no file to open at {error['file'] or 'this error'}.")
    try:
        words = shlex.split(environ.get("EDITOR") or environ.get("VISUAL") or "")
    except ValueError as cause:
        raise UserError(f"Could not read $EDITOR: {cause}.") from None
    if not words:
        raise UserError("Set $EDITOR to open an error in your editor.")
    arguments = _ARGUMENTS.get(os.path.basename(words[0]), ("+{line}", "{path}"))
    line, column = max(1, error["line"]), max(1, error["column"])
    return [*words, *(argument.format(path=path, line=line, column=column) for argument in arguments)]
