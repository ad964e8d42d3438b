import json
import signal
import subprocess

import pytest

from lidar_watcher import client
from lidar_watcher.protocol.requests import Errors, GetStatus
from support.marks import Marks
from support.projects import HARNESS, is_alive, wait_until


def test_exit_statuses(projects):
    folder = Marks(projects, {"a.txt": "ODD\n", "old/b.txt": "BAD\n"}, 'exclude = ["old"]').folder
    done = folder.cli("check")
    assert done.returncode == 0 and done.stdout.endswith("\n1 warning (marks).\n")
    folder.edit("lidar-harness.toml", "exclude", 'fail_on = "warning"\nexclude')
    assert folder.cli("check").returncode == 1
    folder.write({"a.txt": "CRASH\n"})
    done = folder.cli("check")
    assert (done.returncode, done.stdout) == (2, "Could not tell.\n")
    assert "marks failed" in done.stderr and "gave up" in done.stderr
    with pytest.raises(client.NotRunning):
        client.ask(str(folder.root), GetStatus(), start=False)


def test_no_checker_is_not_clean(projects):
    done = projects.plain({"a.txt": ""}).cli("check", "--format", "github")
    assert done.returncode == 2 and done.stdout.startswith("::error title=lidar-harness::no checker")


def test_a_partial_run_is_not_clean(projects):
    folder = projects.python({"broken.py": "def (:\n", "hidden.py": 'x: int = ""\n'})
    done = folder.cli("check")
    assert done.returncode == 1 and "mypy stopped early" in done.stderr
    folder.write({"lidar-harness.toml": 'exclude = ["broken.py"]'})
    assert folder.cli("check").returncode == 2


def test_a_secret_is_masked(projects):
    secret = "hX9fQ2vL" + "m4Zr7TkW1pBn"
    done = Marks(projects, {"a.txt": f'BAD password = "{secret}"\n'}).folder.cli("check")
    assert done.returncode == 1 and secret not in done.stdout


def test_a_running_daemon_gives_the_same_answer_without_a_run(projects):
    marks = Marks(projects, {"a.txt": "x ODD\nBAD\n"})
    alone = marks.folder.cli("check", "--format", "json")
    assert json.loads(alone.stdout)["errors"][0] == {
        "file": "a.txt",
        "line": 2,
        "column": 1,
        "code": "marks",
        "severity": "error",
        "message": "found BAD",
        "checker": "marks",
    }
    client.ask(str(marks.folder.root), Errors())
    runs = marks.runs()
    shared = marks.folder.cli("check", "--format", "json")
    assert (shared.returncode, json.loads(shared.stdout)) == (1, json.loads(alone.stdout))
    assert marks.runs() == runs


def test_it_works_where_no_state_can_be_kept(projects):
    folder = Marks(projects, {"a.txt": "BAD\n"}).folder
    (projects.base / "file").touch()
    done = folder.cli("check", env={"LIDAR_HARNESS_HOME": str(projects.base / "file" / "state")})
    assert done.returncode == 1, done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_checker_too(projects, ending):
    marks = Marks(projects, {"a.txt": ""})
    marks.hold()
    with subprocess.Popen(
        [HARNESS, "check"],
        cwd=marks.folder.root,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as check:
        [(pid, _)] = wait_until(marks.runs)
        check.send_signal(ending)
        assert (check.wait(30), check.stderr.read()) == (128 + ending, b"")
    assert not is_alive(pid)


def test_two_checks_take_turns(projects):
    marks = Marks(projects, {"a.txt": ""})
    marks.hold()
    with subprocess.Popen([HARNESS, "check"], cwd=marks.folder.root) as first:
        wait_until(marks.runs)
        with subprocess.Popen([HARNESS, "check"], cwd=marks.folder.root, stderr=subprocess.PIPE) as second:
            said, runs = second.stderr.readline(), len(marks.runs())
            marks.release()
    assert b"waiting for another check" in said and runs == 1
    assert (first.returncode, second.returncode) == (0, 0)
