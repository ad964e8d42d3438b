"""Signs, in a failed command's output, that it can't work here: it lacks a program, a download or a service.

Such a check is named as not run and fails nothing, so each sign must be one that a finding would not give.
"""

import os
import re
from dataclasses import dataclass

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line
from lidar_engine.process import sandbox

# A script of the project's own that has gone is a failure, so a path counts only in a folder of programs.
_PROGRAM = r"(?:\S{0,300}bin/)?(?P<program>[\w.@+-]++)"
_MISSING_PROGRAM = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf": (?:line )?\d+: (?:exec: )?{_PROGRAM}: (?:(?:command )?not found)$",
        r": line \d+: \S{0,300}bin/(?P<program>[\w.+-]++): No such file or directory$",
        rf"\b(?:ba|z)?sh: {_PROGRAM}: command not found$",
        rf"\b(?:g?make(?:\[\d+\])?|env|xargs): ['‘]?{_PROGRAM}['’]?: (?:No such file|Command not found)",
        r"python[\d.]*+: No module named '?(?P<program>[\w.]++)",
        r"(?:Failed to spawn: `|no such (?:sub)?command: `|Command not found: )(?P<program>[\w.+-]++)",
        r"""(?:Command|exec:) "(?P<program>[\w.+-]++)"(?: not found|: executable file not found)""",
        r"Executable `?(?P<program>[\w.+-]++)`? not found",
        r"error: (?:toolchain )?'(?P<program>[\w.-]++)' is not installed",
        r"the `(?P<program>[\w.-]++)` target may not be installed",
    )
)
_MISSING_DOWNLOAD_OR_SERVICE = re.compile(
    r"npx canceled due to missing packages|could not determine executable to run|ENOTCACHED"
    r"|[Nn]etwork (?:connectivity is|was) disabled|Network access disabled|No matching distribution found"
    r"|--offline was specified|you're using offline mode|disabled by GOPROXY=off|toolchain not available"
    r"|requires go >= |Could not transfer artifact|Could not find artifact|Docker daemon|docker\.sock"
    r"|only accepted on the nightly|may not be used on the stable release channel"
)
# make names each line that failed below its output, and pre-commit names each hook above it.
_IGNORED_FAILURE = re.compile(r"\] Error \d+ \(ignored\)$", re.MULTILINE)
_HOOK_HEADING = re.compile(r"^- hook id: ", re.MULTILINE)
# This is a sign only after a build that could not work.
MISSING_FILE = re.compile(r"no such file|cannot find|not found|does not exist|ENOENT", re.IGNORECASE)
_SEARCHED = 256 * 1024


@dataclass(frozen=True, slots=True)
class Obstacle:
    why: str
    # False if the command also has a part that ran and failed.
    explains_all: bool = True


def find_obstacle(output: str, cwd: str | os.PathLike[str]) -> Obstacle | None:
    """Returns why a command can't work here, if it can't. Call it while the sandbox's rules are in force."""
    output = output[-_SEARCHED:]
    if not (why := _what_is_lacking(output, cwd)):
        return None
    failed_parts = [*_HOOK_HEADING.split(output)[1:], *_IGNORED_FAILURE.split(output)[:-1]]
    return Obstacle(why, all(_what_is_lacking(part, cwd) for part in failed_parts))


def _what_is_lacking(output: str, cwd: str | os.PathLike[str]) -> str:
    for pattern in _MISSING_PROGRAM:
        if missing := pattern.search(output):
            return f"`{missing['program']}` is not installed"
    if lacking := _MISSING_DOWNLOAD_OR_SERVICE.search(output):
        line = output[output.rfind("\n", 0, lacking.start()) + 1 :].partition("\n")[0]
        return f"it needs a download or a service ({_quoted(line)})"
    if refusal := sandbox.refusal_in(output, cwd):
        return f"it needs what the sandbox does not allow ({_quoted(refusal.line)})"
    return ""


def _quoted(line: str) -> str:
    return one_line(mask(line[:2000]), 140)
