"""Learns how each command of a pipeline ended. A shell tells only of the last, and dash has no pipefail."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.core import shell
from lidar_engine.core.shell import pieces_of
from lidar_engine.core.text import read_source

_SHELLS = ("sh", "dash", "bash", "zsh", "ksh", "ash")
_SEARCH = re.compile(r"(?:\w+=\S* )*(?:\S*/)?(?:(xargs)(?: \S+)*? |git )?(?:[ef]?grep|rg)(?: |$)")
_QUIET = re.compile(r"-(?=.*q)[a-zA-Z]++|--quiet|--silent")
_TAKES_A_LINE = re.compile(r"-(?=.*c)[a-z]++")
_NO_MATCH = 1
_NO_MATCH_IN_XARGS = 123
BROKEN_PIPE = 141


@dataclass(frozen=True, slots=True)
class Ending:
    """A command that ended with a status other than 0."""

    command: str
    status: int
    # What it wrote into its pipe; None for the line's last command.
    piped: bytes | None

    def is_harmless(self, stderr: bytes) -> bool:
        """Whether the command is a search that found nothing, or gave input that was not needed."""
        words = pieces_of([self.command])
        if search := _SEARCH.match(" ".join(words)):
            if any(map(_QUIET.fullmatch, words)):  # there the status is the verdict
                return False
            if search[1]:
                return self.status == _NO_MATCH_IN_XARGS and b"grep: " not in stderr and b"rg: " not in stderr
            return self.status == _NO_MATCH
        return self.status == BROKEN_PIPE and words[:1] in (["yes"], ["echo"], ["printf"])


def line_index(argv: Sequence[str]) -> int | None:
    """Returns the index of the argument that is a shell line, if there is one."""
    is_after_shell = False
    for index, word in enumerate(argv[:-1]):
        if is_after_shell and _TAKES_A_LINE.fullmatch(word):
            return index + 1
        if os.path.basename(word) in _SHELLS:
            is_after_shell = True
    return None


class Pipes:
    """Has each command of a line's pipelines leave its status, and a copy of its output, in `folder`."""

    def __init__(self, argv: Sequence[str], folder: Path) -> None:
        self._folder, self.argv = folder, list(argv)
        index = line_index(argv)
        self._line = "" if index is None else argv[index]
        try:
            self._stages = shell.pipe_stages(self._line)
        except shell.TooComplex:
            self._stages = []
            if index is not None and re.search(r"(?<!\|)\|(?!\|)", self._line):
                self.argv[index] = f"(set -o pipefail) 2>/dev/null && set -o pipefail; {self._line}"
        if index is not None and self._stages:
            self.argv[index] = self._traced()

    def clear(self) -> None:
        if self._stages:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()

    def endings(self, status: int) -> list[Ending]:
        """Returns the commands that did not end with 0. `status` is that of the shell itself."""
        endings = []
        has_last_stage_ended = False
        for number, stage in enumerate(self._stages):
            statuses = (read_source(self._folder / f"{number}.status") or "").split()
            if statuses and not stage.pipe_end:
                has_last_stage_ended = True
            copy = self._folder / f"{number}.out"
            for each in sorted(set(map(int, statuses)) - {0}):
                piped = copy.read_bytes() if copy.exists() else None
                endings.append(Ending(self._line[stage.start : stage.end], each, piped))
        is_explained = has_last_stage_ended and any(each.status == status for each in endings)
        if status and not is_explained:
            endings.append(Ending("", status, None))
        return endings

    def _traced(self) -> str:
        """Returns the line with each stage wrapped, so that it records its status and its output."""
        insertions: list[tuple[int, str]] = []
        for number, stage in enumerate(self._stages):
            status = shlex.quote(f"{self._folder}/{number}.status")
            copy = shlex.quote(f"{self._folder}/{number}.out")
            # A trap, since `exit` or `set -e` would skip a command that follows.
            trap = shlex.quote(f"echo $? >>{status}")
            insertions.append((stage.start, f" ( trap {trap} EXIT; "))
            insertions.append((stage.end, " )"))
            if stage.pipe_end:
                insertions.append((stage.pipe_end, f" command -p tee -a {copy} |"))
        insertions.sort(key=lambda each: each[0])
        line = self._line
        for position, text in reversed(insertions):
            line = line[:position] + text + line[position:]
        return line
