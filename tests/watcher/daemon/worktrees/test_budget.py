"""All of a user's daemons share the cores and the memory budget."""

import json
import os
import signal
import sys

import psutil
import pytest

from lidar_engine.process import usable_cores
from support.asking import Asker, listed, started
from support.marks import Marks
from support.node_projects import WRONG
from support.projects import HARNESS, wait_until
from support.terminal import Terminal

pytestmark = pytest.mark.slow


def fill_the_cores(projects, marks, more=1):
    """Each worktree has other files, so none can take another's result."""
    marks.hold()
    askers = []
    for number in range(usable_cores() + more):
        askers.append(Asker(projects.worktree(marks.folder, f"task{number}").write({"a.txt": str(number)})))
        askers[-1].ask("hook", event="start", label="claude")
        wait_until(lambda: len(marks.runs()) >= min(len(askers), usable_cores()))
    return askers


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_run_waits_for_a_core_until_its_holder_is_killed_or_frozen(projects, number):
    marks = Marks(projects, {})
    first, *_, last = fill_the_cores(projects, marks)
    assert "Still checking" in last.pgo(waitSeconds=1)["message"] and len(marks.runs()) == usable_cores()
    pid = first.daemon()["pid"]
    os.kill(pid, number)
    try:
        wait_until(lambda: len(marks.runs()) > usable_cores(), 60)
    finally:
        marks.release()
        if number == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)


def test_an_edit_is_checked_while_other_worktrees_wait_for_their_ci_checks(projects):
    started_at, marks = projects.outside(), Marks(projects, {})
    script = f"import os, time; open(f'{started_at}/{{os.getpid()}}', 'w'); time.sleep(100)"
    slow = f'[checkers.slow]\ncommand = {json.dumps([sys.executable, "-c", script])}\nwhen = "stop"\n'
    editor = started(marks.folder)
    others = [projects.plain({"lidar-harness.toml": slow}) for _ in range(usable_cores())]
    checks = []
    try:
        for other in others:
            Asker(other).ask("hook", event="start")
            checks.append(psutil.Popen([HARNESS, "check"], cwd=other.root))
        wait_until(lambda: len(os.listdir(started_at)) == usable_cores())
        marks.folder.write({"a.txt": "BAD\n"})
        assert listed(editor.pgo(waitSeconds=60)) == ["a.txt:1"]
    finally:
        for check in checks:
            check.kill()
            check.wait()


def test_the_workers_of_all_daemons_share_one_budget(projects):
    main = projects.typescript({"src/a.ts": "export {};\n", "lidar-harness.toml": "memory_budget_mb = 50"})
    tree = projects.worktree(main, "task")
    first, second = started(main), started(tree)

    def has_worker(asker):
        return any(
            child.name().startswith(("node", "Main"))
            for child in psutil.Process(asker.daemon()["pid"]).children()
        )

    assert has_worker(first)
    tree.write({"src/a.ts": WRONG})
    assert listed(second.pgo()) == ["src/a.ts:1"]
    wait_until(lambda: not has_worker(first))
    assert has_worker(second)
    main.write({"src/a.ts": "\n" + WRONG})
    assert listed(first.pgo()) == ["src/a.ts:2"]


def test_watch_all_lists_each_worktree_and_opens_its_dashboard(projects):
    marks = Marks(projects, {})
    asker = started(marks.folder, label="codex")
    asker.ask("hook", event="start")
    marks.folder.write({"a.txt": "BAD\n"})
    asker.pgo()
    projects.worktree(marks.folder, "unused")
    fill_the_cores(projects, marks)
    with Terminal([HARNESS, "watch", "--all"], projects.outside(), columns=120) as terminal:
        terminal.expect("queued marks")
        rows = terminal.screen.display
        assert any(all(word in row for word in ("main", "codex", " 1 ", "idle", "MB")) for row in rows)
        assert any("task0" in row and "running marks" in row for row in rows)
        assert any("unused" in row and "no daemon" in row for row in rows)
        marks.release()
        terminal.type("\r")
        terminal.expect("a.txt:1")
        terminal.type("q")
        terminal.expect("all projects")
        terminal.type("q")
        assert terminal.exit_status() == 0 and terminal.restored
