"""Resident workers: their death and their memory."""

import os
import signal

import anyio
import pytest

from lidar_engine.process import usable_cores
from lidar_watcher.daemon.upkeep import memory
from support.asking import listed, tally
from support.marks import Marks
from support.projects import is_alive
from support.serving import served

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
WRONG = "export const n: string = 1;\n"


async def test_a_worker_that_dies_or_swells_is_started_again(projects, monkeypatch):
    folder = projects.typescript({"src/a.ts": "export {};\n"})
    async with served(folder) as (ask, service):
        [checker] = service.pool.checkers.values()
        [pid] = checker.runner.resident_pids()
        os.kill(pid, signal.SIGKILL)
        while is_alive(pid):
            await anyio.sleep(0.02)
        folder.write({"src/a.ts": WRONG})
        assert listed(await ask("pgo")) == ["src/a.ts:1"]

        [pid], budget = checker.runner.resident_pids(), memory.MemoryBudget(projects.outside())
        await budget.enforce(service.pool, 10**6)
        assert is_alive(pid)
        monkeypatch.setattr(memory, "resident_size", lambda pids: 2**34)
        folder.write({"src/a.ts": "\n" + WRONG})
        await ask("pgo")
        await budget.enforce(service.pool, 10**6)
        assert not is_alive(pid)
        folder.write({"src/a.ts": "export {};\n"})
        assert tally(await ask("pgo")) == (0, 0, True)


async def test_over_the_budget_the_least_recently_used_worker_goes_and_its_result_stays(projects):
    files = {"src/a.ts": WRONG, "eslint.config.js": "export default [{ ignores: ['src'] }, {}];\n"}
    folder = projects.typescript(files, packages=["eslint@9"])
    async with served(folder) as (ask, service):
        folder.write({"src/a.ts": "\n" + WRONG})
        await ask("pgo")
        older, latest = sorted(service.pool.checkers.values(), key=lambda checker: checker.schedule.ended)
        await memory.MemoryBudget(projects.outside()).enforce(service.pool, 1)
        assert not older.runner.resident_pids() and latest.runner.resident_pids()
        assert tally(await ask("pgo", waitSeconds=0)) == (0, 1, True)


async def test_runs_at_once_are_bounded_by_the_cores_and_not_niced(projects):
    marks = Marks(projects, {})
    copies = "".join(
        marks.config.replace("checkers.marks", f"checkers.m{n}") for n in range(usable_cores() + 2)
    )
    marks.folder.write({"lidar-harness.toml": "wait = 0\n" + copies})
    marks.hold()
    async with served(marks.folder) as (ask, _):
        while len(marks.runs()) < usable_cores():
            await anyio.sleep(0.02)
        await anyio.sleep(0.5)
        assert len(marks.runs()) == usable_cores()
        ours = os.getpriority(os.PRIO_PROCESS, 0)
        assert all(os.getpriority(os.PRIO_PROCESS, int(pid)) == ours for pid, _ in marks.runs())
        marks.release()
        assert tally(await ask("pgo", waitSeconds=60)) == (0, 0, True)
