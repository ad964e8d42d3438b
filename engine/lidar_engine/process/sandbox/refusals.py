"""Finds, in what a failed tool printed, a sign that the sandbox refused it something.

The kernel tells only the tool, so this goes by the system's words for a refusal. It decides how a
failure is explained, and never makes a failed run pass.
"""

import os
import re
from dataclasses import dataclass

from lidar_engine.core.paths import upward
from lidar_engine.core.text import strip_escapes
from lidar_engine.process.sandbox.rules import Rules

_DENIED = re.compile(
    r"permission ?denied|operation not permitted|\bEACCES\b|\bEPERM\b|AccessDeniedException", re.IGNORECASE
)
_OFFLINE = re.compile(
    r"\bEAI_AGAIN\b|\bENOTFOUND\b|failure in name resolution|could not resolve (?:host|proxy)"
    r"|UnknownHostException|couldn't connect to server|failed to connect|cannot connect to|dns error",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""['"`‘]([^'"`’\n]{1,1000})['"`’]""")
_BARE_PATH = re.compile(r"""[^\s'"`‘’:,()]{1,1000}""")
_CONNECTION = re.compile(r"(?<![\w/.-])(?:connect|connecting|listen|socket|dial)(?![\w/.-])", re.IGNORECASE)
_LONGEST_LINE = 2000


@dataclass(frozen=True, slots=True)
class Refusal:
    line: str
    # The file that it may not use, though we may. Empty if the line names none, as for a socket.
    path: str = ""


def find_refusal(output: str, rules: Rules, cwd: str) -> Refusal | None:
    """A line that names a file counts only if the rules explain it. Such a line is preferred."""
    unproved = None
    for whole_line in strip_escapes(output).splitlines():
        line = whole_line[:_LONGEST_LINE].strip()
        if denial := _DENIED.search(line):
            paths = [] if _CONNECTION.search(line) else _paths_beside(denial, cwd)
            for path in paths:
                if _is_refused(path, rules):
                    return Refusal(line, path)
            if not paths:
                unproved = unproved or Refusal(line)
        elif not rules.has_network and _OFFLINE.search(line):
            unproved = unproved or Refusal(line)
    return unproved


def _paths_beside(denial: re.Match[str], cwd: str) -> list[str]:
    """The real paths that it may be about: those in quotes, or else the words before and after it."""
    line = denial.string
    before, after = _BARE_PATH.findall(line[: denial.start()]), _BARE_PATH.findall(line[denial.end() :])
    words = _QUOTED.findall(line) or [*before[-1:], *after[:1]]
    paths = [word for word in words if ("/" in word or "." in word.strip(".")) and "\0" not in word]
    return [os.path.realpath(os.path.join(cwd, path)) for path in paths]


def _is_refused(path: str, rules: Rules) -> bool:
    if not rules.allows_reading(path):
        return True
    nearest = next(filter(os.path.exists, upward(path)))
    return os.access(nearest, os.W_OK) and not rules.allows_writing(path)
