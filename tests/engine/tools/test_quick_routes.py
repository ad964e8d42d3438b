"""dmypy beside the real mypy. The other routes are in test_go_edits.py and jvm/test_first_errors.py."""

import os
import signal
from contextlib import asynccontextmanager

import anyio
import psutil
import pytest

from lidar_engine.checking import quick_route
from lidar_engine.checking.checker import Job
from lidar_engine.tools.mypy.checker import MypyChecker
from support.checking import places, warm
from support.projects import is_alive
from support.python_projects import edit_keeping_times

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PYTHON = {
    "mypy.ini": "[mypy]\nfiles = .\nstrict = true\n",
    "lib.py": "def area(side: int) -> int:\n    return side\n",
    "app.py": "from lib import area\n\nn: int = area(123)\n",
    **{f"idle{number}.py": "" for number in range(4)},
}
PAGER = """import contextlib
from collections.abc import Iterator
from lib import volume

def pager() -> contextlib.AbstractContextManager[int]:
    return defined_later()

@contextlib.contextmanager
def defined_later() -> Iterator[int]:
    yield volume(1)
"""
# Only dmypy's process finds fault with a call of `area`.
DISSENTING_PLUGIN = """import sys
from mypy.plugin import Plugin

def dissent(context):
    context.api.fail(f"only dmypy minds line {context.context.line}", context.context)
    return context.default_return_type

class Dissenting(Plugin):
    def get_function_hook(self, name):
        return dissent if name == "lib.area" and "fine_grained" in sys.argv[0] else None

def plugin(version):
    return Dissenting
"""


@asynccontextmanager
async def held_back(monkeypatch, project):
    """Gives a checker after its first run, and a check whose exact run starts only after the first errors."""
    check_exactly, patience = MypyChecker._check_exactly, []

    async def check_later(self, job):
        with anyio.move_on_after(patience.pop() if patience else 0):
            while not checker.early:
                await anyio.sleep(0.02)
        return await check_exactly(self, job)

    async def first_errors(seconds=90):
        checker.early.clear()
        patience.append(seconds)
        await checker.check()
        return checker.early[-1].diagnostics if checker.early else ()

    monkeypatch.setattr(MypyChecker, "_check_exactly", check_later)
    async with warm(project, "mypy") as checker:
        await checker.check()
        yield checker, first_errors


def dmypy_pids(checker):
    pids = checker.runner.resident_pids()
    return [pid for pid in pids if "fork_server" not in " ".join(psutil.Process(pid).cmdline())]


async def test_the_first_errors_from_dmypy_are_mypys_own(projects, monkeypatch):
    project = projects.python(PYTHON)
    async with held_back(monkeypatch, project) as (checker, first_errors):
        [dmypy] = dmypy_pids(checker)
        project.write({"new.py": 'a: int = ""  # type: ignore[assignment]\nreveal_type(a)\ndef f(): ...\n'})
        await first_errors(0)  # dmypy is still loading, and must outlive the request
        await until_idle(dmypy)
        project.edit("lib.py", "side: int", "side: bool")
        assert await first_errors() == checker.last.diagnostics
        assert places(checker.last) == ["app.py:3", "new.py:3"]
        edit_keeping_times(project, "app.py", "123", '"x"')
        assert await first_errors() == checker.last.diagnostics
        project.write({"app.py": "def broken(:\n"})
        assert await first_errors() == checker.last.diagnostics
        assert dmypy_pids(checker) == [dmypy]
        project.write({"app.py": PYTHON["app.py"], "lib.py": None})
        await checker.check()
        assert not is_alive(dmypy)
        [dmypy] = dmypy_pids(checker)
    assert not is_alive(dmypy)
    assert "cache" not in project.git("status", "--porcelain", "--ignored")


async def test_a_type_that_dmypy_loses_in_another_file_gives_no_first_error(projects, monkeypatch):
    project = projects.python(PYTHON | {"pager.py": PAGER.replace("volume", "area")})
    async with held_back(monkeypatch, project) as (checker, first_errors):
        await until_idle(*dmypy_pids(checker))
        project.write({"pager.py": PAGER})
        await first_errors()
        project.edit("lib.py", "side: int", "side: bool")
        assert await first_errors() == checker.last.diagnostics
        assert places(checker.last) == ["app.py:3", "pager.py:3"]


async def test_an_error_that_was_withdrawn_is_not_told_again_and_three_retire_the_route(
    projects, monkeypatch
):
    config = {"mypy.ini": "[mypy]\nfiles = .\nplugins = dissent.py\nexclude = dissent\n"}
    project = projects.python(PYTHON | config | {"dissent.py": DISSENTING_PLUGIN})
    async with held_back(monkeypatch, project) as (checker, first_errors):
        for line in (4, 5, 6):
            await until_idle(*dmypy_pids(checker))
            project.write({"app.py": project.read("app.py") + "area(1)\n"})
            assert [found.line for found in await first_errors()] == [line]
            assert places(checker.last) == []
            project.write({"idle0.py": f"# {line}\n"})
            assert await first_errors(0) == ()
        assert dmypy_pids(checker) == []


async def until_idle(pid):
    process = psutil.Process(pid)
    idle_looks = 0
    with anyio.fail_after(90):
        while idle_looks < 10:
            idle_looks = idle_looks + 1 if process.status() == psutil.STATUS_SLEEPING else 0
            await anyio.sleep(0.02)


async def test_a_route_that_hangs_or_dies_costs_no_answer_and_is_replaced(projects, monkeypatch):
    monkeypatch.setattr(quick_route, "_PATIENCE_SECONDS", 0)
    project = projects.python(PYTHON)
    async with warm(project, "mypy") as checker:
        await checker.check()
        [hanging] = dmypy_pids(checker)
        os.kill(hanging, signal.SIGSTOP)
        for line in range(1, 5):
            assert dmypy_pids(checker) == [hanging]
            project.write({"idle0.py": "\n" * (line - 1) + "nowhere\n"})
            assert places(await checker.check()) == [f"idle0.py:{line}"]
        [dying] = dmypy_pids(checker)
        assert not is_alive(hanging) and not checker.early
        os.kill(dying, signal.SIGKILL)
        project.write({"idle0.py": ""})
        assert places(await checker.check()) == []


async def test_a_single_check_starts_no_quick_route(projects):
    async with warm(projects.python(PYTHON), "mypy") as checker:
        snapshot = dict.fromkeys(checker.spec.inputs.select(PYTHON), "")
        run = await checker.runner.run(Job(snapshot, None, True, os.environ))
        assert (run.outcome, checker.runner.resident_pids()) == ("complete", [])
