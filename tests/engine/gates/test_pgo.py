"""The guard's built-in gate, on real checkers."""

import json
import sys

import pytest

from lidar_engine.gates.attempts import GuardedCommand
from support.projects import Folder
from support.toolchains import MYPY_AND_RUFF, sh, venv

pytestmark = pytest.mark.anyio

WORDS = """
import pathlib, sys
for path in sorted(pathlib.Path().glob("*.txt")):
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line == "CRASH":
            sys.exit("out of memory")
        if line.startswith(("error", "warning")):
            print(f"{path}:{number}:1: {line}")
"""


async def verdict(project, script):
    """Whether the work was kept, and all that the guard said."""
    said = []
    guarded = GuardedCommand(
        project.root,
        str(project.root),
        ["sh", "-c", script],
        say=said.append,
        on_event=lambda event: None,
        on_results=lambda results: said.extend(result.output for result in results),
    )
    return await guarded.run(), "\n".join(said)


@pytest.fixture
def words(projects, tmp_path):
    tool = Folder(tmp_path / "tool").write({"words.py": WORDS}).root / "words.py"
    command = json.dumps([sys.executable, str(tool)])
    checker = f"[checkers.words]\ncommand = {command}\nformat = 'gnu'\ninclude = ['*.txt']\n"
    return lambda settings="", text="error: old\n": projects.plain(
        {"lidar-harness.toml": f"{settings}\n{checker}", "old.txt": text}
    )


async def test_an_old_error_that_moved_and_a_new_warning_pass(words):
    kept, _ = await verdict(words(), "(echo fine; cat old.txt; echo warning: new) > moved.txt; rm old.txt")
    assert kept


@pytest.mark.parametrize(
    ("settings", "script", "said"),
    [
        ("", "echo error: new > b.txt", "b.txt:1:1"),
        ("fail_on = 'warning'", "echo warning: new > b.txt", "b.txt:1:1"),
        ("", "echo error: new > b.txt; : > lidar-harness.toml", "b.txt:1:1"),
        ("", "echo CRASH > a.txt", "words failed"),
    ],
)
async def test_these_are_rolled_back(words, settings, script, said):
    project = words(settings)
    kept, output = await verdict(project, script)
    assert not kept and said in output and "old.txt" not in output
    assert project.git("status", "--porcelain") == ""


async def test_a_checker_that_fails_throughout_is_no_pass_but_may_be_mended(words):
    project = words(text="CRASH\n")
    kept, output = await verdict(project, "touch b.txt")
    assert not kept and "pgo will fail unless" in output
    assert (await verdict(project, "echo fine > old.txt"))[0]


async def test_pgo_judges_the_tree_after_other_gates_fixes(words):
    gate = "[gates.tidy]\ncmd = 'test ! -s b.txt'\non_fail = 'autofix'\nautofix_cmd = ': > b.txt'\n"
    assert (await verdict(words(gate), "echo error: new > b.txt"))[0]


async def test_a_checker_that_vanishes_is_no_pass(projects, python_tools):
    project = projects.python({"a.py": "x = 1\n"})
    kept, output = await verdict(project, "rm pyproject.toml .venv a.py")
    assert not kept and "no longer detected" in output


async def test_an_edit_that_a_syntax_error_hides_is_no_pass(projects, python_tools):
    project = projects.python({"broken.py": "def (\n", "a.py": "x: int = 1\n"})
    kept, output = await verdict(project, "echo 'x: int = \"\"' > a.py")
    assert not kept and "mypy stopped early" in output and "could not check a.py" in output
    assert (await verdict(project, "touch notes.md"))[0]


async def test_changed_sources_that_no_checker_read_are_named_and_kept(projects):
    files = {"src/a.ts": "", "tools/gone.ts": "", "tools/idle.ts": "", "tools/edited.ts": ""}
    settings = {"lidar-harness.toml": "exclude = ['gen']", ".gitignore": "node_modules\nlocal.ts\n"}
    project = projects.typescript(files | settings)
    script = "mkdir gen; rm tools/gone.ts; echo ';' | tee src/a.ts tools/edited.ts gen/b.ts local.ts NOTES.md"
    named = "Not checked, as no checker fully reads it: tools/edited.ts."
    kept, output = await verdict(project, script)
    assert kept and named in output
    since = project.cli("check", "--since", "HEAD")
    assert since.returncode == 0 and named in since.stderr


async def test_what_a_checker_writes_is_not_part_of_the_work(projects):
    scripts = json.dumps({"scripts": {"lint": "sh lint.sh"}})
    project = projects.plain({"package.json": scripts, "lint.sh": "date +%N > stamp.txt\n"})
    assert (await verdict(project, "true"))[0] and project.git("status", "--porcelain") == ""


def package(name):
    return {f"{name}/ruff.toml": "lint.select = ['F']\n", f"{name}/m.py": f"print(old_{name})\n"}


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("git mv one three", 0),
        ("git rm -qr one", 0),
        ("git mv one three; echo 'print(new)' >> three/m.py", 1),
    ],
)
async def test_the_guard_and_since_agree_on_a_package_that_moves(projects, script, status):
    project = projects.plain(package("one") | package("two") | {".venv": venv(*MYPY_AND_RUFF)})
    assert (await verdict(project, script))[0] == (status == 0)
    project.git("reset", "--quiet", "--hard")
    sh("sh", "-c", script, cwd=project.root)
    assert project.cli("check", "--since", "HEAD").returncode == status


@pytest.mark.parametrize("script", ["rm one/ruff.toml", "git mv one three; rm three/ruff.toml"])
async def test_a_package_cannot_slip_out_of_its_checker(projects, script):
    project = projects.plain(package("one") | package("two") | {".venv": venv(*MYPY_AND_RUFF)})
    kept, output = await verdict(project, script)
    assert not kept and "ruff:one is no longer detected" in output


async def test_a_built_in_checker_does_not_vouch_for_one_that_was_removed(projects):
    project = projects.python({"pyproject.toml": "[tool.ruff]\n", "a.py": ""})
    kept, output = await verdict(project, "echo > pyproject.toml")
    assert not kept and "ruff is no longer detected" in output


async def test_a_note_on_the_checkers_is_given_once(projects):
    kept, output = await verdict(projects.plain({"pyproject.toml": "", "a.py": ""}), "true")
    assert kept and output.count("No Python checker is set up") == 1
