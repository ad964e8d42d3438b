"""Starting, killing, upgrading and ending the daemon."""

import json
import os
import shutil
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lidar_engine.core import places
from lidar_watcher import client
from lidar_watcher.daemon.upkeep.pruning import bound_log, prune_unused
from lidar_watcher.protocol import MAX_REQUEST_BYTES, SocketAddress
from lidar_watcher.protocol.requests import Attach, Hook, Pgo
from support.asking import Asker, listed, started, tally
from support.marks import Marks
from support.projects import is_alive, wait_until

pytestmark = pytest.mark.slow


def test_clients_that_start_at_once_share_one_private_daemon(projects, monkeypatch):
    home = projects.base / ("long" * 30)
    monkeypatch.setenv("LIDAR_HARNESS_HOME", str(home))
    marks = Marks(projects, {"a.txt": "BAD", "json.py": "raise SystemExit('the user module ran')"})
    monkeypatch.chdir(marks.folder.root)
    with ThreadPoolExecutor(8) as pool:
        askers = list(pool.map(started, [marks.folder] * 8))
    assert len(marks.runs()) == 1
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home, *home.glob("*"), *home.glob("*/*"))} == {
        0o700
    }
    pid = askers[0].daemon()["pid"]
    assert json.loads(marks.folder.cli("status", "--format", "json").stdout)["pid"] == pid
    assert marks.folder.cli("stop").returncode == 0
    wait_until(lambda: not is_alive(pid))
    assert json.loads(marks.folder.cli("status", "--format", "json").stdout)["pid"] is None


def test_a_kill_forgets_nothing_and_leaves_no_checker(projects):
    marks = Marks(projects, {"old.txt": "BAD old", "moved.txt": "BAD moved\nwith more\nlines\n"})
    asker = started(marks.folder)
    marks.folder.write({"told.txt": "BAD told"})
    asker.pgo()
    marks.hold()
    runs = len(marks.runs())
    marks.folder.write({"during.txt": "BAD during"})
    wait_until(lambda: len(marks.runs()) > runs)
    asker.kill_daemon()
    wait_until(lambda: not is_alive(marks.runs()[-1][0]))
    marks.release()
    (marks.folder.root / "moved.txt").rename(marks.folder.root / "there.txt")
    assert listed(asker.pgo()) == ["during.txt:1"]
    assert listed(asker.ask("list"), "errors") == ["during.txt:1", "told.txt:1"]


def read_unconfirmed(root, message):
    with client.Connection(root, message) as connection:
        while "result" not in (reply := connection.receive(60)):
            pass
        return reply["result"]


def test_an_answer_that_was_not_taken_tells_nothing(projects):
    folder = Marks(projects, {}).folder
    asker = started(folder)
    folder.write({"a.txt": "BAD"})
    assert listed(read_unconfirmed(asker.root, Pgo(session=asker.session).as_message())) == ["a.txt:1"]
    assert listed(asker.pgo()) == ["a.txt:1"]


def test_a_hooks_answer_that_was_not_taken_tells_nothing(projects):
    folder = Marks(projects, {}, "hook_wait = 30").folder
    asker = started(folder)
    folder.write({"a.txt": "BAD"})
    event = Hook(session=asker.session, event="tools", files=(str(folder.root / "a.txt"),))
    message = event.as_message() | {"environ": dict(os.environ)}
    assert "a.txt:1" in read_unconfirmed(asker.root, message)["context"]
    assert "a.txt:1" in client.ask(asker.root, event)["context"]
    assert client.ask(asker.root, event)["context"] == ""


def test_a_corrupt_store_is_set_aside_and_the_answer_says_so(projects):
    folder = Marks(projects, {"old.txt": "BAD old"}).folder
    asker = started(folder)
    folder.write({"mine.txt": "BAD mine"})
    asker.ask("stop")
    store = Path(places.state_folder(asker.root), "sessions.sqlite")
    store.write_bytes(b"damaged" * 1000)
    assert "baseline was lost" in asker.pgo()["message"]
    assert listed(asker.ask("list"), "errors") == ["mine.txt:1"]
    assert store.with_suffix(".sqlite.corrupt").read_bytes() == b"damaged" * 1000


def test_an_idle_daemon_ends_but_not_while_a_client_is_attached(projects):
    asker = Asker(Marks(projects, {}, "idle_exit = 0.1").folder)
    with client.Connection(asker.root, Attach(session=asker.session).as_message()) as connection:
        connection.receive(60)
        pid = asker.daemon()["pid"]
        time.sleep(1.5)
        assert is_alive(pid)
    wait_until(lambda: not is_alive(pid))


def test_a_daemon_whose_state_folder_is_removed_ends(projects):
    asker = started(Marks(projects, {}).folder)
    pid = asker.daemon()["pid"]
    shutil.rmtree(places.state_folder(asker.root))
    wait_until(lambda: not is_alive(pid))


def test_only_a_newer_client_replaces_the_daemon(projects, monkeypatch):
    folder = Marks(projects, {"a.txt": "BAD"}).folder
    asker = started(folder)
    pid = asker.daemon()["pid"]
    with monkeypatch.context() as older:
        older.setattr(client, "__version__", "0.0.1")
        assert tally(asker.pgo()) == (0, 1, True)
        older.setattr(client, "PROTOCOL", 0)
        with pytest.raises(client.DaemonError, match="restart this client"):
            asker.pgo()
    assert is_alive(pid)
    with monkeypatch.context() as newer, pytest.raises(client.ConnectionLost):
        newer.setattr(client, "__version__", "99.0.0")
        with client.Connection(asker.root, Pgo(session=asker.session).as_message()) as connection:
            connection.receive(60)
    wait_until(lambda: not is_alive(pid))
    assert tally(asker.pgo()) == (0, 1, True)


def test_a_deleted_and_recreated_project(projects):
    marks = Marks(projects, {"old.txt": "BAD old"}, git=False)
    asker = started(marks.folder)
    shutil.rmtree(marks.folder.root)
    marks.folder.write({"lidar-harness.toml": marks.config, "old.txt": "BAD old", "new.txt": "BAD new"})
    assert listed(asker.pgo()) == ["new.txt:1"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (b"[1]", "JSON object"),
        (b"x" * MAX_REQUEST_BYTES, "limit"),
        (b'{"protocol": 1, "op": "dance"}', "dance"),
        (b'{"protocol": 1, "op": "pgo", "session": "one", "waitSeconds": []}', "waitSeconds"),
    ],
    ids=["list", "huge", "unknown", "mistyped"],
)
def test_a_bad_request_is_refused_and_the_daemon_carries_on(projects, line, named):
    asker = started(Marks(projects, {}).folder)
    with socket.socket(socket.AF_UNIX) as connection, SocketAddress(asker.root) as address:
        connection.connect(address)
        connection.sendall(line + b"\n")
        assert named in json.loads(connection.recv(1000))["error"]
    assert tally(asker.pgo()) == (0, 0, True)


def test_pruning_takes_old_caches_and_logs_but_never_saved_work(projects):
    here, other = (str(projects.base / name) for name in ("here", "other"))
    state, cache = Path(places.state_folder(other)), Path(places.cache_folder(other))
    Path(places.cache_folder(here), "checkers/fresh").mkdir(parents=True)
    for path in (state / "daemon.log", state / "sessions.sqlite", state / "saved-work", cache / "entry"):
        path.write_text("x" * 3_000_000)
        bound_log(state / "daemon.log")
    assert (state / "daemon.log").stat().st_size == 0
    for path in (*state.iterdir(), cache, cache / "entry"):
        os.utime(path, (1, 1))
    prune_unused(Path(places.state_folder(here)), Path(places.cache_folder(here)))
    assert [path.name for path in state.iterdir()] == ["saved-work"]
    assert not cache.exists() and Path(places.cache_folder(here), "checkers/fresh").exists()


def test_pruning_takes_the_mirrors_of_a_project_that_has_gone(projects):
    kept, gone = (Marks(projects, {"a.txt": "BAD\n"}).folder for _ in range(2))
    for folder in (kept, gone):
        assert folder.cli("check", "--since", "HEAD").returncode == 0
    caches = [Path(places.cache_folder(folder.root)) for folder in (kept, gone)]
    shutil.rmtree(gone.root)
    prune_unused(Path(places.state_folder(kept.root)), caches[0])
    assert [len(list(cache.glob("check/*/mirrors/*"))) for cache in caches] == [2, 0]


def test_a_session_follows_its_project_to_another_folder(projects):
    folder = Marks(projects, {"old.txt": "BAD old"}).folder
    asker = started(folder)
    folder.write({"mine.txt": "BAD mine"})
    asker.pgo()
    pid = asker.daemon()["pid"]
    folder.root = folder.root.rename(folder.root.with_name("moved"))
    asker.root = str(folder.root)
    assert listed(asker.ask("list"), "errors") == ["mine.txt:1"]
    assert listed(asker.pgo()) == [] and asker.daemon()["root"] == asker.root
    wait_until(lambda: not is_alive(pid))
