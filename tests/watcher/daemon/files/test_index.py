"""The file index, with inotify and with sweeps: after `sync` it equals the disk."""

import errno
import os
import random
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
import watchfiles
from inotify_simple import INotify

from lidar_engine.core.stamps import digest
from lidar_engine.source.tree import list_files
from lidar_watcher.daemon.files.events import FileEvents
from lidar_watcher.daemon.files.scanner import Scanner
from lidar_watcher.daemon.files.sweep import Sweep

pytestmark = pytest.mark.anyio


async def sync(index):
    feed = index.subscribe()
    await index.sync()
    return feed.take()


only_inotify = pytest.mark.parametrize("watch", ["inotify"], indirect=True)


async def assert_equals_disk(index):
    await index.sync()
    on_disk = {path: digest(f"{index.root}/{path}") for path in list_files(index.root)}
    assert {path: index.digest(path) for path in index.files} == on_disk


def random_change(rng, root):
    def somewhere():
        return root.joinpath(*rng.choices("abc", k=rng.randint(1, 3)))

    path, kind = somewhere(), rng.choice(["write", "write", "write", "move", "remove", "link"])
    if kind == "write":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(rng.randrange(10)))
        os.utime(path, ns=(1, 1))
    elif kind == "move":
        path.rename(somewhere())
    elif kind == "link":
        path.symlink_to(somewhere())
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


@pytest.mark.parametrize("seed", range(4))
async def test_random_changes_are_never_missed(projects, watch, seed):
    folder, rng = projects.plain({}, git=False), random.Random(seed)
    index = await watch(folder)
    for _ in range(150):
        for _ in range(rng.randint(1, 6)):
            try:
                random_change(rng, folder.root)
            except OSError:
                continue
        await assert_equals_disk(index)


async def test_dependencies_and_build_output_are_left_out_but_generated_code_is_not(projects, watch):
    files = [
        "node_modules/a/b/i.js",
        "env/pyvenv.cfg",
        "env/lib/m.py",
        "dist/o.js",
        "gen/api.ts",
        "src/build/b.ts",
    ]
    folder = projects.plain({".gitignore": "node_modules\ndist/\ngen\nenv\n"} | dict.fromkeys(files, ""))
    folder.git("worktree", "add", "--quiet", "other")
    index = await watch(folder)
    assert set(index.files) == {".gitignore", "gen/api.ts", "src/build/b.ts"}
    assert not any(
        name.startswith(("node_modules", "dist", "env/lib", "other/src")) for name in index.folders
    )
    folder.write({"env/late.py": "", "other/late.ts": ""})
    assert not (await sync(index)).touched
    folder.write({".gitignore": "node_modules\n"})
    assert "dist/o.js" in (await sync(index)).touched


async def test_writes_through_links_from_outside_are_seen(projects, watch):
    outside = projects.plain({"soft": "1", "hard": "1", "folder/inner": "1"}, git=False)
    folder = projects.plain(
        {"soft": outside.root / "soft", "linked": outside.root / "folder", "loop": Path(".")}
    )
    os.link(outside.root / "hard", folder.root / "hard")
    index = await watch(folder)
    outside.write({"soft": "22", "hard": "22", "folder/inner": "22"})
    assert (await sync(index)).touched == {"soft", "hard", "linked/inner"}


async def test_a_deleted_and_recreated_root(projects, watch):
    folder = projects.plain({"src/old": ""}, git=False)
    index = await watch(folder)
    shutil.rmtree(folder.root)
    assert "src/old" in (await sync(index)).touched
    folder.write({"src/new": ""})
    assert (await sync(index)).root_replaced
    folder.write({"src/newer": ""})
    assert (await sync(index)).touched == {"src/newer"}


async def test_a_root_that_returns_with_its_old_inode(projects, watch, monkeypatch):
    monkeypatch.setattr(Scanner, "_identify_root", lambda self: (1, 1))
    folder = projects.plain({"old": ""}, git=False)
    index = await watch(folder)
    shutil.rmtree(folder.root)
    await index.sync()
    folder.write({"new": ""})
    assert (await sync(index)).touched == {"new"}


async def test_a_pipe_and_a_name_that_is_not_utf8(projects, watch):
    folder = projects.plain({}, git=False)
    index = await watch(folder)
    os.mkfifo(folder.root / "pipe")
    folder.write({os.fsdecode(b"caf\xe9/\xff"): "x"})
    await assert_equals_disk(index)
    assert len(index.files) == 3


@only_inotify
async def test_an_overflowing_queue_loses_nothing(projects, watch):
    folder = projects.plain({"a": "", "b": "", "last": "1"}, git=False)
    index = await watch(folder)
    for count in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.utime(folder.root / "ab"[count % 2])
    folder.write({"last": "22"})
    assert "last" in (await sync(index)).touched


@only_inotify
async def test_used_up_watches_fall_back_to_polling_and_say_so(projects, watch, monkeypatch):
    folder = projects.plain({}, git=False)
    index = await watch(folder)

    def refuse(self, path, mask):
        raise OSError(errno.ENOSPC, "no watches left")

    monkeypatch.setattr(INotify, "add_watch", refuse)
    for name in ("new/a", "new/b"):
        folder.write({name: ""})
        assert name in (await sync(index)).touched
    assert "max_user_watches" in index.problem


@asynccontextmanager
async def following(index):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon((events := FileEvents(index)).run)
        yield events
        tasks.cancel_scope.cancel()


async def write_until_heard(folder, index, place):
    """Events are hints: a write may fall before its folder's watch is up."""
    with anyio.fail_after(30):
        for count in range(10_000):
            known = set(index.files)
            folder.write({f"{place}{count}": ""})
            await anyio.sleep(0.2)
            if any(path.startswith(place) for path in index.files.keys() - known):
                return


async def test_events_wake_the_daemon_also_in_new_folders_and_after_an_odd_name(projects, watch):
    folder = projects.plain({}, git=False)
    index = await watch(folder)
    async with following(index):
        for place in ("", "new/deep/", "new/deep/again"):
            await write_until_heard(folder, index, place)
            await index.sync()
        folder.write({os.fsdecode(b"\xe9"): ""})
        await write_until_heard(folder, index, "after")


async def test_events_come_from_a_folder_that_was_made_again(projects, watch):
    folder = projects.plain({"src/deep/a": ""}, git=False)
    index = await watch(folder)
    async with following(index):
        await write_until_heard(folder, index, "src/deep/first")
        folder.write({"src": None, "src/deep/b": ""})
        await anyio.sleep(0.5)
        await index.sync()
        await write_until_heard(folder, index, "src/deep/second")


async def test_an_event_costs_no_sweep_and_a_dependency_folder_no_watch(projects, watch, monkeypatch):
    folder = projects.plain({"src/a": "", "node_modules/a/b/i.js": ""}, git=False)
    index, watched, real = await watch(folder), [], watchfiles.watch
    monkeypatch.setattr(
        watchfiles, "watch", lambda *paths, **how: watched.extend(paths) or real(*paths, **how)
    )
    monkeypatch.setattr(Sweep, "leads", lambda self: pytest.fail("it swept"))
    async with following(index):
        await write_until_heard(folder, index, "src/")
    assert watched and not any("node_modules" in path for path in watched)


@only_inotify
async def test_where_watches_run_short_the_proof_gives_way_before_the_events(projects, watch, monkeypatch):
    folder = projects.plain({}, git=False)
    index, real = await watch(folder), watchfiles.watch

    def with_room_for_one(*paths, **how):
        if index.uses_inotify:
            raise OSError("OS file watch limit reached. about [] (Error { kind: MaxFilesWatch })")
        return real(*paths, **how)

    monkeypatch.setattr(watchfiles, "watch", with_room_for_one)
    async with following(index) as events:
        await write_until_heard(folder, index, "heard")
        assert events.running and not index.uses_inotify and "max_user_watches" in index.problem
    folder.write({"swept": ""})
    await assert_equals_disk(index)


async def test_a_folder_that_is_new_when_a_plan_names_it_is_a_change(projects, watch):
    folder = projects.plain({".gitignore": "dist\n", "dist/built": ""})
    index = await watch(folder)
    feed = index.subscribe()
    folder.write({"src/new": ""})
    await index.include({"src/", "dist/"})
    assert feed.take().touched == {"src/new"} and "dist/built" in index.files
