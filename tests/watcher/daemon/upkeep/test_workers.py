"""Resident workers: their death, their memory, and the self-audit."""

import logging
import os
import signal
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio
import pytest

from lidar_engine.process import usable_cores
from lidar_watcher.daemon.upkeep import memory
from lidar_watcher.daemon.upkeep.audit import audit
from lidar_watcher.in_process import InProcess
from support.asking import listed, tally
from support.marks import Marks
from support.projects import is_alive

pytestmark = pytest.mark.anyio
WRONG = "export const n: string = 1;\n"


@asynccontextmanager
async def served(folder):
    local = InProcess(str(folder.root))

    async def ask(op, **arguments):
        return await local.ask(op, {"session": "one", "environ": dict(os.environ)} | arguments, None)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(local.run)
        await ask("init")
        yield ask, local._service.workspace
        tasks.cancel_scope.cancel()


async def test_a_worker_that_dies_or_swells_is_started_again(projects, monkeypatch):
    folder = projects.typescript({"src/a.ts": "export {};\n"})
    async with served(folder) as (ask, workspace):
        [slot] = workspace.slots.values()
        [pid] = slot.runner.resident_pids()
        os.kill(pid, signal.SIGKILL)
        while is_alive(pid):
            await anyio.sleep(0.02)
        folder.write({"src/a.ts": WRONG})
        assert listed(await ask("pgo")) == ["src/a.ts:1"]

        [pid], keeper = slot.runner.resident_pids(), memory.MemoryKeeper()
        await keeper.enforce([slot], 10**6)
        assert is_alive(pid)
        monkeypatch.setattr(memory, "resident_size", lambda pids: 2**34)
        await keeper.enforce([slot], 10**6)
        assert not is_alive(pid)
        folder.write({"src/a.ts": "export {};\n"})
        assert tally(await ask("pgo")) == (0, 0, True)


async def test_over_the_budget_the_least_recently_used_worker_goes_and_its_result_stays(projects):
    files = {"src/a.ts": WRONG, "eslint.config.js": "export default [{ ignores: ['src'] }, {}];\n"}
    folder = projects.typescript(files, packages=["eslint@9"])
    async with served(folder) as (ask, workspace):
        folder.write({"src/a.ts": "\n" + WRONG})
        await ask("pgo")
        older, latest = sorted(workspace.slots.values(), key=lambda slot: slot.schedule.ended)
        await memory.MemoryKeeper().enforce([latest, older], 1)
        assert not older.runner.resident_pids() and latest.runner.resident_pids()
        assert tally(await ask("pgo", waitSeconds=0)) == (0, 1, True)


async def test_the_self_audit_trusts_the_cold_run(projects, caplog):
    caplog.set_level(logging.INFO)
    async with served(projects.typescript({"src/a.ts": WRONG})) as (ask, workspace):
        [slot] = workspace.slots.values()
        await audit(slot, workspace.shared)
        assert "agrees" in caplog.text and slot.runs == 1
        slot.result = replace(slot.result, files={}, started=workspace.index.now())
        assert tally(await ask("pgo")) == (0, 0, True)
        await audit(slot, workspace.shared)
        assert "differs" in caplog.text
        assert listed(await ask("pgo")) == ["src/a.ts:1"]


async def test_runs_at_once_are_bounded_by_the_cores(projects):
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
        assert all(os.getpriority(os.PRIO_PROCESS, int(pid)) > 0 for pid, _ in marks.runs())
        marks.release()
        assert tally(await ask("pgo", waitSeconds=60)) == (0, 0, True)
