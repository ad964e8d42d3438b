"""The one runner of commands, built in or the user's: run it, parse its output, and judge how it ended."""

from collections.abc import Callable, Container, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import TypeVar

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup, run_of
from lidar_engine.checking.memory import OutputMemory
from lidar_engine.checking.output import Output, Parser, Unreadable
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within

HIDDEN_LINTS = "a syntax error hides a file's lints"


@dataclass(frozen=True, slots=True)
class Listing:
    """How a tool names the files that it checks."""

    # None if the output has no list, as from a version that does not know how.
    read: Callable[[process.Finished], Iterable[str] | None]
    # For a second command, in place of the usual ones. With none, each run's own output has the list.
    arguments: str = ""
    verb: str = ""  # in place of its subcommand


@dataclass(frozen=True, slots=True)
class Sample:
    """A file on which a tool gives only warnings, so that its exit status shows whether warnings fail it."""

    name: str
    # The file's text, which gives one warning under `arguments`. These have spaces between.
    text: str
    arguments: str
    # The tool may allow some number of warnings, so the text is repeated for each that the project has.
    has_budget: bool = False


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
    env: tuple[tuple[str, str], ...] = ()
    listing: Listing | None = None
    # With a sample, warnings count as errors wherever they fail the command.
    sample: Sample | None = None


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
        assert isinstance(self.spec.command, Command)
        self.command = self.spec.command
        self._memory = OutputMemory(setup)
        # The files that the tool last said it checks.
        self.listed: frozenset[str] | None = None
        # The inputs that there were when the second command last ran.
        self._listed_among: Set[str] | None = None
        # For each number of warnings, whether the sample failed with so many under the present settings.
        self._sample_failures: dict[int, bool] = {}

    async def check(self, job: Job) -> Run:
        done = await self.run_tool(job)
        run = await anyio.to_thread.run_sync(self.read, done)
        if run.outcome == "failed":
            return run
        run = await self.judge_warnings(job, run, done)
        return replace(run, checked=await self.files_checked(job, done))

    async def run_tool(self, job: Job) -> process.Finished:
        if self.command.sample and may_change_settings(job):
            self._sample_failures.clear()
        argv = [*self.spec.argv, *self.command.arguments.split(), *self.targets()]
        return await self.run_program(job, argv)

    async def judge_warnings(self, job: Job, run: Run, done: process.Finished) -> Run:
        """Returns the run that was read from `done`, with its warnings promoted if they fail the command."""
        if self.command.sample is None or self.spec.origin.is_built_in or done.status == 0:
            return run
        remarks = set(self.command.remarks(Output(done, self.setup, self.options.config)))
        findings = [found for found in run.diagnostics if found not in remarks]
        count = count_warnings(findings)
        if not count:
            return run
        # An error fails the command by itself, so beside one the status says nothing of warnings.
        if count < len(findings) and not await self.sample_fails(job, count):
            return run
        judged = (found if found in remarks else promoted(found) for found in run.diagnostics)
        return replace(run, diagnostics=tuple(judged))

    async def sample_fails(self, job: Job, count: int) -> bool | None:
        """Whether so many warnings would fail the command by themselves. None if the sample can't show it."""
        sample = self.command.sample
        assert sample is not None
        if not sample.has_budget:
            count = 1
        if count not in self._sample_failures:
            path = self.setup.cache / sample.name
            path.write_text(sample.text * count)
            arguments = f"{self.command.arguments} {sample.arguments}".split()
            done = await self.run_program(job, [*self.argv_for_sample(), *arguments, str(path)])
            run = self.read(done)
            if run.outcome == "failed" or count_warnings(run.diagnostics) < len(run.diagnostics):
                return None
            self._sample_failures[count] = done.status != 0
        return self._sample_failures[count]

    def argv_for_sample(self) -> Sequence[str]:
        """Returns the project's command without its targets."""
        return self.spec.argv

    async def files_checked(self, job: Job, done: process.Finished) -> frozenset[str] | None:
        """Returns the files that the tool says it checks, or None if it does not say."""
        listing = self.command.listing
        if listing is None:
            return None
        if listing.arguments:
            # The second command runs only when files came or went, or settings changed.
            is_settled = not job.environment_changed and not job.follows_dirty_run
            if is_settled and job.snapshot.keys() == self._listed_among:
                return self.listed
            done = await self.run_program(job, self._argv_for_listing(listing))
            self._listed_among = set(job.snapshot)

        self.listed = None
        if done.status in self.command.ok_codes and (paths := listing.read(done)) is not None:
            self.listed = self.checked.among(set(paths))
        return self.listed

    def _argv_for_listing(self, listing: Listing) -> list[str]:
        program, *words = self.spec.argv
        if listing.verb:
            words = [listing.verb, *words[1:]]
        return [program, *words, *listing.arguments.split(), *self.targets()]

    async def run_program(self, job: Job, argv: Sequence[str]) -> process.Finished:
        env = self.environment(job) | dict(self.command.env)
        for name in self.command.unset.split():
            env.pop(name, None)
        return await process.run(argv, cwd=self.setup.cwd, env=env)

    def read(self, done: process.Finished) -> Run:
        """Parses the output. A status other than 0 that no entry explains is a failed run."""
        output = Output(done, self.setup, self.options.config, self.options.warnings_fail, self._memory)
        entries = []
        try:
            if done.status in self.command.ok_codes:
                entries = list(self.command.parser(output))
        except Unreadable as error:
            is_silent = done.status and not done.out.strip()
            if error.args and not is_silent:
                return Run.failed(str(error))
            return Run.failed(self.explain(done))
        except (ValueError, LookupError, TypeError, AttributeError):
            return Run.failed(self.explain(done))
        if done.status and not entries:
            return Run.failed(self.explain(done))
        found = list(filter(None, [*entries, *self.command.remarks(output)]))
        return run_of(found, reported_reads(self.setup, found), HIDDEN_LINTS)

    def targets(self) -> Iterable[str]:
        """Returns the last words of the command line, which are worked out anew for each run."""
        return ()

    def explain(self, done: process.Finished) -> str:
        """Returns why the command failed."""
        return self.setup.as_in_project(done).describe()


def count_warnings(diagnostics: Iterable[Diagnostic]) -> int:
    return sum(found.severity == "warning" for found in diagnostics)


def promoted(found: Diagnostic) -> Diagnostic:
    """Returns the finding as it counts under a command that fails on warnings."""
    if found.severity == "warning":
        return replace(found, severity="error", is_promoted=True)
    return found


def may_change_settings(job: Job) -> bool:
    if job.changed is None or job.environment_changed or job.follows_dirty_run:
        return True
    # A config may import or extend a file that is no declared input.
    return any(path not in job.snapshot for path in job.changed)


def reported_reads(setup: Setup, found: Iterable[Diagnostic]) -> list[str]:
    """Returns the files that a command reports on beyond its inputs, since it must have read them."""
    files = {each.file for each in found}
    others = files.difference(setup.spec.inputs.select(files))
    return [str(setup.root / path) for path in others if is_within(path, "")]
