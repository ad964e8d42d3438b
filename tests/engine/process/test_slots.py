"""Slots that processes take turns at."""

import signal
import subprocess
import sys

import anyio
import pytest

from lidar_engine.process import slots
from lidar_engine.process.slots import Slots, Urgency

pytestmark = pytest.mark.anyio
HOLDER = """
import anyio, pathlib, sys
from lidar_engine.process.slots import Slots
async def hold():
    async with Slots(pathlib.Path(sys.argv[1]), "core", 1).hold():
        print(flush=True)
        await anyio.sleep_forever()
anyio.run(hold)
"""


@pytest.fixture
def holder(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


async def gets_a_slot(folder, seconds):
    with anyio.move_on_after(seconds):
        async with Slots(folder, "core", 1).hold():
            return True
    return False


async def test_no_more_hold_than_there_are_slots_and_nothing_is_left(tmp_path):
    holding, most = set(), []

    async def work(each):
        async with each.hold() as slot:
            assert slot not in holding
            holding.add(slot)
            most.append(len(holding))
            await anyio.sleep(0.03)
            holding.remove(slot)

    async with anyio.create_task_group() as tasks:
        for each in [Slots(tmp_path, "core", 2) for _ in range(3)] * 4:
            tasks.start_soon(work, each)
    assert (len(most), max(most), list(tmp_path.iterdir())) == (12, 2, [])


@pytest.mark.parametrize(("waited", "expected"), [(0, ["edit", "background"]), (60, ["background", "edit"])])
async def test_an_awaited_run_goes_first_unless_the_other_has_waited_long(tmp_path, waited, expected):
    order, others = [], {name: Slots(tmp_path, "core", 1) for name in expected}

    async def work(name, urgency):
        async with others[name].hold(lambda: urgency):
            order.append(name)

    async with anyio.create_task_group() as tasks, Slots(tmp_path, "core", 1).hold():
        tasks.start_soon(work, "background", Urgency.BACKGROUND)
        await anyio.sleep(0.05)
        others["background"]._waiting[0].since -= waited
        tasks.start_soon(work, "edit", Urgency.AWAITED_EDIT)
        await anyio.sleep(0.2)
    assert order == expected


async def test_one_that_may_not_have_the_first_slot_does_not_block_it(tmp_path):
    first, second = Slots(tmp_path, "core", 2), Slots(tmp_path, "core", 2)

    async def wait_for_the_second_slot():
        async with first.hold(lowest=lambda: 1):
            raise AssertionError

    async with first.hold(lowest=lambda: 1), anyio.create_task_group() as tasks:
        tasks.start_soon(wait_for_the_second_slot)
        await anyio.sleep(0.05)
        async with second.hold(lambda: Urgency.BACKGROUND) as slot:
            assert slot == 0
        tasks.cancel_scope.cancel()


async def test_a_killed_holder_frees_its_slot(tmp_path, holder):
    assert not await gets_a_slot(tmp_path, 0.2)
    holder.kill()
    assert await gets_a_slot(tmp_path, 30)


@pytest.mark.slow
async def test_a_frozen_holder_loses_its_slot_and_a_busy_one_does_not(tmp_path, holder, monkeypatch):
    monkeypatch.setattr(slots, "FROZEN_SECONDS", 3)
    assert not await gets_a_slot(tmp_path, 4.5)
    holder.send_signal(signal.SIGSTOP)
    assert await gets_a_slot(tmp_path, 30)


async def test_without_a_usable_folder_the_slots_still_bound_this_process(tmp_path):
    (tmp_path / "file").touch()
    own = Slots(tmp_path / "file" / "below", "core", 1)
    async with own.hold():
        with anyio.move_on_after(0.1) as waiting:
            async with own.hold():
                pass
    assert waiting.cancelled_caught
