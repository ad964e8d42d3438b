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
        """Returns the findings. Raises Unreadable where they are not all that the command had to say."""
        if _has_crashed(output):
            raise Unreadable
        if self.format == "pattern":
            found = read_pattern(self.pattern, output)
        else:
            found = _FORMATS[self.format](output)

        has_own_findings = any(is_within(each.file, "") for each in found)
        if output.done.status and not (has_own_findings and _explain_status(found, output)):
            raise Unreadable
        if not has_own_findings and self.format != "sarif" and (line := unread_finding(output)):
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
        """Each command of the line that did not end with 0 needs findings that explain it."""
        endings = [each for each in self._pipes.endings(done.status) if not each.is_harmless(done.err)]
        cut_off = [each for each in endings if _was_cut_off(each, done)]
        if not cut_off:
            return self._read_endings(endings, done)

        # What a command says as its pipe closes is no crash.
        shown = replace(done, status=0)
        if _CLOSED_PIPE.search(done.err) and _CRASH.search(done.stderr):
            shown = replace(shown, err=b"")
        # Without findings, all that the command had to say may be lost.
        if not super().read(shown).diagnostics:
            return self._failure(cut_off[0], done)
        return self._read_endings([each for each in endings if each not in cut_off], shown)

    def _read_endings(self, endings: list[Ending], done: process.Finished) -> Run:
        unexplained = []
        for ending in endings:
            if ending.piped is not None:
                # Its findings may have been filtered out, or be readable only after the pipe.
                before_pipe = process.Finished(ending.status, ending.piped, done.err)
                if super().read(before_pipe).outcome != "failed":
                    continue
                if not ending.piped.strip():
                    return self._failure(ending, done)
            unexplained.append(ending)
        if not unexplained:
            return super().read(replace(done, status=0))

        for ending in unexplained:
            run = super().read(replace(done, status=ending.status))
            if run.outcome == "failed" and ending.piped is not None:
                return self._failure(ending, done)
            if run.outcome == "failed":
                break
        return run

    def _failure(self, ending: Ending, done: process.Finished) -> Run:
        said = process.Finished(ending.status, ending.piped or b"", done.err).describe()
        return Run.failed(f"`{one_line(ending.command, 60)}`, before a pipe, ended with {said}")

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        return super().environment(job, PATH=search_path(self.options.path, job.environ), **extra)


class MirroredCommand(InMirror):
    inner = AnyCommand
    shares_mirrors = True


def _was_cut_off(ending: Ending, done: process.Finished) -> bool:
    """Whether a reader such as `head` closed the command's pipe."""
    return ending.piped is not None and (ending.status == BROKEN_PIPE or bool(_CLOSED_PIPE.search(done.err)))


def _has_crashed(output: Output) -> bool:
    """Any status may stand for findings, so a crash has to be told from them by other signs."""
    # A shell line has only the status of its last command.
    may_have_failed = output.done.status or line_index(output.setup.spec.argv)
    return bool(may_have_failed and _CRASH.search(plain(output.done.stderr)))


def _explain_status(found: list[Diagnostic], output: Output) -> bool:
    """Whether these findings are the reason for a status other than 0."""
    status = output.done.status
    # Some tools exit with the number of their findings.
    if status in _RELAYED_DEATH and status != len(found):
        return False
    if gave_up(output, found):
        return False
    return not is_only_a_refusal(found, output.done.stderr, output.setup.cwd)
