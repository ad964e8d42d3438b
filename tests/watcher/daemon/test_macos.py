"""What differs on macOS, by imitation."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from lidar_engine.core.places import find_root
from lidar_engine.source.inotify import Lead
from lidar_watcher.daemon.files.index import FileIndex
from lidar_watcher.protocol import SocketAddress
from support.asking import started
from support.marks import Marks
from support.projects import Folder


@pytest.fixture
def ignoring_case(tmp_path, monkeypatch):
    """A folder in which a name opens in any case, as on APFS."""
    top, listdir = str(tmp_path.resolve()), os.listdir

    def opened(path):
        if isinstance(path, int) or not os.fsdecode(path).startswith(f"{top}/"):
            return path
        place = top
        for name in os.fsdecode(path).removeprefix(f"{top}/").split("/"):
            try:
                place += "/" + next((each for each in listdir(place) if each.lower() == name.lower()), name)
            except OSError:
                place += f"/{name}"
        return place

    for name in ("stat", "lstat", "listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path=".", *a, real=real, **k: real(opened(path), *a, **k))
    return Folder(Path(top))


def test_two_spellings_of_a_folder_are_one_project(ignoring_case):
    ignoring_case.write({"Work/Shop/lidar-harness.toml": "", "Work/Shop/src/a": ""})
    assert find_root(ignoring_case.root / "work/SHOP/Src") == str(ignoring_case.root / "Work/Shop")


@pytest.mark.anyio
async def test_a_rename_of_the_case_alone_leaves_no_old_name(ignoring_case):
    root = ignoring_case.write({"shop/Cart.ts": "", "shop/Lib/a.ts": ""}).root / "shop"
    async with FileIndex(str(root), use_inotify=False) as index:
        (root / "Cart.ts").rename(root / "cart.ts")
        (root / "Lib").rename(root / "lib")
        await index.sync()
        assert set(index.files) == {"cart.ts", "lib/a.ts"}
        # FSEvents names the old paths too, and may do so late.
        await index.sync([Lead("", "Cart.ts"), Lead("", "Lib"), Lead("Lib/", "a.ts")])
        assert set(index.files) == {"cart.ts", "lib/a.ts"}


def test_a_long_state_folder_needs_no_proc(tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(os.path, "isdir", lambda path: False)
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as caller:
        with SocketAddress("", str(folder)) as first:
            listener.bind(first)
        listener.listen()
        with SocketAddress("", str(folder)) as second:
            caller.connect(second)
    assert (folder / "socket").is_socket() and not first.startswith("/proc")
    assert not any(os.path.lexists(os.path.dirname(address)) for address in (first, second))


def test_the_daemon_is_no_bare_fork(projects):
    pid = started(Marks(projects, {}).folder).daemon()["pid"]
    forked_without_exec = 1
    assert not int(subprocess.check_output(["ps", "-o", "flags=", "-p", str(pid)])) & forked_without_exec
