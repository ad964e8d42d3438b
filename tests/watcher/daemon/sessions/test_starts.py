"""The baseline is the tree as it was at the start, however late a checker first runs."""

import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from lidar_engine.core import places
from support.asking import Asker, listed, tally
from support.hook_calls import PATIENT, Hooks
from support.marks import Marks
from support.projects import Folder, wait_until

pytestmark = pytest.mark.slow

# Flags each `use NAME` with no `define NAME` in any file, so an edit can break a file that it leaves alone.
USES = """\
import os, pathlib, sys, time
outside = pathlib.Path(sys.argv[1])
with open(outside / "runs", "a") as runs:
    print(os.getpid(), os.getcwd(), file=runs)
while (outside / ("hold-copy" if "/earlier/" in os.getcwd() else "hold")).exists():
    time.sleep(0.02)
lines = [(p, n, l) for p in pathlib.Path().rglob("*.rb") for n, l in enumerate(p.read_text().split("\\n"), 1)]
if any(line == "CRASH" for _, _, line in lines):
    sys.exit("the checker gave up")
for path, number, line in lines:
    if line.startswith("use ") and not any(other == "define" + line[3:] for _, _, other in lines):
        print(f"{path}:{number}:1: {line[4:]} is not defined")
"""
FILES = {"lib.rb": "define rate\n", "caller.rb": "use rate\n", "old.rb": "use nothing\n"}


def uses(projects, files=FILES, settings="wait = 0", git=True):
    marks = Marks(projects, {}, git=git)
    (marks.outside / "marks.py").write_text(USES)
    marks.folder.write({"lidar-harness.toml": f"{settings}\n{marks.config.replace('.txt', '.rb')}"} | files)
    if git:
        marks.folder.commit()
    return marks


def begun_before_the_first_scan(marks):
    marks.hold()
    asker = Asker(marks.folder)
    assert asker.ask("init")["baselineErrorCount"] is None
    return asker


def open_errors(asker):
    asker.pgo(waitSeconds=60)
    return listed(asker.ask("list"), "errors")


def copies_checked(marks):
    return marks.runs_on_earlier_trees()


@pytest.mark.parametrize("change", [{"lib.rb": "define levy\n"}, {"lib.rb": None}], ids=["edited", "deleted"])
@pytest.mark.parametrize("then", ["nothing", "commit", "kill"])
def test_a_caller_broken_during_the_first_scan_is_open(projects, change, then):
    marks = uses(projects)
    asker = begun_before_the_first_scan(marks)
    marks.folder.write(change)
    {"nothing": lambda: None, "commit": marks.folder.commit, "kill": asker.kill_daemon}[then]()
    marks.release()
    answer = asker.pgo(waitSeconds=60)
    assert (listed(answer), tally(answer)) == (["caller.rb:1"], (1, 2, False))
    assert "uncertain" not in answer["message"] and "baseline has 1 error" in answer["message"]


def test_uncommitted_work_belongs_to_the_start(projects):
    marks = uses(
        projects, FILES | {"gone.rb": "define lost\n", "needs.rb": "use lost\n", ".gitignore": "gen\n"}
    )
    work = {"lib.rb": "define rate\nuse staged\n", "new.rb": "use untracked\n", "gen/api.rb": "define api\n"}
    marks.folder.write(work | {"gone.rb": None, "client.rb": "use api\n"}).git("add", "lib.rb")
    before = marks.folder.git("status", "--porcelain"), marks.folder.git("count-objects")
    asker = begun_before_the_first_scan(marks)
    assert (marks.folder.git("status", "--porcelain"), marks.folder.git("count-objects")) == before
    marks.folder.write({"lib.rb": "\ndefine rate\nuse staged\n", "new.rb": "use untracked\nuse mine\n"})
    marks.folder.write({"gen/api.rb": "define other\n", "gen/late.rb": "use late\n"})
    marks.release()
    assert open_errors(asker) == ["client.rb:1", "gen/late.rb:1", "new.rb:2"]
    assert asker.pgo()["totalUniqueErrors"] == 7


def test_until_the_start_is_checked_the_session_does_not_converge_and_says_why(projects):
    marks = uses(projects)
    (marks.outside / "hold-copy").touch()
    asker = begun_before_the_first_scan(marks)
    marks.folder.write({"lib.rb": "define rate\n# harmless\n"})
    marks.release()
    wait_until(lambda: copies_checked(marks))
    answer = asker.pgo(waitSeconds=0.3)
    assert not answer["converged"] and "session's start" in answer["message"]
    (marks.outside / "hold-copy").unlink()
    assert tally(asker.pgo(waitSeconds=60)) == (0, 1, True)


@pytest.mark.parametrize(
    "edit", [{}, {"notes.md": "prose"}, {"old.rb": "mended\n"}], ids=["none", "no input", "clean"]
)
def test_no_copy_is_checked_without_an_edit_or_without_errors(projects, edit):
    marks = uses(projects)
    marks.folder.write({"lib.rb": "define rate\n# uncommitted\n"})
    asker = begun_before_the_first_scan(marks)
    marks.folder.write(edit)
    marks.release()
    assert asker.pgo(waitSeconds=60)["converged"] and not copies_checked(marks)


def test_a_tool_that_is_installed_after_the_first_edit(projects):
    marks = uses(projects, settings="")
    script = (marks.outside / "marks.py").rename(marks.outside / "later.py")
    asker = Asker(marks.folder)
    assert not asker.ask("init")["ok"]
    marks.folder.write({"lib.rb": "define levy\n"})
    script.rename(marks.outside / "marks.py")
    assert open_errors(asker) == ["caller.rb:1"]


def test_a_reset_during_a_run_starts_from_the_tree_of_that_moment(projects):
    marks = uses(projects)
    asker = Asker(marks.folder)
    asker.pgo(waitSeconds=60)
    marks.hold()
    marks.folder.write({"forgiven.rb": "use forgiven\n"})
    asker.ask("reset")
    marks.folder.write({"lib.rb": "define levy\n"})
    marks.release()
    assert open_errors(asker) == ["caller.rb:1"]


def test_a_first_question_with_no_baseline_starts_from_head(projects):
    marks = uses(projects)
    marks.folder.write({"lib.rb": "define levy\n", "old.rb": "\nuse nothing\n"})
    asker = Asker(marks.folder)
    answer = asker.pgo(waitSeconds=60)
    assert (listed(answer), answer["autoReset"]) == (["caller.rb:1", "old.rb:2"], False)
    assert open_errors(asker) == ["caller.rb:1"]


def test_worktrees_first_seen_after_an_edit_refuse_the_stop_and_need_no_run_on_head(projects):
    marks = uses(projects, settings=PATIENT)
    agent = Hooks(marks.folder).ready()
    for name in ("one", "two"):
        marks.folder.git("worktree", "add", "--quiet", projects.base / name)
        projects.made.append(tree := Folder(projects.base / name).write({"lib.rb": f"define {name}\n"}))
        told = agent.after("Write", file_path=str(tree.root / "lib.rb"))
        assert "caller.rb:1" in told and "old.rb" not in told
        assert "caller.rb:1" in agent.refusal()
    assert copies_checked(marks) == 0


@pytest.mark.parametrize(
    ("git", "why", "still_open"),
    [
        (False, ["git", "may be your own"], ["mine.rb:1"]),
        (True, ["gave up", "harness_reset"], ["caller.rb:1", "mine.rb:1", "old.rb:1"]),
    ],
    ids=["no git", "the start crashes the checker"],
)
def test_where_the_start_cannot_be_checked_every_error_is_told_with_the_cause(projects, git, why, still_open):
    marks = uses(projects, FILES | {"mine.rb": "CRASH\n"}, git=git)
    asker = begun_before_the_first_scan(marks)
    marks.folder.write({"lib.rb": "define levy\n", "mine.rb": "use mine\n"})
    marks.release()
    answer = asker.pgo(waitSeconds=60)
    assert listed(answer) == ["caller.rb:1", "mine.rb:1", "old.rb:1"]
    assert all(words in answer["message"] for words in why)
    assert open_errors(asker) == still_open


def test_a_virtual_environment_that_git_does_not_ignore_is_in_the_copy(projects):
    marks = uses(projects, FILES | {".gitignore": "dist\n"})
    tool = f"#!/bin/sh\nexec {sys.executable} {marks.outside}/marks.py {marks.outside}\n"
    installed = {"env/pyvenv.cfg": "", "env/bin/uses": tool, "env/lib/a.py": "", "env/lib/dist/b.py": ""}
    config = 'wait = 0\n[checkers.marks]\ncommand = ["env/bin/uses"]\nformat = "gnu"\ninclude = ["*.rb"]\n'
    marks.folder.write({"lidar-harness.toml": config}).commit()
    (marks.folder.write(installed).root / "env/bin/uses").chmod(0o755)
    marks.folder.write({"lib.rb": "define levy\n"})
    assert open_errors(Asker(marks.folder)) == ["caller.rb:1"]


def test_a_syntax_error_in_the_first_run_does_not_forgive_what_it_hid(projects):
    library = {"src/tax.ts": "export const rate = 2;\n", "src/old.ts": "export const old: string = 1;\n"}
    folder = projects.typescript(library | {"src/bill.ts": 'export { rate } from "./tax";\n'})
    folder.write({"src/tax.ts": "export const levy = ;\n"})
    asker = Asker(folder)
    asker.pgo()
    folder.write({"src/tax.ts": "export const levy = 2;\n"})
    assert open_errors(asker) == ["src/bill.ts:1"]


def test_a_first_init_leaves_a_hanging_checker_out_even_after_an_edit(projects):
    marks = Marks(projects, {}, "wait = 20")
    marks.folder.write({"lidar-harness.toml": marks.config + '[checkers.calm]\ncommand = ["true"]\n'})
    marks.hold()
    asker = Asker(marks.folder)
    asker.ask("hook", event="start")
    marks.folder.write({"a.txt": "edited"})
    assert asker.ask("init", commands=["true"])["pgoCommands"] == ["true"]
    assert asker.pgo()["converged"]


def test_a_stored_session_from_the_future_still_hears_of_an_edit(projects):
    """The clock was set back."""
    folder = Marks(projects, {"a.txt": "fine"}, PATIENT).folder
    agent = Hooks(folder).ready()
    folder.cli("stop")
    with closing(sqlite3.connect(Path(places.state_folder(folder.root), "sessions.sqlite"))) as store, store:
        [(head,)] = store.execute("SELECT head FROM sessions")
        later = re.sub(r"(?<![\w\"])\d{19}\b", lambda time: str(int(time[0]) + 3600 * 10**9), head)
        assert later != head
        store.execute("UPDATE sessions SET head = ?", (later,))
    assert "a.txt:1" in agent.write("a.txt", "BAD")
