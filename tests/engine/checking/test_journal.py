"""The runner tells a checker which files changed under a run, however that run ended."""

import anyio
import pytest

from lidar_engine.checking.checker import Checker, Job
from lidar_engine.checking.runner import Runner
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.core.model import Run

pytestmark = pytest.mark.anyio


class Stage:
    """Runs a checker that does as it is told, each time in a new runner, as `check` does."""

    def __init__(self, folder):
        self.root, self.caches, self.events = folder / "project", folder / "caches", []
        self.root.mkdir()
        for name in ("a", "b", "read"):
            (self.root / name).write_text("one")

    def undo_and_redo(self, name):
        (self.root / name).write_text("other")
        (self.root / name).write_text("one")

    async def run(self, *written, ending="complete", inputs="ab"):
        stage, self.events = self, []

        class Scripted(Checker):
            def cached_files(self, job):
                return job.snapshot

            async def invalidate(self, dirty):
                stage.events.append(sorted(path.removeprefix(f"{stage.root}/") for path in dirty))

            async def check(self, job):
                stage.events.append("check")
                for name in written:
                    stage.undo_and_redo(name)
                if ending == "killed":
                    scope.cancel()
                    await anyio.sleep_forever()
                return (
                    Run.failed("no") if ending == "failed" else Run.complete([], reads=[f"{stage.root}/read"])
                )

        runner = Runner(Spec("tool", "tool", "", "types", "tool", Inputs(), Scripted), self.root, self.caches)
        await anyio.sleep(0.05)  # past a tick of the clock that file times come from
        with anyio.CancelScope() as scope:
            await runner.run(Job(dict.fromkeys(inputs, ""), None, True, {}))
        return self.events


async def test_only_what_changed_during_a_run_is_forgotten_and_only_once(tmp_path):
    stage = Stage(tmp_path)
    assert await stage.run("a", "read") == ["check", ["a", "read"]]
    stage.undo_and_redo("b")
    assert await stage.run() == ["check"]


@pytest.mark.parametrize("ending", ["killed", "failed"])
async def test_a_run_that_did_not_finish_is_made_good_before_the_next(tmp_path, ending):
    stage = Stage(tmp_path)
    assert await stage.run("a", ending=ending) == ["check"]
    assert await stage.run() == [["a"], "check"]
    assert await stage.run() == ["check"]


async def test_a_file_that_was_made_during_a_killed_run_is_forgotten(tmp_path):
    stage = Stage(tmp_path)
    await stage.run("c", ending="killed")
    assert await stage.run(inputs="abc") == [["c"], "check"]


async def test_a_file_that_only_a_later_run_names_makes_that_run_start_again(tmp_path):
    stage = Stage(tmp_path)
    await stage.run("read", ending="killed")
    assert await stage.run() == ["check", ["read"], "check"]
