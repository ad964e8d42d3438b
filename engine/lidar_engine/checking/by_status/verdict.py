"""Makes a run of a command's exit status, its output and the files that it rewrote."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import cast

from lidar_engine.checking.by_status.obstacles import MISSING_FILE, Obstacle, find_obstacle
from lidar_engine.checking.by_status.options import Invocation, StatusOptions
from lidar_engine.checking.by_status.reading import UNFORMATTED, Reading, read_output
from lidar_engine.checking.checker import Setup
from lidar_engine.checking.command import reported_reads
from lidar_engine.checking.output import Output, plain
from lidar_engine.checking.unread import gave_up
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import relative_to
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import one_line
from lidar_engine.matching.outputs import made_alike, with_lines
from lidar_engine.process import Finished

_KEPT_LINES = 10_000
_KEPT_CHARACTERS = 1024 * 1024
_LONGEST_LINE = 8 * 1024 * 1024
_ENDLESS_LINE = re.compile(rb"^(.{%d}).+" % _LONGEST_LINE, re.MULTILINE)
_KILLED = 137
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


@dataclass(frozen=True, slots=True)
class CommandOutcome:
    done: Finished
    # The project's files that the command changed in the mirror.
    rewritten: Sequence[str]
    # The commands before it that changed some, such as a generator whose output was out of date.
    rewriters: Sequence[Invocation]
    # Why a command before it could not work here.
    earlier_obstacle: str


def judge(outcome: CommandOutcome, setup: Setup, usual: Collection[str]) -> Run:
    """Returns a command's run. `usual` are the lines of its last passing run, made alike. Blocks."""
    done = outcome.done
    options = cast(StatusOptions, setup.spec.options)
    if done.status == 0:
        return Run.complete([*_rewritten(outcome, setup), *_remarks(done, setup)])
    if done.status < 0 or done.status == _KILLED:
        return Run.failed(setup.as_in_project(done).describe())

    reading = _read(done, setup)
    reading.findings = _explaining_failure(reading.findings, done, setup)
    if options.is_hook:
        reading.findings += _rewritten(outcome, setup)

    obstacle = _obstacle(outcome, reading, setup)
    if obstacle and obstacle.explains_all and not reading.findings:
        return _could_not_work(obstacle.why, setup)

    findings = [_with_remedy(found, options) for found in reading.findings]
    failure = _failure(outcome, reading, setup, usual)
    run = Run.complete([*findings, failure], reads=reported_reads(setup, findings))
    if obstacle and not obstacle.explains_all:
        run = replace(run, message=obstacle.why)
    return replace(run, declared_in=options.config)


def _explaining_failure(findings: list[Diagnostic], done: Finished, setup: Setup) -> list[Diagnostic]:
    """Returns a failed command's findings. Mere warnings become errors, or go if they are not the cause."""
    if any(found.severity == "error" for found in findings):
        return findings
    options = cast(StatusOptions, setup.spec.options)
    if not findings or gave_up(Output(done, setup, options.config), findings):
        return []
    return [replace(found, severity="error", is_promoted=True) for found in findings]


def _obstacle(outcome: CommandOutcome, reading: Reading, setup: Setup) -> Obstacle | None:
    if obstacle := find_obstacle("\n".join(reading.lines), setup.cwd):
        return obstacle
    if outcome.earlier_obstacle and any(map(MISSING_FILE.search, reading.lines)):
        return Obstacle(outcome.earlier_obstacle)
    return None


def _could_not_work(why: str, setup: Setup) -> Run:
    """A CI check that can't work here is only named. A command of the config's has failed."""
    if setup.mirror is not None:
        why = setup.mirror.paths.as_in_project(why)
    if setup.spec.is_ci:
        return Run.not_run(why)
    return Run.failed(why)


def output_lines(done: Finished, setup: Setup) -> list[str]:
    """Returns what a command printed, with paths as the project names them."""
    return [line.replace(f"{setup.root}/", "") for line in _text(done).split("\n")]


def _text(done: Finished) -> str:
    cut = replace(done, out=_with_long_lines_cut(done.out), err=_with_long_lines_cut(done.err))
    return f"{plain(cut.stdout)}\n{plain(cut.stderr)}"


def _with_long_lines_cut(stream: bytes) -> bytes:
    if len(stream) <= _LONGEST_LINE:
        return stream
    return _ENDLESS_LINE.sub(rb"\1", stream)


def _read(done: Finished, setup: Setup) -> Reading:
    options = cast(StatusOptions, setup.spec.options)
    checks_formatting = bool(options.formats_with and done.status)
    return read_output(_text(done), setup, dict(options.packages), checks_formatting=checks_formatting)


def _remarks(done: Finished, setup: Setup) -> list[Diagnostic]:
    """A command of the config's may report findings and still exit with 0. They fail nothing."""
    if setup.spec.is_ci:
        return []
    return [replace(found, severity="warning", is_advice=True) for found in _read(done, setup).findings]


def _rewritten(outcome: CommandOutcome, setup: Setup) -> list[Diagnostic]:
    """Returns a finding for each file that the command rewrote. Only a commit hook fails by that."""
    options = cast(StatusOptions, setup.spec.options)
    message = f"is rewritten by `{one_line(options.command.label, 80)}`"
    found = Diagnostic("", 1, 1, setup.spec.name.partition(":")[0], message, remedy=options.command.label)
    if options.files and options.files.passes_files:
        found = replace(found, remedy=f"{options.command.label} {{files}}")
    if not options.is_hook:
        found = replace(found, severity="warning", is_advice=True)
    return [replace(found, file=path) for path in outcome.rewritten]


def _with_remedy(found: Diagnostic, options: StatusOptions) -> Diagnostic:
    if found.code == UNFORMATTED:
        return replace(found, remedy=options.formats_with)
    return found


def _failure(outcome: CommandOutcome, reading: Reading, setup: Setup, usual: Collection[str]) -> Diagnostic:
    """Returns the one error that stands for all that was not read as a finding."""
    options = cast(StatusOptions, setup.spec.options)
    lines = [line.replace(f"{setup.root}/", "") for line in reading.rest()]
    if setup.mirror is not None:
        lines = list(map(setup.mirror.paths.as_in_project, lines))
    if not lines and not reading.findings:
        lines = [f"exit status {outcome.done.status}, with no output"]

    failure = Diagnostic(
        options.config,
        options.line,
        1,
        setup.spec.name.partition(":")[0],
        "",
        is_suppressed=bool(reading.findings),
        output=one_line(options.command.label),
        remedy=_remedy_for_failure(outcome, lines, setup),
    )
    return with_lines(failure, _within_limit(lines), usual)


def _remedy_for_failure(outcome: CommandOutcome, lines: Sequence[str], setup: Setup) -> str:
    """Returns the commands that rewrote files in the mirror, or the formatter if the lines call for it."""
    options = cast(StatusOptions, setup.spec.options)
    rewriters = list(outcome.rewriters)
    if outcome.rewritten:
        rewriters.append(options.command)
    if remedy := " && ".join(_typed_in(setup.spec.folder, each) for each in rewriters):
        return remedy
    if "{files}" not in options.formats_with and "format" in "\n".join(lines).lower():
        return options.formats_with
    return ""


def _typed_in(folder: str, command: Invocation) -> str:
    there = relative_to(command.folder, folder)
    if there == ".":
        return command.label
    return f"(cd {shlex.quote(there)} && {command.label})"


def _within_limit(lines: Sequence[str]) -> Sequence[str]:
    """Past the limit, one line stands for all the rest, and changes when any of them does."""
    size = 0
    for count, line in enumerate(lines):
        size += len(line)
        if count == _KEPT_LINES or (count and size > _KEPT_CHARACTERS):
            rest = digest_of(os.fsencode("\n".join(sorted(map(made_alike, lines[count:])))))
            return [
                *lines[:count],
                f"(more output, too long to compare: {rest.translate(_DIGITS_AS_LETTERS)})",
            ]
    return [line[:_KEPT_CHARACTERS] for line in lines]
