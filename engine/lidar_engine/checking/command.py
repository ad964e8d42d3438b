"""The one runner of commands, built in or the user's: run it, parse its output, and judge how it ended."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import TypeVar

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup, run_of
from lidar_engine.checking.output import Output, Parser, Unreadable
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within


@dataclass(frozen=True, slots=True)
class Command:
    # With spaces between. They follow the project's own, and say how to report, and to write nothing.
    arguments: str
    parser: Parser
    # Any but 0 also needs an entry from the parser that explains it.
    ok_codes: Container[int] = (0, 1)
    # Findings that it only mentions in passing. They explain no status.
    remarks: Parser = lambda output: ()
    # Variables that would send its report elsewhere, or change the paths in it.
    unset: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class CommandOptions:
    # Where an error with no file belongs.
    config: str
    warnings_fail: bool = False


_Options = TypeVar("_Options", bound=CommandOptions)


class CommandChecker(Checker[_Options]):
    """A subclass adds what all commands of its kind need: an environment, targets, further reads."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert self.spec.command is not None
        self.command = self.spec.command

    async def check(self, job: Job) -> Run:
        return await anyio.to_thread.run_sync(self.read, await self.run_tool(job))

    async def run_tool(self, job: Job) -> process.Finished:
        argv = [*self.spec.argv, *self.command.arguments.split(), *self.targets()]
        env = {
            name: value
            for name, value in self.environment(job).items()
            if name not in self.command.unset.split()
        }
        return await process.run(argv, cwd=self.setup.cwd, env=env)

    def read(self, done: process.Finished) -> Run:
        output = Output(done, self.setup, self.options.config, self.options.warnings_fail)
        try:
            entries = list(self.command.parser(output)) if done.status in self.command.ok_codes else []
        except Unreadable as error:
            is_silent = done.status and not done.out.strip()
            return Run.failed(str(error) if error.args and not is_silent else self.explain(done))
        except (ValueError, LookupError, TypeError, AttributeError):
            return Run.failed(self.explain(done))
        if done.status and not entries:
            return Run.failed(self.explain(done))
        found = [*filter(None, [*entries, *self.command.remarks(output)])]
        # A file that it reports on is one that it reads, whatever its inputs say.
        own = {each.file for each in found if is_within(each.file, "")}
        reads = (str(self.setup.root / path) for path in own if not self.spec.inputs.includes(path))
        return run_of(found, reads, "a syntax error hides a file's lints")

    def targets(self) -> Iterable[str]:
        """Last on the command line, and worked out anew for each run."""
        return ()

    def explain(self, done: process.Finished) -> str:
        """Why it failed."""
        return done.describe()
