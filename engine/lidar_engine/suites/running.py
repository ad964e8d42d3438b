"""Runs one suite once. No process outlives the run."""

import os
import shutil
from collections import deque

import anyio
from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.core.places import make_private
from lidar_engine.core.text import one_line, strip_escapes
from lidar_engine.git.command import without_git_variables
from lidar_engine.process.tree import ProcessTree
from lidar_engine.suites.model import Runner

# With CI set, runners neither watch nor write snapshots, and they refuse a focused test.
_PLAIN = {"NO_COLOR": "1", "CI": "true"}
_FORCED_COLOUR = ("FORCE_COLOR", "CLICOLOR_FORCE")
_LONGEST_LINE = 1024 * 1024
_GRACE = 1.0  # seconds


async def run_suite(runner: Runner) -> None:
    """Whatever goes wrong is a gap in `runner.run`."""
    run, timeout = runner.run, runner.job.timeout
    if runner.suite.problem:
        run.gap = runner.suite.problem
        return
    try:
        with anyio.move_on_after(timeout) as limit:
            done = await _execute(runner)
        if limit.cancelled_caught:
            runner.catch_up()
            run.gap, run.timed_out = f"it timed out after {timeout:g} s", True
        else:
            await run_sync(runner.finish, done.status, done.describe())
    except (process.ProcessError, OSError) as error:
        run.gap = one_line(str(error), 300)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        run.gap = f"its report could not be read ({type(error).__name__})"
    finally:
        runner.clean_up()


async def _execute(runner: Runner) -> process.Finished:
    """The result has only the last lines of its output."""
    await run_sync(lambda: shutil.rmtree(runner.scratch, ignore_errors=True))
    make_private(str(runner.scratch))
    argv, added = await run_sync(runner.prepare)
    inherited = without_git_variables(runner.job.environ)
    env = {name: value for name, value in inherited.items() if name not in _FORCED_COLOUR}
    env |= _PLAIN | {"PWD": str(runner.cwd)} | dict(runner.suite.env) | added
    unfinished, last_lines, faults = bytearray(), deque[str](maxlen=3), list[Exception]()

    def take(chunk: bytes) -> None:
        *lines, rest = (unfinished + chunk).split(b"\n")
        unfinished[:] = rest[:_LONGEST_LINE]
        for line in (strip_escapes(each.decode(errors="replace")).rstrip("\r") for each in lines):
            last_lines.extend([line] * bool(line.strip()))
            try:
                runner.read_line(line)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                faults[:] = [error]

    tree = ProcessTree()
    child = process.Child(argv, cwd=runner.cwd, env=tree.environment(env), merge_stderr=True)
    tree.adopt(child.pid, leads_group=True)
    try:
        status = await child.communicate(b"", take, take)
    finally:
        await tree.end(_GRACE)
        child.end()
    take(b"\n")
    if faults:
        raise faults[0]
    return process.Finished(status, os.fsencode("\n".join(last_lines)), b"")
