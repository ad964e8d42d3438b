"""The pool and the planner: one checker's fault, and questions that come while we plan."""

import os
import threading

import anyio
import pytest

from lidar_engine.checking import project
from lidar_engine.planning import borrowing
from lidar_watcher.daemon.checks import planner
from lidar_watcher.daemon.checks.inputs import InputTracker
from lidar_watcher.daemon.upkeep import chores
from support.asking import listed, tally
from support.ci import KITCHEN, running
from support.marks import Marks
from support.serving import served

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.mark.parametrize("method", ["notice", "has_changes", "take", "learn_dependencies"])
async def test_an_unexpected_exception_fails_one_checker_until_it_passes(projects, monkeypatch, method):
    marks = Marks(projects, {"old.txt": "BAD old"})
    other = marks.config.replace("checkers.marks", "checkers.other").replace("*.txt", "*.{txt,md}")
    marks.folder.write({"lidar-harness.toml": marks.config + other})
    async with served(marks.folder) as (ask, _):
        real = getattr(InputTracker, method)

        def broken(self, *arguments):
            if self._inputs.includes("a.md") and self.primed:
                monkeypatch.setattr(InputTracker, "prime", lambda self: 1 / 0)
                raise ZeroDivisionError
            return real(self, *arguments)

        with monkeypatch.context() as monkeypatch:
            monkeypatch.setattr(InputTracker, method, broken)
            marks.folder.write({"new.txt": "BAD new"})
            answer = await ask("pgo")
        assert listed(answer) == ["new.txt:1"] and not answer["converged"]
        assert "other failed: internal error (ZeroDivisionError)" in answer["message"]
        marks.folder.write({"new.txt": "fine"})
        assert tally(await ask("pgo")) == (0, 2, True)


async def test_a_ci_check_that_an_edit_cancels_as_it_begins_runs_again(projects):
    folder = projects.plain(KITCHEN | running("sh rules.sh"))
    async with served(folder) as (ask, service):
        [check] = service.pool.checkers.values()
        begin_run, has_begun = check.begin_run, anyio.Event()

        def begin_just_after_an_edit():
            del check.begin_run
            check._give_up_run()
            has_begun.set()
            return begin_run()

        check.begin_run = begin_just_after_an_edit
        folder.write({"menus/dinner.txt": "veal\n"})
        await service.pool.sync()
        check.release()
        await has_begun.wait()
        assert (await ask("pgo", waitSeconds=20))["newErrorCount"] == 1


@pytest.fixture
def slow_planning(monkeypatch):
    """Call it to hold every later plan until the event that it returns is set."""
    release, real = threading.Event(), borrowing.make_plan

    def held(*arguments):
        plan = real(*arguments)
        release.wait(30)
        return plan

    yield lambda: monkeypatch.setattr(borrowing, "make_plan", held) or release
    release.set()


async def test_a_cached_question_is_answered_while_another_client_is_planned_for(projects, slow_planning):
    async with (
        served(Marks(projects, {"a.txt": "BAD"}).folder) as (ask, _),
        anyio.create_task_group() as tasks,
    ):
        release, answers = slow_planning(), []

        async def newcomer():
            environ = dict(os.environ, PATH=f"/elsewhere:{os.environ['PATH']}")
            answers.append(await ask("init", session="two", environ=environ))

        tasks.start_soon(newcomer)
        await anyio.sleep(0.2)
        assert tally(await ask("pgo")) == (0, 1, True) and not answers
        release.set()
    assert answers[0]["baselineErrorCount"] == 1


async def test_a_change_during_planning_makes_a_new_plan(projects, slow_planning):
    marks = Marks(projects, {"a.txt": "fine"})
    async with served(marks.folder) as (ask, _):
        release = slow_planning()
        marks.folder.write({"lidar-harness.toml": "wait = 60\n" + marks.config})
        with anyio.move_on_after(0.3):
            await ask("pgo")
        marks.folder.write({"lidar-harness.toml": marks.config.replace("checkers.marks", "checkers.later")})
        release.set()
        assert [row["name"] for row in (await ask("list"))["checkers"]] == ["later"]


async def test_asking_which_checkers_a_session_has_plans_nothing(projects):
    marks = Marks(projects, {})
    async with served(marks.folder) as (_, service):
        demand, before = service.sessions.live["one"].demand, tuple(service.pool.checkers.values())
        marks.folder.write({"lidar-harness.toml": marks.config + "enabled = false\n"})
        await service.assignments.sync()
        assert service.assignments.of(demand).checkers == before == tuple(service.pool.checkers.values())
        assert not (await service.assignments.assign(demand, planner.no_progress)).checkers


async def test_a_check_that_waits_keeps_a_checker_that_no_session_has(projects, monkeypatch):
    monkeypatch.setattr(chores, "_TICK_SECONDS", 0.05)
    marks = Marks(projects, {})
    marks.folder.write({"lidar-harness.toml": marks.config + '[checkers.calm]\ncommand = ["true"]\n'})
    async with served(marks.folder) as (ask, _):
        await ask("reset", commands=["true"])
        marks.hold()
        marks.folder.write({"new.txt": ""})
        runs = len(marks.runs())
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ask, "errors")
            await anyio.sleep(1.5)
            marks.release()
        assert len(marks.runs()) == runs + 1


async def test_a_run_that_ends_while_an_answer_is_made_does_not_pass_for_part_of_it(projects, monkeypatch):
    marks = Marks(projects, {"a.txt": "fine"})
    async with served(marks.folder) as (ask, service):
        [checker], real = service.pool.checkers.values(), service.sessions.updates._absorb

        async def slow(*arguments):
            marks.release()
            while not checker.current:
                await anyio.sleep(0.02)
            return await real(*arguments)

        marks.hold()
        marks.folder.write({"a.txt": "BAD"})
        monkeypatch.setattr(service.sessions.updates, "_absorb", slow)
        assert tally(await ask("pgo", waitSeconds=0)) == (0, 0, False)


async def test_a_question_looks_only_at_those_probes_of_a_plan_that_changed(projects, monkeypatch):
    config = '[checkers.own]\ncommand = ["tool"]\nformat = "gnu"\ninclude = ["*.txt"]\n'
    folder, looked, real = projects.plain({"lidar-harness.toml": config}, git=False), [], project._probe
    tool = projects.base / "not/yet/bin/tool"
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    async with served(folder) as (ask, service):
        if not service.index.uses_inotify:
            pytest.skip("this disk has no inotify that sees every write")
        monkeypatch.setattr(project, "_probe", lambda path: looked.append(path) or real(path))
        assert not (await ask("pgo"))["converged"] and str(tool) not in looked
        tool.parent.mkdir(parents=True)
        tool.write_text("#!/bin/sh\n")
        assert not (await ask("pgo"))["converged"]
        tool.chmod(0o755)
        assert (await ask("pgo"))["converged"]
