"""Never stale, never falsely clean, and instant when nothing changed."""

import json
import os
import sys

import psutil
import pytest

from lidar_watcher import client
from support.asking import Asker, listed, started, tally
from support.marks import Marks
from support.projects import is_alive, wait_until


@pytest.fixture(autouse=True, params=["inotify", "sweep"])
def proof(request, monkeypatch):
    monkeypatch.setenv("LIDAR_HARNESS_SWEEP", "1" if request.param == "sweep" else "")


def test_a_write_starts_a_run_with_nobody_asking(projects):
    marks = Marks(projects, {"a.txt": "fine"})
    started(marks.folder)
    marks.folder.write({"new/deep/b.txt": "BAD"})
    wait_until(lambda: len(marks.runs()) == 2)


def test_a_question_right_after_a_same_size_write_with_a_kept_mtime(projects):
    folder = Marks(projects, {"a.txt": "ok."}).folder
    asker = started(folder)
    for text, expected in [("BAD", (1, 1, False)), ("ok.", (0, 0, True))] * 5:
        folder.write({"a.txt": text})
        os.utime(folder.root / "a.txt", ns=(1, 1))
        assert tally(asker.pgo()) == expected


def test_nothing_runs_for_the_same_content_or_for_a_file_that_is_no_input(projects):
    marks = Marks(projects, {"a.txt": "BAD"}, "debounce = 5")
    asker = started(marks.folder)
    daemon = psutil.Process(asker.daemon()["pid"])
    spent_by_children = daemon.cpu_times()[2:4]
    for _ in range(20):
        marks.folder.write({"a.txt": "BAD", "notes.md": "anything"})
        assert tally(asker.pgo()) == (0, 1, True)
    assert len(marks.runs()) == 1 and daemon.cpu_times()[2:4] == spent_by_children


def test_a_version_that_only_the_checker_saw_is_not_kept(projects):
    marks = Marks(projects, {"a.txt": "fine", "b.txt": ""})
    script = marks.outside / "marks.py"
    pause = "(outside / 'read').touch()\nwhile not (outside / 'go').exists(): time.sleep(0.02)\n"
    script.write_text(script.read_text().replace("sys.stdout.buffer", pause + "sys.stdout.buffer"))
    (marks.outside / "go").touch()
    asker = started(marks.folder)
    for name in ("go", "read"):
        (marks.outside / name).unlink()
    marks.hold()
    marks.folder.write({"b.txt": "edited"})
    wait_until(lambda: len(marks.runs()) == 2)
    marks.folder.write({"a.txt": "BAD"})
    marks.release()
    wait_until((marks.outside / "read").exists)
    marks.folder.write({"a.txt": "fine"})
    (marks.outside / "go").touch()
    assert tally(asker.pgo()) == (0, 0, True)


def test_an_answer_that_cannot_wait_names_the_checker(projects):
    marks = Marks(projects, {"a.txt": "fine"})
    asker = started(marks.folder)
    marks.hold()
    marks.folder.write({"a.txt": "BAD"})
    early = asker.pgo(waitSeconds=0)
    assert tally(early) == (0, 0, False) and "Still checking: marks" in early["message"]
    marks.release()
    assert listed(asker.pgo()) == ["a.txt:1"]


def test_a_failed_checker_keeps_its_errors_and_is_retried_without_an_edit(projects):
    marks = Marks(projects, {"a.txt": "BAD"}, "debounce = 5")
    asker = started(marks.folder)
    runs = marks.outside / "runs"
    runs.unlink()
    runs.mkdir()
    marks.folder.write({"b.txt": "fine"})
    answer = asker.pgo()
    assert tally(answer) == (0, 1, False) and "marks failed" in answer["message"]
    runs.rmdir()
    assert tally(asker.pgo()) == (0, 1, True)


def test_a_hung_checker_is_ended_and_named(projects):
    marks = Marks(projects, {"a.txt": "fine"})
    marks.folder.write({"lidar-harness.toml": marks.config + "timeout = 1\n"})
    marks.hold()
    answer = Asker(marks.folder).ask("init")
    assert not answer["ok"] and "timed out" in answer["message"]
    wait_until(lambda: not any(is_alive(pid) for pid, _ in marks.runs()))


def writing_checker(projects, content):
    script = f"import time; open('out.txt', 'w').write({content})"
    config = f'[checkers.writer]\ncommand = {json.dumps([sys.executable, "-c", script])}\nformat = "gnu"\n'
    return Asker(projects.plain({"lidar-harness.toml": f"{config}sandbox = false\n"}))


def test_a_checker_that_rewrites_an_input_with_the_same_content_converges(projects):
    asker = writing_checker(projects, "'same'")
    asker.ask("init")
    assert tally(asker.pgo()) == (0, 0, True)


def test_a_checker_that_keeps_changing_its_input_is_named_with_that_file(projects):
    asker = writing_checker(projects, "str(time.time())")
    asker.ask("init")
    answer = asker.pgo()
    assert not answer["converged"] and "out.txt changes during each run" in answer["message"]


def test_the_config_applies_to_the_next_answer_and_a_broken_one_is_reported(projects):
    marks = Marks(projects, {"old.txt": "BAD old"})
    asker = started(marks.folder)
    marks.folder.write({"lidar-harness.toml": "wiat = 3\n" + marks.config, "a.txt": "BAD"})
    answer = asker.pgo()
    assert listed(answer) == ["a.txt:1"] and "wiat" in answer["message"]
    marks.folder.write({"a.txt": "ODD"})
    assert tally(asker.pgo()) == (1, 2, False)
    assert tally(asker.pgo()) == (0, 2, False)
    marks.folder.write({"lidar-harness.toml": marks.config})
    assert tally(asker.pgo()) == (0, 2, True)
    marks.folder.write({"lidar-harness.toml": 'fail_on = "warning"\n' + marks.config})
    assert tally(asker.pgo()) == (0, 2, False)


def test_a_config_that_never_loaded_is_an_error(projects):
    with pytest.raises(client.DaemonError, match="wiat"):
        Asker(Marks(projects, {}, "wiat = 3").folder).ask("init")


def test_tools_come_from_the_asking_clients_path(projects, monkeypatch):
    folder = projects.plain(
        {"lidar-harness.toml": '[checkers.own]\ncommand = ["own-lint"]\nformat = "gnu"\n'}
    )
    assert "own-lint" in Asker(folder).ask("init")["message"]
    tools = projects.plain({"own-lint": "#!/bin/sh\necho .gitignore:1:1: found\n"}, git=False)
    (tools.root / "own-lint").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools.root}:{os.environ['PATH']}")
    assert Asker(folder).ask("init")["baselineErrorCount"] == 1


def test_a_package_added_while_watching_and_an_edit_in_installed_typings(projects):
    folder = projects.typescript(
        {"src/a.ts": 'import { n } from "../dist/n";\nexport const a: number = n;\n'}
    )
    folder.write({".gitignore": "node_modules\ndist\n", "dist/n.d.ts": "export const n: number;\n"})
    asker = started(folder)
    folder.write({"dist/n.d.ts": "export const n: string;\n"})
    assert listed(asker.pgo()) == ["src/a.ts:2"]
    added = {
        "package.json": "{}",
        "tsconfig.json": folder.read("tsconfig.json"),
        "src/b.ts": "export let b: 1 = 2;",
    }
    folder.write({f"added/{name}": text for name, text in added.items()})
    assert listed(asker.pgo()) == ["added/src/b.ts:1"]


def test_an_ignored_build_folder_is_watched_where_include_names_it(projects):
    marks = Marks(projects, {".gitignore": "dist\n", "dist/deep/old.txt": "BAD old"})
    marks.folder.write({"lidar-harness.toml": marks.config.replace("**/*.txt", "dist/**/*.txt")})
    asker = started(marks.folder)
    marks.folder.write({"dist/deep/new.txt": "BAD new"})
    assert listed(asker.pgo()) == ["dist/deep/new.txt:1"]
