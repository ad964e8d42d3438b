"""Runs one suite once, as its command is written. No process outlives the run."""

import shutil
from contextlib import suppress

import anyio
from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.core.places import make_private
from lidar_engine.core.text import one_line, strip_escapes
from lidar_engine.git.command import without_git_variables
from lidar_engine.process.tree import ProcessTree
from lidar_engine.suites.model import Suite, SuiteJob, SuiteRun
from lidar_engine.suites.reading.results import Results
from lidar_engine.suites.reporting import REPORT_VARIABLE, add_reporters, argv_of, report_file
from lidar_engine.suites.stale_builds import drop_stale_builds
from lidar_engine.tree.mirror import without_maven_install

_LONGEST_LINE = 1024 * 1024
_GRACE = 1.0  # seconds
# Their caches do not see all that a test reads, and a result from there has no report.
_WITHOUT_TASK_CACHE = {
    "turbo.json": {"TURBO_FORCE": "true", "TURBO_DAEMON": "false"},
    "nx.json": {"NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"},
}
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


class Execution:
    """Whatever goes wrong is a gap in its `run`."""

    def __init__(self, suite: Suite, job: SuiteJob) -> None:
        self._suite, self._job, self.run = suite, job, SuiteRun()
        self._results = Results(suite, job, self.run)
        self._is_running = False

    def catch_up(self) -> None:
        """Takes in what has been reported so far."""
        if self._is_running:
            with suppress(OSError, *_UNREADABLE):  # the end of the run will say so
                self._results.catch_up()

    async def complete(self) -> SuiteRun:
        run, timeout = self.run, self._job.timeout
        if self._suite.command.problem:
            run.gap = self._suite.command.problem
            return run
        try:
            with anyio.move_on_after(timeout) as limit:
                run.status = await self._execute(await run_sync(self._prepare))
            if limit.cancelled_caught:
                self._results.catch_up()
                during = "".join(f", in {title}" for title in self._results.under_way()[-1:])
                run.gap, run.timed_out = f"it timed out after {timeout:g} s{during}", True
            else:
                await run_sync(self._results.finish)
        except (process.ProcessError, OSError) as error:
            run.gap = one_line(str(error), 300)
        except _UNREADABLE as error:
            run.gap = f"its report could not be read ({type(error).__name__})"
        finally:
            shutil.rmtree(self._job.scratch, ignore_errors=True)  # reports hold what tests said, unmasked
        return run

    def _prepare(self) -> dict[str, str]:
        """Returns the command's variables."""
        job, command = self._job, self._suite.command
        shutil.rmtree(job.scratch, ignore_errors=True)
        make_private(str(job.scratch))

        # With CI set, runners neither watch nor write snapshots, and they refuse a focused test.
        env = {"CI": "true", **without_git_variables(job.environ), "PWD": str(job.root / command.folder)}
        env |= dict(self._suite.env)
        if not env.get("PYTHONDONTWRITEBYTECODE"):
            env.setdefault("PYTHONPYCACHEPREFIX", str(job.cache / "bytecode"))
        if any(runner.name == "gradle" for runner in command.runners):
            # A daemon that the user started would run the build with its own rights, and outlive the run.
            env["GRADLE_OPTS"] = f"{env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip()
        for config, variables in _WITHOUT_TASK_CACHE.items():
            env |= variables if (job.root / config).exists() else {}
        if any(path.endswith("pom.xml") for path in job.files):
            env |= without_maven_install(env)
        if command.is_configured:
            env[REPORT_VARIABLE] = str(report_file(job))
        drop_stale_builds(job, env)
        return env | add_reporters(job, env)

    async def _execute(self, env: dict[str, str]) -> int:
        unfinished = bytearray()

        def take(chunk: bytes) -> None:
            *lines, rest = (unfinished + chunk).split(b"\n")
            unfinished[:] = rest[:_LONGEST_LINE]
            for line in lines:
                self._results.read_line(strip_escapes(line.decode(errors="replace")).rstrip("\r"))

        tree, folder = ProcessTree(), self._job.root / self._suite.command.folder
        argv = argv_of(self._suite, self._job)
        child = process.Child(argv, cwd=folder, env=tree.environment(env), merge_stderr=True)
        tree.adopt(child.pid, leads_group=True)
        self._is_running = True
        try:
            return await child.communicate(b"", take, take)
        finally:
            self._is_running = False
            await tree.end(_GRACE)
            child.end()
            take(b"\n")
