"""A command that no record describes: one from the config, or a script's step."""

import os
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass

from lidar_engine.checking.checker import Job
from lidar_engine.checking.command import Command, CommandChecker, CommandOptions
from lidar_engine.checking.formats.gnu import read_gnu
from lidar_engine.checking.formats.pattern import read_pattern
from lidar_engine.checking.formats.sarif import read_sarif
from lidar_engine.checking.formats.usual import read_usual
from lidar_engine.checking.output import Output, Unreadable, plain
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import is_within

# What Python, Node, the JVM, Rust, Go and the shell print as they die, with a status that findings have too.
_CRASH = re.compile(
    r"^(?:Traceback \(most recent call last\):|Node\.js v\d+\.\S+$|Exception in thread \""
    r"|thread '[^'\n]*+'(?: \(\d+\))? panicked at |goroutine \d+ \[running\]:"
    r"|\S*sh: (?:line )?\d+: \S+: (?:command )?not found$)",
    re.MULTILINE,
)
# How a shell or launcher reports a program that it could not start, or that a signal ended.
_RELAYED_DEATH = frozenset(
    [126, 127] + [128 + number for number in (signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM)]
)
_FORMATS: dict[str, Callable[[Output], list[Diagnostic]]] = {
    "gnu": read_gnu,
    "sarif": read_sarif,
    "usual": read_usual,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class AnyOptions(CommandOptions):
    format: str = "usual"
    pattern: str = ""
    path: tuple[str, ...] = ()  # the project's own folders of programs

    @property
    def command(self) -> Command:
        return Command("", self._parse, ok_codes=range(256))

    def _parse(self, output: Output) -> list[Diagnostic]:
        """Any status may stand for findings, so a crash has to be told from them by other signs."""
        status = output.done.status
        # A shell line has only the status of its last command.
        if (status or output.setup.spec.argv[1:2] == ("-c",)) and _CRASH.search(plain(output.done.stderr)):
            raise Unreadable
        found = (
            read_pattern(self.pattern, output) if self.format == "pattern" else _FORMATS[self.format](output)
        )
        all_outside = not any(is_within(each.file, "") for each in found)
        # Some tools exit with the number of their findings.
        if (status and all_outside) or (status in _RELAYED_DEATH and status != len(found)):
            raise Unreadable
        return found


class AnyCommand(CommandChecker[AnyOptions]):
    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        # What the command starts in turn is found in the same order as the command was.
        active = job.environ.get("VIRTUAL_ENV")
        folders = (*self.options.path, active and f"{active}/bin", job.environ.get("PATH", os.defpath))
        return super().environment(job, PATH=os.pathsep.join(filter(None, folders)), **extra)
