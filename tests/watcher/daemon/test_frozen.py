"""A daemon that no longer answers is replaced; one that is merely busy is not."""

import os
import signal
import subprocess

import pytest

from lidar_watcher import client
from support.asking import listed, started
from support.marks import Marks
from support.projects import HARNESS, is_alive, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def marks(projects):
    return Marks(projects, {"old.txt": "BAD old"})


def test_every_command_gets_past_a_frozen_daemon(marks):
    pid = started(marks.folder).daemon()["pid"]
    os.kill(pid, signal.SIGSTOP)
    commands = {
        name: subprocess.Popen([HARNESS, name], cwd=marks.folder.root, stdout=subprocess.DEVNULL)
        for name in ("check", "review", "status", "stop")
    }
    statuses = {name: command.wait(90) for name, command in commands.items()}
    assert statuses == {"check": 1, "review": 0, "status": 0, "stop": 0}
    wait_until(lambda: not is_alive(pid))


def test_its_successor_keeps_the_session(marks):
    asker = started(marks.folder)
    os.kill(asker.daemon()["pid"], signal.SIGSTOP)
    marks.folder.write({"new.txt": "BAD new"})
    assert listed(asker.pgo()) == ["new.txt:1"]


def test_a_long_silence_is_no_freeze(marks, monkeypatch):
    asker = started(marks.folder)
    pid = asker.daemon()["pid"]
    monkeypatch.setattr(client, "_LOOK_SECONDS", 1)
    with client.Connection(asker.root, {"op": "attach", "session": asker.session}) as connection:
        connection.receive(60)
        with pytest.raises(client.DaemonError, match="in time"):
            connection.receive(8)
    assert asker.daemon()["pid"] == pid
