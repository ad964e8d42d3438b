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
    """`usual` are the lines of its last passing run, made alike. It blocks."""
    done, options = outcome.done, cast(StatusOptions, setup.spec.options)
    if done.status == 0:
        return Run.complete([*_rewritten(outcome, setup), *_remarks(done, setup)])
    if done.status < 0 or done.status == _KILLED:
        return Run.failed(setup.as_in_project(done).describe())

    reading = _read(done, setup)
    if not any(found.severity == "error" for found in reading.findings):
        if reading.findings and not gave_up(Output(done, setup, options.config), reading.findings):
            reading.findings = [
                replace(each, severity="error", is_promoted=True) for each in reading.findings
            ]
        else:
            reading.findings = []
    if options.is_hook:
        reading.findings += _rewritten(outcome, setup)

    obstacle = find_obstacle("\n".join(reading.lines), setup.cwd)
    if obstacle is None and outcome.earlier_obstacle and any(map(MISSING_FILE.search, reading.lines)):
        obstacle = Obstacle(outcome.earlier_obstacle)
    if obstacle and obstacle.explains_all and not reading.findings:
        why = obstacle.why if setup.mirror is None else setup.mirror.paths.as_in_project(obstacle.why)
        return Run.not_run(why) if setup.spec.is_ci else Run.failed(why)
    findings = [_with_remedy(found, options) for found in reading.findings]
    run = Run.complete(
        [*findings, _failure(outcome, reading, setup, usual)], reads=reported_reads(setup, findings)
    )
    is_partly_run = obstacle is not None and not obstacle.explains_all
    return replace(
        run, declared_in=options.config, message=obstacle.why if obstacle and is_partly_run else ""
    )


def output_lines(done: Finished, setup: Setup) -> list[str]:
    """What a command printed, with paths as the project names them."""
    return [line.replace(f"{setup.root}/", "") for line in _text(done).split("\n")]


def _text(done: Finished) -> str:
    out, err = (
        _ENDLESS_LINE.sub(rb"\1", each) if len(each) > _LONGEST_LINE else each
        for each in (done.out, done.err)
    )
    cut = replace(done, out=out, err=err)
    return f"{plain(cut.stdout)}\n{plain(cut.stderr)}"


def _read(done: Finished, setup: Setup) -> Reading:
    options = cast(StatusOptions, setup.spec.options)
    checks_formatting = bool(options.formats_with and done.status)
    return read_output(_text(done), setup, dict(options.packages), checks_formatting=checks_formatting)


def _remarks(done: Finished, setup: Setup) -> list[Diagnostic]:
    """A command of the config's may report findings and still exit with 0. They fail nothing."""
    found = [] if setup.spec.is_ci else _read(done, setup).findings
    return [replace(each, severity="warning", is_advice=True) for each in found]


def _rewritten(outcome: CommandOutcome, setup: Setup) -> list[Diagnostic]:
    options = cast(StatusOptions, setup.spec.options)
    message = f"is rewritten by `{one_line(options.command.label, 80)}`"
    found = Diagnostic("", 1, 1, setup.spec.name.partition(":")[0], message, remedy=options.command.label)
    if options.files and options.files.passes_files:
        found = replace(found, remedy=f"{options.command.label} {{files}}")
    if not options.is_hook:
        found = replace(found, severity="warning", is_advice=True)
    return [replace(found, file=path) for path in outcome.rewritten]


def _with_remedy(found: Diagnostic, options: StatusOptions) -> Diagnostic:
    return replace(found, remedy=options.formats_with) if found.code == UNFORMATTED else found


def _failure(outcome: CommandOutcome, reading: Reading, setup: Setup, usual: Collection[str]) -> Diagnostic:
    """The one error that stands for all that was not read as a finding."""
    options = cast(StatusOptions, setup.spec.options)
    lines = [line.replace(f"{setup.root}/", "") for line in reading.rest()]
    if setup.mirror is not None:
        lines = list(map(setup.mirror.paths.as_in_project, lines))
    if not lines and not reading.findings:
        lines = [f"exit status {outcome.done.status}, with no output"]

    mending = [*outcome.rewriters, *([options.command] if outcome.rewritten else [])]
    remedy = " && ".join(_typed_in(setup.spec.folder, each) for each in mending)
    if not remedy and "{files}" not in options.formats_with and "format" in "\n".join(lines).lower():
        remedy = options.formats_with
    failure = Diagnostic(
        options.config,
        options.line,
        1,
        setup.spec.name.partition(":")[0],
        "",
        is_suppressed=bool(reading.findings),
        output=one_line(options.command.label),
        remedy=remedy,
    )
    return with_lines(failure, _within_limit(lines), usual)


def _typed_in(folder: str, command: Invocation) -> str:
    there = os.path.relpath(f"/{command.folder}", f"/{folder}")
    return command.label if there == "." else f"(cd {shlex.quote(there)} && {command.label})"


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
