"""The file index, with inotify and with sweeps: after `sync` it equals the disk."""

import errno
import os
import random
import shutil
from pathlib import Path

import anyio
import pytest

from lidar_engine.core.stamps import digest
from lidar_engine.source.tree import list_files
from lidar_watcher.daemon.files import inotify
from lidar_watcher.daemon.files.events import follow_changes
from lidar_watcher.daemon.files.index import FileIndex


@pytest.fixture(params=["inotify", "sweep"])
def watch(request, tmp_path):
    if request.param == "inotify" and not inotify.sees_every_write(str(tmp_path)):
        pytest.skip("this disk has no inotify that sees every write")
    indexes = []

    def start(folder):
        indexes.append(FileIndex(str(folder.root), use_inotify=request.param == "inotify"))
        return indexes[-1]

    yield start
    for index in indexes:
        index.close()


only_inotify = pytest.mark.parametrize("watch", ["inotify"], indirect=True)


def assert_equals_disk(index):
    index.sync()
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
def test_random_changes_are_never_missed(projects, watch, seed):
    folder, rng = projects.plain({}, git=False), random.Random(seed)
    index = watch(folder)
    for _ in range(150):
        for _ in range(rng.randint(1, 6)):
            try:
                random_change(rng, folder.root)
            except OSError:
                continue
        assert_equals_disk(index)


def test_dependencies_and_build_output_are_left_out_but_generated_code_is_not(projects, watch):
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
    index = watch(folder)
    assert set(index.files) == {".gitignore", "gen/api.ts", "src/build/b.ts"}
    assert not any(
        name.startswith(("node_modules", "dist", "env/lib", "other/src")) for name in index.folders
    )
    folder.write({"env/late.py": "", "other/late.ts": ""})
    assert not index.sync().touched
    folder.write({".gitignore": "node_modules\n"})
    assert "dist/o.js" in index.sync().touched


def test_writes_through_links_from_outside_are_seen(projects, watch):
    outside = projects.plain({"soft": "1", "hard": "1", "folder/inner": "1"}, git=False)
    folder = projects.plain(
        {"soft": outside.root / "soft", "linked": outside.root / "folder", "loop": Path(".")}
    )
    os.link(outside.root / "hard", folder.root / "hard")
    index = watch(folder)
    outside.write({"soft": "22", "hard": "22", "folder/inner": "22"})
    assert index.sync().touched == {"soft", "hard", "linked/inner"}


def test_a_deleted_and_recreated_root(projects, watch):
    folder = projects.plain({"src/old": ""}, git=False)
    index = watch(folder)
    shutil.rmtree(folder.root)
    assert "src/old" in index.sync().touched
    folder.write({"src/new": ""})
    assert index.sync().root_replaced
    folder.write({"src/newer": ""})
    assert index.sync().touched == {"src/newer"}


def test_a_root_that_returns_with_its_old_inode(projects, watch, monkeypatch):
    monkeypatch.setattr(FileIndex, "_identify_root", lambda self: (1, 1))
    folder = projects.plain({"old": ""}, git=False)
    index = watch(folder)
    shutil.rmtree(folder.root)
    index.sync()
    folder.write({"new": ""})
    assert index.sync().touched == {"new"}


def test_a_pipe_and_a_name_that_is_not_utf8(projects, watch):
    folder = projects.plain({}, git=False)
    index = watch(folder)
    os.mkfifo(folder.root / "pipe")
    folder.write({os.fsdecode(b"caf\xe9/\xff"): "x"})
    assert_equals_disk(index)
    assert len(index.files) == 3


@only_inotify
def test_an_overflowing_queue_loses_nothing(projects, watch):
    folder = projects.plain({"a": "", "b": "", "last": "1"}, git=False)
    index = watch(folder)
    for count in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.utime(folder.root / "ab"[count % 2])
    folder.write({"last": "22"})
    assert "last" in index.sync().touched


@only_inotify
def test_used_up_watches_fall_back_to_polling_and_say_so(projects, watch, monkeypatch):
    folder = projects.plain({}, git=False)
    index = watch(folder)

    def refuse(self, path):
        raise OSError(errno.ENOSPC, "no watches left")

    monkeypatch.setattr(inotify.Inotify, "watch", refuse)
    for name in ("new/a", "new/b"):
        folder.write({name: ""})
        assert name in index.sync().touched
    assert "max_user_watches" in index.problem


@pytest.mark.anyio
async def test_events_wake_the_daemon_also_in_new_folders_and_after_an_odd_name(projects, watch):
    folder = projects.plain({}, git=False)
    index = watch(folder)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(follow_changes, index, index.sync)
        for place in ("", os.fsdecode(b"\xe9"), "new/deep/", "new/deep/again"):
            before = len(index.files)
            with anyio.fail_after(30):
                for count in range(10_000):
                    folder.write({f"{place}{count}": ""})
                    await anyio.sleep(0.1)
                    if len(index.files) > before:
                        break
            index.sync()
        tasks.cancel_scope.cancel()
