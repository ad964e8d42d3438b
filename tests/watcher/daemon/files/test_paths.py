"""Single paths beyond the index, with inotify and with sweeps: after `sync` each change has been told."""

import errno
import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import anyio
import pytest
from inotify_simple import INotify

from lidar_engine.core.places import cache_folder
from lidar_engine.core.stamps import CLOCK_SLACK
from lidar_engine.source import inotify
from lidar_watcher.daemon.files import paths

pytestmark = pytest.mark.anyio
only_inotify = pytest.mark.parametrize("watch", ["inotify"], indirect=True)
QUEUE_LENGTH = Path("/proc/sys/fs/inotify/max_queued_events")


async def holding(watch, folder, *names):
    index = await watch(folder)
    await index.watch({f"{folder.root}/{name}" for name in names}, index.now())
    return index


async def changed(index):
    feed = index.subscribe()
    await index.sync()
    return {path.removeprefix(f"{index.root}/") for path in feed.take().paths_changed}


async def a_moment_later(index):
    await anyio.sleep(2.5 * CLOCK_SLACK / 1e9)
    return index.now()


def seen_at(path):
    try:
        return sorted(os.listdir(path)) if os.path.isdir(path) else Path(path).read_text()
    except OSError:
        return None


def random_change(rng, root, somewhere):
    path, kind = somewhere(), rng.choice(["write"] * 4 + ["move", "remove", "link", "link", "hard link"])
    if kind == "write":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(rng.randrange(10)))
        os.utime(path, ns=(1, 1))
    elif kind == "move":
        path.rename(somewhere())
    elif kind == "link":
        path.symlink_to(rng.choice([somewhere(), os.path.relpath(somewhere(), path.parent)]))
    elif kind == "hard link":
        os.link(somewhere(), path)
    elif path.is_dir() and not path.is_symlink():
        if path.resolve().is_relative_to(root):
            shutil.rmtree(path)
    else:
        path.unlink()


@pytest.mark.parametrize("seed", range(3))
async def test_random_changes_are_never_missed(projects, watch, monkeypatch, seed):
    if seed % 3 == 2:
        monkeypatch.setattr(inotify, "watch_limit", lambda: 48)
    rng, index = random.Random(seed), await watch(projects.plain({}, git=False))
    root = projects.base / "elsewhere"
    # Deep, so that no relative link that is moved about leads out of the root.
    (top := root.joinpath(*"123456789")).mkdir(parents=True)

    def somewhere():
        return top.joinpath(*rng.choices("abc", k=rng.randint(1, 3)))

    held, feed = {}, index.subscribe()
    for _ in range(150):
        new = {str(somewhere()) for _ in range(3)} - held.keys()
        await index.watch(new, index.now())
        held |= {path: seen_at(path) for path in new}
        index.unwatch([dropped := rng.choice(sorted(held))])
        del held[dropped]
        for _ in range(rng.randint(1, 5)):
            with suppress(OSError):
                random_change(rng, root, somewhere)
        await index.sync()
        before, held = held, {path: seen_at(path) for path in held}
        assert {path for path in held if held[path] != before[path]} <= feed.take().paths_changed
        assert not await changed(index)


async def test_a_store_of_linked_packages(projects, watch):
    store = "node_modules/.pnpm"
    files = {f"{store}/a@1/index.d.ts": "1", f"{store}/a@2/index.d.ts": "2", f"{store}/b@1/index.d.ts": ""}
    links = {"node_modules/a": Path(".pnpm/a@1"), "node_modules/b": Path(".pnpm/b@1")}
    folder = projects.plain(files | links, git=False)
    typings, probed = "node_modules/a/index.d.ts", "node_modules/@types/a/index.d.ts"
    index = await holding(watch, folder, typings, probed, "node_modules/b/index.d.ts")
    os.link(folder.root / typings, shared := projects.base / "in another project")
    assert not await changed(index)
    shared.write_text("3")
    assert await changed(index) == {typings}
    (folder.root / "node_modules/a").unlink()
    (folder.root / "node_modules/a").symlink_to(".pnpm/a@2")
    assert await changed(index) == {typings}
    shared.write_text("4")
    folder.write({"node_modules/@types/other/index.d.ts": ""})
    assert not await changed(index)
    folder.write({probed: ""})
    assert await changed(index) == {probed}


@pytest.mark.parametrize("event", ["written", "removed", "folder swapped", "nothing", "a neighbour came"])
async def test_what_happened_before_a_path_was_held(projects, watch, event):
    folder = projects.plain({"node_modules/a/lib/i.js": "1", "node_modules/b/lib/i.js": "2"}, git=False)
    index, path = await watch(folder), folder.root / "node_modules/a/lib/i.js"
    since = await a_moment_later(index)
    if event == "folder swapped":
        folder.write({"node_modules/a": None})
        (folder.root / "node_modules/b").rename(folder.root / "node_modules/a")
    elif event == "a neighbour came":
        folder.write({"node_modules/a/lib/other.js": "", "node_modules/c/i.js": ""})
    elif event != "nothing":
        folder.write({"node_modules/a/lib/i.js": "3" if event == "written" else None})
    past = await index.watch({str(path)}, since)
    assert bool(past.written or past.replaced) == (event not in ("nothing", "a neighbour came"))


@only_inotify
async def test_a_file_that_was_away_for_a_while_is_disturbed(projects, watch):
    folder = projects.plain({"node_modules/a/i.js": ""}, git=False)
    index = await holding(watch, folder, "node_modules/a/i.js")
    feed = index.subscribe()
    (folder.root / "node_modules").rename(projects.base / "away").rename(folder.root / "node_modules")
    await index.sync()
    changes = feed.take()
    assert changes.paths_disturbed == {f"{folder.root}/node_modules/a/i.js"} and not changes.paths_changed


async def test_our_own_folders_never_change_also_through_a_link(projects, watch):
    folder = projects.plain({}, git=False)
    cache = Path(cache_folder(folder.root))
    folder.write({"node_modules/.cache": cache})
    index = await holding(watch, folder, "node_modules/.cache/state")
    await index.watch({str(cache), f"{cache}/state"}, index.now())
    (cache / "state").write_text("1")
    assert not await changed(index)


@only_inotify
async def test_a_question_looks_at_no_path_that_is_unchanged(projects, watch, monkeypatch):
    names = [f"node_modules/p{n // 20}/{n}.d.ts" for n in range(400)]
    folder = projects.plain(dict.fromkeys(names[::2], ""), git=False)
    index, looked, real = await holding(watch, folder, *names), set(), paths._status
    monkeypatch.setattr(paths, "_status", lambda path, **how: looked.add(path) or real(path, **how))
    folder.write({names[300]: "edited"})
    assert await changed(index) == {names[300]} and looked == {f"{folder.root}/{names[300]}"}


@pytest.mark.parametrize("watch", ["sweep"], indirect=True)
async def test_a_sweep_looks_at_the_folder_in_place_of_each_missing_name(projects, watch, monkeypatch):
    monkeypatch.setattr(paths, "COARSEST_TICK", CLOCK_SLACK)
    names = [f"node_modules/a/{n}.ts" for n in range(50)]
    folder = projects.plain({names[0]: "", names[1]: Path("../target")}, git=False)
    index, looked, real = await holding(watch, folder, *names), set(), paths._status
    await a_moment_later(index)
    assert not await changed(index)
    monkeypatch.setattr(paths, "_status", lambda path, **how: looked.add(path) or real(path, **how))
    assert not await changed(index) and f"{folder.root}/{names[2]}" not in looked
    for written, expected in (("node_modules/target", names[1]), (names[2], names[2])):
        folder.write({written: ""})
        await a_moment_later(index)
        assert await changed(index) == {expected}


@only_inotify
async def test_an_overflowing_queue_loses_nothing_and_ends_no_watch(projects, watch, monkeypatch):
    names = [f"node_modules/{name}" for name in ("a", "b", "last", "same", "missing")]
    folder = projects.plain(dict.fromkeys(names[:4], "1"), git=False)
    index = await holding(watch, folder, *names[2:])
    monkeypatch.setattr(INotify, "rm_watch", lambda *_: pytest.fail("that is one more event"))
    written = await a_moment_later(index) and os.stat(folder.root / names[2])
    for count in range(int(QUEUE_LENGTH.read_text()) + 10):
        os.utime(folder.root / names[count % 2])
    folder.write({names[2]: "2", names[4]: ""})
    os.utime(folder.root / names[2], ns=(written.st_atime_ns, written.st_mtime_ns))
    assert await changed(index) == {names[2], names[4]}


@only_inotify
@pytest.mark.parametrize("fault", ["no watch is left", "the proof gives way"])
async def test_what_loses_its_watch_is_polled(projects, watch, monkeypatch, fault):
    def refuse(self, path, mask):
        raise OSError(errno.ENOSPC, "no watches left")

    folder = projects.plain({"node_modules/a/i.js": "1"}, git=False)
    index, names = await watch(folder), {"node_modules/a/i.js", "node_modules/a/lib/new.js"}
    if fault == "no watch is left":
        monkeypatch.setattr(INotify, "add_watch", refuse)
    await index.watch({f"{folder.root}/{name}" for name in names}, index.now())
    if fault == "the proof gives way":
        await index.give_up_inotify()
    for text in ("22", "33"):
        folder.write(dict.fromkeys(names, text))
        assert await changed(index) == names
    assert "max_user_watches" in index.problem


@only_inotify
async def test_a_path_is_watched_until_its_last_holder_lets_go(projects, watch):
    folder = projects.plain({"node_modules/a/i.js": "", "src/a": ""}, git=False)
    index = await watch(folder)
    watches = Path(f"/proc/self/fdinfo/{index._queue._inotify.fileno()}")
    before, held = watches.read_text(), {f"{folder.root}/node_modules/a/i.js", f"{folder.root}/src/b"}
    for _ in range(2):
        await index.watch(held, index.now())
    for expected in ({"node_modules/a/i.js"}, set()):
        index.unwatch(held)
        folder.write({"node_modules/a/i.js": str(expected)})
        assert await changed(index) == expected
    assert watches.read_text().count("inotify wd") == before.count("inotify wd")
