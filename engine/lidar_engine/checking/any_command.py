"""A command from the config that names the format of its findings."""

import re
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import Command, CommandChecker, CommandOptions
from lidar_engine.checking.formats.gnu import read_gnu
from lidar_engine.checking.formats.pattern import read_pattern
from lidar_engine.checking.formats.sarif import read_sarif
from lidar_engine.checking.formats.usual import read_usual
from lidar_engine.checking.in_mirror import InMirror
from lidar_engine.checking.output import Output, Unreadable, plain
from lidar_engine.checking.pipes import BROKEN_PIPE, Ending, Pipes, line_index
from lidar_engine.checking.programs import search_path
from lidar_engine.checking.refusals import is_only_a_refusal
from lidar_engine.checking.unread import gave_up, unread_finding
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import one_line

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
# Python, Node and Rust die of a closed pipe with words, not by the signal.
_CLOSED_PIPE = re.compile(rb"BrokenPipeError|\bEPIPE\b|Broken pipe")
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
        if (status or line_index(output.setup.spec.argv)) and _CRASH.search(plain(output.done.stderr)):
            raise Unreadable
        found = (
            read_pattern(self.pattern, output) if self.format == "pattern" else _FORMATS[self.format](output)
        )
        all_outside = not any(is_within(each.file, "") for each in found)
        # Some tools exit with the number of their findings.
        if (status and all_outside) or (status in _RELAYED_DEATH and status != len(found)):
            raise Unreadable
        if status and gave_up(output, found):
            raise Unreadable
        if status and is_only_a_refusal(found, output.done.stderr, output.setup.cwd):
            raise Unreadable
        if all_outside and self.format != "sarif" and (line := unread_finding(output)):
            how = "its `pattern`" if self.format == "pattern" else "its format"
            raise Unreadable(f"printed findings that {how} does not read, such as: {one_line(line, 160)}")
        return found


class AnyCommand(CommandChecker[AnyOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._pipes = Pipes(self.spec.argv, setup.cache / "pipes")

    async def run_tool(self, job: Job) -> process.Finished:
        self._pipes.clear()
        return await self.execute(job, self._pipes.argv)

    def read(self, done: process.Finished) -> Run:
        """Each command that did not end with 0 needs findings that explain it."""
        endings = [each for each in self._pipes.endings(done.status) if not each.is_harmless(done.err)]
        if closed := [each for each in endings if _was_cut_off(each, done)]:
            # What it says as it dies is no crash. Without findings, all that it had to say may be lost.
            crash = _CRASH.search(done.stderr) if _CLOSED_PIPE.search(done.err) else None
            shown = replace(done, status=0, err=b"" if crash else done.err)
            if not super().read(shown).diagnostics:
                return self._failure(closed[0], done)
            done, endings = shown, [each for each in endings if each not in closed]
        statuses = []
        for ending in endings:
            if ending.piped is not None:
                # Its findings may have been filtered out, or be readable only after the pipe.
                if super().read(process.Finished(ending.status, ending.piped, done.err)).outcome != "failed":
                    continue
                if not ending.piped.strip():
                    return self._failure(ending, done)
            statuses.append(ending)
        for ending in statuses:
            if (run := super().read(replace(done, status=ending.status))).outcome == "failed":
                return run if ending.piped is None else self._failure(ending, done)
        return run if statuses else super().read(replace(done, status=0))

    def _failure(self, ending: Ending, done: process.Finished) -> Run:
        said = process.Finished(ending.status, ending.piped or b"", done.err).describe()
        return Run.failed(f"`{one_line(ending.command, 60)}`, before a pipe, ended with {said}")

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        return super().environment(job, PATH=search_path(self.options.path, job.environ), **extra)


class MirroredCommand(InMirror):
    inner = AnyCommand
    shares_mirrors = True


def _was_cut_off(ending: Ending, done: process.Finished) -> bool:
    """By a reader such as `head`."""
    return ending.piped is not None and (ending.status == BROKEN_PIPE or bool(_CLOSED_PIPE.search(done.err)))
