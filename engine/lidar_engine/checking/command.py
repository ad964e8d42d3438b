"""Any command as a checker: run it, read its output, and judge how it ended."""

import os
import re
import shlex
import signal
from collections.abc import Mapping, Sequence

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job
from lidar_engine.checking.command_inputs import inputs_of
from lidar_engine.checking.formats.common import Locator, Unreadable
from lidar_engine.checking.formats.gnu import read_gnu
from lidar_engine.checking.formats.pattern import read_pattern
from lidar_engine.checking.formats.sarif import read_sarif
from lidar_engine.checking.formats.usual import read_usual
from lidar_engine.checking.programs import find_program, project_path, why_not_found
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import one_line, strip_escapes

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


def command_spec(
    project: Project,
    name: str,
    folder: str,
    argv: Sequence[str],
    *,
    output: str = "usual",
    pattern: str = "",
    config_file: str,
    include: Sequence[str] | None = None,
    reach: Sequence[str] = ("",),
    env: Mapping[str, str],
    reason: str,
) -> Spec:
    """`output` names the reader. An error with no file goes to `config_file`.

    With no `include`, the result depends on what lies in the folders of `reach`, and directly above them.
    """
    program = find_program(project, folder, argv[0], env)
    problem = "" if program else why_not_found(project, folder, argv[0])
    if not project.exists(folder):
        problem = f"its folder `{folder}` does not exist; correct `cwd` in {config_file}"
    resolved = (program or argv[0], *argv[1:])
    options = {
        "output": output,
        "pattern": pattern,
        "config_file": config_file,
        "path": os.pathsep.join(project_path(project, folder)),
    }
    return Spec(
        name=name,
        tool=name.partition(":")[0],
        folder=folder,
        kind="lint",
        label=shlex.join(argv),
        inputs=inputs_of(project, folder, resolved, include, reach),
        open=CommandChecker,
        argv=resolved,
        options=tuple(options.items()),
        env=tuple(sorted(env.items())),
        problem=problem,
        reason=reason,
    )


def failed_spec(name: str, folder: str, label: str, problem: str) -> Spec:
    """A checker that we know to be wanted and can't set up, so that no answer passes for clean."""
    tool = name.partition(":")[0]
    return Spec(name, tool, folder, "lint", label, Inputs(), CommandChecker, problem=one_line(problem, 300))


class CommandChecker(Checker):
    async def check(self, job: Job) -> Run:
        # What the command starts in turn is found in the same order as the command was.
        active = job.environ.get("VIRTUAL_ENV")
        folders = (self.spec.option("path"), active and f"{active}/bin", job.environ.get("PATH", os.defpath))
        env = self.environment(job, PATH=os.pathsep.join(filter(None, folders)))
        done = await process.run(self.spec.argv, cwd=self.setup.cwd, env=env)
        return await anyio.to_thread.run_sync(self.read, done)

    def read(self, done: process.Finished) -> Run:
        # A shell line has only the status of its last command.
        may_have_died = done.status or self.spec.argv[1:2] == ("-c",)
        if done.status < 0 or (may_have_died and _CRASH.search(_plain(done.stderr))):
            return Run.failed(done.describe())
        try:
            found = self._diagnostics(_plain(done.stdout), _plain(done.stderr))
        except Unreadable as error:
            silent = done.status and not done.out.strip()
            return Run.failed(done.describe() if silent else str(error))
        own = {diagnostic.file for diagnostic in found if not diagnostic.file.startswith("../")}
        # Some tools exit with the number of their findings.
        if (done.status and not own) or (done.status in _RELAYED_DEATH and done.status != len(found)):
            return Run.failed(done.describe())
        # A file that it reports on is one that it reads, whatever `include` says.
        unlisted = (path for path in own if not self.spec.inputs.includes(path))
        return Run.complete(found, reads=(str(self.setup.root / path) for path in unlisted))

    def _diagnostics(self, out: str, err: str) -> list[Diagnostic]:
        locator = Locator(self.setup, self.spec.option("config_file"))
        match self.spec.option("output"):
            case "sarif":
                return read_sarif(out, locator)
            case "pattern":
                return read_pattern(self.spec.option("pattern"), f"{out}\n{err}", locator)
            case "gnu":
                return read_gnu(f"{out}\n{err}", locator)
            case _:
                return read_usual(f"{out}\n{err}", locator)


def _plain(text: str) -> str:
    return strip_escapes(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
