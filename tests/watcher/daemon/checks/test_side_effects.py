"""What checking wrote is named, and a script's step that surely writes is left out."""

import json

import pytest

from support.asking import Asker, started
from support.marks import Marks
from support.projects import wait_until

WRITERS = {"appends": "echo '// ok' >> src/a.ts\n", "deletes": "rm -f src/a.ts\n"}


def with_step(projects, script):
    manifest = json.dumps({"scripts": {"lint": "sh lint.sh", "typecheck": "ls"}})
    return projects.plain({"package.json": manifest, "lint.sh": script, "src/a.ts": "", "src/b.ts": ""})


@pytest.mark.parametrize("script", WRITERS.values(), ids=WRITERS)
def test_check_names_the_file_and_leaves_the_step_out_until_it_is_mended(projects, script):
    folder = with_step(projects, script)
    assert "src/a.ts changed while" in folder.cli("check").stderr
    folder.git("checkout", ".")
    second = folder.cli("check")
    assert "Left out `sh lint.sh`" in second.stderr and not folder.git("status", "--porcelain")
    folder.write({"lint.sh": "echo src/a.ts:1:1: found; exit 1\n"})
    assert folder.cli("check").returncode == 1


@pytest.mark.parametrize("script", WRITERS.values(), ids=WRITERS)
def test_the_daemon_runs_a_step_that_writes_only_once(projects, script):
    folder = with_step(projects, script)
    asker = Asker(folder)
    said = asker.ask("init")["message"] + asker.pgo()["message"]
    assert "src/a.ts" in said
    folder.git("checkout", ".")
    folder.write({"src/b.ts": "edited"})
    assert asker.pgo()["converged"] and folder.git("status", "--porcelain") == "M src/b.ts"
    assert "Left out `sh lint.sh`" in folder.cli("check").stderr


def test_an_edit_during_a_step_does_not_get_it_left_out(projects):
    hold, began = projects.base / "hold", projects.base / "began"
    folder = with_step(projects, f"touch {began}; while [ -e {hold} ]; do sleep 0.02; done\n")
    asker = started(folder)
    hold.touch()
    began.unlink()
    folder.write({"src/a.ts": "one"})
    wait_until(began.exists)
    folder.write({"src/b.ts": "two"})
    hold.unlink()
    assert asker.pgo()["converged"]
    assert "sh lint.sh" in asker.ask("init")["pgoCommands"]


def test_a_step_that_only_makes_a_file_is_named_and_still_runs(projects):
    folder = with_step(projects, "date +%N > report.log\n")
    for _ in range(2):
        assert "report.log changed while" in folder.cli("check").stderr


def test_a_configured_command_is_named_when_it_writes_the_same_file_again(projects):
    marks = Marks(projects, {"a.txt": "one"})
    script = marks.outside / "marks.py"
    script.write_text("import time; open('report.log', 'w').write(str(time.time()))\n" + script.read_text())
    asker = started(marks.folder)
    marks.folder.write({"a.txt": "two"})
    assert "report.log changed while marks ran" in asker.pgo()["message"]
    assert "report.log" not in asker.pgo()["message"]
