"""An input tracker logs every edit, however it falls between the index's syncs and its own reading."""

import pytest

from lidar_engine.checking.spec import Inputs, Spec
from lidar_watcher.daemon.checks.inputs import InputTracker
from lidar_watcher.daemon.files.changes import Changes
from lidar_watcher.daemon.files.index import FileIndex

pytestmark = pytest.mark.anyio
SPEC = Spec("marks", "marks", "", "lint", "marks", Inputs(sources=("*.txt",)), None)


@pytest.mark.parametrize("heard", ["before the run", "during the run"])
async def test_an_edit_that_priming_reads_before_the_index_has_heard_of_it(projects, heard):
    folder = projects.plain({"a.txt": "one", "b.txt": "one"}, git=False)
    async with FileIndex(str(folder.root), use_inotify=False) as index:
        inputs, feed, began = InputTracker(SPEC, index), index.subscribe(), index.now()
        folder.write({"a.txt": "another"})
        await inputs.prime()
        if heard == "during the run":
            inputs.take()
        await index.sync()
        inputs.notice(feed.take())
        inputs.check_again(inputs.dirty if heard == "during the run" else ())
        inputs.take()
        assert list(inputs.edits.after(began)) == ["a.txt"]


async def test_a_file_that_is_merely_young_is_no_edit(projects):
    folder = projects.plain({"a.txt": "one"}, git=False)
    async with FileIndex(str(folder.root), use_inotify=False) as index:
        inputs, began = InputTracker(SPEC, index), index.now()
        inputs.notice(Changes(suspect={"a.txt"}))
        await inputs.prime()
        inputs.take()
        assert not inputs.edits.after(began)


async def test_a_write_that_a_run_reveals_late_keeps_its_own_time(projects):
    folder = projects.plain({"a.txt": "one"}, git=False)
    async with FileIndex(str(folder.root), use_inotify=False) as index:
        inputs = InputTracker(SPEC, index)
        await inputs.prime()
        inputs.take()
        run_started = index.now()
        folder.write({"listed/new": ""})
        began = index.now()
        await inputs.learn_dependencies(frozenset({f"{folder.root}/listed"}), run_started)
        assert inputs.take().changed == {"listed"} and not inputs.edits.after(began)


async def test_a_read_file_is_followed_out_of_the_index_and_back_into_it(projects):
    folder = projects.plain({"dist/types": "1"})
    async with FileIndex(str(folder.root), use_inotify=False) as index:
        inputs, feed = InputTracker(SPEC, index), index.subscribe()

        async def run_after(files):
            folder.write(files)
            await index.sync()
            inputs.notice(feed.take())
            changed = inputs.take().changed
            await inputs.learn_dependencies(frozenset({f"{folder.root}/dist/types"}), index.now())
            return changed

        await inputs.prime()
        await run_after({})
        folder.git("rm", "--cached", "--quiet", "dist/types")
        await run_after({".gitignore": "dist\n"})
        assert "dist/types" not in index.files
        await run_after({})
        assert await run_after({"dist/types": "22"}) == {"dist/types"}
        await run_after({".gitignore": ""})
        await run_after({})
        assert not await run_after({"dist/types": "22"})
        assert await run_after({"dist/types": "333"}) == {"dist/types"}
