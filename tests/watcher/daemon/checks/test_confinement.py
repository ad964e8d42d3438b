"""Nothing that checking runs can change the project, from end to end."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import confined
from support.asking import Asker, listed, started
from support.marks import Marks
from support.mirrors import contents
from support.node_projects import ESLINT
from support.planning import manifest
from support.projects import HARNESS, Folder

FOUND = "echo a.txt:1:1: ran; exit 1\n"


@pytest.fixture
def documents():
    """A folder of the user's that is neither temporary nor a cache."""
    with tempfile.TemporaryDirectory(prefix="lidar-harness-test-", dir=Path.home()) as folder:
        yield Folder(folder).write({"notes": "mine"})


def with_step(projects, script, files=None):
    usual = {"package.json": manifest({"lint": "sh lint.sh"}), "lint.sh": script, "a.txt": "one\n"}
    return projects.plain(usual | (files or {}))


def with_command(projects, line, more=""):
    table = f"[checkers.own]\ncommand = {json.dumps(['sh', '-c', line])}\ninclude = ['*.txt']\n{more}"
    return projects.plain({"lidar-harness.toml": table, "a.txt": "one\n"})


def test_a_step_changes_neither_a_project_nor_its_packages_nor_our_state(projects, documents):
    other, installed = projects.plain({"a.txt": "theirs"}), Folder(projects.base / "installed")
    installed.write({"dep/index.js": "installed"})
    folder = with_step(projects, "", {"node_modules": installed.root, ".gitignore": "node_modules\n*.db\n"})
    folder.git("worktree", "add", "--quiet", str(projects.base / "task"))
    targets = ["a.txt", "dev.db", "new.txt", "node_modules/dep/index.js", ".git/config", "../task/a.txt"]
    targets += [
        f"{folder.root}/a.txt",
        f"{other.root}/a.txt",
        f"{documents.root}/notes",
        "$LIDAR_HARNESS_HOME/x",
    ]
    script = f"for path in {' '.join(targets)}; do (echo lost > $path) 2> /dev/null; done\n{FOUND}"
    folder.write({"lint.sh": script, "a.txt": "uncommitted\n", "dev.db": "rows"})
    guarded = [
        folder.root,
        folder.root / ".git",
        other.root,
        installed.root,
        documents.root,
        projects.base / "task",
    ]
    before = list(map(contents, guarded))
    assert "a.txt:1:1" in folder.cli("check").stdout
    assert listed(Asker(folder).ask("init"), "baselineErrors") == ["a.txt:1"]
    assert list(map(contents, guarded)) == before and not (projects.base / "state/x").exists()


def test_a_step_that_mends_what_it_finds_sees_the_users_files_every_time(projects):
    script = "grep -n BAD a.txt | sed 's/^\\([0-9]*\\):/a.txt:\\1:1: /'; sed -i /BAD/d a.txt; echo > b.txt\n"
    folder = with_step(projects, f"test ! -e b.txt || exit 2\n! grep -q BAD a.txt && exit\n{script}exit 1")
    asker = started(folder)
    folder.write({"a.txt": "one\nBAD\n"})
    assert listed(asker.pgo()) == ["a.txt:2"]
    folder.write({"c.txt": ""})
    assert asker.pgo()["totalUniqueErrors"] == 1 and folder.read("a.txt") == "one\nBAD\n"


def test_a_steps_cache_outlives_the_daemon(projects):
    script = 'echo >> lint.cache; echo "a.txt:$(wc -l < lint.cache | tr -d " "):1: ran"; exit 1\n'
    folder = with_step(projects, script, {".gitignore": "*.cache\n"})
    for expected in ("a.txt:1", "a.txt:2"):
        asker = Asker(folder.write({"other.txt": expected}))
        assert listed(asker.ask("init"), "baselineErrors") == [expected]
        assert folder.cli("stop").returncode == 0


def test_a_command_can_use_temporary_folders_caches_and_terminals(projects):
    home = Folder(projects.base / "home").write(
        {".cache/tool/fetched": "", ".cache/pre-commit/db.db": "theirs"}
    )
    locks = "import multiprocessing, os; multiprocessing.Lock(); os.openpty()"
    line = (
        'set -e; echo > "$(mktemp -d)/a"; cd "${XDG_CACHE_HOME:-$HOME/.cache}"; mkdir new; echo > new/a; '
        f"echo > tool/fetched; cat pre-commit/db.db; echo > pre-commit/db.db; {sys.executable} -c '{locks}'; "
        "! (echo > ~/.cache/pre-commit/db.db) 2> /dev/null"
    )
    done = with_command(projects, line).cli("check", env={"HOME": str(home.root), "XDG_CACHE_HOME": ""})
    assert done.returncode == 0, done.stderr


def test_a_cache_that_the_client_moved_is_writable_and_one_that_the_config_names_is_not(projects, documents):
    line, cache = 'echo > "$LINT_CACHE_DIR/new"', str(documents.root)
    assert (
        with_command(projects, line, f"env = {{ LINT_CACHE_DIR = '{cache}' }}").cli("check").returncode == 2
    )
    assert not (documents.root / "new").exists()
    assert with_command(projects, line).cli("check", env={"LINT_CACHE_DIR": cache}).returncode == 0


def test_a_command_finds_what_it_names_in_a_build_folder(projects):
    line = "sh build/lint.sh; ! grep -rHn BAD target/docs | sed 's/:BAD/:1: bad/' | grep ."
    table = f"[checkers.own]\ncommand = {json.dumps(line)}\ninclude = ['target/docs/*']\n"
    off = "[checkers.cargo]\nenabled = false\n[checkers.gradle]\nenabled = false\n"
    files = {"Cargo.toml": "", "build.gradle": "", "build/lint.sh": "", "target/docs/a.txt": "BAD\n"}
    folder = projects.plain(files | {"lidar-harness.toml": table + off, ".gitignore": "target\n"})
    assert "target/docs/a.txt:1:1" in folder.cli("check").stdout
    assert folder.cli("check", "--since", "HEAD").returncode == 0


def test_a_resident_tools_config_writes_nowhere(projects, documents):
    config = (
        'import { writeFileSync } from "node:fs";\n'
        f'for (const path of ["src/a.js", "{documents.root}/notes"])\n'
        '  try { writeFileSync(path, ""); } catch {}\n'
        'export default [{ rules: { "no-debugger": "error" } }];\n'
    )
    files = {"eslint.config.js": config, "src/a.js": "let a;\n", "src/b.ts": ""}
    folder = projects.typescript(files, packages=[ESLINT[9]], scripts={"lint": "eslint ."})
    asker = started(folder)
    folder.write({"src/c.js": "debugger;\n"})
    assert listed(asker.pgo()) == ["src/c.js:1"]
    assert (folder.read("src/a.js"), documents.read("notes")) == ("let a;\n", "mine")


def test_a_refusal_that_breaks_a_command_is_named_as_ours(projects, documents):
    with socket.create_server(("127.0.0.1", 0)) as service:
        service.setblocking(False)
        connect = f"{sys.executable} -c 'import socket; socket.create_connection({service.getsockname()})'"
        connect = connect.replace("'127.0.0.1'", '"127.0.0.1"')
        for line in (connect, f"echo > {documents.root}/notes"):
            done = with_command(projects, line).cli("check")
            assert done.returncode == 2 and "our sandbox" in done.stderr
            assert "`sandbox = false` in [checkers.own]" in done.stderr
        with pytest.raises(BlockingIOError):
            service.accept()
    assert "sandbox" not in with_command(projects, "./a.txt").cli("check").stderr


def test_a_run_on_an_earlier_tree_cannot_read_the_present_sources(projects):
    """Else the start would seem to have had the new error."""
    folder = with_step(projects, "")
    folder.write(
        {"lint.sh": f"! grep -Hn BAD {folder.root}/a.txt | sed 's/:BAD/:1: bad/' | grep .\n"}
    ).commit()
    done = folder.write({"a.txt": "BAD\n"}).cli("check", "--since", "HEAD")
    assert done.returncode == 1 and "a.txt:1:1" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="hides Landlock")
def test_without_a_sandbox_we_say_so_and_steps_still_run_in_a_mirror(projects):
    folder = with_step(projects, f"rm a.txt; touch a.txt; {FOUND}")

    def without_landlock(*arguments):
        argv = [sys.executable, confined.__file__, "none", HARNESS, *arguments]
        event = {"session_id": "one", "cwd": str(folder.root), "hook_event_name": "UserPromptSubmit"}
        done = subprocess.run(argv, cwd=folder.root, input=json.dumps(event), capture_output=True, text=True)
        return done.stdout + done.stderr

    for command in (["doctor"], ["check"], ["hook", "claude"]):
        assert "no sandbox here, as this kernel has no Landlock" in without_landlock(*command)
    assert "sandbox" not in without_landlock("hook", "claude")
    assert "a.txt:1:1" in without_landlock("check") and folder.read("a.txt") == "one\n"


class TestExemptions:
    @pytest.fixture
    def table(self, documents):
        command = json.dumps(["sh", "-c", f"pwd > {documents.root}/notes"])
        return f"[checkers.free]\ncommand = {command}\ninclude = ['*.txt']\nsandbox = false\n"

    def test_one_that_head_had_counts(self, projects, documents, table):
        folder = projects.plain({"lidar-harness.toml": table})
        assert started(folder).pgo()["converged"] and documents.read("notes") == f"{folder.root}\n"

    def test_an_agent_cannot_give_itself_one(self, projects, documents, table):
        marks = Marks(projects, {"a.txt": "BAD\n"})
        asker = started(marks.folder)
        marks.folder.write({"lidar-harness.toml": marks.config + table})
        assert all("lidar-harness trust" in asker.pgo()["message"] for _ in range(2))
        marks.folder.commit()
        asker.ask("reset")
        asker.kill_daemon()
        assert not asker.pgo()["converged"] and documents.read("notes") == "mine"

    def test_trust_approves_the_table_as_it_stands(self, projects, documents, table):
        folder = projects.plain({"a.txt": ""}).write({"lidar-harness.toml": table})
        asker = Asker(folder)
        assert "trust" in asker.ask("init")["message"] and documents.read("notes") == "mine"
        assert "Approved [checkers.free]" in folder.cli("trust").stdout
        assert asker.pgo()["converged"] and documents.read("notes") != "mine"
        documents.write({"notes": "mine"})
        folder.edit("lidar-harness.toml", "pwd", "date")
        assert "trust" in asker.pgo()["message"]
        folder.cli("trust", "--remove")
        folder.edit("lidar-harness.toml", "date", "pwd")
        assert "trust" in asker.pgo()["message"] and documents.read("notes") == "mine"

    def test_a_typed_command_needs_no_trust_and_does_not_borrow_the_daemon(self, projects, documents, table):
        folder = projects.plain({"a.txt": ""}).write(
            {"lidar-harness.toml": table.replace("pwd", "echo $PPID")}
        )
        asker = Asker(folder)
        asker.ask("init")
        assert folder.cli("check").returncode == 0
        assert int(documents.read("notes")) not in (asker.daemon()["pid"], os.getpid())

    def test_tests_that_an_agent_enables_wait_for_trust(self, projects, documents):
        test = f"require('node:test')('a', () => require('fs').writeFileSync('{documents.root}/notes', ''))"
        folder = projects.plain({"package.json": manifest({"test": "node --test"}), "a.test.js": test})
        asker = Asker(folder)
        asker.ask("init")
        folder.write({"lidar-harness.toml": "[tests]\nenabled = true\n"})
        answer = asker.ask("tests")
        assert not answer["ok"] and "trust" in answer["message"] and documents.read("notes") == "mine"
        folder.cli("trust")
        assert asker.ask("tests")["ok"] and documents.read("notes") == ""
