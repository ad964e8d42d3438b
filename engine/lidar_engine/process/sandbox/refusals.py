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
    r"\bEAI_AGAIN\b|\bENOTFOUND\b|failure in name resolution|could not resolve|UnknownHostException"
    r"|couldn't connect to server|failed to connect|cannot connect to|dns error",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""['"`‘]([^'"`’\n]{1,1000})['"`’]""")
_BARE_PATH = re.compile(r"""[^\s'"`‘’:,()]{1,1000}""")
_CONNECTION = re.compile(r"connect|listen|socket|\bdial\b", re.IGNORECASE)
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
        if _DENIED.search(line):
            paths = _paths_in(line, cwd)
            for path in paths:
                if _is_refused(path, rules):
                    return Refusal(line, path)
            if not paths or _CONNECTION.search(line):
                unproved = unproved or Refusal(line)
        elif not rules.has_network and _OFFLINE.search(line):
            unproved = unproved or Refusal(line)
    return unproved


def _paths_in(line: str, cwd: str) -> list[str]:
    """The real paths that a line may be about, the last first: a line begins with who speaks."""
    words = _QUOTED.findall(line)
    if not words:
        bare = _BARE_PATH.findall(_DENIED.sub("", line))
        words = [word for word in bare if "/" in word or "." in word.strip(".")][-1:]
    return [os.path.realpath(os.path.join(cwd, word)) for word in reversed(words) if "\0" not in word]


def _is_refused(path: str, rules: Rules) -> bool:
    if not rules.allows_reading(path):
        return True
    nearest = next(filter(os.path.exists, upward(path)))
    return os.access(nearest, os.W_OK) and not rules.allows_writing(path)
