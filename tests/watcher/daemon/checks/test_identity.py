"""What makes two clients' checkers one, and what makes a change of input."""

import json
import os
import sys

import pytest

from support.asking import Asker, listed, started, tally
from support.hook_calls import PATIENT, Hooks
from support.marks import Marks

pytestmark = pytest.mark.slow


def with_script(projects, script):
    command = json.dumps([sys.executable, "-c", f"import os, sys; {script}"])
    config = f'{PATIENT}\n[checkers.own]\ncommand = {command}\nformat = "gnu"\ninclude = ["*.txt"]\n'
    return projects.plain({"lidar-harness.toml": config, "a.txt": "one\n"})


def test_one_clients_variable_changes_only_its_own_answer(projects):
    folder = with_script(projects, "print('a.txt:1:1: too lax' * ('STRICT' in os.environ))")
    asker = started(folder)
    assert folder.cli("check", env={"STRICT": "1"}).returncode == 1
    folder.write({"a.txt": "two\n"})
    assert tally(asker.pgo()) == (0, 0, True) and folder.cli("check").returncode == 0


def test_another_terminal_shares_the_warm_checker(projects):
    marks = Marks(projects, {})
    started(marks.folder)
    terminal = {
        "TERM_SESSION_ID": "7",
        "SHLVL": "9",
        "OLDPWD": "/",
        "TMUX_PANE": "%3",
        "CLAUDE_PROJECT_DIR": ".",
    }
    started(marks.folder, environ=os.environ | terminal)
    assert len(marks.runs()) == 1


def test_a_call_with_a_stripped_environment_leaves_the_hooks_environment_in_force(projects):
    folder = with_script(projects, "sys.exit(0 if 'SDK_HOME' in os.environ else 'SDK_HOME is not set')")
    Hooks(folder, env={"SDK_HOME": "/"}).ready()
    asker = Asker(folder)
    asker.session = "one"
    folder.write({"a.txt": "two\n"})
    assert asker.pgo()["converged"]


def test_a_hard_link_to_an_installed_file_is_no_edit_but_a_rewrite_with_its_old_times_is(projects):
    typings = "src/node_modules/units/index.d.ts"
    files = {
        "lidar-harness.toml": PATIENT,
        "src/tax.ts": 'import { unit } from "units";\nexport const rate: number = unit;\n',
        "src/bill.ts": 'export { rate } from "./tax";\n',
        typings: "export declare const unit: number;\n",
    }
    folder = projects.typescript(files)
    agent, before = Hooks(folder).ready(), (folder.root / typings).stat()
    os.link(folder.root / typings, projects.base / "another-install")
    told = agent.write("src/tax.ts", files["src/tax.ts"].replace("rate", "levy"))
    assert "node_modules" not in told and "src/bill.ts:1" in agent.refusal()
    asker = started(folder)
    folder.write({typings: files[typings].replace("number", "string")})
    os.utime(folder.root / typings, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert listed(asker.pgo()) == ["src/tax.ts:2"]


@pytest.mark.parametrize("name", ["clean_node_modules.txt", "my-site-packages/a.txt"])
def test_a_source_named_like_a_dependency_folder_is_no_environment(projects, name):
    folder = Marks(projects, {name: "fine\n"}).folder
    asker = started(folder)
    folder.write({name: "".join(f"BAD {n}\n" for n in range(20))})
    asker.pgo()
    assert tally(asker.pgo()) == (0, 20, False)
