"""The real command, on the real daemon."""

import os
import re
import shlex
import signal
import subprocess

import pytest

from lidar_watcher import client
from lidar_watcher.protocol.requests import GetStatus
from support.marks import Marks
from support.mcp_client import McpClient
from support.projects import HARNESS
from support.terminal import Terminal
from support.toolchains import require

pytestmark = pytest.mark.slow


@pytest.fixture
def marks(projects):
    return Marks(projects, {"old.txt": "BAD old\n"})


def dashboard(marks, **options):
    return Terminal([HARNESS, "watch"], marks.folder.root, **options)


def kill_daemon(marks):
    os.kill(client.ask(str(marks.folder.root), GetStatus())["pid"], signal.SIGKILL)


def test_a_working_day(marks):
    folder = marks.folder
    marks.hold()
    with dashboard(marks) as terminal:
        terminal.expect("checking", "first scan")
        marks.release()
        terminal.expect("converged", "1 in the baseline")
        assert terminal.taken_over and "old.txt" not in terminal.text

        folder.write({"结 算.txt": "BAD [bold]价格\x1b]0;title\x07\x1b[2J\n"})
        terminal.expect("1 open", "结 算.txt:1:1", "found BAD [bold]价格", "after editing")
        assert f"file://{folder.root}/%E7%BB%93%20%E7%AE%97.txt".encode() in terminal.output
        assert b"\x1b]0;" not in terminal.output and b"\x1b[2J" not in terminal.output
        terminal.type("b")
        terminal.expect("old.txt:1:1")
        terminal.type("b")

        folder.write({"结 算.txt": "CRASH\n"})
        terminal.expect("marks failed", "gave up")
        folder.write({"结 算.txt": "fine\n"})
        terminal.expect("converged", "fixed 结 算.txt")
        runs = len(marks.runs())
        terminal.type("r")
        terminal.until(lambda: len(marks.runs()) > runs)

        folder.write({"flood.txt": "".join(f"BAD {number}\n" for number in range(10_000))})
        terminal.expect("10,000 open")
        terminal.type("G")
        terminal.expect("flood.txt:10000:1")
        terminal.resize(160, 50)
        terminal.expect("Open errors by round", "flood.txt:9995:1", "q quit")
        terminal.type("R")
        terminal.expect("converged", "10,001 in the baseline")
        terminal.type("/old.\n")  # beyond the 10,000 that are listed
        terminal.expect("old.txt:1:1")

        terminal.type("q")
        assert terminal.exit_status() == 0 and terminal.restored
    assert client.ask(str(folder.root), GetStatus(), start=False)["pid"]


def test_opened_in_mid_task_it_shows_each_agents_work(marks):
    folder = marks.folder
    editor = marks.outside / "my editor"
    editor.write_text('#!/bin/sh\necho "editing $*"; read -r word; echo "$word" > "$2"\n')
    editor.chmod(0o755)
    with McpClient(folder, name="early") as early, McpClient(folder, name="late") as late:
        early.init()
        folder.write({"first.txt": "above\nBAD first\nbelow\n"})
        told = early.text("pgo", waitSeconds=60)
        late.init()
        folder.write({"次.txt": "BAD second\n"})
        with dashboard(marks, columns=110, rows=30, env={"EDITOR": shlex.quote(str(editor))}) as terminal:
            terminal.expect("✗ 2 open", "first.txt:2:1", "for early,", "for early, late", "1 in the baseline")
            terminal.type("aa")
            terminal.expect("Open for late", "✗ 2 open", "次.txt")
            assert "first.txt:2:1 marks" not in terminal.text
            terminal.type("\x1bt")
            terminal.expect("Last told", "early · by harness_pgo", "late · by harness_init")
            assert told.replace(" ", "") in "".join(terminal.text.split())
            terminal.type("?")
            terminal.expect("Open the error in $EDITOR")
            terminal.type("/q次")
            terminal.expect("Nothing matches")
            terminal.type("\x15OLD\n")
            terminal.expect("Baseline · /OLD", "old.txt:1:1")
            terminal.type("\x1b")
            terminal.expect("b lists them")
            terminal.type("\x1b[B\x1b[A\n")
            terminal.expect("Details", "1 │ above", "3 │ below", "Open for early")
            terminal.type("e")
            terminal.until(lambda: f"editing +2 {folder.root}/first.txt".encode() in terminal.output)
            assert terminal.restored
            terminal.type("fine\n")
            terminal.expect("✗ 1 open", "fixed first.txt")
            terminal.type("e")
            terminal.until(lambda: terminal.output.count(b"editing +") == 2)
            terminal.type("\x03")
            terminal.expect("ended with status", "✗ 1 open")
            terminal.type("R")
            terminal.expect("New baseline taken", "✗ 1 open")
            # Looking on took nothing from what the agents hear.
            assert (
                early.pgo(waitSeconds=60)["newErrorCount"] == late.pgo(waitSeconds=60)["newErrorCount"] == 1
            )


def test_last_told_is_each_answer_word_for_word(marks):
    with McpClient(marks.folder) as agent, dashboard(marks, columns=200) as terminal:
        terminal.expect("converged")
        terminal.type("t")
        for tool in ("init", "status", "review", "pgo", "reset"):
            marks.folder.write({"a.txt": f"BAD {tool}\n"})
            told = agent.text(tool).replace(" ", "")
            terminal.until(lambda told=told: told in "".join(terminal.text.split()))
            assert f"by harness_{tool}" in terminal.text


def test_plain_lines_in_mid_task_begin_with_the_agents_error(marks):
    with McpClient(marks.folder, name="claude") as agent:
        agent.init()
        marks.folder.write({"a.txt": "BAD a\n"})
        agent.pgo(waitSeconds=60)
        with Terminal([HARNESS, "watch", "--plain"], marks.folder.root) as terminal:
            terminal.expect("new   a.txt:1:1 marks found BAD a (for claude)", "1 open, 1 in the baseline")
            assert "converged" not in terminal.text and "old.txt" not in terminal.text


def test_it_shows_what_no_checker_covers_and_new_test_failures(projects):
    suite = "from unittest import TestCase\nclass T(TestCase):\n    def test(self):\n        assert 2 == 2\n"
    files = {"test_sums.py": suite, "tox.ini": "[testenv:lint]\ncommands = codespell\n"}
    marks = Marks(projects, files, "[tests]\nenabled = true\n")
    with McpClient(marks.folder, name="claude") as agent:
        agent.init()
        marks.folder.write({"test_sums.py": suite.replace("== 2", "== 3"), "tool.go": "package tool\n"})
        assert agent.tests(waitSeconds=60)["newFailureCount"] == 1
        with dashboard(marks, columns=100, rows=30) as terminal:
            terminal.expect("✗ 1 new test failure", "test_sums.py:4", "for claude", "Unchecked: ", "tool.go")
            terminal.type("u")
            terminal.expect("tox-lint", "in tox.ini", "tool.go  for claude")
            marks.folder.write({"test_sums.py": suite})
            assert agent.tests(waitSeconds=60)["ok"]
            terminal.expect("converged")


def test_the_projects_own_files_come_first_in_the_baseline(projects):
    marks = Marks(projects, {"node_modules/lib/a.txt": "BAD theirs\n", "z.txt": "BAD ours\n"})
    # A mirror has only a link to each package, which this checker does not follow.
    marks.folder.write({"lidar-harness.toml": f"{marks.config}sandbox = false\n"}).commit()
    with dashboard(marks) as terminal:
        terminal.expect("2 in the baseline")
        terminal.type("b")
        terminal.expect("BAD theirs", "BAD ours")
        assert terminal.text.index("BAD ours") < terminal.text.index("BAD theirs")


@pytest.mark.parametrize("ending", ["ctrl-c", "terminate", "stop"])
def test_the_terminal_is_restored(marks, ending):
    with dashboard(marks, env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("converged")
        if ending == "ctrl-c":
            terminal.type("\x03")
        elif ending == "terminate":
            terminal.process.terminate()
        else:
            marks.folder.cli("stop")
        assert terminal.exit_status() == 0 and terminal.restored
        assert not re.search(rb"\x1b\[(\d+;)*[349]\d(;\d+)*m", terminal.output)


def test_it_ends_with_its_terminal(marks):
    with dashboard(marks, env={"PYTHONIOENCODING": "ascii"}) as terminal:
        terminal.expect("converged")
        assert terminal.output.isascii() and "\\u" not in terminal.text
        terminal.hang_up()
        assert terminal.process.wait(30) == 0


def test_it_outlives_a_broken_config_and_a_killed_daemon(marks):
    with dashboard(marks) as terminal:
        terminal.expect("converged")
        marks.folder.write({"new.txt": "BAD\n", "lidar-harness.toml": "wiat = 1\n" + marks.config})
        terminal.expect("wiat")
        marks.folder.write({"lidar-harness.toml": marks.config})
        terminal.until(lambda: "1 open" in terminal.text and "! lidar-harness.toml" not in terminal.text)
        kill_daemon(marks)
        marks.folder.write({"newer.txt": "BAD\n"})
        terminal.expect("2 open")


def test_job_control(marks):
    shell = [require("bash"), "--norc", "--noediting", "-i"]
    with Terminal(shell, marks.folder.root, env={"HISTFILE": "", "PS1": "$ "}) as terminal:
        terminal.type(f"{shlex.quote(HARNESS)} watch\n")
        terminal.expect("converged")
        terminal.type("\x1a")
        terminal.until(lambda: terminal.restored and b"Stopped" in terminal.output)
        terminal.type("fg\n")
        terminal.until(lambda: terminal.taken_over)
        terminal.type("\x1a")
        terminal.until(lambda: terminal.output.count(b"Stopped") == 2)
        terminal.type(f"stty tostop; bg; {shlex.quote(HARNESS)} watch &\n")
        terminal.until(lambda: terminal.output.count(b"converged, 1 in the baseline") == 2)
        terminal.type("echo typing\n")
        marks.folder.write({"new.txt": "BAD\n"})
        terminal.until(lambda: terminal.output.count(b"new   new.txt:1:1") == 2)
        assert not terminal.taken_over


def test_plain_lines_in_a_pipe(marks):
    folder = marks.folder
    with subprocess.Popen([HARNESS, "watch"], cwd=folder.root, stdout=subprocess.PIPE, text=True) as watch:

        def lines_until(phrase):
            lines = [watch.stdout.readline()[9:-1]]
            return lines if phrase in lines[0] or not lines[0] else lines + lines_until(phrase)

        try:
            lines_until("converged")
            folder.write({"a.txt": "BAD a\n"})
            assert lines_until("open") == ["new   a.txt:1:1 marks found BAD a", "1 open, 1 in the baseline"]
            kill_daemon(marks)
            again = [line for line in lines_until("1 open") if line != "checking"]
            assert again == ["the daemon went away; reconnecting", "1 open, 1 in the baseline"]
            folder.write({"a.txt": "fine\n"})
            assert lines_until("converged")[0] == "fixed a.txt:1:1 marks found BAD a"
            watch.stdout.close()
            assert watch.wait(30) == 0
        finally:
            watch.kill()


def test_a_run_is_explained_only_by_paths_that_changed(marks):
    folder = marks.folder
    with dashboard(marks, columns=120, rows=40) as terminal:
        terminal.expect("converged")
        marks.hold()
        folder.write({"a.txt": "fine\n"})
        terminal.expect("running", "a.txt changed")
        # A file that comes and goes during a run calls for another, but was no edit.
        folder.write({"scratch.txt": "fine\n"})
        client.ask(str(folder.root), GetStatus())  # has the daemon look at the disk
        (folder.root / "scratch.txt").unlink()
        marks.release()
        terminal.expect("converged", "(files touched in the last run)")
        assert "scratch.txt" not in terminal.text
        (folder.root / "a.txt").unlink()
        terminal.expect("(a.txt removed)")
